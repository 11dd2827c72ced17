"""Values that are codes for a gap, or are in other units, rather than measurements."""

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.schema import Variable
from survkern.errors import DataError, listing, warn

_CODES = {
    sign * (10**digits - 1) // 9 * d
    for sign in (1, -1)
    for digits in range(2, 7)
    for d in (7, 8, 9)
}
_CODES |= {-9, -8, -7, -1, 9}


def check_training(variable: Variable) -> None:
    """Name an extreme value that is a customary code, and stands far apart from the rest."""
    values = variable.values
    if variable.kind != "continuous" or len(values) < 3 or variable.counts.sum() < 20:
        return
    for code, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
        if code in _CODES:
            distance, width = max(rest[0] - code, code - rest[-1]), rest[-1] - rest[0]
            negative_among_many = code < 0 <= rest[0] and len(rest) > 10 and distance > width / 10
            # Five times the others' range is beyond a skewed measurement's next value.
            if distance > (5 if abs(code) > 9 else 1.5) * width or negative_among_many:
                warn(
                    f"Column {variable.name!r} has {code:g}, far from its other values "
                    f"({rest[0]:g} to {rest[-1]:g}). If that is a code for a missing value, make "
                    "it a gap: it is now taken for a measurement."
                )


def usual_range(variable: Variable) -> tuple[float, float]:
    """The values past which a new one is named: the training range, and a margin beyond it.

    The margin is half the range, or on a skewed variable's long side twice that side's length.
    """
    low, high = float(variable.values[0]), float(variable.values[-1])
    below, above = (max((high - low) / 2, 2 * abs(end - variable.fill)) for end in (low, high))
    if low >= 0 and len(variable.values) > 2:  # A small negative number is then a code too.
        below = min(below, low + min(0.5, high - low))
    return low - below, high + above


def check_new(variable: Variable, x: Floats, index: pd.Index) -> None:
    """Stop if a whole column is in other units than in training, and name a lone far value."""
    if variable.kind == "block":
        return _check_block(variable, x)
    if variable.kind != "continuous" or not variable.varies or not len(x):
        return None
    low, high = variable.values[0], variable.values[-1]
    if not (np.fmin.reduce(x) < low or np.fmax.reduce(x) > high):
        return None
    least, most = usual_range(variable)
    training = f"the training rows' {low:.4g} to {high:.4g}"
    outside = max(np.count_nonzero(x < low), np.count_nonzero(x > high))
    if outside > 0.9 * len(known := x[~np.isnan(x)]) and len(np.unique(known)) > 2:
        middle = float(np.median(known))
        rescaled = variable.fill > 0 <= low and not 0.2 < middle / variable.fill < 5
        if rescaled or not least <= middle <= most:
            raise DataError(
                f"Column {variable.name!r} runs from {known.min():.4g} to {known.max():.4g}, far "
                f"outside {training}, so it is probably in other units. Convert it. If the units "
                "are right, the model has not seen such patients; clip the column to go on."
            )
    if len(far := np.flatnonzero((x < least) | (x > most))):
        cells = listing((f"{x[k]:g} at index {index[k]!s}" for k in far[:1000]), 3)
        warn(
            f"Column {variable.name!r} has {cells}, far outside {training}. Check its units and "
            "its coding."
        )
    return None


def _check_block(block: Variable, matrix: Floats) -> None:
    """Most of a block's values, in a sample of its cells, are within a few deviations."""
    used = np.flatnonzero(block.sds)
    used = used[:: 1 + len(used) // 200]
    scores = (matrix[:: 1 + len(matrix) // 200, used] - block.means[used]) / block.sds[used]
    if len(known := np.abs(scores[~np.isnan(scores)])) > 20 and (usual := np.median(known)) > 4:
        raise DataError(
            f"The columns of block {block.name!r} are typically {usual:.3g} standard deviations "
            "from the training rows' means. Normalise them in the same way."
        )
