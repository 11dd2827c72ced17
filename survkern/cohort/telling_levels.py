"""Finding levels, and gaps, that tell who had the event."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import gammaln

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.outcome import Outcome
from survkern.errors import listing

Evidence = Iterator[tuple[int, str]]  # A column's position, and what was found in it.
MOST_CODES = 12  # A column of whole numbers with no wider a range may hold codes.


def telling_levels(
    values: Floats,
    labels: Mapping[int, Sequence[str]],
    outcome: Outcome,
    event: Flags,
    chance: float,
) -> Evidence:
    """Columns of ``values`` (columns x rows) with a level that has no events, or only events.

    Being missing is a level. So are a number's codes, or else its lowest and highest values.
    """
    rows, events = outcome.rows, int(event.sum())
    columns, codes = _as_codes(values, list(labels))
    if not (0 < events < rows and len(columns)):
        return
    width = codes.max() + 1
    cells = (codes + width * np.arange(len(codes))[:, None]).ravel()

    def total(weight: Floats | Flags) -> Floats:
        sums = np.bincount(cells, np.tile(weight, len(codes)), width * len(codes))
        return sums.reshape(-1, width)

    size, seen = total(np.ones(rows)), total(event)
    expected = total(_cumulative_hazard(outcome, event))
    choices = np.count_nonzero(size, axis=1) * np.log(2)  # The log of the ways to pool levels.
    # The youngest of a large cohort can well have no events.
    least = np.where(np.isin(columns, list(labels)), 0, rows / 20)[:, None]
    spared = (seen == 0) & (size > least) & (expected > min(20, -np.log(chance)))
    doomed = (seen == size) & (size > 0)
    pooled, largest = (size * doomed).sum(axis=1), (size * doomed).max(axis=1)
    only_events = np.minimum(
        _log_choose(events, pooled) - _log_choose(rows, pooled) + choices,
        _log_choose(events, largest) - _log_choose(rows, largest),
    ) < np.log(min(1e-9, chance))
    wrong = np.minimum(seen, size - seen).sum(axis=1)
    copies = (wrong <= min(events, rows - events) / 10) & (
        choices + _log_choose(rows, wrong) - _log_choose(rows, events) < np.log(1000 * chance)
    )
    for at in np.flatnonzero(copies | spared.any(axis=1) | only_events):
        k = columns[at]
        # Patients who joined early have all had time for their event, and late ones have not.
        with_follow_up = spearman(values[k, ~event], outcome.time[~event])
        if (abs(with_follow_up) if k in labels else -with_follow_up) > 0.5:
            continue
        if spared[at].any():
            level = np.argmax(expected[at] * spared[at])
            where = _where(values[k, codes[at] == level], labels.get(k))
            yield k, f"no events {where}, against {expected[at, level]:,.0f} expected"
        elif copies[at]:
            yield k, f"it tells who had the event in {1 - wrong[at] / rows:.0%} of the rows"
        elif not (
            _are_first_periods(pure := doomed[at, codes[at]], values[k], labels.get(k))
            or _had_no_time_to_be_censored(pure, outcome, event)
        ):
            where = _where(values[k, pure], labels.get(k))
            yield k, f"only events {where}, in {pooled[at]:,.0f} rows"


def spearman(x: Floats, time: Floats) -> float:
    """The rank correlation where ``x`` is known, or zero if either is constant there."""
    known = ~np.isnan(x)
    if known.sum() < 3 or not np.ptp(x[known]) or not np.ptp(time[known]):
        return 0.0
    return float(np.corrcoef(pd.Series(x[known]).rank(), pd.Series(time[known]).rank())[0, 1])


def _as_codes(values: Floats, labelled: list[int]) -> tuple[Rows, Rows]:
    """The columns that have levels to test, and their codes, in which 0 is a gap."""
    low, high = np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]
    head = values[:, :100]
    coded = (high - low <= MOST_CODES)[:, 0] & ~(head > np.floor(head)).any(axis=1)
    coded[labelled] = True
    at_ends = values.shape[1] - np.count_nonzero((values > low) & (values < high), axis=1)
    columns = np.flatnonzero(coded | (at_ends >= 6))
    x, low, high, ends = values[columns], low[columns], high[columns], ~coded[columns]
    x[ends] = np.sign(x[ends] - low[ends]) + (x[ends] == high[ends])
    x -= np.where(ends[:, None], 0, low) - 1
    return columns, np.fmax(x, 0, out=x).astype(np.intp)


def _cumulative_hazard(outcome: Outcome, event: Flags) -> Floats:
    """Each patient's expected number of events, by Nelson and Aalen, given their time at risk."""
    times, counts = np.unique(outcome.time[event], return_counts=True)
    entry = np.full(outcome.rows, -1.0) if outcome.entry is None else outcome.entry
    at_risk = np.searchsorted(np.sort(entry), times) - np.searchsorted(np.sort(outcome.time), times)
    hazard = np.append(0, np.cumsum(counts / at_risk))
    return np.subtract(*hazard[np.searchsorted(times, [outcome.time, entry], "right")])


def _are_first_periods(rows: Flags, x: Floats, labels: Sequence[str] | None) -> bool:
    """Whether these rows are those of the first years, or the first steps of a scale."""
    if np.isnan(x[rows]).any() or np.mean(x[rows] >= np.fmin.reduce(x[~rows])) > 0.5:
        return False
    if labels is None:
        return bool(1900 < x[rows].min() < 2100 or len(np.unique(x[rows])) > 2)
    return re.search(r"\b(19|20)\d\d\b", labels[int(x[rows].min())]) is not None


def _had_no_time_to_be_censored(rows: Flags, outcome: Outcome, event: Flags) -> bool:
    """Whether a grave prognosis, or an earlier start, explains why these rows are all events."""
    time, others = outcome.time[rows], np.sort(outcome.time[event & ~rows])
    if np.count_nonzero(time > outcome.time[~rows].max()) >= max(5, len(time) / 50):
        return True
    if not len(others):
        return False
    outlived = np.searchsorted(others, time).mean() / len(others)
    return bool(0.02 < outlived < 0.4 and _cumulative_hazard(outcome, ~event)[rows].sum() < 7)


def _log_choose(n: int, k: Floats | int) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _where(x: Floats, labels: Sequence[str] | None) -> str:
    distinct = np.unique(x[~np.isnan(x)])
    if labels is None and len(distinct) > MOST_CODES:
        shown = [f"{distinct[0]:g} to {distinct[-1]:g}"]
    else:
        shown = [f"{v:g}" if labels is None else repr(labels[int(v)][:40]) for v in distinct]
    return "where it is " + listing(["missing"] * bool(np.isnan(x).any()) + shown, 4)
