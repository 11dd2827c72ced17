"""From risks to probabilities: survival, cumulative incidence, their errors and summaries.

In a segment of time, cause ``k`` has the hazard ``A_k = exp(eta_k) dH_k``, and all
causes have ``A``. With ``S`` the survival before the segment and ``phi(A) = (1 - e^-A) / A``:

    survival after it   S exp(-A)
    incidence in it     S A_k phi(A)

So the survival and the incidences sum to 1. For a step, this is the matrix
exponential that R's multi-state ``survfit`` uses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import exprel, log_ndtr, ndtri_exp

from survkern.arrays import Floats
from survkern.errors import warn
from survkern.models.baseline import Baseline
from survkern.solver.partial_likelihood import LARGEST_EXPONENT


def bounded_exp(values: Floats) -> Floats:
    """The exponential, kept where products of it are still finite."""
    return np.exp(values.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))


class Errors(NamedTuple):
    """What one cause's coefficients add to the error of some patients' predictions."""

    design: Floats  # x
    covariance: Floats  # V
    variance: float  # Of eta, beside x' V x.


class Proportional(NamedTuple):
    """Patients of one stratum under proportional hazards, from the baseline's start."""

    baseline: Baseline
    eta: Floats  # Patients by causes.

    def cumulative_hazard(self, times: Floats) -> Floats:
        """Of any event: one row per patient, and one column per time."""
        ratio, cumulative = bounded_exp(self.eta), self.baseline.cumulative(times)
        total = np.outer(ratio[:, 0], cumulative[0])
        for k in range(1, len(cumulative)):
            total += np.outer(ratio[:, k], cumulative[k])
        return total

    def _segments(self, baseline: Baseline, cause: int = 0) -> tuple[Floats, Floats, Floats]:
        """``S``, ``A_k`` and ``A``, by patient and segment."""
        parts = [
            np.outer(*pair) for pair in zip(bounded_exp(self.eta.T), baseline.hazard, strict=True)
        ]
        total = sum(parts[1:], parts[0])
        before = np.ones_like(total)
        np.exp(-total[:, :-1].cumsum(axis=1), out=before[:, 1:])
        return before, parts[cause], total

    def incidence(self, times: Floats, cause: int = 0) -> Floats:
        """The probability of an event of one cause by each time."""
        if self.eta.shape[1] == 1:
            return -np.expm1(-self.cumulative_hazard(times))
        baseline = self.baseline.thinned()
        before, own, total = self._segments(baseline, cause)
        gains, (at, share) = before * own * exprel(-total), baseline.locate(times)
        partial = before[:, at] * share * own[:, at] * exprel(-share * total[:, at])
        return np.minimum((gains.cumsum(axis=1) - gains)[:, at] + partial, 1.0)

    def restricted_mean(self, times: Floats) -> Floats:
        """The area under survival, from the start to one time."""
        baseline = self.baseline.between(self.baseline.start, times[0]).thinned()
        before, _, total = self._segments(baseline)
        lengths = np.diff(baseline.times, prepend=baseline.start)
        areas = before * np.where(baseline.stepped, 1.0, exprel(-total)) * lengths
        return areas.sum(axis=1, keepdims=True)

    def median(self) -> Floats:
        """The first time at which survival is a half or less; infinite if it never is."""
        baseline, ratio, rows = self.baseline, bounded_exp(self.eta), len(self.eta)
        cumulative, count = baseline.hazard.cumsum(axis=1).T, len(baseline.times)
        low, high = np.zeros(rows, np.intp), np.full(rows, count - 1)
        if ratio.shape[1] == 1:
            low = cumulative[:-1, 0].searchsorted(np.log(2) / ratio[:, 0])
        else:
            for _ in range(count.bit_length()):  # Bisection, for each patient's segment.
                middle = (low + high) // 2
                short = (ratio * cumulative[middle]).sum(axis=1) < np.log(2)
                low, high = (
                    np.where(short, np.minimum(middle + 1, high), low),
                    np.where(short, high, middle),
                )
        excess = (ratio * cumulative[low]).sum(axis=1) - np.log(2)
        gain = np.maximum((ratio * baseline.hazard.T[low]).sum(axis=1), 1e-100)
        lengths = np.diff(baseline.times, prepend=baseline.start) * ~baseline.stepped
        early = lengths[low] * (excess / gain).clip(0, 1)
        return np.where(excess < -1e-12, np.inf, baseline.times[low] - early)

    def standard_errors(self, times: Floats, errors: Sequence[Errors], cause: int | None) -> Floats:
        """Of the cumulative hazard, or of one cause's incidence, by the delta method.

        With ``g`` the derivative of that by the baseline's gains ``dH`` in one cause,
        and ``q = x (g . dH) - g . drift``, the cause adds ``g^2 . variance + q' V q``.
        """
        ratio, variances = bounded_exp(self.eta), np.zeros((len(self.eta), len(times)))
        products = [error.design @ error.covariance for error in errors]
        own = [np.vecdot(p, e.design) + e.variance for p, e in zip(products, errors, strict=True)]
        for column, time in enumerate(times):
            baseline = self.baseline.between(self.baseline.start, time)
            baseline = baseline if cause is None else baseline.thinned()
            assert baseline.variance is not None
            slopes = self._slopes(baseline, cause)
            for k, (g, error) in enumerate(zip(slopes, errors, strict=True)):
                a, b = g @ baseline.hazard[k], g @ baseline.drift[k]
                quadratic = a * (a * own[k] - 2 * np.vecdot(products[k], b))
                quadratic += np.vecdot(b @ error.covariance, b)
                variances[:, column] += ratio[:, k] ** 2 * (
                    g * g @ baseline.variance[k] + quadratic
                )
        return np.sqrt(np.maximum(variances, 0))

    def _slopes(self, baseline: Baseline, cause: int | None) -> list[Floats]:
        """Per cause, the derivative by each segment's ``A_k``.

        Any hazard shrinks the incidence of the later segments, and changes ``phi`` in its own.
        """
        if cause is None:
            return [np.ones((1, len(baseline.times)))] * len(baseline.hazard)
        before, own, total = self._segments(baseline, cause)
        phi = exprel(-total)
        gains = before * own * phi
        later = gains.sum(axis=1, keepdims=True) - gains.cumsum(axis=1)
        phi_slope = np.where(total < 1e-5, -0.5, (np.exp(-total) - phi) / np.maximum(total, 1e-5))
        shared = before * own * phi_slope - later
        return [shared + before * phi * (k == cause) for k in range(len(baseline.hazard))]


