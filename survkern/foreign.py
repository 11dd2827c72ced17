"""Using other libraries' estimators on cohorts with text columns and gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from survkern.arrays import Floats
from survkern.design import Design
from survkern.errors import DataError
from survkern.model import CohortEstimator
from survkern.schema import Covariates, as_frame

# First steps that read a DataFrame's columns for themselves.
_READS_FRAMES = {"ColumnTransformer", "OneHotEncoder", "TableVectorizer"}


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
        first, frame = _end_step(model, 0), as_frame(X)
        self.schema_ = None
        if not (isinstance(first, CohortEstimator) or type(first).__name__ in _READS_FRAMES):
            covariates = Covariates.learn(frame)
            self.schema_, X = covariates.schema, Design(covariates).matrix
        self.estimator_ = model.fit(X, y)
        self.columns_ = frame.columns.tolist()
        return self

    def _input(self, X: Any) -> Any:
        return X if self.schema_ is None else Design(Covariates.read(X, self.schema_)).matrix

    def predict(self, X: Any) -> Floats:
        """Risks, also from the estimators that predict times."""
        prediction = np.asarray(self.estimator_.predict(self._input(X)), float)
        is_risk = getattr(_end_step(self.estimator_, -1), "_predict_risk_score", True)
        return prediction if is_risk else -prediction

    def predict_survival(self, X: Any, times: Floats) -> Floats:
        """Survival at each time, one row per patient."""
        model = getattr(self.estimator_, "best_estimator_", self.estimator_)
        if not hasattr(model, "predict_survival_function"):
            raise NoCurvesError(f"{type(_end_step(model, -1)).__name__} has no survival curves.")
        curves = model.predict_survival_function(self._input(X))
        return np.array([np.atleast_1d(curve(times)) for curve in curves])


class NoCurvesError(DataError):
    """An estimator gives risks only."""


def _end_step(model: Any, end: int) -> Any:
    """The first or the last estimator inside pipelines and searches."""
    if hasattr(model, "steps"):
        return _end_step(model.steps[end][1], end)
    if hasattr(model, "param_grid") or hasattr(model, "param_distributions"):
        return _end_step(getattr(model, "best_estimator_", model.estimator), end)
    return model


def fresh_model(estimator: Any) -> Any:
    """An unfitted copy that takes a cohort's DataFrame and predicts a risk."""
    return clone(estimator) if isinstance(estimator, CohortEstimator) else ForeignModel(estimator)
