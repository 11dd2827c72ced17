"""What all kernels share."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from sklearn.utils import Tags

from survkern.arrays import Floats, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory, check_size
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import EMPTY, Schema, Variable
from survkern.errors import DataError
from survkern.kernels.components import Component
from survkern.kernels.terms import Block, Expansion, Gap, KernelTerm, Main, Pair
from survkern.models.base import CohortEstimator
from survkern.models.fitted import KernelPart
from survkern.models.saved.checks import to_array

Pairs = Sequence[tuple[Name, Name]]
Expansions = dict[int, Expansion]  # Of the pairs and the blocks, by their place among the terms.


class Kernel(CohortEstimator):
    """A similarity between patients, learned from training rows.

    Attributes
    ----------
    weights_ : Series
        Each column's share of the kernel, with that of its gaps, and then each
        interaction's. They sum to 1. A constant column has none.
    """

    schema_: Schema
    terms_: list[KernelTerm]  # One per variable, then those of the gaps and of the pairs.
    shares_: Floats
    needs_outcome = False
    gap_effects = False

    def _component(self, variable: Variable, count: int) -> Component:
        """The kernel of one of the ``count`` variables that vary."""
        raise NotImplementedError

    def _sizes(self, covariates: Covariates, outcome: Outcome | None) -> Floats:
        """The variables' weights, before they are scaled to sum to 1."""
        return np.ones(len(covariates.schema))

    def _fold_sizes(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> list[Floats]:
        return [self.shares_] * len(folds)

    def variance(self, covariates: Covariates) -> float:
        """Roughly, the variance of a function drawn from the kernel. It places alpha's grid."""
        raise NotImplementedError

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the ranges, levels, fill values and weights from training rows."""
        covariates, outcome = (
            Cohort.read(X, y)[:2] if self.needs_outcome else (Covariates.learn(X), None)
        )
        if outcome is not None:
            outcome = outcome.by_cause()[0]
        covariates.warn_of_gaps(self.gap_effects)
        self.weigh(covariates, outcome, self.lay_out(covariates))
        return self

    def lay_out(self, covariates: Covariates, pairs: Pairs = ()) -> Expansions:
        """Learn the terms, with equal weights. It takes no outcome."""
        if not (count := sum(variable.varies for variable in covariates.schema)):
            raise DataError(f"No column varies among the {covariates.rows:,} sample(s).")
        check_size("terms", count, "Outside any block (--block)")
        self.terms_ = [
            Block.of(v)
            if v.kind == "block" and v.varies
            else Main(v.name, self._component(v, count) if v.varies else None, v.fill)
            for v in covariates.schema
        ]
        if self.gap_effects:
            single = (v for v in covariates.schema if v.kind != "block" and v.levels != EMPTY)
            self.terms_ += [Gap(v.name) for v in single if v.missing]
        self.terms_ += [Pair.of(covariates.variable(a), covariates.variable(b)) for a, b in pairs]
        self.schema_, self.columns_ = covariates.schema, covariates.given_names()
        self.shares_ = self._shares([np.ones(len(self.terms_))])[0]
        expanded = ((k, t) for k, t in enumerate(self.terms_) if isinstance(t, Pair | Block))
        return {k: term.expand(covariates) for k, term in expanded}

    def weigh(
        self, covariates: Covariates, outcome: Outcome | None, expansions: Expansions
    ) -> None:
        """Learn the terms' weights."""
        self.shares_ = self._shares([self._sizes(covariates, outcome)])[0]

    def fold_shares(
        self,
        covariates: Covariates,
        outcome: Outcome,
        expansions: Expansions,
        folds: Sequence[Fold],
    ) -> Floats:
        """The weights again for each fold, from its training outcomes alone."""
        return self._shares(self._fold_sizes(covariates, outcome, folds))

    def _shares(self, sizes: Sequence[Floats] | Floats) -> Floats:
        """Each row as shares among the terms that vary; equal if none of them has any size.

        A pair, if the kernel gave it no size, has the variables' mean.
        """
        varies = np.array([not isinstance(t, Main) or t.component is not None for t in self.terms_])
        given = np.where(varies[: len(sizes[0])], sizes, 0.0)
        used = np.empty((len(given), len(varies)))
        used[:] = given.sum(axis=1, keepdims=True) / varies[: given.shape[1]].sum()
        used[:, : given.shape[1]] = given
        used[~used.any(axis=1)] = varies
        return used / used.sum(axis=1, keepdims=True)

    def active(self) -> Iterator[tuple[int, KernelTerm]]:
        """The terms that have a weight, and their places."""
        return ((k, term) for k, term in enumerate(self.terms_) if self.shares_[k] > 0)

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """The Gram matrix between the rows of ``X`` and of ``Y``, or of ``X`` with itself."""
        self._check_fitted()
        if not any(not isinstance(t, Main) or t.component for t in self.terms_):
            raise DataError("A saved model has its kernel's weights, but not the kernel itself.")
        a = Covariates.read(X, self.schema_)
        b = a if Y is None else Covariates.read(Y, self.schema_)
        a.warn_of_gaps(self.gap_effects)
        what = f"A Gram matrix of {a.rows:,} by {b.rows:,} rows"
        check_memory(3 * a.rows * b.rows, what, "SurvivalSVM needs none for the additive kernels.")
        return self.gram(a, b)

    def parts(self) -> tuple[KernelPart, ...]:
        """The weights, as a fitted model keeps them."""
        weights: dict[Name, float] = {}
        for term, share in zip(self.terms_, self.shares_.tolist(), strict=True):
            weights[term.name] = weights.get(term.name, 0.0) + share
        return tuple(KernelPart(*item) for item in weights.items())

    def restore(self, schema: Schema, parts: Sequence[KernelPart]) -> Self:
        """As much of the fitted kernel as a saved model has."""
        fills = {variable.name: variable.fill for variable in schema}
        self.terms_ = [
            Main(
                p.name,
                msgspec.convert(p.settings or None, Component | None, dec_hook=to_array),
                fills.get(p.name, 0.0),
            )
            for p in parts
        ]
        self.shares_ = np.array([part.weight for part in parts])
        self.schema_, self.columns_ = schema, list(fills)
        return self

    @property
    def weights_(self) -> pd.Series:
        """Each column's share of the kernel."""
        self._check_fitted()
        return pd.Series({part.name: part.weight for part in self.parts()}, name="weight")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_outcome
        return tags


class AdditiveKernel(Kernel):
    """``K = sum_l w_l k_l``: a weighted mean of one kernel per term."""

    def lay_out(self, covariates: Covariates, pairs: Pairs = ()) -> Expansions:
        """Learn the terms, with equal weights. It takes no outcome."""
        expansions = super().lay_out(covariates, pairs)
        self.unit_ = self.variance(covariates)  # A pair or a block varies as much as a variable.
        return expansions

    def scales(self, shares: Floats) -> Floats:
        """What multiplies each term's own kernel, for one set of weights or several."""
        return shares * [self.unit_ if isinstance(t, Pair | Block) else 1.0 for t in self.terms_]

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        total, scales = np.zeros((a.rows, b.rows)), self.scales(self.shares_)
        for k, term in self.active():
            total += scales[k] * term.gram(a, b)
        return total
