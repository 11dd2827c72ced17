"""Whether two models really differ."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from survkern.errors import DataError

COLUMNS = ["model", "versus", "difference", "low", "high", "p_value", "p_adjusted", "repeats"]


def paired_differences(
    scores: pd.DataFrame, overlap: float, reference: str | None, level: float
) -> pd.DataFrame:
    """Nadeau and Bengio's corrected t-test, on one column per model and one row per repeat.

    ``overlap`` is the test rows per training row. A repeat in which either
    model failed is left out of that pair.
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
        margin = p = np.nan
        if repeats > 1:
            error = np.sqrt(gaps.var() * (1 / repeats + overlap))
            margin = error * stdtrit(repeats - 1, 1 - level / 2 / len(pairs))
            p = 2 * stdtr(repeats - 1, -abs(mean) / error) if error else float(mean == 0)
        adjusted = np.minimum(p * len(pairs), 1)
        rows.append((model, versus, mean, mean - margin, mean + margin, p, adjusted, repeats))
    return pd.DataFrame(rows, columns=COLUMNS)
