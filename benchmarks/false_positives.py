"""How often `differences` finds a difference between models that are equally good."""

import joblib
import numpy as np
import pandas as pd
from scipy import stats

import survkern as sk
from survkern.report.tables import as_text

COHORTS = 400
REPEATS = 30


def p_values(rows: int, seed: int) -> tuple[float, float, float]:
    """Three SVMs, each on its own pair of six exchangeable variables.

    Returns the plain t-test's p-value for one pair of models, the corrected
    one, and the smallest adjusted one of the three pairs.
    """
    random = np.random.default_rng([rows, seed])
    X = pd.DataFrame(random.normal(size=(rows, 6)))
    time, censoring = random.exponential(np.exp(-0.35 * X.sum(axis=1))), random.exponential(2, rows)
    y = sk.make_target(np.minimum(time, censoring), time < censoring)
    kernels = {
        str(k): sk.ClinicalKernel({column: column // 2 == k for column in X}) for k in range(3)
    }
    models = {name: sk.SurvivalSVM(kernel, 1 / rows) for name, kernel in kernels.items()}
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
    for rows in (150, 450):
        p = joblib.Parallel(-1)(joblib.delayed(p_values)(rows, seed) for seed in range(COHORTS))
        table.append((rows, *np.mean(np.array(p) < 0.05, axis=0)))
    columns = ["rows", "plain t-test", "corrected", "any of three, adjusted"]
    print(as_text(pd.DataFrame(table, columns=columns), "github", digits=3))


if __name__ == "__main__":
    main()
