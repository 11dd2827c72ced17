"""Cohorts that are hard on a solver."""

import numpy as np
import pandas as pd
from sklearn.base import clone

import survkern as sk
from benchmarks.speed.measure import alone, cohort, duration, measure
from benchmarks.speed.targets import AUTHORS, objective

CASES = (
    "plain",
    "heavy ties",
    "95% censoring",
    "nearly equal values",
    "many levels",
    "large alpha",
)
SMALL, LARGE = 500, 100_000


def fit(case: str, rows: int) -> list[str]:
    """One fit with the clinical kernel, beside scikit-survival's where that can run."""
    X, y = cohort(rows, 10, censoring=0.95 if case == "95% censoring" else 0.3)
    random, alpha = np.random.default_rng(0), 4096 if case == "large alpha" else 1 / rows
    if case == "heavy ties":
        y["time"] = np.ceil(y["time"] / 400)
    elif case == "nearly equal values":
        X = X.assign(
            **{
                name: X[name].round() + 1e-11 * random.random(rows)
                for name in X.select_dtypes(float)
            }
        )
    elif case == "many levels":
        X["site"] = pd.Categorical(random.integers(0, min(rows // 5, 1000), rows))
    ours = measure(lambda: sk.SurvivalSVM(sk.ClinicalKernel(), alpha, curves=False).fit(X, y))
    model = ours.value
    cells = [
        duration(ours.seconds) + ("" if model.converged_ else ", not converged"),
        f"{model.objective_:.6g}",
    ]
    if rows == SMALL:
        gram = model.kernel_(X)
        theirs = measure(
            lambda: clone(AUTHORS.estimator).set_params(alpha=alpha).fit(gram, y).coef_
        )
        coef = theirs.value
        cells += [
            duration(theirs.seconds),
            f"{objective(coef @ gram @ coef, -gram @ coef, y, alpha):.6g}",
        ]
    return cells


def table() -> pd.DataFrame:
    """Times and objectives, on a small cohort and on a large one."""
    rows = [(case, *alone(fit, case, SMALL), *alone(fit, case, LARGE)) for case in CASES]
    columns = [
        "case",
        f"{SMALL} rows",
        "objective",
        "peer",
        "peer's objective",
        f"{LARGE:,} rows",
        "objective",
    ]
    return pd.DataFrame(rows, columns=columns)
