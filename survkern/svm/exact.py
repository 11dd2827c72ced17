"""Fitting a kernel with survkern's own solver."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.errors import DataError
from survkern.kernels import AdditiveKernel, PairwiseKernel
from survkern.kernels.base import Expansions
from survkern.kernels.components import Match, Product
from survkern.kernels.pairwise import MixedEffect
from survkern.kernels.terms import Gap, Main
from survkern.models.basis import Basis
from survkern.models.terms import Effect, Term
from survkern.solver import FoldPath, Line, Part, Problem, Solution

FoldScore = Callable[[Floats, Rows], Floats]


class Fitted(NamedTuple):
    """What a solver found."""

    terms: tuple[Term, ...]
    mean_log_time: float
    objective: float
    steps: int
    shortfall: str  # Why this is not the optimum; empty when it is.

    @classmethod
    def of(cls, terms: tuple[Term, ...], solution: Solution) -> "Fitted":
        """From our own solver's result."""
        short = f"The solver stopped after {solution.steps} Newton steps, short of the optimum."
        ending = solution.objective, solution.steps, "" if solution.converged else short
        return cls(terms, solution.mean_log_time, *ending)


class Solver(Protocol):
    """One kernel on one set of training rows."""

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[FoldPath]:
        """Predict and score each fold's held-out rows at each alpha."""

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""


def solver_time(outcome: Outcome, rank_ratio: float) -> Floats:
    """Ranking takes the times as they are, and regression needs their logs."""
    if rank_ratio == 0 and not np.ptp(outcome.time):
        raise DataError("Every time is the same, so there is nothing to regress. Raise rank_ratio.")
    return outcome.time if rank_ratio == 1 else outcome.positive_time()


def linear_problem(features: Floats, time: Floats, outcome: Outcome, rank_ratio: float) -> Problem:
    """Any kernel is the linear one on its features."""
    return Problem(map(Line, features.T), features.shape[1], time, outcome.event, rank_ratio)


class AdditiveSolver:
    """No Gram matrix: each variable's curve is solved for directly."""

    def __init__(
        self,
        kernel: AdditiveKernel,
        expansions: Expansions,
        covariates: Covariates,
        outcome: Outcome,
        rank_ratio: float,
    ) -> None:
        self._kernel, self._expansions = kernel, expansions
        self._covariates, self._outcome = covariates, outcome
        widths = {
            k: expansions[k].features.shape[1] if k in expansions else 1 for k, _ in kernel.active()
        }
        self._term_of_part = np.repeat(list(widths), list(widths.values()))
        time = solver_time(outcome, rank_ratio)
        self._problem = Problem(
            self._parts(), len(self._term_of_part), time, outcome.event, rank_ratio
        )

    def _parts(self) -> Iterator[Part]:
        for k, term in self._kernel.active():
            if not isinstance(term, Main | Gap):
                yield from map(Line, self._expansions[k].features.T)
            elif term.component is not None:
                yield term.component.part(term.values(self._covariates))

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[FoldPath]:
        """Predict and score each fold's held-out rows at each alpha."""
        shares = self._kernel.fold_shares(self._covariates, self._outcome, self._expansions, folds)
        weights = self._kernel.scales(shares)[:, self._term_of_part]
        return self._problem.cross_validate(folds, weights, alphas, score)

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""
        weights = self._kernel.scales(self._kernel.shares_)[self._term_of_part]
        solution = self._problem.solve(weights, alpha)
        by_term: dict[int, list[Floats]] = {}
        for k, values in zip(self._term_of_part.tolist(), solution.values, strict=True):
            by_term.setdefault(k, []).append(values)
        found = {k: np.concatenate(values) for k, values in by_term.items()}
        return Fitted.of(additive_terms(self._kernel, self._expansions, found), solution)


