"""What the two kernel models share: their kernel, selection, interactions and blocks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from survkern.arrays import Floats, Fold
from survkern.catalogue import KERNELS
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name, as_frame, spelt_as
from survkern.cohort.covariates import Blocks
from survkern.cohort.labels import one_or_more
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import blocks_of
from survkern.cohort.splits import Seed
from survkern.cohort.wide import NARROW, group_columns
from survkern.errors import DataError, quietly
from survkern.kernels.adaptive import AdaptiveKernel
from survkern.kernels.base import AdditiveKernel, Kernel, Pairs
from survkern.kernels.pairwise import PairwiseKernel
from survkern.models.estimator import SurvivalModel
from survkern.models.fitted import FittedModel, KernelCoxDetails, SVMDetails
from survkern.models.terms import Term, total_risk
from survkern.selection import fit_selector

Interactions = str | Sequence[Sequence[Name]] | None


class KernelModel(SurvivalModel):
    """A model whose risk lies in the span of a kernel."""

    kernel: Any
    selector: Any
    interactions: Interactions
    random_state: Seed
    kernel_: Kernel

    def _given_kernel(self) -> Kernel:
        """What the ``kernel`` parameter stands for. It is not to be fitted."""
        if self.kernel is None:
            return AdaptiveKernel()
        if isinstance(self.kernel, type):
            raise DataError(f"Pass a kernel, not its class: {self.kernel.__name__}().")
        if isinstance(self.kernel, str) and self.kernel in KERNELS:
            return KERNELS[self.kernel]()
        return self.kernel if isinstance(self.kernel, Kernel) else PairwiseKernel(self.kernel)

    def _new_kernel(self) -> Kernel:
        kernel = self._given_kernel()
        return clone(kernel) if kernel is self.kernel else kernel

    def _has_gap_effects(self) -> bool:
        return self._given_kernel().gap_effects

    def _blocks(self, X: Any, y: Any) -> Blocks | None:
        """With the default kernel, a wide cohort's spare columns become a block."""
        checked = isinstance(X, Cohort)
        if checked:
            spare = len(X.covariates.schema)
        else:
            declared = self.blocks.values() if isinstance(self.blocks, Mapping) else ()
            spare = as_frame(X).shape[1] - sum(map(len, declared))
        is_default = self.selector is None and isinstance(self._given_kernel(), AdaptiveKernel)
        if spare <= NARROW or not is_default:
            return self.blocks
        frame = X.covariates.as_given() if checked else as_frame(X)
        outcome = X.outcome if checked else Outcome.read(y, len(frame))
        outcome.check_learnable()
        alone = [*one_or_more(self.strata), *(X.strata if checked else ())]
        alone += [name for pair in self._listed_pairs() for name in pair]
        blocks = self.blocks or blocks_of(X.covariates.schema if checked else ())
        return group_columns(frame, outcome, blocks, alone)

    def _listed_pairs(self) -> list[Sequence[Name]]:
        given = self.interactions
        if given is None or given == "auto":
            return []
        if isinstance(given, str) or not all(np.shape(p) == (2,) and p[0] != p[1] for p in given):
            raise DataError(
                'interactions must be "auto", or pairs of columns: [("arm", "marker")].'
            )
        return list(given)

    def _pairs(self, cohort: Cohort, screen: Callable[[Cohort], Pairs]) -> Pairs:
        """The interactions, as the cohort spells them."""
        names = [variable.name for variable in cohort.predictors]
        spelt = (spelt_as(pair, names) for pair in self._listed_pairs())
        pairs = list({frozenset(pair): (pair[0], pair[1]) for pair in spelt}.values())
        if (pairs or self.interactions == "auto") and not isinstance(
            self._given_kernel(), AdditiveKernel
        ):
            raise DataError(
                "This kernel mixes all the variables already, so it takes no interactions."
            )
        return screen(cohort) if self.interactions == "auto" else pairs

    def _selected(self, cohort: Cohort, main: bool) -> Cohort:
        """The variables that the selector chooses, and those that are to interact."""
        if self.selector is None:
            return cohort
        selector, positions = fit_selector(self.selector, cohort)
        if main:
            self.selector_ = selector
        paired = [
            n for pair in self._listed_pairs() for n in spelt_as(pair, cohort.covariates.names)
        ]
        return cohort.select([*positions, *map(cohort.covariates.position.__getitem__, paired)])

    @property
    def _details(self) -> SVMDetails | KernelCoxDetails:
        raise NotImplementedError

    @property
    def converged_(self) -> bool:
        """Whether the fit reached its optimum."""
        return self._details.converged

    @property
    def n_iter_(self) -> int:
        """Its Newton steps."""
        return self._details.steps

    @classmethod
    def of(cls, model: FittedModel, parameters: Mapping[str, Any]) -> Self:
        """The estimator that these parameters describe, fitted as ``model`` says."""
        estimator, details = super().of(model, parameters), model.causes[0].details
        if not isinstance(details, SVMDetails | KernelCoxDetails):
            raise ValueError("its fit is not that of a kernel model")
        kernel = estimator._new_kernel()  # A kernel of the user's own was saved as text.
        kernel = kernel if isinstance(kernel, AdditiveKernel) else AdditiveKernel()
        estimator.kernel_ = kernel.restore(model.schema, details.kernel)
        return estimator


def refitted_risks(
    cohort: Cohort, folds: Sequence[Fold], fit: Callable[[Cohort], Sequence[Term]]
) -> tuple[list[Floats], list[float]]:
    """Each fold's held-out risks and training deviation, with every step done anew."""
    risks, spreads = [], []
    with quietly():  # The fit to all the rows has said it all.
        for train, test in folds:
            part = Cohort.read(cohort.take(train))
            risk = total_risk(fit(part), cohort.covariates.under(part.covariates.schema))
            risks.append(risk[test])
            spreads.append(float(risk[train].std()))
    return risks, spreads


def pooled(rows: int, folds: Sequence[Fold], risks: Sequence[Floats]) -> Floats:
    """Each row's mean over the folds that held it out; NaN if none did."""
    tested = np.concatenate([test for _, test in folds])
    times = np.bincount(tested, minlength=rows)
    return np.bincount(tested, np.concatenate(risks), rows) / np.where(times, times, np.nan)
