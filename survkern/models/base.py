"""What scikit-learn expects of every estimator of ours."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survkern.cohort.columns import Name


class CohortEstimator(BaseEstimator):
    """An estimator that learns from named columns of any kind, with gaps."""

    columns_: Sequence[Name]

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn reads the signature anew each time, which is a tenth of a small fit.
        return list(super()._get_param_names())

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in ``fit``."""
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns seen in ``fit``."""
        if not all(isinstance(name, str) for name in self.columns_):
            raise AttributeError("The columns seen in fit had no names.")
        return np.array(self.columns_, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "columns_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
