"""A kernel as the prior of a Cox model: on a coarse grid, and back again as fitted terms."""

import itertools

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from survkern.arrays import Floats, Rows
from survkern.cohort.cohort import Cohort
from survkern.cohort.grid import FEW, coarsened
from survkern.cohort.limits import check_memory
from survkern.cohort.schema import Variable
from survkern.errors import DataError
from survkern.kernel_cox.beliefs import (
    FOR_ERRORS,
    FOR_ESTIMATE,
    LEAST_CREDENCE,
    ODDS_OF_SIGNAL,
    Component,
    Family,
    hyperprior,
)
from survkern.kernels import AdaptiveKernel, AdditiveKernel, Kernel, PairwiseKernel
from survkern.kernels.base import Pairs
from survkern.kernels.components import BentLine, Closeness
from survkern.kernels.terms import Block, Gap, Main, Pair
from survkern.models.basis import Basis, side_by_side
from survkern.models.fitted import KernelPart
from survkern.models.terms import BlockEffect, Effect, Term, joint_design, sparse_design
from survkern.solver.features import Features
from survkern.solver.marginal_likelihood import PenalisedCox, Posterior, Prior

_KNOTS = 1000  # The curves share about this many.
_LEADING_COMPONENTS = 5  # Of a block, which have factors of their own.


