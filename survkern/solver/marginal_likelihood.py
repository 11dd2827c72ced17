"""A Cox model with a normal prior on its coefficients, whose variances are learned.

The log hazard ratios are ``X R u``, with ``u_j ~ N(0, v_c)`` for each coefficient of
component ``c``. Newton's method maximises ``l(u) - sum u_j^2 / (2 v_c)``. Laplace's
approximation makes the posterior normal, with ``Sigma = (I + diag(1 / v))^-1``.
`smoothing` chooses the variances at each step.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from survkern.arrays import Floats, Rows
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood
from survkern.solver.risk_sets import RiskSets
from survkern.solver.smoothing import Hyperprior, Quadratic, Smoother, cholesky

MAX_NEWTON_STEPS = 60
UPDATES_PER_STEP = 4


class Prior(NamedTuple):
    """The coefficients' basis, and what is believed of their variances before the fit."""

    root: Floats  # R, for the sparse features. The dense ones each have a coefficient.
    component: Rows  # Per coefficient.
    for_estimate: Hyperprior
    for_errors: Hyperprior | None = None  # A vaguer one.

    def lift(self, coef: Floats) -> Floats:
        """``R u``: the features' coefficients."""
        split = self.root.shape[1]
        return np.concatenate([self.root @ coef[:split], coef[split:]])

    def project(self, values: Floats) -> Floats:
        """``R' values``, for a vector or a matrix."""
        split = len(self.root)
        return np.concatenate([self.root.T @ values[:split], values[split:]])

    def project_both(self, matrix: Floats) -> Floats:
        """``R' matrix R``."""
        return self.project(self.project(matrix).T) if len(self.root) else matrix


class Posterior(NamedTuple):
    """The fit."""

    coef: Floats
    variance: Floats  # v, per component.
    freedom: Floats  # Effective coefficients, per component.
    whitening: Floats  # W, with W' W = Sigma.
    quadratic: Quadratic
    likelihood: Likelihood
    expected: Floats  # These two are per row, and tempered.
    residuals: Floats
    temper: float  # What the log-likelihood was divided by, for clusters.
    converged: bool
    steps: int
    credence: float = 1.0  # What ``coef`` has been multiplied by, since it may all be noise.

    @property
    def covariance(self) -> Floats:
        """``Sigma``."""
        return self.whitening.T @ self.whitening


