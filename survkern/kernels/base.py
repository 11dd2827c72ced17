"""What all kernels share."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from survkern.arrays import Floats, Fold
from survkern.cohort.covariates import Covariates, Schema, Variable
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.kernels.components import Component
from survkern.models.estimator import CohortEstimator, training_cohort


class Kernel(CohortEstimator):
    """A similarity between patients, learned from training rows.

    Attributes
    ----------
    weights_ : Series
        Each column's share of the kernel; they sum to 1. A constant column has none.
    """

    schema_: Schema
    components_: list[Component | None]  # None for a constant column.
    shares_: Floats
    needs_outcome = False

    def _component(self, variable: Variable, x: Floats, count: int) -> Component:
        """The kernel of one of the ``count`` variables that vary."""
        raise NotImplementedError

    def _sizes(self, covariates: Covariates, outcome: Any) -> Floats:
        """The weights, before they are scaled to sum to 1."""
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
        if self.needs_outcome:
            return self.fit_covariates(*training_cohort(X, y))
        return self.fit_covariates(Covariates.learn(X), None)

    def fit_covariates(self, covariates: Covariates, outcome: Outcome | None) -> Self:
        """Fit to covariates and outcomes that have been checked."""
        varies = [bool(x.max() > x.min()) for x in covariates.columns]
        if not (count := sum(varies)):
            raise DataError(f"No column varies among the {covariates.rows:,} sample(s).")
        self.components_ = [
            self._component(variable, x, count) if used else None
            for variable, x, used in zip(*covariates, varies, strict=True)
        ]
        self.shares_ = self._shares([self._sizes(covariates, outcome)])[0]
        self.schema_, self.columns_ = covariates.schema, covariates.names
        return self

    def fold_shares(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> Floats:
        """The weights again for each fold, from its training outcomes alone."""
        return self._shares(self._fold_sizes(covariates, outcome, folds))

    def _shares(self, sizes: list[Floats]) -> Floats:
        """Each row as shares among the columns that vary; equal if none of them has any size."""
        varies = np.array([component is not None for component in self.components_])
        used = np.where(varies, sizes, 0.0)
        used[~used.any(axis=1)] = varies
        return used / used.sum(axis=1, keepdims=True)

    def parts(self) -> Iterator[tuple[int, Component]]:
        """The position and the kernel of each variable that varies."""
        return ((k, part) for k, part in enumerate(self.components_) if part is not None)

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """The Gram matrix between the rows of ``X`` and of ``Y``, or of ``X`` with itself."""
        self._check_fitted()
        a = Covariates.read(X, self.schema_)
        b = a if Y is None else Covariates.read(Y, self.schema_)
        what = f"A Gram matrix of {a.rows:,} by {b.rows:,} rows"
        check_memory(3 * a.rows * b.rows, what, "SurvivalSVM needs none for the additive kernels.")
        return self.gram(a, b)

    @property
    def weights_(self) -> pd.Series:
        """Each column's share of the kernel."""
        self._check_fitted()
        return pd.Series(self.shares_, self.columns_, name="weight")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_outcome
        return tags


class AdditiveKernel(Kernel):
    """``K = sum_l w_l k_l``: a weighted mean of one kernel per variable."""

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        total = np.zeros((a.rows, b.rows))
        for k, component in self.parts():
            total += self.shares_[k] * component.gram(a.columns[k], b.columns[k])
        return total
