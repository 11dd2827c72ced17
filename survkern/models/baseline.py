"""Baseline hazards, at every event time or on a coarse grid."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.grid import BETWEEN_KNOTS, FEW, coarse_knots
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import tally
from survkern.solver.features import Features, add_rows
from survkern.solver.partial_likelihood import Likelihood, are_sampling_weights

INTERVALS = 50
THINNED_TERMS = 2000


class Baseline(msgspec.Struct, frozen=True, eq=False):
    """Each cause's baseline hazard in one stratum, as its gain in each segment of time.

    A segment runs from the time before to its own. Its gain comes evenly or, if it is
    ``stepped``, all at its end. The last time is the end of follow-up.
    """

    times: Floats
    stepped: Flags
    hazard: Floats  # Causes by segments.
    # For intervals, the gains in the hazard's variance, and in sum_e h_e xbar_e, which is minus
    # its derivative by the coefficients: per cause, segments by coefficients.
    variance: Floats | None = None
    drift: tuple[Floats, ...] = ()
    start: float = 0.0
    events: Floats | None = None  # How many each step has, if the times are the patients' own.

    def locate(self, times: Floats) -> tuple[Rows, Floats]:
        """The segment that each time is in, and the share of its gain that has come by then."""
        segment = self.times.searchsorted(times, "right").clip(max=len(self.times) - 1)
        left, right = np.where(segment, self.times[segment - 1], self.start), self.times[segment]
        even = (times - left) / np.where(right > left, right - left, np.inf)
        return segment, np.where(times >= right, 1.0, np.where(self.stepped[segment], 0.0, even))

    def cumulative(self, times: Floats) -> Floats:
        """The cumulative hazard, by cause and time."""
        segment, share = self.locate(times)
        before = self.hazard.cumsum(axis=1) - self.hazard
        return before[:, segment] + share * self.hazard[:, segment]

    def between(self, start: float, end: float) -> "Baseline":
        """What is left for a patient who is free of events at ``start``, up to ``end``."""
        (first, last), (gone, come) = self.locate(np.array([start, end]))
        first, gone = (first, gone) if start > 0 else (0, 0.0)
        kept, scale = slice(first, last + 1), np.ones(last + 1 - first)
        scale[-1] = come
        scale[0] -= gone
        return Baseline(
            np.minimum(self.times[kept], end),
            self.stepped[kept],
            self.hazard[:, kept] * scale,
            None if self.variance is None else self.variance[:, kept] * scale,
            tuple(drift[kept] * scale[:, None] for drift in self.drift),
            start,
        )

    def merged(self, times: Floats, stepped: Flags, segment: Rows) -> "Baseline":
        """On other segments, given the one that each of the present segments falls in."""

        def gathered(gains: Floats) -> Floats:
            sums, each = np.zeros((len(times), gains.shape[1])), np.arange(len(gains))
            add_rows(np.ascontiguousarray(gains), each, segment, np.ones(len(gains)), sums, 0)
            return sums

        variance = None if self.variance is None else gathered(self.variance.T).T
        drift = tuple(map(gathered, self.drift))
        return Baseline(times, stepped, gathered(self.hazard.T).T, variance, drift, self.start)

    def thinned(self) -> "Baseline":
        """With few enough segments for a sum over them per patient to stay linear in the rows."""
        if (run := len(self.times) // THINNED_TERMS) < 2:
            return self
        segment = np.arange(len(self.times)) // run
        ends = self.times[np.append(np.diff(segment) > 0, True)]
        return self.merged(ends, np.zeros(len(ends), bool), segment)


class Grid(NamedTuple):
    """Segments of time."""

    times: Floats
    stepped: Flags

    def segment_of(self, times: Floats) -> Rows:
        """Where each event time falls; of two segments that end at it, in the step."""
        first = self.times.searchsorted(times)
        last = self.times.searchsorted(times, "right") - 1
        return np.maximum(first, last).clip(max=len(self.times) - 1)


def coarse_grid(event_times: Floats, counts: Floats, end: float, late: bool) -> Grid:
    """Segments of ten or more events. A time that several events share keeps its step."""
    knots = coarse_knots(event_times, counts, INTERVALS) if counts.sum() >= FEW else np.empty(0)
    place = event_times.searchsorted(knots).clip(max=len(counts) - 1)
    shared = (event_times[place] == knots) & (counts[place] >= FEW)
    kept = (shared | (knots > 0)) & (shared | (knots < end))
    kept[-1:] &= shared[-1:]  # The last segment runs on to the end of follow-up,
    kept[:1] &= shared[:1] | late  # and the first from zero, unless nobody had entered by then.
    times = np.repeat(knots[kept], 1 + shared[kept])
    stepped = np.append(False, times[1:] == times[:-1])[: len(times)]
    if not len(times) or times[-1] < end:
        times, stepped = np.append(times, end), np.append(stepped, False)
    return Grid(times, stepped)


def with_quiet_ends(grid: Grid, event_times: Floats, counts: Floats, steps: Floats) -> Grid:
    """Part a slow start from the first segment, and a plateau from the last.

    Those two run to the ends of follow-up, however far off their events are. An even hazard
    has its mean time in the middle, give or take ``1 / sqrt(12 d)`` of the length for ``d``
    events. If the hazard's ``steps`` lie well inwards of that, a knot goes where the mean is
    midway to it. That discloses only the mean.
    """
    times, segment, knots = grid.times, grid.segment_of(event_times), []
    last, starts = len(times) - 1, np.append(0.0, times)
    for k, inner, outer in ((0, times[0], 0.0), (last, starts[last], times[last])):
        own = segment == k
        if grid.stepped[k] or inner == outer or not own.any():
            continue
        shares = steps[own] / steps[own].sum()
        events = 1 / (shares**2 / counts[own]).sum()  # Kish's effective number.
        mean = shares @ (event_times[own] - inner) / (outer - inner)
        if events >= FEW and 0 < mean < 0.5 - 2.5 / np.sqrt(12 * events):
            knots.append(inner + 2 * mean * (outer - inner))
    at = times.searchsorted(knots)
    return Grid(np.insert(times, at, knots), np.insert(grid.stepped, at, False))


def round_up(time: float) -> float:
    """The next number of two digits above a positive time."""
    unit = 10.0 ** (np.floor(np.log10(time)) - 1)
    return float(f"{(np.floor(time / unit * (1 + 1e-12)) + 1) * unit:.3g}")


def coarse_baseline(baseline: Baseline, late: bool) -> Baseline:
    """A baseline with a step at each event time, on a coarse grid."""
    if baseline.events is None:
        return hide_the_end(baseline)
    times, counts = baseline.times[baseline.events > 0], baseline.events[baseline.events > 0]
    grid = coarse_grid(times, counts, baseline.times[-1], late)
    grid = with_quiet_ends(grid, times, counts, baseline.hazard.sum(axis=0)[baseline.events > 0])
    coarse = baseline.merged(*grid, grid.segment_of(baseline.times))
    # The last few patients at risk would be disclosed by their mean, so an earlier one stands in.
    last = max(int(np.searchsorted(baseline.events.cumsum(), counts.sum() - BETWEEN_KNOTS)), 0)
    final = grid.segment_of(baseline.times[last : last + 1])[0]
    for hazard, drift, steps, exact in zip(
        coarse.hazard, coarse.drift, baseline.hazard, baseline.drift, strict=False
    ):
        if len(known := np.flatnonzero(steps[: last + 1])):
            drift[final:] = np.outer(hazard[final:], exact[known[-1]] / steps[known[-1]])
    return hide_the_end(coarse)


def hide_the_end(baseline: Baseline) -> Baseline:
    """Round the end of follow-up, which is one patient's time, up to two digits.

    The last segment keeps its rate.
    """
    end, before = baseline.times[-1], np.append(0.0, baseline.times)[-2]
    if end <= before:
        return baseline
    rounded = round_up(end)
    scale = np.append(np.ones(len(baseline.times) - 1), (rounded - before) / (end - before))
    return Baseline(
        np.append(baseline.times[:-1], rounded),
        baseline.stepped,
        baseline.hazard * scale,
        None if baseline.variance is None else baseline.variance * scale,
        tuple(drift * scale[:, None] for drift in baseline.drift),
    )


class Scores(NamedTuple):
    """One cause's log hazard ratios in the training rows, and for intervals their design."""

    eta: Floats
    features: Features | None = None
    design_effect: float = 1.0  # How much clustering inflates a variance.


