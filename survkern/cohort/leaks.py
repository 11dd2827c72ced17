"""Finding covariates that give the outcome away.

Each test screens all the columns at once, and asks more of a column the more columns there are.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import bdtrc, gammaln, stdtr

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name
from survkern.cohort.outcome import Outcome
from survkern.cohort.telling_levels import MOST_CODES, Evidence, spearman, telling_levels
from survkern.errors import DataError, listing

if TYPE_CHECKING:
    from survkern.cohort.cohort import Cohort

_CHANCE = 1e-6  # Of a false alarm from one test, over all the columns.
# Between hours, days, weeks, months and years.
_RATIOS = np.array([1, 24, 7, 30, 365.25 / 12, 365.25, 365.25 / 12 / 7, 365.25 / 7, 12])
_UNITS = np.append(_RATIOS, 1 / _RATIOS[1:])


def refuse_leaks(cohort: "Cohort") -> None:
    """Stop if covariates give the outcome away, unless the user has insisted on them."""
    schema, kept = cohort.covariates.schema, cohort.covariates.kept
    names = [name for v in schema for name in (v.levels if v.kind == "block" else [v.name])]
    levels = {v.name: v.levels for v in schema if v.kind in ("nominal", "ordinal")}
    columns = zip(schema, cohort.covariates.columns, strict=True)
    parts = [x - 1 if v.kind == "ordinal" else x for v, x in columns]  # Ranks count from 1.
    found = find_leaks(names, parts, levels, cohort.outcome)
    if suspects := {name: evidence for name, evidence in found.items() if name not in kept}:
        raise DataError(f"{leak_message(suspects)} These are options of read_cohort.")


def find_leaks(
    names: Sequence[Name],
    parts: Sequence[Floats],
    levels: Mapping[Name, Sequence[str]],
    outcome: Outcome,
) -> dict[Name, str]:
    """The columns that give the outcome away, each with its evidence.

    ``parts`` are columns, or rows x columns matrices, with NaN for gaps; ``names`` has
    one name per column. A column in ``levels`` holds indices into its levels.
    """
    # A leak shows in a sample. The shuffle also takes away any meaning from the rows' order.
    size = min(outcome.rows, np.clip(10**6 // len(names), 1000, 50_000))
    rows = np.random.default_rng(0).choice(outcome.rows, size, replace=False)
    values = np.vstack([np.take(part.T, rows, axis=-1) for part in parts])
    outcome, chance = outcome.take(rows), _CHANCE / len(names)
    labels = {k: levels[name] for k, name in enumerate(names) if name in levels}
    followed = outcome.time if outcome.entry is None else outcome.time - outcome.entry
    timed = [*_equal_to_time(values, followed, chance)]
    if outcome.entry is not None:
        # On the scale of age, the age at entry is close to the time, and known at baseline.
        for k, evidence in _equal_to_time(values, outcome.time, chance):
            off = [1 - spearman(values[k], end) for end in (outcome.time, outcome.entry)]
            timed += [(k, evidence)] * (off[0] < off[1] / 2)
    events = np.flatnonzero(outcome.event)
    events = events[np.argsort(followed[events], kind="stable")]
    found = [(k, evidence) for k, evidence in timed if k not in labels]
    found += _ranked_as_time(values, events, followed, chance)
    found += telling_levels(values, labels, outcome, outcome.event, chance)
    if outcome.competing is not None:
        found += telling_levels(values, labels, outcome, outcome.ended, chance)
    found += _bands_of_time(values, events, chance)
    first = dict(reversed(found))
    return {names[k]: first[k] for k in sorted(first)}


def leak_message(suspects: Mapping[Name, str]) -> str:
    """What to tell the user of `find_leaks`' suspects."""
    found = listing((f"{name!r} ({evidence})" for name, evidence in suspects.items()), 100)
    return (
        f"These columns seem to give the outcome away: {found}. Leave them out with drop (--drop), "
        "name the baseline covariates with use (--use), or insist with keep (--keep)."
    )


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