class ProportionalHazards(msgspec.Struct, frozen=True, eq=False):
    """Baseline hazards, which each cause multiplies by ``exp(slope * risk)``."""

    baselines: tuple[Baseline, ...]
    slopes: Floats
    keys: Floats  # Per baseline, its stratum's value of each stratifying variable.
    # Under delayed entry, the time until which fewer than ten patients were at risk.
    thin_until: float = 0.0

    def warn_if_thin(self, given: float) -> None:
        """Say so if survival from this time rests on a few patients."""
        if given < self.thin_until:
            warn(
                f"Few patients had entered before time {self.thin_until:g}, so survival from "
                f"{given:g} is poorly known. Ask for survival from a later time, as with "
                f"given={self.thin_until:g} (--given)."
            )


class AcceleratedTime(msgspec.Struct, frozen=True, eq=False):
    """``log T = location - risk + scale * W``, with the family's error ``W``."""

    times: Floats  # Where its curves are drawn. The last is the end of follow-up.
    family: str
    location: float
    scale: float


class Accelerated(NamedTuple):
    """Patients under an AFT model, who are free of the event at ``start``."""

    model: AcceleratedTime
    risk: Floats
    start: float

    def _from_zero(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            error = (np.log(times) + (self.risk - self.model.location)[:, None]) / self.model.scale
        if self.model.family == "lognormal":
            return np.asarray(-log_ndtr(-error))
        return bounded_exp(error) if self.model.family == "weibull" else np.logaddexp(0, error)

    def cumulative_hazard(self, times: Floats) -> Floats:
        """One row per patient, and one column per time."""
        hazard = self._from_zero(times)
        return hazard - self._from_zero(np.array([self.start])) if self.start else hazard

    def incidence(self, times: Floats, cause: int = 0) -> Floats:
        """One minus survival."""
        return -np.expm1(-self.cumulative_hazard(times))

    def restricted_mean(self, times: Floats) -> Floats:
        """The area under survival, by Gauss and Legendre's rule in the root of time."""
        nodes, weights = np.polynomial.legendre.leggauss(100)
        root, length = (nodes + 1) / 2, times[0] - self.start
        survival = np.exp(-self.cumulative_hazard(self.start + length * root**2))
        return (survival * weights * root * length).sum(axis=1, keepdims=True)

    def median(self) -> Floats:
        """The time at which survival is a half."""
        hazard = np.log(2) + self._from_zero(np.array([self.start]))[:, 0]
        error = np.log(hazard)
        if self.model.family != "weibull":
            lognormal = self.model.family == "lognormal"
            error = -ndtri_exp(-hazard) if lognormal else hazard + np.log(-np.expm1(-hazard))
        return bounded_exp(self.model.location - self.risk + self.model.scale * error)


Hazards = ProportionalHazards | AcceleratedTime
Patients = Proportional | Accelerated
