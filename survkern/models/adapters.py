"""Using other libraries' estimators on cohorts with text columns and gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from survkern.arrays import Floats
from survkern.cohort.columns import as_frame
from survkern.cohort.covariates import Covariates
from survkern.errors import DataError
from survkern.models.design import Design
from survkern.models.estimator import CohortEstimator

# First steps that read a DataFrame's columns for themselves.
_READS_FRAMES = {"ColumnTransformer", "OneHotEncoder", "TableVectorizer"}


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
    """Any scikit-survival estimator, with survkern's reading of columns and its sign of risk.

    The estimator gets filled, dummy-coded numbers, unless its first step reads
    DataFrames itself. A seed left unset is fixed, so that results repeat.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a copy of the estimator."""
        model = clone(self.estimator)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, 0))
        self.coder_ = None if _code_inside(model) else DummyCoder().fit(X)
        self.estimator_ = model.fit(self._input(X), y)
        self.columns_ = as_frame(X).columns.tolist()
        return self

    def _input(self, X: Any) -> Any:
        return X if self.coder_ is None else self.coder_.transform(X)

    def predict(self, X: Any) -> Floats:
        """Risks, also from the estimators that predict times."""
        prediction = np.asarray(self.estimator_.predict(self._input(X)), float)
        is_risk = getattr(_last_step(self.estimator_), "_predict_risk_score", True)
        return prediction if is_risk else -prediction

    def predict_survival(self, X: Any, times: Floats) -> Floats:
        """Survival at each time, one row per patient."""
        model = getattr(self.estimator_, "best_estimator_", self.estimator_)
        if not hasattr(model, "predict_survival_function"):
            raise NoCurvesError(f"{type(_last_step(model)).__name__} has no survival curves.")
        curves = model.predict_survival_function(self._input(X))
        return np.array([np.atleast_1d(curve(times)) for curve in curves])


class NoCurvesError(DataError):
    """An estimator gives risks only."""


def _code_inside(model: Any) -> bool:
    """Whether a model takes DataFrames. A coder is put between our selector and their estimator."""
    if _is_search(model):
        return _code_inside(model.estimator)
    if not hasattr(model, "steps"):
        return isinstance(model, CohortEstimator) or type(model).__name__ in _READS_FRAMES
    for k, (_, step) in enumerate(model.steps):
        if not isinstance(step, CohortEstimator):
            if _code_inside(step):
                return True
            if k:
                model.steps.insert(k, ("survkern-coder", DummyCoder()))
            return k > 0
    return True


def _is_search(model: Any) -> bool:
    return hasattr(model, "param_grid") or hasattr(model, "param_distributions")


def _last_step(model: Any) -> Any:
    """The estimator at the end of pipelines and fitted searches."""
    if hasattr(model, "steps"):
        return _last_step(model.steps[-1][1])
    return _last_step(model.best_estimator_) if _is_search(model) else model


def fresh_model(estimator: Any) -> Any:
    """An unfitted copy that takes a cohort's DataFrame and predicts a risk."""
    return clone(estimator) if isinstance(estimator, CohortEstimator) else ForeignModel(estimator)
