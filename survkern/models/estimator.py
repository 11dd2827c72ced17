"""What every fitted survkern model can do: predict, score, draw curves and explain."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survkern.arrays import Floats
from survkern.cohort.columns import Name, matched_frame
from survkern.cohort.covariates import Covariates, Schema
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, listing
from survkern.metrics import concordance
from survkern.models.effects import AdditiveRisk, Effect
from survkern.models.hazards import Hazards

_TIME_NAME = re.compile("time|days|weeks|months|years|surv|duration|follow", re.IGNORECASE)


def training_cohort(X: Any, y: Any) -> tuple[Covariates, Outcome]:
    """Check training rows, and that the outcome was not left among the covariates."""
    covariates = Covariates.learn(X)
    outcome = Outcome.read(y, covariates.rows)
    outcome.check_learnable()
    first = outcome.time[0]
    for name, x in zip(covariates.names, covariates.columns, strict=True):
        if x[0] == first and _TIME_NAME.search(str(name)) and np.array_equal(x, outcome.time):
            raise DataError(f"Column {name!r} is the time in y. Drop the outcome's columns from X.")
    return covariates, outcome


class CohortEstimator(BaseEstimator):
    """An estimator that learns from named columns of any kind, with gaps."""

    columns_: list[Name]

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


class SurvivalModel(CohortEstimator):
    """The methods shared by `CoxPH`, `AFT` and `SurvivalSVM`."""

    schema_: Schema
    risk_: Callable[[Covariates], Floats]

    def _hazards(self) -> Hazards:
        raise NotImplementedError

    def _read(self, X: Any) -> Covariates:
        self._check_fitted()
        if isinstance(X, pd.Series | Mapping):  # One patient, or columns by name.
            X = pd.DataFrame({name: np.atleast_1d(values) for name, values in X.items()})
        elif not isinstance(X, pd.DataFrame):
            X = matched_frame(X, self.columns_)
        return Covariates.read(X, self.schema_)

    def predict(self, X: Any) -> Floats:
        """Each patient's risk: higher means an earlier event, and the training mean is zero."""
        covariates = self._read(X)
        risk = self.risk_(covariates)
        if not np.isfinite(risk).all():
            rows = listing(np.flatnonzero(~np.isfinite(risk)))
            raise DataError(f"Rows {rows} (counting from 0) lie too far outside the training rows.")
        return risk

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C on these patients."""
        return concordance(y, self.predict(X))

    @property
    def unique_times_(self) -> Floats:
        """Zero, the training rows' event times, and the end of their follow-up."""
        self._check_fitted()
        return self._hazards().times

    def predict_survival(self, X: Any, times: ArrayLike) -> pd.DataFrame:
        """The probability of surviving past each time: one row per patient, one column per time."""
        risk, at = self.predict(X), self.check_times(times)
        return pd.DataFrame(self.survival_of_risk(risk, at), _index(X), at, copy=False)

    def check_times(self, times: ArrayLike) -> Floats:
        """The times as an array, if they lie within the training rows' follow-up."""
        at, end = np.asarray(times, float).ravel(), self.unique_times_[-1]
        if len(outside := at[~((at >= 0) & (at <= end))]):
            raise DataError(
                f"The training rows were followed from 0 to {end:g}, so survival at "
                f"{listing(f'{time:g}' for time in outside)} is unknown."
            )
        return at

    def predict_median_survival(self, X: Any) -> Floats:
        """Each patient's median survival time; infinite where it is not reached in follow-up."""
        risk = self.predict(X)
        return self._hazards().median(risk)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> NDArray[Any]:
        """Survival curves as scikit-survival's step functions, or as rows over `unique_times_`."""
        return self._steps(self.survival_of_risk(self.predict(X), self.unique_times_), return_array)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """Cumulative hazards, in the same forms as `predict_survival_function`."""
        return self._steps(self._hazard(self.predict(X), self.unique_times_), return_array)

    def _hazard(self, risk: Floats, times: Floats) -> Floats:
        what = f"{len(risk):,} curves at {len(times):,} times"
        check_memory(len(risk) * len(times), what, "Choose a few times with predict_survival.")
        return self._hazards().cumulative_hazard(risk, times)

    def survival_of_risk(self, risk: Floats, times: Floats) -> Floats:
        """Survival for given risks, one row each, at times that have been checked."""
        values = self._hazard(risk, times)
        return np.exp(np.negative(values, out=values), out=values)

    def _steps(self, values: Floats, return_array: bool) -> NDArray[Any]:
        if return_array:
            return values
        from sksurv.functions import StepFunction

        times = self.unique_times_
        return np.array([StepFunction(times, row) for row in values], object)

    @property
    def effects_(self) -> dict[Name, Effect]:
        """Each variable's contribution to the risk, as a function of its value."""
        self._check_fitted()
        if not isinstance(self.risk_, AdditiveRisk):
            raise DataError(
                "This model's kernel mixes the variables, so its risk is not additive: it cannot "
                "be split by variable, or saved without its patients. It can be pickled."
            )
        pairs = zip(self.schema_, self.risk_.effects, strict=True)
        return {variable.name: effect for variable, effect in pairs}

    def explain(self, X: Any) -> pd.DataFrame:
        """Each variable's exact contribution to each patient's risk.

        A row sums to the patient's risk. Zero is the training rows' average.
        """
        effects = self.effects_
        pairs = zip(effects.items(), self._read(X).columns, strict=True)
        return pd.DataFrame({name: effect(x) for (name, effect), x in pairs}, _index(X), copy=False)

    @property
    def importance_(self) -> pd.Series:
        """Each variable's share of the spread (standard deviation) of the contributions."""
        spreads = pd.Series({name: effect.spread for name, effect in self.effects_.items()})
        return (spreads / (spreads.sum() or 1.0)).sort_values(ascending=False).rename("importance")


def _index(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None
