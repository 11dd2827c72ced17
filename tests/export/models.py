"""A saved model of each kind, and new patients who try every path through it."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import survkern as sk
from survkern.errors import quietly
from survkern.export.predictions import PredictionTable

FIXTURES = Path(__file__).parents[1] / "fixtures"
TIMES = [0.0, 0.25, 2.0, 3.5]  # Many events share the time 2, which so has a step.
GENES = [f"g{k}" for k in range(30)]


def cohort(rows=500, seed=1):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.normal(60, 10, rows).round(1),
            "marker": random.lognormal(0, 1, rows),
            "sex": random.choice(["F", "M"], rows),
            "site": random.choice(
                ["lung", "côlon", "skin", "rare"], rows, p=[0.4, 0.3, 0.295, 0.005]
            ),
            "stage": pd.Categorical(random.choice(["I", "II", "III"], rows), ordered=True),
            "centre": random.integers(1, 3, rows),
        }
    )
    genes = pd.DataFrame(random.normal(size=(rows, len(GENES))), columns=GENES)
    risk = ((X.age - 60) / 15) ** 2 + np.log(X.marker) * (X.sex == "M") + X.stage.cat.codes / 3
    risk += (X.site == "lung") / 2 + genes.iloc[:, :10].sum(axis=1) / 8
    hazards = [np.exp(risk) / 12, np.exp((X.age - 60) / 15) / 12, np.full(rows, 0.1)]
    ends = random.exponential(size=(3, rows)) / np.array(hazards)
    time, code = ends.min(axis=0), np.array([1, 2, 0])[ends.argmin(axis=0)]
    time[(time > 1.7) & (time < 2.3)] = 2.0
    X.loc[random.random(rows) < 0.15, "marker"] = np.nan
    X.loc[random.random(rows) < 0.05, "site"] = None
    return X, genes, time, code


CASES = {
    "kernel cox": lambda: sk.KernelCox(interactions=[("marker", "sex"), ("age", "marker")]),
    "competing, strata": lambda: sk.KernelCox(strata=["sex", "centre"]),
    "competing, splines": lambda: sk.CoxPH(splines=True),
    "competing, svm": lambda: sk.SurvivalSVM(),
    "entry": lambda: sk.KernelCox(strata="site"),
    "svm": lambda: sk.SurvivalSVM(interactions=[("marker", "sex")]),
    "weibull": lambda: sk.AFT("weibull"),
    "lognormal": lambda: sk.AFT("lognormal"),
    "loglogistic": lambda: sk.AFT("loglogistic"),
    "blocks": lambda: sk.KernelCox(blocks={"genes": GENES}),
}


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
        return sk.load_model(Path(folder) / "model.json")


@functools.cache
def saved(case):
    """The model as loaded from its file, new patients, and times to predict at."""
    with quietly():
        if case == "version 1":
            model = sk.load_model(FIXTURES / "model-v1.json")
            return model, sk.read_patients(FIXTURES / "model-v1-patients.csv", model), [0, 100, 365]
        (X, genes, time, code), (new, new_genes, *_) = cohort(), cohort(24, seed=2)
        new.loc[0, "age"], new.loc[1, "age"], new.loc[2, "marker"] = 15.0, 104.0, 60.0
        new.loc[3, ["age", "stage"]], new.loc[4, "site"], new.loc[5, "site"] = None, "bone", "rare"
        if case == "blocks":
            X, new = X.join(genes), new.join(new_genes.mask(new_genes > 2))
        if case == "entry":
            X["site"], new["site"] = (t.site.where(t.site == "lung", "skin") for t in (X, new))
        entry = time * np.random.default_rng(3).random(len(time)) / 2 if case == "entry" else None
        y = sk.make_target(
            time,
            code,
            event_value=1,
            censored_value=0 if "competing" in case else [0, 2],
            entry=entry,
            outcome_name="relapse",
            time_unit="years",
        )
        return reloaded(CASES[case]().fit(X, y)), new, TIMES


def table_of(model, new, times, **options):
    with quietly():
        return PredictionTable(model.fitted_, times, **options).of(new)
