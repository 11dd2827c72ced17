"""How often `differences` finds a difference between models that are equally good."""

import itertools
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from scipy import stats

import survkern as sk
from survkern.models.estimator import CohortEstimator
from survkern.report.tables import as_text

COHORTS = 400
REPEATS = 30
KERNELS = {"linear": sk.LinearKernel(), "clinical": sk.ClinicalKernel()}


class OnColumns(CohortEstimator):
    """An SVM that sees only some columns."""

    def __init__(self, kernel: str, columns: list[int]) -> None:
        self.kernel = kernel
        self.columns = columns

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        """Fit at a moderate alpha."""
        self.model_ = sk.SurvivalSVM(KERNELS[self.kernel], 1 / len(X)).fit(X[self.columns], y)
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        """The risks."""
        return self.model_.predict(X)


def p_values(kernel: str, rows: int, seed: int) -> tuple[float, float, float]:
    """Three models, each on its own pair of six exchangeable variables.

    Returns the plain t-test's p-value for one pair of models, the corrected
    one, and the smallest adjusted one of the three pairs.
    """
    random = np.random.default_rng([rows, seed])
    X = pd.DataFrame(random.normal(size=(rows, 6)))
    time, censoring = random.exponential(np.exp(-0.35 * X.sum(axis=1))), random.exponential(2, rows)
    y = sk.make_target(np.minimum(time, censoring), time < censoring)
    models = {str(k): OnColumns(kernel, [2 * k, 2 * k + 1]) for k in range(3)}
    result = sk.compare(X, y, models, repeats=REPEATS, seed=seed, progress=False)
    scores, table = (
        result.scores.pivot(index="repeat", columns="model", values="test_c"),
        result.differences(),
    )
    return (
        stats.ttest_rel(scores["0"], scores["1"]).pvalue,
        table["p_value"][0],
        table["p_adjusted"].min(),
    )


def main() -> None:
    """Print the share of cohorts with p under 0.05."""
    table = []
    for kernel, rows in itertools.product(KERNELS, (150, 450)):
        p = joblib.Parallel(-1)(
            joblib.delayed(p_values)(kernel, rows, seed) for seed in range(COHORTS)
        )
        table.append((kernel, rows, *np.mean(np.array(p) < 0.05, axis=0)))
    columns = ["kernel", "rows", "plain t-test", "corrected", "any of three, adjusted"]
    print(as_text(pd.DataFrame(table, columns=columns), "github", digits=3))


if __name__ == "__main__":
    main()
