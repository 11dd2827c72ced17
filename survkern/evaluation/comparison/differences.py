"""Whether two models really differ.

Nadeau C and Bengio Y (2003), Inference for the generalization error, give two estimates of the
variance ``V(n)`` of a mean difference over ``J`` splits of ``n`` patients.

- The corrected t-test's, ``s^2 (1 / J + n_test / n_train)``, sees the luck of the test rows, which
  falls as ``A / n``. It misses much of the luck of the fit, which falls as ``B / n^2``.
- The conservative Z's is ``V(n / 2)``, the variance between disjoint halves of the cohort. It
  sees both, but is ``2 A / n + 4 B / n^2``.

So ``V(n) = V(n / 2) / 4 + A / (2 n)``, and the ``J`` splits add ``s^2 / J``.
"""

import itertools
import math

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from survkern.errors import DataError

COLUMNS = ["model", "versus", "difference", "low", "high", "p_value", "p_adjusted", "repeats"]


def count_halvings(repeats: int, models: int) -> int:
    """How often to halve the cohort. Each costs six fits, and past five they add little power."""
    return min(math.ceil(repeats / 3), 5) if min(repeats, models) > 1 else 0


def paired_differences(
    scores: pd.DataFrame,
    halves: pd.DataFrame | None,
    overlap: float,
    reference: str | None,
    level: float,
) -> pd.DataFrame:
    """A t-test of each pair of models, which are the columns of ``scores`` and of ``halves``.

    ``scores`` has a row per repeat, and ``halves`` one per repeat, half and fold. Without it the
    test is the corrected t-test. ``overlap`` is the test rows per training row. A fit that failed
    is left out of its pairs.
    """
    if not 0 < level < 1:
        raise DataError(f"level must be between 0 and 1, not {level!r}.")
    if reference is None:
        pairs = [(later, earlier) for earlier, later in itertools.combinations(scores, 2)]
    else:
        pairs = [(model, reference) for model in scores if model != reference]
    rows = []
    for model, versus in pairs:
        gaps = (scores[model] - scores[versus]).dropna()
        mean, repeats = gaps.mean(), len(gaps)
        in_halves = None if halves is None else halves[model] - halves[versus]
        variance, df = _variance(gaps, in_halves, overlap)
        error = np.sqrt(variance)
        margin = error * stdtrit(df, 1 - level / 2 / len(pairs))
        p = 2 * stdtr(df, -abs(mean) / error) if error else float(mean == 0)
        adjusted = np.minimum(p * len(pairs), 1)
        rows.append((model, versus, mean, mean - margin, mean + margin, p, adjusted, repeats))
    return pd.DataFrame(rows, columns=COLUMNS)


def _variance(gaps: pd.Series, in_halves: pd.Series | None, overlap: float) -> tuple[float, float]:
    """The variance of the mean gap, and its degrees of freedom by Satterthwaite's formula."""
    if (repeats := len(gaps)) < 2:
        return np.nan, np.nan
    if in_halves is None:
        return gaps.var() * (1 / repeats + overlap), repeats - 1
    # A halving's two means are independent, so their sample variance is unbiased for V(n / 2).
    between = in_halves.groupby(["repeat", "half"]).mean().groupby("repeat").var().dropna()
    if between.empty:
        return np.nan, np.nan
    parts = np.array([between.mean() / 4, gaps.var() * (1 / repeats + overlap / 2)])
    if not (total := parts.sum()):
        return 0.0, repeats - 1
    return total, 1 / np.sum((parts / total) ** 2 / [len(between), repeats - 1])
