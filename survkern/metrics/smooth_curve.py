"""The regressions of the outcome on a prediction that measure calibration."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.metrics.estimate import Estimate, UndefinedError, Z, by_cluster, quantile_for
from survkern.metrics.horizon import Horizon
from survkern.metrics.predictions import checked_probabilities, cloglog, from_cloglog
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood, fit_cox

_POINTS, _DRAWS = 100, 2000


class SmoothCurve(NamedTuple):
    """``cloglog(observed) = basis(cloglog(predicted)) @ coef``."""

    predicted: Floats
    shares: Floats
    percentiles: Floats  # The middles of `_POINTS` equal shares of the predictions.
    scale: Floats  # The least and greatest prediction, on the scale of `cloglog`.
    knots: Floats
    coef: Floats
    covariance: Floats

    @classmethod
    def fit(cls, horizon: Horizon, probability: ArrayLike) -> "SmoothCurve":
        """A spline; a line if the knots coincide; a constant if the predictions do."""
        predicted, shares = checked_probabilities(probability, len(horizon.mass)), horizon.shares()
        x, order = cloglog(predicted), np.argsort(predicted)
        below = shares[order].cumsum()
        knots = x[order[np.searchsorted(below, np.array([0.1, 0.5, 0.9]) - 1e-9)]]
        middles = order[np.searchsorted(below, (np.arange(_POINTS) + 0.5) / _POINTS - 1e-9)]
        coef, covariance = regress(horizon.within(None), _basis(x, knots)[:, 1:])
        covariance *= (quantile_for(horizon.clusters) / Z) ** 2
        scale = np.array([x.min(), x.max()])
        return cls(predicted, shares, predicted[middles], scale, knots, coef, covariance)

    def grid(self) -> Floats:
        """Evenly spaced predictions, leaving out the extremes."""
        return np.unique(np.linspace(self.percentiles[0], self.percentiles[-1], _POINTS))

    def table(self, predicted: Floats) -> pd.DataFrame:
        """The curve and its pointwise band."""
        rows = self._rows(predicted)
        eta = rows @ self.coef
        margin = Z * np.sqrt(((rows @ self.covariance) * rows).sum(axis=1).clip(min=0))
        values = from_cloglog(np.column_stack([eta, eta - margin, eta + margin]))
        index = pd.Index(predicted, name="predicted")
        return pd.DataFrame(values, index, ["observed", "lower", "upper"])

    def ici(self) -> Estimate:
        """The mean distance from the diagonal, with an interval by inverting a test.

        If the true gaps were ``s`` times the estimated ones, the estimate would be distributed
        as ``mean |s gap + noise|``, with the noise of the curve's coefficients. The interval
        holds each ``s ICI`` for which the ICI that was found is among the usual 95%.
        """
        distance = np.abs(from_cloglog(self._rows(self.predicted) @ self.coef) - self.predicted)
        value = float(self.shares @ distance)
        if not np.isfinite(self.covariance).all():
            return Estimate(value, np.nan, np.nan, np.nan)
        points = self.percentiles[2::5]
        rows = self._rows(points)
        eta = np.minimum(rows @ self.coef, 50)
        gap = from_cloglog(eta) - points
        gap = gap / np.abs(gap).mean() if gap.any() else np.ones(len(gap))
        draws = np.random.default_rng(0).standard_normal((len(self.coef) + 1, _DRAWS))
        variances, axes = np.linalg.eigh(self.covariance)
        derivative = np.exp(eta - np.exp(eta))[:, None] * rows
        noise = derivative @ (axes * np.sqrt(variances.clip(min=0))) @ draws[1:]
        # Which patients were sampled matters too, in proportion to the gaps.
        sampling = 1 + draws[0] * np.linalg.norm(self.shares * (distance - value)) / (value or 1)

        def estimates(true: float) -> Floats:
            return np.abs(noise + np.outer(true * gap, sampling)).mean(axis=0)

        se = float(estimates(value).std())
        candidates = np.linspace(max(0, value - 7 * se), value + 5 * se, 13)
        # A lucky estimate must not rule out an ICI smaller than the noise itself. Such an ICI
        # is then rejected only by a high estimate, so that tail has the whole 5%.
        floor = float(estimates(0).mean())
        tails = ([0.025, 0.975 if true > floor else 0.95] for true in candidates)
        low, high = np.transpose(list(map(np.quantile, map(estimates, candidates), tails)))
        lower, upper = (float(np.interp(value, tail, candidates)) for tail in (high, low))
        return Estimate(value, min(lower, value), min(max(upper, value, floor), 1), se)

    def _rows(self, predicted: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return _basis(np.log(-np.log1p(-predicted)).clip(*self.scale), self.knots)


def _basis(x: Floats, knots: Floats) -> Floats:
    """1, ``x`` and the one curved column of a restricted cubic spline with three knots."""
    low, middle, high = knots
    curved = np.zeros(len(x))
    if np.diff(knots).min() > 1e-8:
        factors = 1, (low - high) / (high - middle), (middle - low) / (high - middle)
        for knot, factor in zip(knots, factors, strict=True):
            past = np.maximum(x - knot, 0)
            curved += factor / (high - low) ** 2 * past * past * past
    return np.column_stack([np.ones(len(x)), x - middle, curved])


def regress(horizon: Horizon, matrix: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and their covariance, of ``cloglog(risk) = coef @ (1, row)``."""
    if not horizon.case.any():
        raise UndefinedError(f"Nobody had the event by time {horizon.time:g}.")
    matrix = matrix * (np.ptp(matrix, axis=0) > 1e-8)  # Rounding is not variation.
    coef, covariance = (_cox if horizon.outcome.competing is None else _binomial)(horizon, matrix)
    return coef, covariance if horizon.clusters > 1 else np.full_like(covariance, np.nan)


