"""What the selectors share, and how any scikit-learn selector stands in for one."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin, clone

from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name, check_names, matched_frame
from survkern.cohort.labels import one_or_more
from survkern.errors import DataError
from survkern.models.base import CohortEstimator
from survkern.models.design import Design


class Selector(TransformerMixin, CohortEstimator):
    """Keeps some columns, with their dtypes and gaps untouched.

    It honours delayed entry, weights and groups. With competing risks, it chooses
    for the event of interest. Inside a model, strata and blocks are always kept.

    Attributes
    ----------
    selected_ : list
        The chosen columns, those in ``keep`` included, in their order in ``X``.
    """

    keep: Sequence[Name]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the variables."""
        cohort = Cohort.read(X, y, sample_weight, groups)
        if cohort.outcome.weight is not None and not cohort.outcome.weight.all():
            cohort = Cohort.read(cohort.take(np.flatnonzero(cohort.outcome.weight)))
        if not isinstance(X, Cohort):
            cohort.covariates.warn_of_gaps()
        keep, names = one_or_more(self.keep), cohort.covariates.names
        check_names(keep, names)
        candidates = _candidates(cohort.by_cause()[0])
        offered = [variable.name for variable in candidates.predictors]
        kept = [k for k, name in enumerate(offered) if name in keep]
        free = [k for k, name in enumerate(offered) if name not in keep]
        chosen = {offered[k] for k in (*kept, *self._choose(candidates, kept, free))}
        self.selected_ = [name for name in names if name in chosen or name not in offered]
        self.columns_ = names
        return self

    def _choose(self, cohort: Cohort, kept: list[int], free: list[int]) -> Iterable[int]:
        """The free variables to add to the kept ones, by their places among the predictors."""
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        """The chosen columns."""
        self._check_fitted()
        if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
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


def _candidates(cohort: Cohort) -> Cohort:
    schema = cohort.covariates.schema
    if not any(variable.kind != "block" for variable in cohort.predictors):
        raise DataError("There is nothing to select from: every column is in a block or a stratum.")
    return cohort.select(k for k, variable in enumerate(schema) if variable.kind != "block")


def fit_selector(selector: Any, cohort: Cohort) -> tuple[Any, list[int]]:
    """A fitted copy of a selector, and the positions of the variables that it keeps.

    Another library's selector gets filled, dummy-coded numbers, and keeps a
    variable when it keeps any of its columns.
    """
    if not hasattr(selector, "get_support") or isinstance(selector, type):
        raise DataError(f"selector must be a selector, with get_support, not {selector!r}.")
    if isinstance(selector, Selector):
        fitted = clone(selector).fit(cohort)
        return fitted, fitted.get_support(indices=True).tolist()
    outcome = cohort.by_cause()[0].outcome
    outcome.refuse(
        type(selector).__name__, "entry", "stratum", "weight", instead="survkern's own selectors"
    )
    design = Design(_candidates(cohort).without_strata())
    fitted = clone(selector).fit(
        pd.DataFrame(design.matrix, columns=design.terms), outcome.to_target()
    )
    support = fitted.get_support()
    pairs = zip(design.covariates.names, design.spans, strict=True)
    dropped = {name for name, span in pairs if not support[span].any()}
    if len(dropped) == len(cohort.predictors):
        raise DataError(f"{type(selector).__name__} kept no variable.")
    return fitted, [k for k, name in enumerate(cohort.covariates.names) if name not in dropped]
