"""Finding rows that belong to one patient, from their values alone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, pdtrc

from survkern.arrays import Floats, Rows
from survkern.cohort.outcome import Outcome

MOST_COLUMNS = 64  # Rows that agree in so many columns need no more to be told from the rest.
MOST_ROWS = 20_000  # To judge a column by.
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=MOST_COLUMNS, dtype=np.uint64) | 1
_TIMES_CHANCE = 4  # Prognosis alone makes like patients share an outcome, but not this often.


def alike_rows(columns: Sequence[Floats], outcome: Outcome) -> Rows | None:
    """A number from 0 per row, shared by rows too alike for chance. None if there are none.

    Such rows have one outcome, and agree in every covariate or, like a patient's
    visits, in the same few.
    """
    times = np.sort(outcome.time)
    if not len(columns) or np.count_nonzero(times[1:] == times[:-1]) < 2:
        return None
    values = np.array(columns[:: -(-len(columns) // MOST_COLUMNS)], float)
    events = np.flatnonzero(outcome.ended)
    judged = events[:MOST_ROWS]
    kappa = steadiness(outcome.time[judged], np.take(values, judged, axis=1))
    visits = np.count_nonzero(kappa) >= 2
    # A column that is only mostly steady would part one patient's rows.
    pattern = _hashed(values[kappa >= np.sort(kappa)[-2] - 0.05] if visits else values)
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
    kinds, number = np.unique(row, return_inverse=True)
    return number if len(kinds) < len(row) else None


def steadiness(key: Floats, values: Floats) -> Floats:
    """Cohen's kappa between rows with one key, for each of ``values`` (columns x rows).

    It is zero unless it is over a half, and beyond chance.
    """
    order = np.argsort(key, kind="stable")
    tied = key[order[1:]] == key[order[:-1]]
    pairs = np.count_nonzero(tied)
    if pairs < 2 or len(tied) - pairs < max(10, pairs / 30):
        return np.zeros(len(values))
    bits = values.view(np.uint64)  # So that two gaps agree.

    def agreeing(a: Rows, b: Rows) -> Rows:
        return (bits[:, a] == bits[:, b]).sum(axis=1)

    a, b = order[:-1][tied], order[1:][tied]
    within = agreeing(a, b)
    # Chance is the most that other rows agree: any two; those with neighbouring keys, since an
    # age group follows age; and those as far apart in the table, since it may be sorted.
    chance = np.zeros(len(values))
    for c, d in (
        (order, np.roll(order, len(key) // 2)),
        (order[:-1][~tied], order[1:][~tied]),
        as_far_apart(key, a, b),
    ):
        chance = np.maximum(chance, (agreeing(c, d) + 1) / (len(c) + 2))
        kappa = (within / pairs - chance) / (1 - chance)
        if not (steady := (kappa > 0.5) & (chance < 0.8)).any():
            return np.zeros(len(values))
    return np.where(steady & (bdtrc(within - 1, pairs, chance) < 1e-3 / len(values)), kappa, 0.0)


def as_far_apart(key: Floats | Rows, a: Rows, b: Rows) -> tuple[Rows, Rows]:
    """For pairs of rows with one key, pairs that are placed like them but whose keys differ."""
    after = np.minimum(b + 1, len(key) - 1)
    return a[key[after] != key[a]], after[key[after] != key[a]]


def _hashed(values: Floats) -> Rows:
    """One number for each row of ``values`` (columns x rows), the same where the rows are."""
    multipliers, hashes = _MULTIPLIERS[: len(values)], np.empty(values.shape[1], np.uint64)
    for at in range(0, len(hashes), 4096):  # So that the work stays in the cache.
        bits = values[:, at : at + 4096].view(np.uint64)
        hashes[at : at + 4096] = np.einsum("k,kn->n", multipliers, bits ^ (bits >> 32))
    return hashes.view(np.intp)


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