def _equal_to_time(values: Floats, time: Floats, chance: float) -> Evidence:
    """Columns that equal the time in over a quarter of the rows, but for units and rounding."""
    rows = np.flatnonzero(time > 0)[:1000]
    head = values[:, rows[:64]]
    step, time_step = _rounding(head), _rounding(time[None, rows])

    def matches(x: Floats, steps: Floats, unit: float, shift: int) -> Rows:
        t = np.roll(time[rows[: x.shape[1]]], shift)
        slack = 0.999 * np.maximum(steps * unit, time_step)
        return np.count_nonzero(np.abs(x * unit - t) - 0.002 * t < slack[:, None], axis=1)

    least = np.maximum(2, np.count_nonzero(head == head, axis=1) / 10)
    for unit in _UNITS:
        seen = matches(head, step, unit, 0)
        likely = np.flatnonzero(seen >= least)
        likely = likely[seen[likely] > 2 * matches(head[likely], step[likely], unit, 1)]
        if not len(likely):
            continue
        x = values[np.ix_(likely, rows)]
        known, seen = np.count_nonzero(x == x, axis=1), matches(x, step[likely], unit, 0)
        # Other patients' times show how often a match comes by chance.
        others = sum(matches(x, step[likely], unit, shift) for shift in range(1, 9))
        share, by_chance = seen / known, (others + 1) / (8 * known + 1)
        sure = (share > 0.25) & (share > 4 * by_chance)
        for at in np.flatnonzero(sure & (bdtrc(seen - 1, known, by_chance) < chance)):
            how = "" if unit == 1 else ", in another unit,"
            yield likely[at], f"it equals the time{how} in {share[at]:.0%} of its rows"


def _rounding(values: Floats) -> Floats:
    """The last decimal place that each column uses, down to a thousandth."""
    step = np.full(len(values), 0.001)
    for place in (2, 1, 0):
        step[~(np.abs(values - values.round(place)) > 1e-9).any(axis=1)] = 10.0**-place
    return step


def _ranked_as_time(values: Floats, events: Rows, time: Floats, chance: float) -> Evidence:
    """Columns whose rank correlation with the time passes 0.95 among ``events``, in time order."""
    half = len(events) // 2
    early = np.arange(half)[:: half // 200 + 1]
    rise = values[:, events[early + half]] - values[:, events[early]]
    known = np.count_nonzero(rise == rise, axis=1)
    one_way = np.maximum((rise > 0).sum(axis=1), (rise < 0).sum(axis=1))
    for k in np.flatnonzero((one_way >= 3) & (one_way >= 0.8 * known)):
        x = values[k, events]
        rho, freedom = spearman(x, time[events]), np.count_nonzero(x == x) - 2
        t = abs(rho) * np.sqrt(freedom / max(1 - rho**2, 1e-12))
        if abs(rho) > 0.95 and stdtr(freedom, -t) < chance:
            yield int(k), f"its rank correlation with the time is {rho:.3f} among the events"


def _bands_of_time(values: Floats, events: Rows, chance: float) -> Evidence:
    """Columns whose few values each take one stretch of the ``events``, which are in time order."""
    x = values[:, events[:: len(events) // 500 + 1]].view(np.uint64)  # So that gaps are one value.
    changes = np.count_nonzero(x[:, 1:] != x[:, :-1], axis=1)
    few = np.flatnonzero((changes > 0) & (changes < MOST_CODES))
    distinct = np.count_nonzero(np.diff(np.sort(x[few]), axis=1), axis=1) + 1
    for k in few[distinct == changes[few] + 1]:
        sizes = np.unique(x[k], return_counts=True)[1]
        # The orders of the stretches, over the orders of the events.
        log_chance = gammaln(len(sizes) + 1) + gammaln(sizes + 1).sum() - gammaln(sizes.sum() + 1)
        if log_chance < np.log(chance / 1000):
            yield int(k), f"it cuts the events' times into {len(sizes)} bands that do not overlap"
