"""Choosing a prior's variances by marginal likelihood, on a quadratic log-likelihood.

The update is that of MacKay (1992), "Bayesian interpolation". A component of coefficients
``u_j ~ N(0, v_c)`` has ``gamma_c = sum_j (1 - Sigma_jj / v_c)`` effective ones, and
``v_c <- sum_j u_j^2 / gamma_c``. Here ``v_c = w_c s_f phi_c``: a given weight, a scale that
its family shares, and a factor of its own. Each is pulled towards what was believed before,
as if by ``nu`` or ``kappa`` more coefficients:

    s_f   <- (sum_c S_c / phi_c + kappa s0_f) / (sum_c gamma_c + kappa),   S_c = sum_j u_j^2 / w_c
    phi_c <- (S_c / s_f + nu) / (gamma_c + nu)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from survkern.arrays import Floats, Rows
from survkern.errors import DataError

SMALLEST_VARIANCE = 1e-12


class Hyperprior(NamedTuple):
    """What is believed of the variances before the fit."""

    # Per component.
    family: Rows
    weight: Floats
    # Per family.
    scale: Floats
    kappa: Floats
    nu: Floats


class Quadratic(NamedTuple):
    """A log-likelihood near its maximum: ``linear' u - u' information u / 2``."""

    information: Floats
    linear: Floats


class Smoother:
    """The variances, as they are updated."""

    def __init__(self, component: Rows, beliefs: Hyperprior) -> None:
        self._component, self._beliefs = component, beliefs
        self._scale, self._factor = beliefs.scale, np.ones(len(beliefs.family))
        self._sizes = np.bincount(component, minlength=len(beliefs.family))

    @property
    def variance(self) -> Floats:
        """``v``, per component."""
        variance = self._beliefs.weight * self._scale[self._beliefs.family] * self._factor
        return np.maximum(variance, SMALLEST_VARIANCE)

    def start_from(self, variance: Floats) -> None:
        """Take up the variances that were found under other beliefs."""
        family, ratio = self._beliefs.family, variance / self.variance
        typical = np.exp(
            np.bincount(family, self._sizes * np.log(ratio)) / np.bincount(family, self._sizes)
        )
        self._scale, self._factor = self._scale * typical, ratio / typical[family]

    def settle(self, quadratic: Quadratic, most: int) -> tuple[Floats, Floats, Floats, bool]:
        """Update at most so many times.

        Returns ``W`` with ``W' W = Sigma``, the posterior mean, ``gamma``, and whether it settled.
        """
        whitening, mean, freedom = self._solve(quadratic)
        for _ in range(most):
            before = freedom
            self._update(mean, freedom)
            whitening, mean, freedom = self._solve(quadratic)
            if (np.abs(freedom - before) < 0.01 + 0.01 * freedom).all():
                return whitening, mean, freedom, True
        return whitening, mean, freedom, not most

    def _solve(self, quadratic: Quadratic) -> tuple[Floats, Floats, Floats]:
        precision = 1 / self.variance[self._component]
        factor = cholesky(quadratic.information, precision)
        whitening = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        kept = np.einsum("ij,ij->j", whitening, whitening) * precision
        freedom = self._sizes - np.bincount(self._component, kept, len(self._sizes))
        return whitening, whitening.T @ (whitening @ quadratic.linear), np.maximum(freedom, 1e-12)

    def _update(self, coef: Floats, freedom: Floats) -> None:
        family, weight, scale, kappa, nu = self._beliefs
        squares = np.bincount(self._component, coef**2, len(freedom)) / weight
        shared = np.bincount(family, squares / self._factor, len(scale)) + kappa * scale
        self._scale = shared / (np.bincount(family, freedom, len(scale)) + kappa + 1e-12)
        self._scale = np.maximum(self._scale, SMALLEST_VARIANCE)
        self._factor = (squares / self._scale[family] + nu[family]) / (freedom + nu[family])


def cholesky(information: Floats, precision: Floats) -> Floats:
    """The lower factor of ``information + diag(precision)``."""
    matrix = information.copy()
    matrix.flat[:: len(matrix) + 1] += precision
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise DataError("The columns are collinear or separate the events. Use a larger penalty.")
    return np.asarray(factor)
