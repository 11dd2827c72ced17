"""Fitting through scikit-survival's solver, on a Gram matrix, as a cross-check."""

import copy
import threading
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dpstrf
from sksurv.svm import FastKernelSurvivalSVM

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.cohort import Cohort
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Outcome
from survkern.cohort.target import make_target
from survkern.kernels import AdditiveKernel, Kernel, PairwiseKernel
from survkern.kernels.base import Expansions
from survkern.kernels.components import Product
from survkern.kernels.terms import Gap, Main
from survkern.models.terms import Term
from survkern.solver import FoldPath, event_times_outlived, loss_at
from survkern.svm.exact import (
    Fitted,
    FoldScore,
    additive_terms,
    linear_problem,
    one_column,
    solver_time,
)

# scikit-survival has reached the optimum when its objective is within this share of it.
CLOSE_ENOUGH = 1e-3
_filters = threading.Lock()  # Warning filters belong to the process.


class PeerSolver:
    """``FastKernelSurvivalSVM``, with the settings of the paper's authors.

    It needs an order among tied times. That is a shuffle which follows from the rows'
    values, so it says nothing about the covariates, and the order of the rows does not matter.
    """

    def __init__(
        self,
        kernel: Kernel,
        expansions: Expansions,
        covariates: Covariates,
        outcome: Outcome,
        rank_ratio: float,
    ) -> None:
        check_memory(
            7 * covariates.rows**2,
            f"scikit-survival's solver, with a Gram matrix of {covariates.rows:,} rows,",
            "The additive kernels need none with solver='exact'.",
        )
        self._kernel, self._covariates, self._outcome = kernel, covariates, outcome
        self._rank_ratio, self._expansions = rank_ratio, expansions
        if isinstance(kernel, PairwiseKernel):
            self._whole = kernel.expand(covariates)  # Which refuses an indefinite kernel.
        self._gram = kernel.gram(covariates, covariates)
        self._time = solver_time(outcome, rank_ratio)
        shuffle = np.argsort(Cohort(covariates, outcome).shuffled_by_values())
        # Putting events before the censored keeps every true pair.
        place = (np.argsort(np.lexsort((shuffle, ~outcome.event, self._time))) + 1).astype(float)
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
        with _filters, warnings.catch_warnings(action="ignore"):  # `solve` makes a stricter check.
            return model.fit(gram, make_target(self._untied[rows], self._outcome.event[rows]))

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[FoldPath]:
        """Predict and score each fold's held-out rows at each alpha."""
        paths = []
        for (train, test), whole in zip(folds, self._fold_grams(folds), strict=True):
            gram = whole[np.ix_(train, train)]
            risks = np.array([-self._fit(gram, train, a).coef_ for a in alphas]) @ whole[train]
            held_out = risks[:, test] - risks[:, train].mean(axis=1, keepdims=True)
            paths.append(FoldPath(held_out, risks[:, train].std(axis=1), score(held_out, test)))
        return paths

    def _fold_grams(self, folds: Sequence[Fold]) -> Iterator[Floats]:
        """The Gram matrix under each fold's own weights, which never saw its held-out outcomes."""
        kernel, covariates = copy.copy(self._kernel), self._covariates
        for kernel.shares_ in self._kernel.fold_shares(
            covariates, self._outcome, self._expansions, folds
        ):
            yield kernel.gram(covariates, covariates) if kernel.needs_outcome else self._gram

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""
        model = self._fit(self._gram, np.arange(self._covariates.rows), alpha)
        dual, intercept = -model.coef_, getattr(model, "intercept_", np.nan)
        fitted, event = self._gram @ dual, self._outcome.event
        excess = np.log(self._time) - intercept if self._rank_ratio < 1 else np.empty(0)
        outlived = event_times_outlived(self._time, event)
        loss = loss_at(fitted, outlived, event, excess, self._rank_ratio)
        reached, optimum = model.optimizer_result_.fun, self._optimum(alpha)
        shortfall = (
            f"scikit-survival's solver stopped {reached / optimum - 1:.1%} above the optimum."
        )
        return Fitted(
            self._terms(dual),
            float(intercept - fitted.mean()),
            float(dual @ fitted / 2 + alpha * loss),
            int(model.n_iter_),
            "" if reached <= optimum * (1 + CLOSE_ENOUGH) else shortfall,
        )

    def _optimum(self, alpha: float) -> float:
        """The least objective, found as a linear model on the Gram matrix's Cholesky factor.

        scikit-survival reports success wherever its steps become small, so its word is not taken.
        """
        factor, pivots, rank, _ = dpstrf(self._gram)
        features = np.triu(factor[: max(rank, 1)])[:, np.argsort(pivots)]
        problem = linear_problem(features.T, self._untied, self._outcome, self._rank_ratio)
        return problem.solve(np.ones(len(features)), alpha).objective

    def _terms(self, dual: Floats) -> tuple[Term, ...]:
        """Each term's part of the solution, ``k(., training rows) @ dual``."""
        kernel, found = self._kernel, {}
        if not isinstance(kernel, AdditiveKernel):
            return (one_column(self._whole.effect(dual @ self._whole.features)),)
        scales = kernel.scales(kernel.shares_)
        for k, term in kernel.active():
            if not isinstance(term, Main | Gap):
                found[k] = scales[k] * dual @ self._expansions[k].features
            elif isinstance(part := term.component, Product):
                found[k] = scales[k] * part.part(term.values(self._covariates)).values[None] @ dual
            elif part is not None:
                x = term.values(self._covariates)
                found[k] = scales[k] * part.gram(part.knots(np.unique(x)), x) @ dual
        return additive_terms(kernel, self._expansions, found)