def estimate_baselines(
    outcome: Outcome, scores: Sequence[Scores], coarse: bool, hidden: bool
) -> list[Baseline]:
    """One baseline per stratum, as R's ``survfit`` gives it, but for the grid if it is coarse.

    With ``hidden``, an end of follow-up that only a few patients share is rounded up.

    Term ``e`` of the partial likelihood adds ``h_e = m_e / S0_e`` to the hazard, and
    ``m_e / S0_e^2`` to its variance (Tsiatis, 1981).
    """
    strata = [outcome] if outcome.stratum is None else _split(outcome, outcome.stratum)
    counts = [_event_counts(part) for part in strata]
    grids = [_grid(part, *each, coarse) for part, each in zip(strata, counts, strict=True)]
    starts = np.cumsum([0, *(len(grid.times) for grid in grids)])
    hazard, variance = np.zeros((2, len(scores), starts[-1]))
    drifts = []
    for k, (cause, score) in enumerate(zip(outcome.by_cause(), scores, strict=True)):
        sets = cause.risk_sets()
        times = np.split(sets.time, sets.stratum.searchsorted(np.arange(1, len(grids))))
        places = [s + grid.segment_of(t) for s, grid, t in zip(starts, grids, times, strict=False)]
        segment, here = np.concatenate(places)[sets.set_of], Likelihood.at(sets, score.eta)
        steps = here.steps()
        hazard[k] = np.bincount(segment, steps, starts[-1])
        variance[k] = np.bincount(segment, steps / here.totals, starts[-1]) * score.design_effect
        if score.features is not None:
            drifts.append(np.zeros((starts[-1], score.features.size)))
            means, row = _means(here, score.features, coarse)
            add_rows(means, row, segment, steps, drifts[-1], 0)
    baselines = []
    for part, (_, events), grid, at in zip(
        strata, counts, grids, map(slice, starts, starts[1:]), strict=True
    ):
        known = variance[:, at] if drifts else None
        baseline = Baseline(*grid, hazard[:, at], known, tuple(drift[at] for drift in drifts))
        if not coarse:
            baseline = replace(baseline, events=np.append(events, 0.0)[: len(grid.times)])
        elif hidden and part.weights[part.time == grid.times[-1]].sum() < FEW:
            baseline = hide_the_end(baseline)
        baselines.append(baseline)
    return baselines


