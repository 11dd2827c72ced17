"""Fitting an additive kernel with survkern's own solver."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.kernels import AdditiveKernel
from survkern.kernels.components import Component, Match, Product
from survkern.models.effects import AdditiveRisk, Effect
from survkern.solver import Problem

FoldScore = Callable[[Floats, Rows], Floats]


class Fitted(NamedTuple):
    """What a solver found."""

    risk: Callable[[Covariates], Floats]
    mean_log_time: float
    objective: float
    steps: int
    shortfall: str  # Why this is not the optimum; empty when it is.


class ExactSolver:
    """No Gram matrix: each variable's curve is solved for directly."""

    def __init__(
        self, kernel: AdditiveKernel, covariates: Covariates, outcome: Outcome, rank_ratio: float
    ) -> None:
        self._kernel, self._covariates, self._outcome = kernel, covariates, outcome
        self._used = [k for k, _ in kernel.parts() if kernel.shares_[k] > 0]
        terms = (part.term(covariates.columns[k]) for k, part in kernel.parts() if k in self._used)
        time = outcome.time if rank_ratio == 1 else outcome.positive_time()
        self._problem = Problem(terms, len(self._used), time, outcome.event, rank_ratio)

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[Floats]:
        """Score each fold's held-out risks, one row per alpha."""
        shares = self._kernel.fold_shares(self._covariates, self._outcome, folds)
        return self._problem.cross_validate(folds, shares[:, self._used], alphas, score)

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""
        solution = self._problem.solve(self._kernel.shares_[self._used], alpha)
        values = dict(zip(self._used, solution.values, strict=True))
        parts = enumerate(zip(self._kernel.components_, self._covariates.columns, strict=True))
        risk = AdditiveRisk(tuple(to_effect(part, x, values.get(k)) for k, (part, x) in parts))
        shortfall = f"The solver stopped after {solution.steps} Newton steps, short of the optimum."
        return Fitted(
            risk,
            solution.mean_log_time,
            solution.objective,
            solution.steps,
            "" if solution.converged else shortfall,
        )


def to_effect(component: Component | None, x: Floats, values: Floats | None) -> Effect:
    """A variable's effect, from its slope or its values at the component's knots."""
    if component is None or values is None:
        return Effect.line(0.0, x)
    if isinstance(component, Product):
        return Effect.line(values[0] / component.unit, x)
    if isinstance(component, Match):
        # The levels' true values sum to zero, and an unseen level's is zero.
        return Effect.by_level(values, float(np.mean(values)), x)
    return Effect.centred(component.knots(x), values, x)
