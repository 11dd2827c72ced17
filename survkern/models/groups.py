"""Risk groups: cut points between distinct scores."""

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.grid import FEW
from survkern.cohort.schema import tally

MOST_GROUPS = 10
CutPoints = tuple[tuple[float, ...], ...]  # For 2, 3, ... groups; fewer where scores are tied.


def cut_points(scores: Floats, weight: Floats | None = None) -> CutPoints:
    """Cuts that make the groups as near to equal as ties allow."""
    values, counts = tally(scores, None if weight is None else weight / weight.mean())
    below = counts.cumsum()
    total, between = below[-1], ((values[:-1] + values[1:]) / 2).tolist()
    found = []
    for groups in range(2, MOST_GROUPS + 1):
        targets = np.ceil(total * np.arange(1, groups) / groups - 1e-9)
        above = below.searchsorted(targets).clip(max=len(below) - 1)
        nearer = above - ((above > 0) & (targets - below[above - 1] < below[above] - targets))
        cuts: list[int] = []
        for k in np.minimum(nearer, len(between) - 1).tolist():
            if not cuts or k > cuts[-1]:
                cuts += [k] if k >= 0 else []
            elif (k := cuts[-1] + 1) < len(between) and min(counts[k], total - below[k]) >= FEW:
                cuts.append(k)  # A large tie took two places, and enough patients lie past it.
        found.append(tuple(between[k] for k in cuts))
    return tuple(found)


def shrinkage(in_sample: Floats, held_out: Floats) -> float:
    """How much less than its training patients a model spreads new ones; 1 unless clearly less.

    Cut points are drawn in by it, so that an overfitted model still splits new patients evenly.
    """
    ratio = np.nanstd(held_out) / (in_sample.std() or np.inf)
    return float(ratio) if 0 < ratio < 0.9 else 1.0
