"""Real cohorts for the accuracy benchmark: one row per patient, baseline covariates only."""

from collections.abc import Callable

import pandas as pd
from sksurv import datasets as sksurv_data

from survkern import r
from survkern.cohort.covariates import complete_cases
from survkern.cohort.target import Target
from survkern.datasets import Source, load_dataset

Cohort = tuple[pd.DataFrame, Target]
Reshape = Callable[[pd.DataFrame], pd.DataFrame]


def from_r(
    name: str,
    outcome: tuple[str, str, object],
    numbers: str,
    nominal: str = "",
    reshape: Reshape = lambda table: table,
    package: str = "survival",
) -> Callable[[], Cohort]:
    """A loader for one of R's data sets, given its time, event and event value."""
    covariates = (*numbers.split(), *nominal.split())
    source = Source((package, name), *outcome, covariates, tuple(nominal.split()))
    return lambda: source.split(reshape(r.read_dataset(package, name)))


def from_sksurv(load: Callable[[], Cohort], drop: str = "") -> Callable[[], Cohort]:
    """A loader for one of scikit-survival's data sets."""

    def cohort() -> Cohort:
        X, y = load()
        return X.drop(columns=drop.split()), y.astype([("event", "?"), ("time", "f8")])

    return cohort


def first_infection(cgd: pd.DataFrame) -> pd.DataFrame:
    """Time to the first serious infection."""
    return cgd.assign(time=cgd.etime1.fillna(cgd.futime), status=cgd.etime1.notna())


def first_exacerbation(trial: pd.DataFrame) -> pd.DataFrame:
    """Time to the first course of intravenous antibiotics after enrolment."""
    start = trial.ivstart.where(trial.ivstart > 0).groupby(trial.id).transform("min")
    followed = trial["end.dt"] - trial["entry.dt"]
    return trial.assign(time=start.fillna(followed), status=start.notna()).drop_duplicates("id")


# The recommended model was designed on these.
DEVELOPMENT = {
    **{
        name: lambda name=name: load_dataset(name)
        for name in ("pancreatic", "veteran", "lung", "melanoma")
    },
    "gbsg": from_r("gbsg", ("rfstime", "status", 1), "age size grade nodes pgr er", "meno hormon"),
    "pbc": from_r(
        "pbc",
        ("time", "status", 2),
        "age edema bili chol albumin copper alk.phos ast trig platelet protime stage",
        "trt sex ascites hepato spiders",
    ),
    "colon": from_r(
        "colon",
        ("time", "status", 1),
        "age nodes differ extent",
        "rx sex obstruct perfor adhere surg node4",
        lambda table: table[table.etype == 2],
    ),
    "rotterdam": from_r(
        "rotterdam", ("dtime", "death", 1), "year age grade nodes pgr er", "meno size hormon chemo"
    ),
    "flchain": from_r(
        "flchain",
        ("futime", "death", 1),
        "age sample.yr kappa lambda flc.grp creatinine",
        "sex mgus",
    ),
    "mgus2": from_r("mgus2", ("futime", "death", 1), "age dxyr hgb creat mspike", "sex"),
    "nwtco": from_r("nwtco", ("edrel", "rel", 1), "stage age", "instit histol study"),
    "nafld1": from_r("nafld1", ("futime", "status", 1), "age weight height bmi", "male"),
    "whas500": from_sksurv(sksurv_data.load_whas500, drop="los"),
    "aids": from_sksurv(sksurv_data.load_aids),
}

# These were listed before that design began, and scored only after it was fixed.
HELD_OUT = {
    "mgus": from_r("mgus", ("futime", "death", 1), "age dxyr alb creat hgb mspike", "sex"),
    "myeloid": from_r("myeloid", ("futime", "death", 1), "", "trt sex flt3"),
    "udca1": from_r("udca1", ("futime", "status", 1), "bili riskscore", "trt stage"),
    "cgd0": from_r(
        "cgd0",
        ("time", "status", 1),
        "age height weight",
        "treat sex inherit steroids propylac hos.cat",
        first_infection,
    ),
    "retinopathy": from_r(
        "retinopathy",
        ("futime", "status", 1),
        "age risk",
        "laser eye type",
        lambda table: table[table.trt == 0],
    ),
    "transplant": from_r("transplant", ("futime", "event", "ltx"), "age year", "sex abo"),
    "stanford2": from_r("stanford2", ("time", "status", 1), "age t5"),
    "rhDNase": from_r("rhDNase", ("time", "status", 1), "fev", "trt", first_exacerbation),
    "bladder": from_r(
        "bladder", ("stop", "event", 1), "number size", "rx", lambda table: table[table.enum == 1]
    ),
    "Aids2": from_r(
        "Aids2",
        ("time", "status", "D"),
        "age diag",
        "state sex T.categ",
        lambda table: table.assign(time=table.death - table.diag),
        package="MASS",
    ),
    "breast_cancer": from_sksurv(sksurv_data.load_breast_cancer),
}


def load(name: str) -> Cohort:
    """A cohort's complete cases."""
    return complete_cases(*(DEVELOPMENT | HELD_OUT)[name]())
