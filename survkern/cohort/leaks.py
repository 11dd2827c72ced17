"""Finding covariates that give the outcome away."""

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome

_CHANCE = 1e-6


def is_entry_time(x: Floats, outcome: Outcome) -> bool:
    """Whether a column stays below the time in every row, beyond what chance or scale explains."""
    time = outcome.time
    if outcome.entry is not None or (x[:64] > time[:64]).any() or (x > time).any():
        return False
    # Only times below the column's top could have been exceeded.
    if np.count_nonzero(time < np.fmax.reduce(x)) < 3 or (x < 0).any():
        return False
    known = ~np.isnan(x)
    x, time = x[known], time[known]
    # A flag is no time, and a column that often equals the time is a second outcome.
    if len(np.unique(x)) < 5 or np.mean(x == time) > 0.1:
        return False
    # Deal the times out at random, to the largest x first: the chance that each is large enough.
    dealt = np.arange(len(x))
    enough = len(x) - np.searchsorted(np.sort(time), np.sort(x)[::-1]) - dealt
    return bool(np.log(enough / (len(x) - dealt)).sum() < np.log(_CHANCE))
