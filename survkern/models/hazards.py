"""From a risk score to a distribution of survival times."""

from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import log_ndtr

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome

_LARGEST_EXPONENT = 300.0


def _exp(values: Floats) -> Floats:
    return np.exp(values.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))


class RiskSets(NamedTuple):
    """Who is at risk at each event, with Efron's treatment of ties."""

    order: np.ndarray  # The rows by time.
    events: np.ndarray  # The places in that order of the events.
    times: Floats  # The distinct event times.
    group: np.ndarray  # Each event's index into those.
    first_at_risk: np.ndarray
    share_gone: Floats  # Per event, the share of the events tied with it that have left.

    @classmethod
    def of(cls, outcome: Outcome) -> "RiskSets":
        """The risk sets of these patients."""
        order = np.argsort(outcome.time)
        time = outcome.time[order]
        events = np.flatnonzero(outcome.event[order])
        times, first, group, tied = np.unique_all(time[events])
        share_gone = (np.arange(len(events)) - first[group]) / tied[group]
        return cls(order, events, times, group, np.searchsorted(time, times)[group], share_gone)

    def sums(self, ordered: Floats) -> Floats:
        """Per event, the sum over its risk set of values that are in time order."""
        at_risk = np.cumsum(ordered[::-1])[::-1][self.first_at_risk]
        tied = np.bincount(self.group, ordered[self.events], len(self.times))[self.group]
        return np.asarray(at_risk - self.share_gone * tied)

    def cumulative_hazard(self, hazard_ratio: Floats) -> Floats:
        """The baseline cumulative hazard at each event time, as R's ``survfit`` gives it."""
        steps = 1 / self.sums(hazard_ratio[self.order])
        return np.cumsum(np.bincount(self.group, steps, len(self.times)), dtype=float)

    def score(self, slope: float, risk: Floats) -> float:
        """The derivative of the partial log-likelihood of ``exp(slope * risk)``."""
        ordered = risk[self.order]
        ratio = _exp(slope * ordered)
        return float(np.sum(ordered[self.events] - self.sums(ratio * ordered) / self.sums(ratio)))


def expected_events(outcome: Outcome) -> Floats:
    """Each patient's Nelson-Aalen cumulative hazard at the end of their follow-up."""
    order = np.argsort(outcome.time)
    _, first, group, _ = np.unique_all(outcome.time[order])
    hazard = np.bincount(group, outcome.event[order]) / (len(order) - first)
    expected = np.empty(len(order))
    expected[order] = np.cumsum(hazard)[group]
    return expected


def follow_up_times(outcome: Outcome) -> Floats:
    """Zero, the event times and the end of follow-up: where survival curves have their steps."""
    return np.unique(np.append(outcome.time[outcome.event], [0.0, outcome.time.max()]))


class ProportionalHazards(msgspec.Struct, frozen=True, eq=False):
    """A baseline cumulative hazard, times ``exp(slope * risk)``."""

    times: np.ndarray
    baseline: np.ndarray
    slope: float

    @classmethod
    def fit(cls, risk: Floats, outcome: Outcome, slope: float) -> "ProportionalHazards":
        """Estimate the baseline for a known slope."""
        sets, times = RiskSets.of(outcome), follow_up_times(outcome)
        steps = np.append(0.0, sets.cumulative_hazard(_exp(slope * risk)))
        return cls(times, steps[np.searchsorted(sets.times, times, "right")], slope)

    def cumulative_hazard(self, risk: Floats, times: Floats) -> Floats:
        """One row per patient, and one column per time."""
        baseline = self.baseline[np.searchsorted(self.times, times, "right") - 1]
        return np.outer(_exp(self.slope * risk), baseline)

    def median(self, risk: Floats) -> Floats:
        """The first time at which survival is a half or less; infinite if it never is."""
        reached = np.searchsorted(self.baseline, np.log(2) / _exp(self.slope * risk))
        return np.append(self.times, np.inf)[reached]


class AcceleratedTime(msgspec.Struct, frozen=True, eq=False):
    """``log T = location - risk + scale * W``, with the family's error ``W``."""

    times: np.ndarray
    family: str
    location: float
    scale: float

    def cumulative_hazard(self, risk: Floats, times: Floats) -> Floats:
        """One row per patient, and one column per time."""
        with np.errstate(divide="ignore"):
            error = (np.log(times) + (risk - self.location)[:, None]) / self.scale
        if self.family == "lognormal":
            return np.asarray(-log_ndtr(-error))
        return _exp(error) if self.family == "weibull" else np.logaddexp(0, error)

    def median(self, risk: Floats) -> Floats:
        """The time at which survival is a half."""
        error = np.log(np.log(2)) if self.family == "weibull" else 0.0
        return _exp(self.location - risk + self.scale * error)


Hazards = ProportionalHazards | AcceleratedTime