def _cox(horizon: Horizon, matrix: Floats) -> tuple[Floats, Floats]:
    """The intercept is the log of the baseline hazard ``H``, as in R's ``survfit``."""
    outcome = horizon.outcome
    group = outcome.group
    if group is None and outcome.weight is not None:  # Whole weights are sampling weights too.
        group = np.arange(outcome.rows)
    coef, covariance, _, sets = fit_cox(
        matrix, outcome.time, horizon.case, outcome.entry, outcome.stratum, outcome.weight, group
    )
    here = Likelihood.at(sets, matrix @ coef)
    steps = here.steps()
    hazard = steps.sum()
    # Each patient's influence on H, for given coefficients: sum (w dN - r h) / S0.
    per_set = np.bincount(sets.set_of, 1 / here.totals) / np.bincount(sets.set_of)
    influence = -here.ratio * sets.exposure(steps / here.totals)
    influence[sets.event] += sets.weight[sets.event] * per_set[sets.stop[sets.event] - 1]
    # The coefficients move log H by minus the mean row at risk.
    moves = np.vstack([-steps @ here.means(Features.of(matrix)) / hazard, np.eye(len(coef))])
    covariance = moves @ covariance @ moves.T
    covariance[0, 0] += (by_cluster(influence / hazard, outcome.group) ** 2).sum()
    return np.append(np.log(hazard), coef), covariance


def _binomial(horizon: Horizon, matrix: Floats) -> tuple[Floats, Floats]:
    """Newton's method on ``sum m [case log(1 - exp(-H)) - (1 - case) H]``, ``H = exp(eta)``."""
    spread = np.append(1, matrix.std(axis=0))
    spread[spread == 0] = np.inf
    design = np.column_stack([np.ones(len(matrix)), matrix]) / spread
    case, mass, coef = horizon.case, horizon.mass, np.zeros(len(spread))
    coef[0] = cloglog(np.array([mass @ case]))[0]
    for _ in range(60):
        hazard = np.exp((design @ coef).clip(-100, 6))
        ratio = hazard / np.expm1(hazard)
        score = mass * np.where(case, ratio, -hazard)
        curvature = mass * np.where(case, ratio * (ratio + hazard - 1), hazard)
        inverse = np.linalg.pinv((design.T * curvature) @ design, 1e-13, hermitian=True)
        step = inverse @ (score @ design)
        if np.abs(step).max() < 1e-8:
            scores = (horizon.influence(score * column) for column in design.T)
            influence = inverse @ [by_cluster(one, horizon.outcome.group) for one in scores]
            return coef / spread, influence @ influence.T / np.outer(spread, spread)
        coef += step / max(1, np.abs(step).max())
    raise UndefinedError("Calibration cannot be modelled: the predictions separate the events.")
