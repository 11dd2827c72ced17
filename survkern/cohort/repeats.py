"""Finding rows that belong to one patient, from their values alone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, pdtrc

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.outcome import Outcome

MOST_COLUMNS = 64  # Rows that agree in so many columns need no more to be told from the rest.
MOST_ROWS = 20_000  # To judge a column by.
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=MOST_COLUMNS, dtype=np.uint64) | 1
_TIMES_CHANCE = 4  # Prognosis alone makes like patients share an outcome, but not this often.


def alike_rows(columns: Sequence[Floats], outcome: Outcome) -> Rows | None:
    """A number from 0 per row, shared by rows too alike for chance. None if there are none.

    Such rows have one outcome, and agree in every covariate or, like a patient's
    visits, in the same half or more of them.
    """
    times = np.sort(outcome.time)
    if not len(columns) or np.count_nonzero(times[1:] == times[:-1]) < 2:
        return None
    values = np.array(columns[:: -(-len(columns) // MOST_COLUMNS)], float)
    events = np.flatnonzero(outcome.ended)
    judged = events[:MOST_ROWS]
    steady = steady_columns(outcome.time[judged], values[:, judged])
    visits = steady.sum() >= max(2, len(steady) / 2)
    pattern = _hashed(values[steady] if visits else values)
    ending = _hashed(np.array([outcome.time, outcome.event, outcome.ended]))
    ending *= ending | 1  # Not linear, so that a covariate cannot cancel the time.
    row = pattern + ending
    ordered = np.sort(row)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < 2:
        return None
    # Censoring times can follow from a covariate, such as the year of entry. So the events
    # are the judge, unless all that share their covariates also share their time.
    rows = slice(None) if 0 < _pairs(row[events]) == _pairs(pattern[events]) else events
    if not (visits or _beyond_chance(pattern[rows], ending[rows])):
        return None
    # A common outcome of a common kind of patient is no sign of one patient.
    size = _sharing(row)
    by_chance = (_sharing(pattern) - size) * (_sharing(ending) - size) > len(row)
    row[by_chance] = np.flatnonzero(by_chance)
    return np.unique(row, return_inverse=True)[1]


def steady_columns(key: Floats, values: Floats) -> Flags:
    """Which of ``values`` (columns x rows) keep one value among rows with the same key.

    The yardstick is how often rows with neighbouring keys agree, so a column that
    merely follows the key, as an age group follows age, is not steady.
    """
    order = np.argsort(key, kind="stable")
    tied = key[order[1:]] == key[order[:-1]]
    pairs = np.count_nonzero(tied)
    if pairs < 2 or len(tied) - pairs < max(10, pairs / 30):
        return np.zeros(len(values), bool)
    bits = values[:, order].view(np.uint64)  # So that two gaps agree.
    agree = bits[:, 1:] == bits[:, :-1]
    within = agree[:, tied].sum(axis=1)
    chance = (agree.sum(axis=1) - within + 1) / (len(tied) - pairs + 2)
    distant = bits == np.roll(bits, len(key) // 2, axis=1)
    chance = np.maximum(chance, distant.sum(axis=1) / (len(key) + 1))
    kappa = (within / pairs - chance) / (1 - chance)
    steady = (kappa > 0.5) & (chance < 0.8)
    if steady.any():
        steady &= bdtrc(within - 1, pairs, chance) < 1e-3 / len(values)
    return steady


def _hashed(values: Floats) -> Rows:
    """One number for each row of ``values`` (columns x rows), the same where the rows are."""
    bits = values.view(np.uint64)
    return np.einsum("k,kn->n", _MULTIPLIERS[: len(bits)], bits ^ (bits >> 32)).view(np.intp)


def _beyond_chance(pattern: Rows, ending: Rows) -> bool:
    """Whether more kinds of row repeat than would if covariates and outcomes were unrelated."""
    _, first, size = np.unique(pattern + ending, return_index=True, return_counts=True)
    repeated, kinds = np.count_nonzero(size > 1), len(size)
    if repeated < 2:
        return False
    # Pairs with the same covariates, times the share of all pairs with the same outcome.
    alike = (_pairs(pattern[first]) + repeated) * (_pairs(ending[first]) + repeated)
    expected = alike / (kinds * (kinds + 1) / 2)
    return bool(repeated > _TIMES_CHANCE * expected and pdtrc(repeated - 1, expected) < 1e-6)


def _pairs(keys: Rows) -> float:
    counts = np.unique(keys, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)


def _sharing(keys: Rows) -> Rows:
    """For each row, the number of rows with its key."""
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[place]
