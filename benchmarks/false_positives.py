"""How often `differences` finds a difference between equally good models, and between others."""

import itertools
from typing import Self

import click
import joblib
import numpy as np
import pandas as pd

import survkern as sk
from survkern.arrays import Floats
from survkern.cohort.target import Target
from survkern.evaluation.comparison.differences import paired_differences
from survkern.models.base import CohortEstimator

REPEATS = 30
KERNELS = {"linear": sk.LinearKernel(), "clinical": sk.ClinicalKernel()}
# Six exchangeable variables, so the first three models are equally good and the last is worse.
COLUMNS = {"a": [0, 1], "b": [2, 3], "c": [4, 5], "worse": [0]}


class OnColumns(CohortEstimator):
    """An SVM that sees only some columns."""

    def __init__(self, kernel: str, columns: list[int]) -> None:
        self.kernel = kernel
        self.columns = columns

    def fit(self, X: pd.DataFrame, y: Target) -> Self:
        """Fit at a moderate alpha."""
        self.model_ = sk.SurvivalSVM(KERNELS[self.kernel], 1 / len(X), curves=False)
        self.model_.fit(X[self.columns], y)
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        """The risks."""
        return self.model_.predict(X)


def rejections(kernel: str, rows: int, seed: int) -> pd.DataFrame:
    """What three tests find in one cohort, at the 5% level."""
    random = np.random.default_rng([rows, seed])
    X = pd.DataFrame(random.normal(size=(rows, 6)))
    time, censoring = random.exponential(np.exp(-0.35 * X.sum(axis=1))), random.exponential(2, rows)
    y = sk.make_target(np.minimum(time, censoring), time < censoring)
    models = {name: OnColumns(kernel, columns) for name, columns in COLUMNS.items()}
    result = sk.compare(X, y, models, repeats=REPEATS, seed=seed, progress=False)
    scores = result.scores.pivot(index="repeat", columns="model", values="test_c")
    tests = {
        "plain t-test": paired_differences(scores, None, 0, None, 0.05),
        "corrected t-test": paired_differences(scores, None, 0.5, None, 0.05),
        "differences()": result.differences(),
    }
    found = {}
    for name, table in tests.items():
        null = table.loc[table["model"] != "worse", "p_value"]
        (real,) = table.query("model == 'worse' and versus == 'c'").itertuples()
        found[name] = {
            "false positives": (null < 0.05).mean(),
            "any of three, adjusted": null.min() < 0.05 / 3,
            "power": real.p_value < 0.05 and real.difference < 0,
        }
    return pd.DataFrame(found).T.astype(float)


@click.command()
@click.option("--cohorts", default=400, help="Simulated cohorts per setting.")
@click.option("--jobs", default=-1)
def main(cohorts: int, jobs: int) -> None:
    """Print the share of cohorts in which each test rejects."""
    for kernel, rows in itertools.product(KERNELS, (150, 450)):
        tasks = (joblib.delayed(rejections)(kernel, rows, seed) for seed in range(cohorts))
        table = (sum(joblib.Parallel(jobs)(tasks)) / cohorts).rename_axis(f"{kernel}, {rows} rows")
        print(table.to_markdown(floatfmt=".3f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
