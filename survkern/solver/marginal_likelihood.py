"""A Cox model with a normal prior on its coefficients, whose variances are learned.

The log hazard ratios are ``X R u``, with ``u_j ~ N(0, v_c)`` for each coefficient of
component ``c``. Newton's method maximises ``l(u) - sum u_j^2 / (2 v_c)``. Laplace's
approximation makes the posterior normal, with ``Sigma = (I + diag(1 / v))^-1``.

The variances maximise the marginal likelihood, by the update of MacKay (1992), "Bayesian
interpolation". A component has ``gamma_c = sum_j (1 - Sigma_jj / v_c)`` effective
coefficients, and ``v_c <- sum_j u_j^2 / gamma_c``. Here ``v_c = w_c s_f phi_c``: a given
weight, a scale that its family shares, and a factor of its own. Each update is pulled
towards its starting value as if by ``nu`` or ``kappa`` more coefficients:

    phi_c <- (S_c / s_f + nu) / (gamma_c + nu),            S_c = sum_j u_j^2 / w_c
    s_f   <- (sum_c S_c / phi_c + kappa s0_f) / (sum_c gamma_c + kappa)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from survkern.arrays import Floats, Rows
from survkern.errors import DataError
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood
from survkern.solver.risk_sets import RiskSets

MAX_NEWTON_STEPS = 60
UPDATES_PER_STEP = 4
SMALLEST_VARIANCE = 1e-12


class Prior(NamedTuple):
    """The coefficients' basis, and what is believed of their variances before the fit."""

    root: Floats  # R, for the sparse features. The dense ones each have a coefficient.
    component: Rows  # Per coefficient.
    # Per component.
    family: Rows
    weight: Floats
    nu: Floats
    # Per family.
    scale: Floats
    kappa: Floats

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
    covariance: Floats
    variance: Floats  # v, per component.
    freedom: Floats  # gamma, per component.
    likelihood: Likelihood
    temper: float  # What the log-likelihood was divided by, for clusters.
    converged: bool
    steps: int


