"""A kernel as the prior of a Cox model: on a coarse grid, and back again as fitted terms."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.linalg import block_diag

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.grid import FEW, coarsened
from survkern.cohort.limits import check_memory
from survkern.errors import DataError
from survkern.kernels import AdaptiveKernel, AdditiveKernel, Kernel, PairwiseKernel
from survkern.kernels.base import Pairs
from survkern.kernels.components import BentLine, Closeness
from survkern.kernels.terms import Gap, Main, Pair
from survkern.models.basis import Basis
from survkern.models.fitted import KernelPart
from survkern.models.terms import BlockEffect, Effect, Term, joint_design, sparse_design
from survkern.solver.features import Features
from survkern.solver.marginal_likelihood import PenalisedCox, Posterior, Prior
from survkern.solver.risk_sets import RiskSets


class Family(NamedTuple):
    """What is believed of a kind of term before the fit. See `solver.marginal_likelihood`."""

    scale: float  # The variance that one such term adds to the log hazard.
    kappa: float
    nu: float


_SHARED = 1e9  # A nu so large that every term has its family's variance.
FAMILIES = {
    "line": Family(0.05, 1.0, 4.0),
    "curve": Family(0.02, 1.0, 4.0),
    "pair": Family(0.03, 1.0, _SHARED),
    "block": Family(0.1, 0.1, _SHARED),
    "kernel": Family(0.3, 0.5, _SHARED),  # Any kernel but the default keeps its own weights.
}
_COEFFICIENTS = 1000  # The curves share about this many knots.


class _Component(NamedTuple):
    term: int  # Its place among the kernel's terms.
    family: tuple[str, int]  # Each pair and each block is a family of its own.
    weight: float
    size: int


def intervals(cohort: Cohort) -> int:
    """How many pieces a curve has: more as the events grow, and fewer among many variables."""
    outcome = cohort.outcome
    curves = sum(variable.kind == "continuous" for variable in cohort.predictors)
    by_events = 1.5 * float(outcome.weights @ outcome.event) ** (1 / 3)
    return 4 * int(np.clip(min(by_events, _COEFFICIENTS / max(curves, 1)) / 4 + 0.5, 1, 6))


class CoxProblem:
    """One cause's penalised likelihood. A ``penalty`` fixes the prior, and keeps every level."""

    def __init__(self, kernel: Kernel, cohort: Cohort, pairs: Pairs, penalty: float | None) -> None:
        self.kernel, self.covariates, outcome = kernel, cohort.without_strata(), cohort.outcome
        covariates, pieces = self.covariates, intervals(cohort)
        self.expansions = kernel.lay_out(covariates, pairs)
        self._learned = isinstance(kernel, AdaptiveKernel) and penalty is None
        if not self._learned:
            kernel.weigh(covariates, outcome, self.expansions)
        self.schema = tuple(coarsened(variable, pieces) for variable in covariates.schema)
        self._components: list[_Component] = []
        self.bases: list[Basis] = []
        roots = []
        if isinstance(kernel, PairwiseKernel):
            self.expansions = {0: kernel.expand(covariates)}
            self._add(
                0, "kernel", 1 / kernel.variance(covariates), self.expansions[0].features, penalty
            )
        else:
            assert isinstance(kernel, AdditiveKernel)
            weights = kernel.scales(kernel.shares_) / (kernel.unit_ if penalty is None else 1.0)
            gaps = {term.name: k for k, term in enumerate(kernel.terms_) if isinstance(term, Gap)}
            for k, (fine, coarse) in enumerate(zip(covariates.schema, self.schema, strict=True)):
                term = kernel.terms_[k]
                if isinstance(term, Main) and fine.kind != "block":
                    exact = penalty is not None and not isinstance(
                        term.component, Closeness | BentLine
                    )
                    basis, found = term.on_grid(fine if exact else coarse, kernel.gap_effects)
                    parts = [(k, family, root) for family, root in found.items()]
                    if term.name in gaps:  # The two levels of a gap differ by this much.
                        parts.append((gaps[term.name], "line", 2 * np.eye(basis.size)[:, -1:]))
                    parts = [part for part in parts if weights[part[0]] > 0]
                    for place, family, root in parts:
                        self._add(place, family, weights[place], root, penalty)
                    self.bases.append(basis)
                    roots.append(np.hstack([np.empty((basis.size, 0)), *(p[2] for p in parts)]))
            for k, expansion in self.expansions.items():
                family = "pair" if isinstance(kernel.terms_[k], Pair) else "block"
                self._add(k, family, max(weights[k], 1e-12), expansion.features, penalty)
        dense = [expansion.features for expansion in self.expansions.values()]
        prior = self._prior(block_diag(*roots) if roots else np.empty((0, 0)), penalty)
        size = len(prior.root) + len(prior.component)
        check_memory(6 * size**2, "The fit", "Merge rare levels, or put columns in a block.")
        features = sparse_design(self.bases, covariates)
        features = features._replace(
            dense=np.ascontiguousarray(np.hstack([features.dense, *dense]))
        )
        sets = RiskSets.of(
            outcome.time, outcome.event, outcome.entry, outcome.stratum, outcome.weight
        )
        self.solver = PenalisedCox(features, sets, prior, learn=penalty is None)

    def _add(
        self, term: int, family: str, weight: float, columns: Floats, penalty: float | None
    ) -> None:
        own = family in ("pair", "block")
        if penalty is None and (self._learned or own):
            self._components.append(_Component(term, (family, term * own), 1.0, columns.shape[1]))
        else:
            self._components.append(_Component(term, ("kernel", 0), weight, columns.shape[1]))

    def _prior(self, root: Floats, penalty: float | None) -> Prior:
        if not self._components:
            raise DataError("No column varies among enough patients to have an effect.")
        _, names, weights, sizes = zip(*self._components, strict=True)
        number = {name: k for k, name in enumerate(dict.fromkeys(names))}
        family = np.array([number[name] for name in names])
        scale, kappa, nu = np.array([FAMILIES[name] for name, _ in number]).T
        if penalty is not None:
            scale = np.full(len(scale), 1 / max(penalty, 1e-12))
        component = np.repeat(np.arange(len(sizes)), sizes)
        return Prior(root, component, family, np.array(weights), nu[family], scale, kappa)

    def weights_and_freedom(
        self, found: Posterior, terms: tuple[Term, ...]
    ) -> tuple[tuple[KernelPart, ...], Floats]:
        """Give the kernel its learned weights; those, and each effect's degrees of freedom."""
        kernel, owner = self.kernel, [part.term for part in self._components]
        if isinstance(kernel, PairwiseKernel):
            return kernel.parts(), found.freedom
        if self._learned or self.expansions:
            variances = np.bincount(owner, found.variance, len(kernel.terms_))
            kernel.shares_ = variances / variances.sum()
        freedom = dict.fromkeys((term.name for term in terms), 0.0)
        for k, count in zip(owner, found.freedom.tolist(), strict=True):
            freedom[kernel.terms_[k].name] += count
        return kernel.parts(), np.array(list(freedom.values()))

    def terms(self, found: Posterior) -> tuple[Term, ...]:
        """The effects at the posterior mean."""
        values, start = self.solver.prior.lift(found.coef), 0
        terms: list[Term] = []
        for basis in self.bases:
            variable = self.covariates.variable(basis.variable)
            neutral = self.kernel.gap_effects and variable.missing < FEW
            terms.append(
                Effect.centred(basis, values[start : start + basis.size], variable, neutral)
            )
            start += basis.size
        offset = len(found.coef) - len(values)
        for expansion in self.expansions.values():
            stop = start + expansion.features.shape[1]
            term, span = expansion.effect(values[start:stop]), slice(start + offset, stop + offset)
            if isinstance(term, BlockEffect):
                variance = _new_patient_variance(
                    expansion.features, found.covariance[span, span], found
                )
                term = replace(term, variance=variance)
            terms.append(term)
            start = stop
        return tuple(terms)

    def errors(self, found: Posterior, terms: tuple[Term, ...]) -> tuple[Floats, Features]:
        """The covariance of the terms' coefficients, and their design on the training rows."""
        to_design = block_diag(
            self.solver.prior.root, *(e.to_design for e in self.expansions.values())
        )
        dense = joint_design(terms[len(self.bases) :], self.covariates)
        covariance = to_design @ found.covariance @ to_design.T
        return (covariance + covariance.T) / 2, self.solver.features._replace(dense=dense)


def _new_patient_variance(features: Floats, covariance: Floats, found: Posterior) -> float:
    """The mean variance of a block's contribution, for each patient had they been left out.

    With ``h`` its variance in the fit and ``E`` the expected events, that is ``h / (1 - E h)``.
    """
    rows = slice(None, None, 1 + len(features) // 5000)
    own = (features[rows] @ covariance * features[rows]).sum(axis=1)
    left = 1 - own * found.likelihood.expected()[rows] / found.temper
    return float(np.mean(own / np.maximum(left, 0.05)))
