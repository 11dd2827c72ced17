"""Giving other libraries' estimators a cohort, and reading their predictions as ours."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import gen_batches
from sklearn.utils.validation import has_fit_parameter

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.covariates import Covariates
from survkern.cohort.splits import make_folds
from survkern.errors import DataError
from survkern.models.base import CohortEstimator
from survkern.models.design import Design
from survkern.models.estimator import SurvivalModel

# First steps that read a DataFrame's columns for themselves.
_READS_FRAMES = {"ColumnTransformer", "OneHotEncoder", "TableVectorizer"}
# Last steps of a stack that learn nothing, and so keep the sign of what they are given.
_AVERAGES = {"MeanEstimator", "MeanRankEstimator"}


class DummyCoder(CohortEstimator):
    """Fills the gaps, and codes the columns as a regression would."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels and the fill values."""
        covariates = Covariates.learn(X)
        self.schema_, self.columns_ = covariates.schema, covariates.names
        return self

    def transform(self, X: Any) -> Floats:
        """The design matrix."""
        return Design(Covariates.read(X, self.schema_)).matrix


class ForeignModel(CohortEstimator):
    """Any scikit-survival estimator, pipeline or search, with the methods of our own models.

    The estimator gets filled, dummy-coded numbers, unless its first step reads
    DataFrames itself. A seed left unset is fixed, so that results repeat.
    """

    def __init__(self, estimator: BaseEstimator, curves: bool = True) -> None:
        self.estimator = estimator
        self.curves = curves

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a copy of the estimator, unless it would ignore a part of the outcome."""
        cohort, model = Cohort.read(X, y, sample_weight, groups), clone(self.estimator)
        outcome, last = cohort.outcome, _last_step(model)
        weighted = outcome.weight is not None and has_fit_parameter(model, "sample_weight")
        outcome.refuse(type(model).__name__, "stratum", *([] if weighted else ["weight"]))
        if not isinstance(last, SurvivalModel):
            outcome.refuse(type(last).__name__, "competing", "entry")
        for name, value in model.get_params().items():
            if name.split("__")[-1] == "random_state" and value is None:
                model.set_params(**{name: 0})
            elif name.split("__")[-1] == "fit_baseline_model" and self.curves:
                model.set_params(**{name: True})  # Coxnet has no curves without it.
        if _is_search(model) and (patients := cohort.patients()) is not None:
            model.set_params(cv=make_folds(model.cv or 5, outcome.event, 0, patients))
        # A pipeline to our model that has been fitted to these columns takes them as they are.
        seen = list(getattr(self.estimator, "feature_names_in_", ()))
        proven = isinstance(last, SurvivalModel) and seen == cohort.covariates.given_names()
        self.coder_ = None if proven or _code_inside(model) else DummyCoder().fit(cohort.covariates)
        weights = {"sample_weight": outcome.weight} if weighted else {}
        self.estimator_ = model.fit(self._input(cohort.covariates), outcome.to_target(), **weights)
        self.columns_ = cohort.covariates.names
        return self

    def _input(self, X: Any) -> Any:
        if self.coder_ is not None:
            return self.coder_.transform(X)
        return X.as_given() if isinstance(X, Covariates) else X

    def predict(self, X: Any) -> Floats:
        """Risks, also from the estimators that predict times."""
        return risk_of(self.estimator_, self._input(X))

    def predict_ranking(self, X: Any) -> Floats:
        """The risks, unless the last step is a model of ours that ranks by the incidence."""
        if isinstance(last := _last_step(self.estimator_), SurvivalModel):
            return last.predict_ranking(_last_input(self.estimator_, self._input(X)))
        return self.predict(X)

    def predict_survival(self, X: Any, times: ArrayLike) -> pd.DataFrame:
        """Survival at each time, one row per patient."""
        return survival_of(self.estimator_, self._input(X), times)

    def predict_incidence(self, X: Any, times: ArrayLike) -> pd.DataFrame:
        """The probability of the event by each time, one row per patient."""
        if isinstance(last := _last_step(self.estimator_), SurvivalModel):
            return last.predict_incidence(_last_input(self.estimator_, self._input(X)), times)
        return 1 - self.predict_survival(X, times)


Model = SurvivalModel | ForeignModel


def fresh_model(estimator: BaseEstimator, curves: bool = True) -> Model:
    """An unfitted copy that takes a `Cohort` in ``fit``, and `Covariates` to predict for.

    Without ``curves`` it need only rank the patients.
    """
    if not isinstance(estimator, SurvivalModel):
        return ForeignModel(estimator, curves)
    model: SurvivalModel = clone(estimator)
    model.curves = model.curves and curves
    return model


def unwrapped(fitted: BaseEstimator, X: Any) -> tuple[BaseEstimator, Any]:
    """The estimator inside any pipelines and searches, and ``X`` as it gets it."""
    if isinstance(fitted, ForeignModel):
        fitted, X = fitted.estimator_, fitted._input(X)
    return _last_step(fitted), _last_input(fitted, X)


def risk_of(fitted: BaseEstimator, X: Any) -> Floats:
    """Another library's predictions, signed so that higher means an earlier event."""
    prediction = np.asarray(fitted.predict(X), float)
    return prediction if _predicts_risk(fitted) else -prediction