class PenalisedCox:
    """One cohort's features and prior. Without ``learn``, the variances stay as they start."""

    def __init__(self, features: Features, sets: RiskSets, prior: Prior, learn: bool) -> None:
        self.features, self.sets, self.prior, self.learn = features, sets, prior, learn
        # The information only steers the steps and sets the errors, so a few hundred risk
        # sets stand for the rest. The score, which fixes the estimate, is always exact.
        terms = max(400, 3 * features.size) if learn else len(sets.mass)
        self.thinned, self._stands_for = sets.thinned(terms)
        self._scale, self._factor = prior.scale.copy(), np.ones(len(prior.family))
        self._sizes = np.bincount(prior.component, minlength=len(prior.family))

    def _variance(self) -> Floats:
        variance = self.prior.weight * self._scale[self.prior.family] * self._factor
        return np.maximum(variance, SMALLEST_VARIANCE)

    def fit(self, robust: bool = False, group: Rows | None = None) -> Posterior:
        """Find the posterior; with ``robust``, its covariance allows for clusters and weights.

        That is ``Sigma (B + diag(1 / v)) Sigma``, with ``B`` the covariance of the score.
        Clustered rows also hold less evidence than their likelihood says, by the design
        effect ``tr(Sigma B) / tr(Sigma I)``, so the smoothness is learned again with the
        likelihood divided by it (Pauli, Racugno and Ventura, 2011).
        """
        found = self._maximise(np.zeros(len(self.prior.component)), 1.0)
        if not robust:
            return found
        filling = self._filling(found, group)
        effect = float((found.covariance * filling).sum() / max(found.freedom.sum(), 1e-9))
        if self.learn and group is not None and effect > 1.1:
            found = self._maximise(found.coef, effect)
            filling = self._filling(found, group)
        filling = filling / found.temper**2 + np.diag(1 / found.variance[self.prior.component])
        return found._replace(covariance=found.covariance @ filling @ found.covariance)

    def _filling(self, found: Posterior, group: Rows | None) -> Floats:
        sets, thinned = self.sets, self.thinned
        middle = sets.set_of.searchsorted(np.arange(len(sets.time))) + np.bincount(sets.set_of) // 2
        own = np.append(thinned.set_of[self._stands_for[middle]], 0)[sets.last]
        filling = found.likelihood.on(thinned).score_covariance(self.features, group, own)
        return self.prior.project_both(filling)

    def _maximise(self, coef: Floats, temper: float) -> Posterior:
        features, prior = self.features, self.prior
        here = Likelihood.at(self.sets, features.times(prior.lift(coef)))
        converged, decrement = False, np.inf
        for steps in range(1, MAX_NEWTON_STEPS + 1):  # noqa: B007
            score = prior.project(features.total(here.residuals())) / temper
            if not self.learn or decrement > 1:  # Within a standard error, it hardly moves.
                information = (
                    prior.project_both(here.on(self.thinned).information(features)) / temper
                )
            # The likelihood's quadratic approximation is enough to update the variances on.
            pull = score + information @ coef
            whitening, target, freedom = self._solve(information, pull)
            change = 0.0
            for _ in range(UPDATES_PER_STEP * self.learn):
                before = freedom
                self._update(target, freedom)
                whitening, target, freedom = self._solve(information, pull)
                if (change := np.abs(freedom - before).max()) < 0.003 * (1 + freedom.max() / 3):
                    change = 0.0
                    break
            precision, step = 1 / self._variance()[prior.component], target - coef
            decrement = float(step @ (score - precision * coef))
            before_step = here.value() / temper - precision @ coef**2 / 2
            for _ in range(30):
                trial = Likelihood.at(self.sets, features.times(prior.lift(coef + step)))
                gain = trial.value() / temper - precision @ (coef + step) ** 2 / 2 - before_step
                if gain >= -1e-11 * abs(before_step):
                    break
                step /= 2
            coef, here = coef + step, trial
            if converged := not change and decrement < (0.03 if self.learn else 1e-14):
                break
        covariance = whitening.T @ whitening
        return Posterior(
            coef, covariance, self._variance(), freedom, here, temper, converged, steps
        )

    def _solve(self, information: Floats, pull: Floats) -> tuple[Floats, Floats, Floats]:
        """``W`` with ``W' W = Sigma``, the posterior mean ``Sigma pull``, and ``gamma``."""
        precision = 1 / self._variance()[self.prior.component]
        whitening = lapack.dtrtri(cholesky(information, precision), lower=1, overwrite_c=1)[0]
        kept = np.einsum("ij,ij->j", whitening, whitening) * precision
        freedom = self._sizes - np.bincount(self.prior.component, kept, len(self._sizes))
        return whitening, whitening.T @ (whitening @ pull), np.maximum(freedom, 1e-12)

    def _update(self, coef: Floats, freedom: Floats) -> None:
        prior, count = self.prior, len(self._scale)
        squares = np.bincount(prior.component, coef**2, len(freedom)) / prior.weight
        shared = (
            np.bincount(prior.family, squares / self._factor, count) + prior.kappa * prior.scale
        )
        self._scale = shared / (np.bincount(prior.family, freedom, count) + prior.kappa + 1e-12)
        self._scale = np.maximum(self._scale, SMALLEST_VARIANCE)
        self._factor = (squares / self._scale[prior.family] + prior.nu) / (freedom + prior.nu)

    def held_out(self, found: Posterior, hands: list[Rows]) -> Floats:
        """Each row's log hazard ratio had its fold been left out, by one Newton step.

        Without the fold, the gradient at the fit is minus the fold's own score. The
        information of the other rows is taken with the baseline as known up to a factor.
        """
        features, prior, here = self.features, self.prior, found.likelihood
        expected, precision = here.expected(), found.temper / found.variance[prior.component]
        residuals, risk = self.sets.weight * self.sets.event - expected, np.empty(len(expected))
        parts = [features.take(rows) for rows in hands]
        pairs = list(zip(parts, hands, strict=True))
        grams = [prior.project_both(part.gram(expected[rows])) for part, rows in pairs]
        sums = [prior.project(part.total(expected[rows])) for part, rows in pairs]
        whole_gram, whole_sum = sum(grams[1:], grams[0]), np.sum(sums, axis=0)
        for (part, rows), gram, own in zip(pairs, grams, sums, strict=True):
            total = max(expected.sum() - expected[rows].sum(), 1e-12)
            mean = (whole_sum - own) / total
            information = whole_gram - gram - total * np.outer(mean, mean)
            score = prior.project(part.total(residuals[rows])) - mean * residuals[rows].sum()
            step = lapack.dpotrs(cholesky(information, precision), score, lower=1)[0]
            risk[rows] = here.eta[rows] - part.times(prior.lift(step)) + mean @ step
        return risk


def cholesky(information: Floats, precision: Floats) -> Floats:
    """The lower factor of ``information + diag(precision)``."""
    matrix = information.copy()
    matrix.flat[:: len(matrix) + 1] += precision
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise DataError("The columns are collinear or separate the events. Use a larger penalty.")
    return np.asarray(factor)
