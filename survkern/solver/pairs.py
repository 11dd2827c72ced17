"""Sums over Harrell's comparable pairs in O(n log n), without listing the pairs.

Patient ``i`` is comparable with a later patient ``j`` when ``i`` had the event
and ``j`` outlived more event times than ``i`` did. Such a pair is *within the
margin* when ``risk[i] - risk[j] < margin``.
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


@inner
def new_ranking(outlived: Codes, event: Flags) -> Ranking:
    """Room to rank these patients again and again."""
    n = len(event)
    row = np.empty(n, np.uint32)
    top = events = 0
    for i in range(n):
        row[i] = i
        top = max(top, np.int64(outlived[i]))
        events += event[i]
    return Ranking(
        row,
        np.empty(n),
        np.empty(n, np.uint32),
        np.empty(events, np.uint32),
        np.empty(events, np.uint32),
        new_tree(top),
        top,
    )


@inner
def rank(ranking: Ranking, risk: Floats, outlived: Codes, event: Flags, margin: float) -> None:
    """Sort by ``risk``, starting from the last order, which is nearly right."""
    row, ordered, key, events, reach, _, _ = ranking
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
    first = 0
    for e in range(found):
        while first < n and ordered[events[e]] - ordered[np.uint64(first)] >= margin:
            first += 1
        reach[e] = first


@inner
def add_later(ranking: Ranking, values: Floats, sums: Floats) -> None:
    """Add to each event's sum the values of the later patients within its margin."""
    row, _, key, events, reach, tree, top = ranking
    tree[:] = 0.0
    place = len(row)
    for e in range(len(events) - 1, -1, -1):
        while place > reach[e]:
            place -= 1
            j = np.uint64(place)
            add(tree, top, top - np.int64(key[j]), values[row[j]])
        i = events[e]
        sums[row[i]] += sum_below(tree, top, top - np.int64(key[i]))


@inner
def add_earlier(ranking: Ranking, values: Floats, sums: Floats) -> None:
    """Add to each patient's sum the values of the earlier events whose margin it is within."""
    row, _, key, events, reach, tree, top = ranking
    tree[:] = 0.0
    e = 0
    for j in range(len(row)):
        while e < len(events) and reach[np.uint64(e)] <= j:
            i = events[np.uint64(e)]
            add(tree, top, np.int64(key[i]), values[row[i]])
            e += 1
        sums[row[j]] += sum_below(tree, top, np.int64(key[j]))


@compiled
def _count_misordered(risks: Floats, outlived: Codes, event: Flags) -> Floats:
    """For each row of ``risks``, the comparable pairs in the wrong order, a tie counting half."""
    ranking = new_ranking(outlived, event)
    ones = np.empty(len(event))
    ones[:] = 1.0
    partners = np.empty(len(event))
    counts = np.empty(len(risks))
    for k in range(len(risks)):
        partners[:] = 0.0
        for margin in (0.0, 5e-324):  # The smallest positive number takes in the ties.
            rank(ranking, risks[k], outlived, event, margin)
            add_later(ranking, ones, partners)
        total = 0.0
        for i in range(len(partners)):
            total += partners[i]
        counts[k] = total / 2
    return counts


def concordances(risks: Floats, time: Floats, event: Flags) -> Floats:
    """Harrell's C for each row of ``risks``; NaN if no pair is comparable."""
    outlived = event_times_outlived(time, event)
    pairs = count_pairs(outlived, event)
    if not pairs:
        return np.full(len(risks), np.nan)
    writable = np.require(risks, float, "CW"), outlived, np.require(event, bool, "CW")
    return 1 - _count_misordered(*writable) / pairs