def survival_of(fitted: BaseEstimator, X: Any, times: ArrayLike) -> pd.DataFrame:
    """Another library's survival curves at these times, one row per patient."""
    last, X, at = _last_step(fitted), _last_input(fitted, X), np.atleast_1d(times)
    if isinstance(last, SurvivalModel):
        return last.predict_survival(X, at)
    if not hasattr(last, "predict_survival_function"):
        raise DataError(f"{type(last).__name__} has no survival curves.")
    try:  # In batches, since each curve holds every training time.
        batches = (last.predict_survival_function(X[rows]) for rows in gen_batches(len(X), 1000))
        values = [np.atleast_1d(curve(at)) for curves in batches for curve in curves]
    except ValueError as error:
        raise DataError(
            f"{type(last).__name__} gives no survival at these times: {error}"
        ) from None
    return pd.DataFrame(np.array(values), columns=at)


def _predicts_risk(fitted: BaseEstimator) -> bool:
    """Whether higher predictions mean earlier events. scikit-survival's wrappers do not say."""
    last = _last_step(fitted)
    if hasattr(last, "_predict_risk_score") or not hasattr(last, "base_estimators"):
        return bool(getattr(last, "_predict_risk_score", True))
    if type(last.meta_estimator).__name__ not in _AVERAGES:
        return _predicts_risk(last.meta_estimator)
    if len(signs := {_predicts_risk(model) for _, model in last.base_estimators}) > 1:
        raise DataError(
            f"{type(last).__name__} averages risks with times, which run opposite ways."
        )
    return signs.pop()


def _code_inside(model: BaseEstimator) -> bool:
    """Whether a model takes DataFrames. A coder is put between our selector and their estimator."""
    if not hasattr(model, "steps"):
        if (inner := _inner(model)) is not None:
            return _code_inside(inner)
        return isinstance(model, CohortEstimator) or type(model).__name__ in _READS_FRAMES
    for k, (_, step) in enumerate(model.steps):
        if not isinstance(step, CohortEstimator):
            if _code_inside(step):
                return True
            if k:
                model.steps.insert(k, ("survkern-coder", DummyCoder()))
            return k > 0
    return True


def _is_search(model: BaseEstimator) -> bool:
    return hasattr(model, "param_grid") or hasattr(model, "param_distributions")


def _inner(model: BaseEstimator) -> BaseEstimator | None:
    """What a pipeline, a search or one of scikit-survival's scorer wrappers predicts with."""
    if hasattr(model, "steps"):
        return model.steps[-1][1]
    if _is_search(model):
        return getattr(model, "best_estimator_", model.estimator)
    if type(model).__name__.endswith("_scorer"):
        return getattr(model, "estimator_", model.estimator)
    return None


def _last_step(model: BaseEstimator) -> BaseEstimator:
    return model if (inner := _inner(model)) is None else _last_step(inner)


def _last_input(fitted: BaseEstimator, X: Any) -> Any:
    """``X`` as the last step gets it. None stays None."""
    if X is not None and len(getattr(fitted, "steps", ())) > 1:
        X = fitted[:-1].transform(X)
    return X if (inner := _inner(fitted)) is None else _last_input(inner, X)
