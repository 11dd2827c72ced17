"""Fitting any kernel through scikit-survival's solver, on a Gram matrix."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf
from sksurv.svm import FastKernelSurvivalSVM

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Outcome
from survkern.cohort.target import make_target
from survkern.kernels import AdditiveKernel, Kernel
from survkern.kernels.components import Component, Product
from survkern.models.effects import AdditiveRisk
from survkern.solver import Line, Problem, event_times_outlived, loss_at
from survkern.svm.exact import Fitted, FoldScore, to_effect

# scikit-survival has reached the optimum when its objective is within this share of it.
CLOSE_ENOUGH = 1e-3
_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class KernelRisk:
    """A weighted sum of the similarities to the training patients."""

    kernel: Kernel
    training: Covariates
    coef: Floats
    mean: float

    def __call__(self, covariates: Covariates) -> Floats:
        """Each patient's risk."""
        batches = np.array_split(np.arange(covariates.rows), 1 + covariates.rows // _ROWS_AT_ONCE)
        grams = (self.kernel.gram(covariates.take(rows), self.training) for rows in batches)
        return np.concatenate([gram @ self.coef for gram in grams]) - self.mean


class GramSolver:
    """``FastKernelSurvivalSVM``, with the settings of the paper's authors."""

    def __init__(
        self, kernel: Kernel, covariates: Covariates, outcome: Outcome, rank_ratio: float
    ) -> None:
        check_memory(
            7 * covariates.rows**2,
            f"scikit-survival's solver, with a Gram matrix of {covariates.rows:,} rows,",
            "The additive kernels need none with solver='exact'.",
        )
        self._kernel, self._covariates, self._outcome = kernel, covariates, outcome
        self._rank_ratio = rank_ratio
        self._gram = kernel.gram(covariates, covariates)
        self._time = outcome.time if rank_ratio == 1 else outcome.positive_time()
        # scikit-survival would break ties at random. Putting events first keeps every true pair.
        order = np.lexsort((~outcome.event, self._time))
        place = (np.argsort(order) + 1).astype(float)
        self._untied: Floats = place if rank_ratio == 1 else self._time * (1 + 1e-14 * place)

    def _fit(self, gram: Floats, rows: Rows, alpha: float) -> FastKernelSurvivalSVM:
        model = FastKernelSurvivalSVM(
            alpha,
            rank_ratio=self._rank_ratio,
            fit_intercept=self._rank_ratio < 1,
            kernel="precomputed",
            optimizer="rbtree",
            max_iter=1000,
            tol=1e-6,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):  # `solve` makes a stricter check.
            return model.fit(gram, make_target(self._untied[rows], self._outcome.event[rows]))

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[Floats]:
        """Score each fold's held-out risks, one row per alpha."""
        scores = []
        for (train, test), whole in zip(folds, self._fold_grams(folds), strict=True):
            gram = whole[np.ix_(train, train)]
            coefs = np.array([-self._fit(gram, train, alpha).coef_ for alpha in alphas])
            scores.append(score(coefs @ whole[np.ix_(train, test)], test))
        return scores

    def _fold_grams(self, folds: Sequence[Fold]) -> Iterator[Floats]:
        """The Gram matrix under each fold's own weights, which never saw its held-out outcomes."""
        kernel, covariates = copy.copy(self._kernel), self._covariates
        if not kernel.needs_outcome:
            yield from [self._gram] * len(folds)
            return
        for shares in self._kernel.fold_shares(covariates, self._outcome, folds):
            kernel.shares_ = shares
            yield kernel.gram(covariates, covariates)

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""
        kernel, covariates = self._kernel, self._covariates
        model = self._fit(self._gram, np.arange(covariates.rows), alpha)
        coef, intercept = -model.coef_, getattr(model, "intercept_", np.nan)
        fitted = self._gram @ coef
        event = self._outcome.event
        excess = np.log(self._time) - intercept if self._rank_ratio < 1 else np.empty(0)
        outlived = event_times_outlived(self._time, event)
        loss = loss_at(fitted, outlived, event, excess, self._rank_ratio)
        reached, optimum = model.optimizer_result_.fun, self._optimum(alpha)
        shortfall = (
            f"scikit-survival's solver stopped {reached / optimum - 1:.1%} above the optimum."
        )
        mean = float(fitted.mean())
        risk: AdditiveRisk | KernelRisk
        if isinstance(kernel, AdditiveKernel):
            parts = zip(kernel.components_, covariates.columns, kernel.shares_, strict=True)
            risk = AdditiveRisk(
                tuple(
                    to_effect(part, x, _values(part, x, share * coef)) for part, x, share in parts
                )
            )
        else:
            risk = KernelRisk(kernel, covariates.take(np.arange(covariates.rows)), coef, mean)
        return Fitted(
            risk,
            float(intercept - mean),
            float(coef @ fitted / 2 + alpha * loss),
            int(model.n_iter_),
            "" if reached <= optimum * (1 + CLOSE_ENOUGH) else shortfall,
        )

    def _optimum(self, alpha: float) -> float:
        """The least objective, found as a linear model on the Gram matrix's Cholesky factor.

        scikit-survival reports success wherever its steps become small, so its word is not taken.
        """
        factor, pivots, rank, _ = dpstrf(self._gram)
        features = np.triu(factor[: max(rank, 1)])[:, np.argsort(pivots)]
        event = self._outcome.event
        problem = Problem(map(Line, features), len(features), self._untied, event, self._rank_ratio)
        return problem.solve(np.ones(len(features)), alpha).objective


def _values(component: Component | None, x: Floats, coef: Floats) -> Floats | None:
    """One variable's part of the solution, in the form that the exact solver gives it."""
    if component is None:
        return None
    if isinstance(component, Product):
        return np.atleast_1d(component.term(x).values @ coef)
    return component.gram(component.knots(x), x) @ coef
