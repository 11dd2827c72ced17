"""Who is at risk at each event, with strata, delayed entry, weights and Efron's ties.

Efron (1977) gives ``d`` tied events ``d`` terms of the partial likelihood. In term
``k = 0, ..., d - 1``, each of them is still at risk with a share ``1 - k / d``.
With weights, each term counts as their mean weight, as in R's ``coxph``.
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats, Rows
from survkern.solver.compiler import compiled
from survkern.solver.features import Features


class RiskSets(NamedTuple):
    """One risk set per distinct event time in each stratum, in that order."""

    # Per risk set.
    time: Floats
    stratum: Rows
    # Per patient.
    weight: Floats
    event: Flags
    first: Rows  # The patient is in the sets from this one,
    stop: Rows  # up to but not including this one.
    tied: Flags  # Whether the patient's event is at the time of their last set.
    last: Rows  # Where running sums take the patient in; past the end if never.
    leave: Rows | None  # Where they let the patient go again, under delayed entry.
    # Per term.
    set_of: Rows
    fraction: Floats  # k / d.
    mass: Floats

    @classmethod
    def of(
        cls,
        time: Floats,
        event: Flags,
        entry: Floats | None = None,
        stratum: Rows | None = None,
        weight: Floats | None = None,
    ) -> "RiskSets":
        """The risk sets of these patients, who are at risk after entry and up to their time."""
        weight = np.ones(len(time)) if weight is None else weight
        event = event & (weight > 0)
        times, zeros = np.unique(time[event]), np.zeros(len(time), np.intp)
        keys = np.arange(1, len(times) + 1)
        first = zeros if entry is None else np.searchsorted(times, entry, "right")
        stop = np.searchsorted(times, time, "right")
        span = len(times) + 1
        if stratum is not None:
            keys = np.unique((span * stratum + stop)[event])
            first, stop = (
                np.searchsorted(keys, span * stratum + k, "right") for k in (first, stop)
            )
        own = stop[event] - 1
        count = np.bincount(own, minlength=len(keys))
        set_of = np.repeat(np.arange(len(keys)), count)
        fraction = (np.arange(len(set_of)) - (count.cumsum() - count)[set_of]) / count[set_of]
        mass = (np.bincount(own, weight[event], len(keys)) / count)[set_of]
        places = _places(keys // span, first, stop)
        per_patient = weight, event, first, stop, event, *places
        return cls(times[keys % span - 1], keys // span, *per_patient, set_of, fraction, mass)

    def thinned(self, most: int) -> tuple["RiskSets", Rows]:
        """About this many terms, each standing for a run of neighbours; and which stands for each.

        It is the midpoint rule for a sum over the terms of something that changes slowly.
        """
        terms, stratum = np.arange(len(self.mass)), self.stratum[self.set_of]
        if (step := len(terms) // (most + 32 * int(stratum.max(initial=0)))) < 2:
            return self, terms
        begins = (terms - np.searchsorted(stratum, stratum)) % step == 0
        starts = np.flatnonzero(begins)
        chosen = (starts + np.append(starts[1:], len(terms))) // 2
        sets, set_of = np.unique(self.set_of[chosen], return_inverse=True)
        before = np.searchsorted(sets, np.arange(len(self.time) + 1))
        first, stop = before[self.first], before[self.stop]
        tied = self.event & (stop > before[self.stop - 1])
        places = _places(self.stratum[sets], first, stop)
        per_patient = self.weight, self.event, first, stop, tied, *places
        per_term = set_of, self.fraction[chosen], np.add.reduceat(self.mass, starts)
        return RiskSets(self.time[sets], self.stratum[sets], *per_patient, *per_term), (
            begins.cumsum() - 1
        )

    def totals(self, values: Floats) -> Floats:
        """Per term, the sum of positive ``values`` over those at risk: ``S0``."""
        count = len(self.time) + 1
        at_risk = np.bincount(self.last, values, count)
        if self.leave is not None:
            at_risk -= np.bincount(self.leave, values, count)
        _accumulate_back(at_risk[:, None], self.stratum)
        tied = np.bincount(self.last, values * self.tied, count)
        # The maximum guards the subtraction of late entrants against rounding.
        return np.maximum(at_risk, tied)[self.set_of] - self.fraction * tied[self.set_of]

    def means(self, features: Features, values: Floats, totals: Floats) -> Floats:
        """Per term, the mean row of those at risk, weighted by ``values``: ``S1 / S0``."""
        count = len(self.time) + 1
        sums = features.sum_by(self.last, values, count)
        if self.leave is not None:
            sums -= features.sum_by(self.leave, values, count)
        _accumulate_back(sums, self.stratum)
        sums = sums[self.set_of]
        if len(ties := np.flatnonzero(self.fraction)):
            tied = features.sum_by(self.last, values * self.tied, count)[self.set_of[ties]]
            sums[ties] -= self.fraction[ties, None] * tied
        sums /= totals[:, None]
        return sums

    def exposure(self, steps: Floats) -> Floats:
        """Per patient, the sum of ``steps`` over the terms, each times the share at risk in it."""
        count = len(self.time) + 1
        running = np.bincount(self.set_of + 1, steps, count).cumsum()
        spared = np.bincount(self.set_of, steps * self.fraction, count)
        return running[self.stop] - running[self.first] - self.tied * spared[self.last]


def _places(stratum: Rows, first: Rows, stop: Rows) -> tuple[Rows, Rows | None]:
    nowhere = len(stratum)
    continues = np.concatenate([[False], stratum[1:] == stratum[:-1], [False]])
    late = (stop > first) & continues[first]
    leave = np.where(late, first - 1, nowhere) if late.any() else None
    return np.where(stop > first, stop - 1, nowhere), leave


@compiled
def _accumulate_back(table: Floats, stratum: Rows) -> None:
    """Running sums from the last time to the first, anew in each stratum."""
    for row in range(len(stratum) - 2, -1, -1):
        if stratum[row] == stratum[row + 1]:
            for k in range(table.shape[1]):
                table[row, k] += table[row + 1, k]
