"""What all kernels share."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from survkern.arrays import Floats, Fold
from survkern.errors import DataError
from survkern.kernels.components import Component
from survkern.limits import check_memory
from survkern.model import CohortEstimator
from survkern.schema import Covariates, Schema, Variable
from survkern.target import Outcome


class Kernel(CohortEstimator):
    """A similarity between patients, learned from training rows.

    Attributes
    ----------
    weights_ : Series
        Each column's share of the kernel; they sum to 1. A constant column has none.
    """

    schema_: Schema
    shares_: Floats
    # Roughly, the variance of a function drawn from the kernel. It places the grid of alphas.
    variance_: float

    @property
    def needs_outcome(self) -> bool:
        """Whether ``fit`` needs ``y``."""
        return False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the ranges, levels, fill values and weights from training rows."""
        covariates = Covariates.learn(X)
        outcome = Outcome.for_fitting(y, covariates.rows) if self.needs_outcome else None
        return self.fit_covariates(covariates, outcome)

    def fit_covariates(self, covariates: Covariates, outcome: Outcome | None) -> Self:
        """Fit to covariates and outcomes that have been checked."""
        varies = np.array([x.max() > x.min() for x in covariates.columns])
        if not varies.any():
            raise DataError(f"No column varies among the {covariates.rows:,} sample(s).")
        self._learn(covariates, outcome, varies)
        self.schema_, self.columns_ = covariates.schema, covariates.names
        return self

    def _learn(self, covariates: Covariates, outcome: Any, varies: Any) -> None:
        raise NotImplementedError

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        raise NotImplementedError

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
        return pd.Series(self.shares_, self.columns_, name="weight")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_outcome
        return tags


class AdditiveKernel(Kernel):
    """``K = sum_l w_l k_l``: a weighted mean of one kernel per variable."""

    components_: list[Component | None]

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

    def _learn(self, covariates: Covariates, outcome: Any, varies: Any) -> None:
        count = int(varies.sum())
        self.components_ = [
            self._component(variable, x, count) if used else None
            for variable, x, used in zip(*covariates, varies, strict=True)
        ]
        self.shares_ = shares_of(self._sizes(covariates, outcome), varies)

    def fold_shares(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> Floats:
        """The weights again for each fold, from its training outcomes alone."""
        varies = np.array([component is not None for component in self.components_])
        return np.array(
            [shares_of(s, varies) for s in self._fold_sizes(covariates, outcome, folds)]
        )

    def parts(self) -> Iterator[tuple[int, Component]]:
        """The position and the kernel of each variable that varies."""
        return ((k, part) for k, part in enumerate(self.components_) if part is not None)

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        total = np.zeros((a.rows, b.rows))
        for k, component in self.parts():
            total += self.shares_[k] * component.gram(a.columns[k], b.columns[k])
        return total


def shares_of(sizes: Floats, varies: Any) -> Floats:
    """Sizes as shares among the columns that vary; equal if none of them has any size."""
    sizes = np.where(varies, sizes, 0.0)
    return np.asarray(sizes / sizes.sum() if sizes.any() else varies / varies.sum())
