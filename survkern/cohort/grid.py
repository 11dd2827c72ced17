"""Coarse grids of values or times that disclose no patient's own.

A knot is a value that several patients share, or is rounded to the mean of its
neighbours. Rounding to decimals instead would make a fit depend on the units.
"""

import msgspec
import numpy as np

from survkern.arrays import Floats
from survkern.cohort.schema import Variable

FEW = 5  # Fewer patients than this are too few to have a value, a level or an effect saved.
BETWEEN_KNOTS = 10


def coarse_knots(values: Floats, counts: Floats, intervals: int) -> Floats:
    """Knots with ten or more patients from each to the next, for at most this many intervals.

    They are at the quantiles ``(1 - cos(pi j / intervals)) / 2``, which are closer
    in the tails, where the values are further apart.
    """
    if len(values) <= intervals + 1 and counts.min() >= FEW:
        return values
    shared, total = counts >= FEW, counts.sum()
    if np.count_nonzero(shared) <= intervals + 1 and counts @ shared >= 0.9 * total:
        return values[shared]
    shares = (1 - np.cos(np.linspace(0, np.pi, intervals + 1)[1:-1])) / 2
    places = np.array([0, 3 * FEW, *(total * shares), total - 3 * FEW, total])
    knots = neighbourhood_means(values, counts, places)
    low = values[0] if shared[0] else _past_the_end(knots[0], knots[1], values[0] >= 0)
    high = values[-1] if shared[-1] else -_past_the_end(-knots[-1], -knots[-2], values[-1] <= 0)
    low, high = _off_rare_values(np.array([low, high]), values, shared)
    return _spaced(np.array([low, *knots[2:-2], high]), values, np.append(0.0, counts.cumsum()))


def neighbourhood_means(values: Floats, counts: Floats, places: Floats) -> Floats:
    """At these places among the ordered patients, a shared value or the mean of the nearest ten."""
    below, middle = np.append(0.0, counts.cumsum()), values[len(values) // 2]
    reach, shared = min(BETWEEN_KNOTS / 2, below[-1] / 2), counts >= FEW
    places = places.clip(reach, below[-1] - reach).round(6)
    sums = np.append(0.0, (counts * (values - middle)).cumsum())
    before, after = np.interp([places - reach, places + reach], below, sums)
    on, also = (below.searchsorted(places, side) - 1 for side in ("right", "left"))
    means = np.where(shared[on] & (on == also), values[on], middle + (after - before) / reach / 2)
    return _off_rare_values(means, values, shared)


def _past_the_end(last: float, before: float, positive: bool) -> float:
    """Where an exponential tail would end, judged by the ten lowest patients and the next ten."""
    end = last - 1.2 * abs(before - last)
    return max(end, last / 10) if positive else end


def _off_rare_values(knots: Floats, values: Floats, shared: np.ndarray) -> Floats:
    """A mean of whole numbers can be a rare one of them, or a shared one but for rounding."""
    if len(values) == 1:  # Too few patients to hide among, so any other number will do.
        return knots if shared[0] else knots * 1.01
    right = values.searchsorted(knots).clip(1, len(values) - 1)
    width = values[right] - values[right - 1]
    nearest = right - (knots - values[right - 1] < width / 2)
    on = np.abs(knots - values[nearest]) <= 1e-6 * width
    inward = np.where(nearest < len(values) / 2, nearest + 1, nearest - 1).clip(0, len(values) - 1)
    aside = values[nearest] + (values[inward] - values[nearest]) / 3
    return np.where(on, np.where(shared[nearest], values[nearest], aside), knots)


def _spaced(knots: Floats, values: Floats, below: Floats) -> Floats:
    """The knots that leave enough patients between them, chosen from both ends inwards."""
    under, through = (
        below[values.searchsorted(knots, side)].tolist() for side in ("left", "right")
    )
    under[0], through[-1] = 0.0, below[-1]  # Patients past the ends count with them.
    at, left, right = knots.tolist(), [0], [len(knots) - 1]

    def apart(a: int, b: int) -> bool:
        return bool(at[b] > at[a] and through[b] - under[a] >= BETWEEN_KNOTS)

    for k in sorted(range(1, len(at) - 1), key=lambda k: min(k, len(at) - 1 - k)):
        if apart(left[-1], k) and apart(k, right[-1]):
            (left if 2 * k < len(at) else right).append(k)
    return np.unique(knots[left + right])


def hat_sums(knots: Floats, values: Floats, amounts: Floats) -> Floats:
    """Share each amount between the knots on either side of its value, more to the nearer."""
    place = np.interp(values, knots, np.arange(len(knots)))
    left = place.astype(np.intp)
    to_right = amounts * (place - left)
    sums = np.bincount(left, amounts - to_right, len(knots) + 1)
    return (sums + np.bincount(left + 1, to_right, len(knots) + 1))[:-1]


def coarsened(variable: Variable, intervals: int) -> Variable:
    """The variable with a histogram on a coarse grid, or without its rare levels' counts."""
    values, counts = variable.values, variable.counts
    missing = variable.missing if variable.missing >= FEW else 0
    if variable.kind == "block":
        return variable
    if variable.kind == "nominal":
        common = counts >= min(FEW, counts.max())
        return msgspec.structs.replace(
            variable, values=values[common], counts=counts[common], missing=missing
        )
    knots = coarse_knots(values, counts, intervals) if variable.varies else values
    if variable.kind == "ordinal":
        knots = np.unique(knots.round().clip(1, len(variable.levels)))
    coarse = msgspec.structs.replace(
        variable, values=knots, counts=hat_sums(knots, values, counts), missing=missing
    )
    if counts[values == variable.fill].sum() >= FEW:
        return coarse
    return msgspec.structs.replace(coarse, fill=float(coarse.quantile(0.5)))


def coarse_stratum(variable: Variable) -> Variable:
    """A stratifying variable keeps every level, since each has a baseline."""
    return variable if variable.kind == "nominal" else coarsened(variable, 10)
