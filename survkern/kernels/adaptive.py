"""The default kernel, whose weights follow each term's evidence.

The evidence is the score test of a Cox model with no covariates (the log-rank test).
Let ``e`` be each patient's expected events, which is the Nelson-Aalen hazard at their
time, and ``m = event - e`` their martingale residual. A column ``x`` then has

    score  U = sum m x        variance  V = sum e (x - mean_e x)^2        chi2 = U^2 / V

See Klein and Moeschberger (2003), Survival Analysis, sections 7.3 and 7.4.
"""

from collections.abc import Sequence

import numpy as np

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.kernels.base import AdditiveKernel, Expansions
from survkern.kernels.components import BentLine, Component, unit_free
from survkern.kernels.terms import Gap, Main

# Every term is credited with the evidence of a z of 2, so weak data give equal weights.
PRIOR_EVIDENCE = 4.0


class AdaptiveKernel(AdditiveKernel):
    """A line and a curve per variable, weighted by the evidence that it matters.

    A continuous or ordinal variable is replaced by its normal scores, so units,
    skew and outliers do not matter. Its kernel is half linear and half clinical.
    A variable with gaps has one more term, for being missing.
    A term's weight is proportional to ``sqrt(4 + max(chi2 - df, 0))``, with
    ``chi2`` its log-rank score statistic. Subtracting ``df`` takes away what
    chance alone gives a variable with many levels. It needs no R.

    Examples
    --------
    >>> AdaptiveKernel().fit(*sk.load_dataset("veteran")).weights_.idxmax()
    'karno'
    """

    needs_outcome = True
    gap_effects = True

    def variance(self, covariates: Covariates) -> float:
        """Every component has variance one."""
        return 1.0

    def _component(self, variable: Variable, count: int) -> Component:
        return unit_free(variable)

    def weigh(
        self, covariates: Covariates, outcome: Outcome | None, expansions: Expansions
    ) -> None:
        """Learn the terms' weights."""
        assert outcome is not None
        everyone = np.arange(outcome.rows)
        self.shares_ = self.fold_shares(covariates, outcome, expansions, [(everyone, everyone)])[0]

    def fold_shares(
        self,
        covariates: Covariates,
        outcome: Outcome,
        expansions: Expansions,
        folds: Sequence[Fold],
    ) -> Floats:
        """The weights for each fold, from its training outcomes alone."""
        expected = np.zeros((len(folds), covariates.rows))
        residual = np.zeros_like(expected)
        for k, (rows, _) in enumerate(folds):
            part = outcome.take(rows)
            expected[k, rows] = _expected_events(part)
            residual[k, rows] = part.weights * part.event - expected[k, rows]
        excess = np.zeros((len(folds), len(self.terms_)))
        for k, term in enumerate(self.terms_):
            if not isinstance(term, Main | Gap):
                excess[:, k] = _kernel_excess(expansions[k].features, expected, residual)
            elif isinstance(term.component, BentLine):
                score = term.component.score(term.values(covariates))
                excess[:, k] = _trend_excess(score, expected, residual)
            elif term.component is not None:
                codes = term.values(covariates).astype(np.intp)
                excess[:, k] = _level_excess(codes, expected, residual)
        return self._shares(np.sqrt(PRIOR_EVIDENCE + np.maximum(excess, 0)))


def _expected_events(outcome: Outcome) -> Floats:
    """``e``: the sum of events over patients at risk, across each patient's follow-up."""
    if outcome.entry is not None or outcome.stratum is not None:
        return outcome.expected_events()
    order, weight = np.argsort(outcome.time), outcome.weights
    time = outcome.time[order]
    place = np.append(0, (time[1:] > time[:-1]).cumsum())
    at_risk = np.bincount(place, weight[order])[::-1].cumsum()[::-1]
    expected = np.empty(len(order))
    expected[order] = (np.bincount(place, (weight * outcome.event)[order]) / at_risk).cumsum()[
        place
    ]
    return weight * expected


def _level_excess(codes: Rows, expected: Floats, residual: Floats) -> Floats:
    """Per fold, ``chi2 - df`` over levels: ``sum (O - E)^2 / E - (levels - 1)``."""
    totals = np.array([np.bincount(codes, row) for row in expected])
    errors = np.array([np.bincount(codes, row) for row in residual])
    used = totals > 0
    return np.asarray((errors**2 / np.where(used, totals, np.inf) - used).sum(axis=1) + 1)


def _trend_excess(z: Floats, expected: Floats, residual: Floats) -> Floats:
    """The same for the columns ``z`` and ``z^2``, so that a U shape counts too.

    With ``b = cov(z, z^2) / var(z)`` under the weights ``e``, and ``d`` events:

        chi2 = (U_z^2 / var(z) + (U_zz - b U_z)^2 / (var(z^2) - b cov(z, z^2))) / d
    """
    square = z * z
    powers = np.array([z, square, square * z, square * square])
    events = np.maximum(expected.sum(axis=1), 1e-12)
    m1, m2, m3, m4 = powers @ expected.T / events
    linear_score, quadratic_score = powers[:2] @ residual.T
    variance, covariance = m2 - m1 * m1, m3 - m1 * m2
    has_linear = variance > 1e-9
    variance = np.where(has_linear, variance, np.inf)
    slope = covariance / variance
    residual_variance = m4 - m2 * m2 - slope * covariance
    has_quadratic = has_linear & (residual_variance > 1e-9)
    residual_variance = np.where(has_quadratic, residual_variance, np.inf)
    chi2 = (
        linear_score**2 / variance
        + (quadratic_score - slope * linear_score) ** 2 / residual_variance
    )
    return np.asarray(chi2 / events - has_linear - has_quadratic)


def _kernel_excess(features: Floats, expected: Floats, residual: Floats) -> Floats:
    """The same for a whole kernel ``K = F F'``, by the global test of Goeman et al. (2005).

    ``Q = sum over i != j of K_ij m_i m_j`` has mean 0 and variance ``2 sum K_ij^2 e_i e_j``
    without an effect. A chi-square on ``k`` columns has ``chi2 - k = z sqrt(2 k)``, and
    here ``k`` is the kernel's effective rank. One deviation is left to chance.
    """
    own, found = (features**2).sum(axis=1), []
    for e, m in zip(expected, residual, strict=True):
        scaled = features * np.sqrt(e[:, None])
        squares = np.square(scaled.T @ scaled).sum()
        variance = 2 * max(squares - (own * e) @ (own * e), 1e-12)
        z = (np.square(m @ features).sum() - own @ m**2) / np.sqrt(variance)
        found.append((z - 1) * np.sqrt(2 * min((own @ e) ** 2 / max(squares, 1e-12), 25)))
    return np.array(found)
