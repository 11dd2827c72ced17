"""Who is at risk at each event time, and the Kaplan-Meier estimate that follows."""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.outcome import Outcome


class LifeTable(NamedTuple):
    """One row ``k = 1, ..., K`` per time of an event of any cause. Row 0 is the start.

    A patient is at risk in the rows ``first < k <= last``. Counts are sums of case weights.
    """

    outcome: Outcome
    first: Rows
    last: Rows
    ended: Flags  # Whether the patient had an event, which is then in row ``last``.
    times: Floats
    hazard: Floats  # d / Y, with d events among Y at risk.
    per_at_risk: Floats  # 1 / Y.
    per_survivor: Floats  # 1 / (Y - d), or 0 if nobody is left.
    survival: Floats  # S, the product of 1 - d / Y.

    @classmethod
    def of(cls, outcome: Outcome) -> "LifeTable":
        """The table of these patients."""
        weight = outcome.weights
        ended = outcome.ended & (weight > 0)
        times = np.append(-np.inf, np.unique(outcome.time[ended]))
        last = _row_of(outcome.time, times)
        first = np.zeros_like(last) if outcome.entry is None else _row_of(outcome.entry, times)

        def surviving(values: Floats) -> Floats:
            leaving = np.bincount(last - ended, values, len(times))
            if outcome.entry is not None:
                leaving -= np.bincount(first, values, len(times))
            return leaving[::-1].cumsum()[::-1]

        survivors = surviving(weight)
        if outcome.weight is not None:  # Heads are counted exactly, where weights leave rounding.
            survivors[surviving(np.sign(weight)) == 0] = 0
        events = np.bincount(last, weight * ended, len(times))
        per_at_risk, per_survivor = _inverse(survivors + events), _inverse(survivors)
        survival = np.append(1.0, (survivors[1:] / (survivors + events)[1:]).cumprod())
        per_row = times, events * per_at_risk, per_at_risk, per_survivor, survival
        return cls(outcome, first, last, ended, *per_row)

    def mass_per_event(self) -> Floats:
        """``S(t-) / Y(t)``: the probability that an event of weight 1 in each row stands for.

        It is ``1 / (n G(t-))``, where ``G`` is the reverse Kaplan-Meier estimate of staying
        uncensored. Written this way, it also allows for delayed entry.
        """
        return np.append(0.0, self.survival[:-1]) * self.per_at_risk


def _row_of(time: Floats, times: Floats) -> Rows:
    order, row = np.argsort(time), np.empty(len(time), np.intp)
    row[order] = np.searchsorted(times, time[order], "right") - 1  # Sorted keys stay in cache.
    return row


def _inverse(count: Floats) -> Floats:
    return np.divide(1, count, out=np.zeros(len(count)), where=count > 0)
