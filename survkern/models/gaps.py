"""Whether filling a variable's gaps hides something that they say about the outcome."""

import numpy as np
from scipy.special import chdtrc

from survkern.cohort.cohort import Cohort
from survkern.cohort.grid import FEW
from survkern.errors import quoted, warn

LEVEL = 0.01  # For all the variables with gaps together.


def warn_if_informative(cohort: Cohort) -> None:
    """Name the variables whose gaps predict the outcome, by the log-rank test."""
    names = [v.name for v in cohort.predictors if v.kind != "block" and v.missing >= FEW]
    if not names:
        return
    outcome = cohort.outcome
    expected = outcome._replace(weight=None).expected_events()
    gaps = np.array([np.isnan(cohort.covariates[name]) for name in names])
    among_gaps = gaps @ expected
    variance = np.maximum(among_gaps * (1 - among_gaps / expected.sum()), 1e-9)
    p = chdtrc(1, (gaps @ (outcome.event - expected)) ** 2 / variance)
    if found := [name for name, small in zip(names, p < LEVEL / len(names), strict=True) if small]:
        warn(
            f"Being missing in {quoted(found)} predicts the outcome, and this model fills gaps, "
            "which distorts the effect near the fill value. KernelCox() and SurvivalSVM() give "
            "a gap its own effect."
        )
