"""What the selectors share."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from survkern.cohort.columns import Name, as_frame, check_names, matched_frame
from survkern.cohort.labels import one_or_more
from survkern.cohort.outcome import Outcome
from survkern.cohort.target import Target
from survkern.models.estimator import CohortEstimator


class Selector(TransformerMixin, CohortEstimator):
    """Keeps some columns, with their dtypes and gaps untouched.

    Attributes
    ----------
    selected_ : list
        The chosen columns, those in ``keep`` included, in their order in ``X``.
    """

    keep: Sequence[Name]

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the variables."""
        frame = as_frame(X)
        Outcome.read(y, len(frame)).check_learnable()
        names = frame.columns.tolist()
        keep = one_or_more(self.keep)
        check_names(keep, names)
        kept = [k for k, name in enumerate(names) if name in keep]
        free = [k for k, name in enumerate(names) if name not in keep]
        chosen = {*kept, *self._choose(frame, y, kept, free)}
        self.selected_, self.columns_ = [names[k] for k in sorted(chosen)], names
        return self

    def _choose(
        self, X: pd.DataFrame, y: Target, kept: list[int], free: list[int]
    ) -> Iterable[int]:
        """The positions of the free variables to add to the kept ones."""
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        """The chosen columns."""
        self._check_fitted()
        if isinstance(X, pd.DataFrame):
            return matched_frame(X, self.selected_)[self.selected_]
        return matched_frame(X, self.columns_)[self.selected_].infer_objects().to_numpy()

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Which columns were chosen, as a mask or as positions."""
        self._check_fitted()
        mask = np.array([name in self.selected_ for name in self.columns_])
        return np.flatnonzero(mask) if indices else mask

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The chosen columns' names."""
        names = self.columns_ if input_features is None else input_features
        return np.array(names, object)[self.get_support()]
