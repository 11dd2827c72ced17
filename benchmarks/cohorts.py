"""Real cohorts for the accuracy benchmark: one row per patient, baseline covariates only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sksurv import datasets as sksurv_data

from survkern import r
from survkern.cohort.covariates import complete_cases
from survkern.cohort.target import Target, make_target
from survkern.datasets import Source, load_dataset


class Sample(NamedTuple):
    """A cohort, and which of its columns are genes."""

    X: pd.DataFrame
    y: Target
    genes: tuple[str, ...] = ()


Loader = Callable[[], tuple[pd.DataFrame, Target]]
Reshape = Callable[[pd.DataFrame], pd.DataFrame]


def from_r(
    name: str,
    outcome: tuple[str, str, object],
    numbers: str,
    nominal: str = "",
    reshape: Reshape = lambda table: table,
    package: str = "survival",
) -> Loader:
    """A loader for one of R's data sets, given its time, event and event value."""
    covariates = (*numbers.split(), *nominal.split())
    source = Source((package, name), *outcome, covariates, tuple(nominal.split()))
    return lambda: source.split(reshape(r.read_dataset(package, name)))


def from_sksurv(load: Loader, drop: str = "") -> Loader:
    """A loader for one of scikit-survival's data sets."""

    def cohort() -> tuple[pd.DataFrame, Target]:
        X, y = load()
        return X.drop(columns=drop.split()), y.astype([("event", "?"), ("time", "f8")])

    return cohort


def from_survset(name: str, drop: str = "") -> Loader:
    """A loader for one of SurvSet's data sets, less the columns that match ``drop``.

    A variable that comes both as a number and as a factor is kept as the number.
    """

    def cohort() -> tuple[pd.DataFrame, Target]:
        from SurvSet.data import SurvLoader

        table = SurvLoader().load_dataset(name)["df"]
        numbers = table.filter(regex="^num_").rename(columns=lambda column: column[4:])
        factors = table.filter(regex="^fac_").rename(columns=lambda column: column[4:])
        factors = factors.drop(columns=numbers.columns, errors="ignore")
        X = pd.concat([factors.astype("category"), numbers], axis=1)
        X = X.loc[:, ~X.columns.str.fullmatch(drop)].reset_index(drop=True)
        return X, make_target(table["time"], table["event"], 1, 0)

    return cohort


def first_infection(cgd: pd.DataFrame) -> pd.DataFrame:
    """Time to the first serious infection."""
    return cgd.assign(time=cgd.etime1.fillna(cgd.futime), status=cgd.etime1.notna())


def first_exacerbation(trial: pd.DataFrame) -> pd.DataFrame:
    """Time to the first course of intravenous antibiotics after enrolment."""
    start = trial.ivstart.where(trial.ivstart > 0).groupby(trial.id).transform("min")
    followed = trial["end.dt"] - trial["entry.dt"]
    return trial.assign(time=start.fillna(followed), status=start.notna()).drop_duplicates("id")


CLINICAL: dict[str, Loader] = {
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
    **{
        name: from_survset(name)
        for name in [
            "acath",
            "burn",
            "dataDIVAT1",
            "dataDIVAT2",
            "dataDIVAT3",
            "Dialysis",
            "Framingham",
            "LeukSurv",
            "Pbc3",
            "prostate",
            "stagec",
            "TRACE",
            "wpbc",
        ]
    },
    # Dropped below: columns that a third or more of the patients lack, and recodings of others.
    "hepatoCellular": from_survset("hepatoCellular", r"CD\d.*|Ki67"),
    "pharmacoSmoking": from_survset("pharmacoSmoking", "ageGroup."),
    # surv2md1 is the prediction of a model that was fitted to these patients' outcomes.
    "rhc": from_survset("rhc", "adld3p|urin1|surv2md1"),
    "smarto": from_survset("smarto", "(sys|dias)t(bp|h)"),
    # zincset says who was sampled for a case-control study, which depends on the outcome.
    "zinc": from_survset("zinc", "agestr|stdagepill|dysp2|(sev|mod|mil)dysp|zincset"),
}

# Each expression cohort's clinical columns. The others are genes.
EXPRESSION = {
    "nki70": "Diam N ER Grade Age",
    "dataOvarian1": "group debulk",
    "gse1992": "er_positive node_status grade age size",
    "DBCD": "",
    "chop": "",
    "MCLcleaned": "",
}


def clinical(name: str) -> Sample:
    """A clinical cohort's complete cases."""
    return Sample(*complete_cases(*CLINICAL[name]()))


def expression(name: str) -> Sample:
    """An expression cohort's complete cases."""
    X, y = from_survset(name)()
    # Unpenalised, a level with no events has no finite effect, and glmnet never converges. So
    # gse1992's grade is a number, and the level that SurvSet makes of a gap is a gap.
    factors = X.select_dtypes("category")
    factors = factors.astype(object).mask(factors.isin(["missing"])).astype("category")
    if name == "gse1992":
        factors["grade"] = factors["grade"].astype(float)
    X, y = complete_cases(X.assign(**factors), y)
    return Sample(X, y, tuple(X.columns.drop(EXPRESSION[name].split())))


def competing(name: str) -> Sample:
    """Progression in mgus2, death in pbc and relapse in follic, each with one competing cause."""
    if name == "follic":
        return Sample(*from_survset(name, "rt")())  # Everyone had radiotherapy.
    X, table = CLINICAL[name]()[0], r.read_dataset("survival", name)
    if name == "pbc":
        y = make_target(table["time"], table["status"], 2, 0)
    else:
        y = make_target(table["ptime"], (2 * table["death"]).mask(table["pstat"] == 1, 1), 1, 0)
    return Sample(*complete_cases(X, y))


def random_genes(rows: int, count: int) -> pd.DataFrame:
    """Independent standard normal columns."""
    values = np.random.default_rng([rows, count]).normal(size=(rows, count))
    return pd.DataFrame(values).add_prefix("gene")


def sparse(name: str) -> Sample:
    """450 simulated patients: age, stage, and five real genes in 2,000."""
    random, genes = np.random.default_rng(0), random_genes(450, 2000)
    X = pd.DataFrame({"age": random.normal(60, 10, 450), "stage": random.integers(1, 5, 450)})
    log_hazard_ratio = {"weak": 0.25, "strong": 0.5}[name]
    risk = 0.04 * (X.age - 60) + 0.4 * (X.stage - 2.5)
    risk += log_hazard_ratio * genes.iloc[:, :5].sum(axis=1)
    time, censoring = random.exponential(np.exp(-risk)), random.exponential(2, 450)
    y = make_target(np.minimum(time, censoring), time < censoring)
    return Sample(X.join(genes), y, tuple(genes))


def with_noise(name: str) -> Sample:
    """A clinical cohort, and 20,000 genes that have nothing to do with it."""
    X, y, _ = clinical(name)
    genes = random_genes(len(X), 20_000)
    return Sample(X.reset_index(drop=True).join(genes), y, tuple(genes))
