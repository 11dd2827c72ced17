"""Sums over Harrell's comparable pairs in O(n log n), without listing the pairs.

Patient ``i`` is comparable with a later patient ``j`` when ``i`` had the event
and ``j`` outlived more event times than ``i`` did. Such a pair is *within the
margin* when ``risk[i] - risk[j] < margin``. The sums take and give their values
by place in the order of risk, so that they read memory in order.
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Flags, Floats
from survkern.solver.compiler import compiled, inner
from survkern.solver.tree import add, new_tree, sum_below


def event_times_outlived(time: Floats, event: Flags) -> Codes:
    """How many distinct event times each patient outlived; the censored outlive their own."""
    order = np.argsort(time)
    sorted_time = time[order]
    outlived = np.empty(len(time), np.uint32)
    outlived[order] = np.searchsorted(np.unique(sorted_time[event[order]]), sorted_time, "right")
    return outlived - event


def count_pairs(outlived: Codes, event: Flags) -> float:
    """The number of comparable pairs."""
    later = len(event) - np.cumsum(np.bincount(outlived))
    return float(later[outlived[event]].sum())


class Ranking(NamedTuple):
    """The patients in order of risk."""

    row: Codes
    risk: Floats
    outlived: Codes
    events: Codes  # The places of the patients who had the event.
    reach: Codes  # For each of those, the first place within its margin.
    tree: Floats
    top: int


def new_ranking(outlived: Codes, event: Flags) -> Ranking:
    """Room to rank these patients again and again."""
    n, top = len(event), int(outlived.max())
    events, reach = np.empty((2, np.count_nonzero(event)), np.uint32)
    row = np.arange(n, dtype=np.uint32)
    return Ranking(row, np.empty(n), np.empty_like(row), events, reach, new_tree(top), top)


@inner
def rank(ranking: Ranking, risk: Floats, outlived: Codes, event: Flags) -> None:
    """Sort by ``risk``, starting from the last order, which is nearly right."""
    row, ordered, key, events, _, _, _ = ranking
    n = len(row)
    for place in range(n):
        ordered[place] = risk[row[place]]
    order = np.argsort(ordered, kind="mergesort")
    for place in range(n):
        order[place] = row[np.uint64(order[place])]
    found = 0
    for place in range(n):
        i = np.uint32(order[place])
        row[place] = i
        ordered[place] = risk[i]
        key[place] = outlived[i]
        if event[i]:
            events[found] = place
            found += 1


@inner
def set_margin(ranking: Ranking, margin: float) -> None:
    """Find how far each event's margin reaches."""
    _, ordered, _, events, reach, _, _ = ranking
    first, n = 0, len(ordered)
    for e in range(len(events)):
        while first < n and ordered[events[e]] - ordered[np.uint64(first)] >= margin:
            first += 1
        reach[e] = first


@inner
def add_later(ranking: Ranking, values: Floats, sums: Floats) -> None:
    """Add to each event's sum the values of the later patients within its margin."""
    _, _, key, events, reach, tree, top = ranking
    tree[:] = 0.0
    place = len(key)
    for e in range(len(events) - 1, -1, -1):
        while place > reach[e]:
            place -= 1
            j = np.uint64(place)
            add(tree, top, top - np.int64(key[j]), values[j])
        i = events[e]
        sums[i] += sum_below(tree, top, top - np.int64(key[i]))


@inner
def add_earlier(ranking: Ranking, values: Floats, sums: Floats) -> None:
    """Add to each patient's sum the values of the earlier events whose margin it is within."""
    _, _, key, events, reach, tree, top = ranking
    tree[:] = 0.0
    e = 0
    for j in range(len(key)):
        while e < len(events) and reach[np.uint64(e)] <= j:
            i = events[np.uint64(e)]
            add(tree, top, np.int64(key[i]), values[i])
            e += 1
        sums[j] += sum_below(tree, top, np.int64(key[j]))


@compiled
def _count_misordered(
    ranking: Ranking, risks: Floats, outlived: Codes, event: Flags, ones: Floats, counts: Floats
) -> None:
    """Count, for each row of ``risks``, each event's pairs in the wrong order: twice, ties once."""
    for k in range(len(risks)):
        rank(ranking, risks[k], outlived, event)
        for margin in (0.0, 5e-324):  # The smallest positive number takes in the ties.
            set_margin(ranking, margin)
            add_later(ranking, ones, counts[k])


def concordances(risks: Floats, time: Floats, event: Flags) -> Floats:
    """Harrell's C for each row of ``risks``; NaN if no pair is comparable."""
    outlived = event_times_outlived(time, event)
    pairs = count_pairs(outlived, event)
    if not pairs:
        return np.full(len(risks), np.nan)
    ranking, counts = new_ranking(outlived, event), np.zeros(risks.shape)
    ranking.row[:] = np.argsort(risks[0])  # NumPy's sort is the faster one from a cold start.
    risks, event = np.require(risks, float, ["C", "W"]), np.require(event, bool, ["C", "W"])
    _count_misordered(ranking, risks, outlived, event, np.ones(len(event)), counts)
    return np.asarray(1 - counts.sum(axis=1) / 2 / pairs)


@compiled
def _sum_misordered(
    ranking: Ranking, risk: Floats, outlived: Codes, event: Flags, weights: Floats, sums: Floats
) -> None:
    """As `_count_misordered`, with weights, for the event's side of a pair and for the other."""
    rank(ranking, risk, outlived, event)
    for margin in (0.0, 5e-324):
        set_margin(ranking, margin)
        add_later(ranking, weights[1], sums[0])
        add_earlier(ranking, weights[0], sums[1])


def pair_weights(
    risk: Floats, time: Floats, event: Flags, as_event: Floats, as_later: Floats
) -> tuple[Floats, Floats]:
    """The weight of each patient's comparable pairs, and of those of them in the wrong order.

    The pair of an event ``i`` and a later patient ``j`` weighs ``as_event[i] * as_later[j]``.
    It counts for both patients, and a tie in risk is half wrong.
    """
    outlived = event_times_outlived(time, event)
    order = np.argsort(risk)
    outlived, event = outlived[order], event[order]
    weights = np.array([as_event[order] * event, as_later[order]])
    events_at, later_at = (np.bincount(outlived, weight) for weight in weights)
    later, earlier = later_at.sum() - later_at.cumsum(), events_at.cumsum() - events_at
    pairs, wrong, sums = np.empty(len(risk)), np.empty(len(risk)), np.zeros_like(weights)
    pairs[order] = weights[0] * later[outlived] + weights[1] * earlier[outlived]
    # The rows are sorted already, so their places in the ranking are their positions.
    _sum_misordered(new_ranking(outlived, event), risk[order], outlived, event, weights, sums)
    wrong[order] = (weights * sums).sum(axis=0) / 2
    return pairs, wrong