class PenalisedCox:
    """One cohort's features and prior. Without ``learn``, the variances stay as they start."""

    def __init__(
        self, features: Features, sets: RiskSets, prior: Prior, learn: bool, group: Rows | None
    ) -> None:
        self.features, self.sets, self.prior = features, sets, prior
        self.learn, self.group = learn, group
        # The information only steers the steps and sets the errors, so a few hundred risk
        # sets stand for the rest. The score, which fixes the estimate, is always exact.
        terms = max(300, 2 * features.size) if learn else len(sets.mass)
        self.thinned, self._stands_for = sets.thinned(terms)

    def fit(self) -> Posterior:
        """Find the posterior.

        Clustered rows hold less evidence than their likelihood says, by the design effect
        ``tr(Sigma B) / tr(Sigma I)``, with ``B`` the covariance of the score. So the variances
        are learned again with the likelihood divided by it (Pauli, Racugno and Ventura, 2011).
        """
        smoother = Smoother(self.prior.component, self.prior.for_estimate)
        found = self._maximise(np.zeros(len(self.prior.component)), smoother, 1.0)
        if self.learn and self.group is not None:
            spread = (found.covariance * self._score_covariance(found)).sum()
            if (effect := float(spread / max(found.freedom.sum(), 1e-9))) > 1.1:
                return self._maximise(found.coef, smoother, effect)
        return found

    def log_bayes_factor(self, found: Posterior) -> float:
        """Against no effects at all: ``l(u) - l(0) - u' u / (2 v) - log det(1 + v I) / 2``."""
        variance, null = found.variance[self.prior.component], np.zeros(len(self.sets.weight))
        gain = (found.likelihood.value() - Likelihood.at(self.sets, null).value()) / found.temper
        occam = np.log(variance / found.whitening.diagonal() ** 2).sum()
        return float(gain - (found.coef**2 / variance).sum() / 2 - occam / 2)

    def covariance(self, found: Posterior, robust: bool) -> Floats:
        """The expected squared error of the coefficients.

        The beliefs that predict best are too sure of themselves for intervals. So the error is
        taken under vaguer ones: their ``Sigma``, plus the square of how far their estimate is
        from ours. With ``robust``, ``Sigma`` becomes ``Sigma (B + diag(1 / v)) Sigma``.
        """
        sigma, variance, shift = found.covariance, found.variance, np.zeros(len(found.coef))
        if self.prior.for_errors is not None:
            smoother = Smoother(self.prior.component, self.prior.for_errors)
            smoother.start_from(found.variance)
            whitening, mean, _, _ = smoother.settle(found.quadratic, 2 * UPDATES_PER_STEP)
            sigma, variance, shift = whitening.T @ whitening, smoother.variance, mean - found.coef
        if robust:
            filling = self._score_covariance(found) / found.temper**2
            sigma = sigma @ (filling + np.diag(1 / variance[self.prior.component])) @ sigma
        return sigma + np.outer(shift, shift)

    def _score_covariance(self, found: Posterior) -> Floats:
        sets, thinned = self.sets, self.thinned
        tied = np.bincount(sets.set_of)
        middle = tied.cumsum() - (tied + 1) // 2
        own = np.append(thinned.set_of[self._stands_for[middle]], 0)[sets.last]
        filling = found.likelihood.on(thinned).score_covariance(self.features, self.group, own)
        return self.prior.project_both(filling)

    def _maximise(self, coef: Floats, smoother: Smoother, temper: float) -> Posterior:
        features, prior = self.features, self.prior
        here = Likelihood.at(self.sets, features.times(prior.lift(coef)))
        value, converged, decrement = here.value(), False, np.inf
        for steps in range(1, MAX_NEWTON_STEPS + 1):  # noqa: B007
            score = prior.project(features.total(here.residuals())) / temper
            if not self.learn or decrement > 2:  # Within a standard error or two, it hardly moves.
                information = here.on(self.thinned).information(features)
                information = prior.project_both(information) / temper
            quadratic = Quadratic(information, score + information @ coef)
            updates = UPDATES_PER_STEP if self.learn else 0
            whitening, target, freedom, settled = smoother.settle(quadratic, updates)
            precision, step = 1 / smoother.variance[prior.component], target - coef
            decrement = float(step @ (score - precision * coef))
            before = value / temper - precision @ coef**2 / 2
            for _ in range(30):  # Step halving.
                here = Likelihood.at(self.sets, features.times(prior.lift(coef + step)))
                value = here.value()
                if value / temper - precision @ (coef + step) ** 2 / 2 >= before - 1e-11 * abs(
                    before
                ):
                    break
                step /= 2
            coef = coef + step
            if converged := settled and decrement < (0.03 if self.learn else 1e-14):
                break
        expected = here.expected() / temper
        residuals = self.sets.weight * self.sets.event / temper - expected
        ending = temper, converged, steps
        return Posterior(
            coef,
            smoother.variance,
            freedom,
            whitening,
            quadratic,
            here,
            expected,
            residuals,
            *ending,
        )

    def held_out(self, found: Posterior, hands: list[Rows]) -> Floats:
        """Each row's log hazard ratio had its fold been left out, by one Newton step.

        Without the fold, the gradient at the fit is minus the fold's own score. The
        information of the other rows is taken with the baseline as known up to a factor.
        """
        features, prior, expected, residuals = (
            self.features,
            self.prior,
            found.expected,
            found.residuals,
        )
        precision, risk = 1 / found.variance[prior.component], found.likelihood.eta.copy()
        folds = [(features.take(rows), rows) for rows in hands]
        grams = [prior.project_both(part.gram(expected[rows])) for part, rows in folds]
        sums = [prior.project(part.total(expected[rows])) for part, rows in folds]
        whole_gram, whole_sum = sum(grams[1:], grams[0]), np.sum(sums, axis=0)
        for (part, rows), gram, own in zip(folds, grams, sums, strict=True):
            total = max(expected.sum() - expected[rows].sum(), 1e-12)
            mean = (whole_sum - own) / total
            information = whole_gram - gram - total * np.outer(mean, mean)
            score = prior.project(part.total(residuals[rows])) - mean * residuals[rows].sum()
            step = lapack.dpotrs(cholesky(information, precision), score, lower=1)[0]
            risk[rows] -= part.times(prior.lift(step)) - mean @ step
        return found.credence * risk