class MixedSolver:
    """A kernel that is not additive, as a linear one on its Gram matrix's eigenvectors."""

    def __init__(
        self, kernel: PairwiseKernel, covariates: Covariates, outcome: Outcome, rank_ratio: float
    ) -> None:
        self._kernel, self._covariates, self._outcome = kernel, covariates, outcome
        self._rank_ratio, self._expansion = rank_ratio, kernel.expand(covariates)

    def _problem(self, features: Floats) -> Problem:
        time = solver_time(self._outcome, self._rank_ratio)
        return linear_problem(features, time, self._outcome, self._rank_ratio)

    def cross_validate(
        self, folds: Sequence[Fold], alphas: Floats, score: FoldScore
    ) -> list[FoldPath]:
        """Predict and score each fold's held-out rows at each alpha."""

        def paths(features: Floats, folds: Sequence[Fold]) -> list[FoldPath]:
            weights = np.ones((len(folds), features.shape[1]))
            return self._problem(features).cross_validate(folds, weights, alphas, score)

        if not self._kernel.needs_outcome:
            return paths(self._expansion.features, folds)
        kernel, found = copy.copy(self._kernel), []
        shares = kernel.fold_shares(self._covariates, self._outcome, {}, folds)
        for kernel.shares_, fold in zip(shares, folds, strict=True):
            found += paths(kernel.expand(self._covariates).features, [fold])
        return found

    def solve(self, alpha: float) -> Fitted:
        """Fit to all the rows."""
        features = self._expansion.features
        solution = self._problem(features).solve(np.ones(features.shape[1]), alpha)
        effect = self._expansion.effect(np.concatenate(solution.values))
        return Fitted.of((one_column(effect),), solution)


def one_column(effect: Term) -> Term:
    """A mixed effect without the eigenvectors, which only intervals need."""
    assert isinstance(effect, MixedEffect)
    return replace(effect, to_dual=(effect.to_dual @ effect.coef)[:, None], coef=np.ones(1))


def additive_terms(
    kernel: AdditiveKernel, expansions: Expansions, found: Mapping[int, Floats]
) -> tuple[Term, ...]:
    """The effects, from each term's slope, its values at knots or levels, or its coefficients."""
    terms = list(enumerate(kernel.terms_))
    gaps = {
        t.name: float(np.diff(found[k])[0]) for k, t in terms if isinstance(t, Gap) and k in found
    }
    # Without a term of its own, a gap is filled or, under the default kernel, is neutral.
    otherwise = None if kernel.gap_effects else 0.0
    effects = [
        _effect(term, kernel.schema_[k], found.get(k), gaps.get(term.name, otherwise))
        for k, term in terms
        if isinstance(term, Main) and kernel.schema_[k].kind != "block"
    ]
    zeros = {k: np.zeros(expansion.features.shape[1]) for k, expansion in expansions.items()}
    return (*effects, *(e.effect(found.get(k, zeros[k])) for k, e in expansions.items()))


def _effect(term: Main, variable: Variable, values: Floats | None, gap: float | None) -> Effect:
    """``gap`` is what a gap adds to the effect at the fill value; None makes it neutral."""
    component = term.component
    if component is None or values is None:
        nominal = variable.kind == "nominal"
        basis = (
            Basis.levels(variable) if nominal else Basis(term.name, "curve", variable.values[:1])
        )
        coef = np.zeros(basis.size)
    elif isinstance(component, Product):
        basis = Basis.line(variable)
        coef = np.append(values[0] * component.part(basis.knots).values, 0.0)
    elif isinstance(component, Match):
        # The levels' true values sum to zero, and an unseen level's is zero.
        basis, coef = Basis.levels(variable), np.concatenate([[values.mean()], values, [0.0]])
    else:
        basis = Basis(term.name, "curve", component.knots(variable.filled_counts()[0]))
        coef = np.append(values, 0.0)
    if gap is None:
        return Effect.centred(basis, coef, variable, neutral_gap=True)
    coef[-1] = basis.evaluate(coef, np.array([term.fill]))[0] + gap
    return Effect.centred(basis, coef, variable)