def _event_counts(outcome: Outcome) -> tuple[Floats, Floats]:
    """The distinct times of events of any cause, and how many each has."""
    ended, weight = outcome.ended, outcome.weight
    return tally(
        outcome.time[ended],
        None if weight is None or are_sampling_weights(weight) else weight[ended],
    )


def _split(outcome: Outcome, stratum: Rows) -> list[Outcome]:
    order = np.argsort(stratum, stable=True)
    return [outcome.take(rows) for rows in np.split(order, np.bincount(stratum).cumsum()[:-1])]


def _grid(outcome: Outcome, times: Floats, counts: Floats, coarse: bool) -> Grid:
    end = float(outcome.time.max())
    if coarse:
        grid = coarse_grid(times, counts, end, late=outcome.entry is not None)
        at_risk = _weight_from(times, outcome.time, outcome.weight)
        if outcome.entry is not None:
            at_risk -= _weight_from(times, outcome.entry, outcome.weight)
        return with_quiet_ends(grid, times, counts, counts / np.maximum(at_risk, 1e-100))
    times = np.union1d(times, [end])
    return Grid(times, np.ones(len(times), bool))


def _weight_from(times: Floats, values: Floats, weight: Floats | None) -> Floats:
    """The weight of the values at or after each time."""
    values, counts = tally(values, weight)
    return np.append(counts[::-1].cumsum()[::-1], 0.0)[values.searchsorted(times)]


def _means(here: Likelihood, features: Features, coarse: bool) -> tuple[Floats, Rows]:
    """``xbar``, and which of its rows stands for each term.

    On a coarse grid, the mean of the last few patients at risk would disclose them, so
    those terms take the nearest mean of ten or more.
    """
    sets = here.sets
    if not coarse or not len(sets.mass):
        return here.means(features), np.arange(len(sets.mass))
    thinned, row = sets.thinned(THINNED_TERMS // 4)
    weight = np.ones(len(sets.weight)) if are_sampling_weights(sets.weight) else sets.weight
    many = np.flatnonzero(thinned.totals(weight) >= BETWEEN_KNOTS)
    if len(many):
        row = many[np.interp(row, many, np.arange(len(many))).round().astype(np.intp)]
    return here.on(thinned).means(features), row