def intervals(cohort: Cohort) -> int:
    """How many pieces a curve has: more as the events grow, and fewer among many variables.

    It is a multiple of 6 where it can be, which puts knots at the quartiles.
    """
    outcome = cohort.outcome
    curves = sum(variable.kind == "continuous" for variable in cohort.predictors)
    by_events = 6 * np.clip(round(float(outcome.weights @ outcome.event) ** (1 / 3) / 3.6), 1, 3)
    return int(max(min(by_events, _KNOTS // max(curves, 1)), 2))


class CoxProblem:
    """One cause's penalised likelihood. A ``penalty`` fixes the prior, and keeps every level."""

    def __init__(self, kernel: Kernel, cohort: Cohort, pairs: Pairs, penalty: float | None) -> None:
        self.kernel, self.covariates, outcome = kernel, cohort.without_strata(), cohort.outcome
        self._sets, self._group = outcome.risk_sets(), outcome.group
        self._penalty, pieces = penalty, intervals(cohort)
        self.expansions = kernel.lay_out(self.covariates, pairs)
        kernel.weigh(self.covariates, outcome, self.expansions)
        self.schema = tuple(coarsened(variable, pieces) for variable in self.covariates.schema)
        self.bases: list[Basis] = []
        self._components: list[Component] = []
        if isinstance(kernel, PairwiseKernel):
            root = self._lay_out_mixed(kernel)
        else:
            assert isinstance(kernel, AdditiveKernel)
            root = self._lay_out_additive(kernel)
        self._set_up(root, sparse_design(self.bases, self.covariates))

    def _set_up(self, root: Floats, features: Features) -> None:
        prior = self._prior(root)
        size = len(root) + len(prior.component)
        check_memory(6 * size**2, "The fit", "Merge rare levels, or put columns in a block.")
        dense = [features.dense[:, :0], *(each.features for each in self.expansions.values())]
        features = features._replace(dense=np.ascontiguousarray(np.hstack(dense)))
        self.solver = PenalisedCox(features, self._sets, prior, self._penalty is None, self._group)

    def single_out(self, k: int, block: Block, chosen: Rows) -> None:
        """Give these columns of the block that is term ``k`` a variance beyond its own."""
        self.expansions[k] = block.with_columns(self.covariates, self.expansions[k], chosen)
        after = max(place for place, part in enumerate(self._components, 1) if part.term == k)
        self._components.insert(after, Component(k, "column", 1.0, len(chosen)))
        self._set_up(self.solver.prior.root, self.solver.features)

    def _lay_out_mixed(self, kernel: PairwiseKernel) -> Floats:
        self.expansions = {0: kernel.expand(self.covariates)}
        weight = 1 / kernel.variance(self.covariates) if self._penalty is None else 1.0
        self._components.append(
            Component(0, "kernel", weight, self.expansions[0].features.shape[1])
        )
        return np.empty((0, 0))

    def _lay_out_additive(self, kernel: AdditiveKernel) -> Floats:
        """Returns the root of the variables' kernels, in their bases."""
        learned = self._penalty is None
        weights = kernel.scales(kernel.shares_) / (kernel.unit_ if learned else 1.0)
        if learned and self.expansions:  # Pairs and blocks have their own variances.
            weights /= max(1 - kernel.shares_[list(self.expansions)].sum(), 1e-9)
        gaps = {term.name: k for k, term in enumerate(kernel.terms_) if isinstance(term, Gap)}
        own_variances, roots = learned and isinstance(kernel, AdaptiveKernel), []
        for k, (fine, coarse) in enumerate(zip(self.covariates.schema, self.schema, strict=True)):
            if fine.kind == "block" or not isinstance(term := kernel.terms_[k], Main):
                continue
            on_grid = learned or isinstance(term.component, Closeness | BentLine)
            basis, found = term.on_grid(coarse if on_grid else fine, kernel.gap_effects)
            parts = [(k, family, root) for family, root in found.items() if weights[k] > 0]
            if term.name in gaps and coarse.missing:  # 2 is the deviation between its levels.
                parts.append((gaps[term.name], "line", 2 * np.eye(basis.size)[:, -1:]))
            for place, family, root in parts:
                family = family if own_variances else "kernel"
                self._components.append(Component(place, family, weights[place], root.shape[1]))
            self.bases.append(basis)
            roots.append(np.hstack([np.empty((basis.size, 0)), *(root for _, _, root in parts)]))
        for k, expansion in self.expansions.items():
            family = "pair" if isinstance(kernel.terms_[k], Pair) else "block"
            weight, size = max(weights[k], 1e-12), expansion.features.shape[1]
            # A pathway that many genes follow is a leading component, and may matter most.
            leading = min(_LEADING_COMPONENTS, size - 1) if learned and family == "block" else 0
            for part in (size - leading, *[1] * leading):
                self._components.append(Component(k, family if learned else "kernel", weight, part))
        return side_by_side(roots)

    def _prior(self, root: Floats) -> Prior:
        parts = self._components
        if not parts:
            raise DataError("No column varies among enough patients to have an effect.")
        component = np.repeat(np.arange(len(parts)), [part.size for part in parts])
        if self._penalty is not None:
            fixed = {"kernel": Family(1 / max(self._penalty, 1e-12), 0.0)}
            return Prior(root, component, hyperprior(parts, fixed))
        vaguer = hyperprior(parts, FOR_ERRORS) if any(p.family == "line" for p in parts) else None
        return Prior(root, component, hyperprior(parts, FOR_ESTIMATE), vaguer)

    def discounted(self, found: Posterior) -> Posterior:
        """The fit times the probability that it is not all noise, which its beliefs rule out.

        The errors stay those of the whole fit, and gain the square of what was taken off.
        """
        if self.solver.prior.for_errors is None:
            return found
        signal = expit(self.solver.log_bayes_factor(found) + np.log(ODDS_OF_SIGNAL))
        credence = max(float(signal), LEAST_CREDENCE)
        return found._replace(coef=credence * found.coef, credence=credence)

    def weights_and_freedom(
        self, found: Posterior, terms: tuple[Term, ...]
    ) -> tuple[tuple[KernelPart, ...], Floats]:
        """Give the kernel its learned weights; those, and each effect's degrees of freedom."""
        kernel, owner = self.kernel, [part.term for part in self._components]
        if isinstance(kernel, PairwiseKernel):
            return kernel.parts(), found.freedom
        if any(part.family != "kernel" for part in self._components):
            # A block's parts share its one kernel, so the first stands for them.
            own = np.append(True, [a[:2] != b[:2] for a, b in itertools.pairwise(self._components)])
            variances = np.bincount(owner, found.variance * own, len(kernel.terms_))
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
            variable, own = (
                self.covariates.variable(basis.variable),
                values[start : start + basis.size],
            )
            neutral = self.kernel.gap_effects and variable.missing < FEW
            terms.append(Effect.centred(basis, own, variable, neutral))
            start += basis.size
        for expansion in self.expansions.values():
            terms.append(expansion.effect(values[start : start + expansion.features.shape[1]]))
            start += expansion.features.shape[1]
        return tuple(terms)

    def with_errors(
        self, found: Posterior, terms: tuple[Term, ...], robust: bool
    ) -> tuple[tuple[Term, ...], Floats, Features]:
        """The terms with their blocks' variances, their covariance, and their design."""
        covariance, root = self.solver.covariance(found, robust), self.solver.prior.root
        updated, start = list(terms), root.shape[1]
        for k, expansion in enumerate(self.expansions.values(), len(self.bases)):
            span = slice(start, start := start + expansion.features.shape[1])
            if isinstance(term := terms[k], BlockEffect):
                variance = _new_patient_variance(expansion.features, covariance[span, span], found)
                updated[k] = replace(term, variance=variance)
        to_design = side_by_side([root, *(each.to_design for each in self.expansions.values())])
        covariance = to_design @ covariance @ to_design.T
        if self.solver.prior.for_errors is not None:
            effects = (term for term in terms if isinstance(term, Effect))
            between = np.concatenate(
                [_grid_error(e, self.covariates.variable(e.name)) for e in effects]
            )
            covariance[np.diag_indices(len(between))] += between**2
        dense = joint_design(terms[len(self.bases) :], self.covariates)
        return (
            tuple(updated),
            (covariance + covariance.T) / 2,
            self.solver.features._replace(dense=dense),
        )


def _grid_error(effect: Effect, variable: Variable) -> Floats:
    """What straight pieces may miss: how far each knot is off the chord of its neighbours.

    A smooth curve is off by a like amount at every knot, so twice the median is taken away.
    What is left is large beside a step, whose place in its interval is unknown.
    """
    error, x, f = np.zeros(len(effect.coef)), effect.knots, effect.values
    if effect.basis.shape == "curve" and 2 < len(x) < len(variable.values) / 2:
        chord = f[:-2] + (f[2:] - f[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        off = np.abs(f[1:-1] - chord)
        error[1:-2] = np.maximum(off - 2 * np.median(off), 0)
    return error


def _new_patient_variance(features: Floats, covariance: Floats, found: Posterior) -> float:
    """The mean variance of a block's contribution, for each patient had they been left out.

    With ``h`` its variance in the fit and ``E`` the expected events, that is ``h / (1 - E h)``.
    """
    own = (features @ covariance * features).sum(axis=1)
    left = 1 - own * found.expected
    return float(np.mean(own / np.maximum(left, 0.05)))
