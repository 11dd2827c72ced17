"""What every fitted model can predict. It all comes from the `FittedModel`, and needs no R."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import matched_frame
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Labels, Outcome
from survkern.cohort.schema import Schema
from survkern.errors import DataError, check_choice
from survkern.metrics import concordance
from survkern.models.base import CohortEstimator
from survkern.models.fitted import FittedModel
from survkern.models.hazards import Patients, Proportional
from survkern.models.intervals import as_hazard, log_limits, normal_quantile

Interval = tuple[pd.DataFrame, pd.DataFrame]


class Predictor(CohortEstimator):
    """Risks, risk groups, and probabilities with their intervals.

    Wherever it appears, ``given`` is a time that the patients have reached free of
    every event. Probabilities are then those from that time on.
    """

    fitted_: FittedModel

    @property
    def _model(self) -> FittedModel:
        self._check_fitted()
        return self.fitted_

    @property
    def schema_(self) -> Schema:
        """The variables that the model reads."""
        return self._model.schema

    @property
    def labels_(self) -> Labels:
        """The outcome's name, the competing causes' codes, and the unit of time."""
        return self._model.labels

    @property
    def is_competing_(self) -> bool:
        """Whether other causes compete with the event, which makes its effects cause-specific."""
        return len(self._model.causes) > 1

    def read(self, X: Any) -> Covariates:
        """New patients, checked and encoded. Every method takes this in place of ``X``."""
        model = self._model
        if isinstance(X, Covariates):
            return X.under(model.schema)
        if isinstance(X, pd.Series | Mapping):  # One patient, or columns by name.
            X = pd.DataFrame({name: np.atleast_1d(values) for name, values in X.items()})
        elif not (isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas")):
            X = matched_frame(X, model.columns)
        patients = Covariates.read(X, model.schema)
        patients.warn_of_gaps(model.gap_effects)
        return patients

    def predict(self, X: Any) -> Floats:
        """Each patient's risk: higher means an earlier event, and the training mean is zero.

        For `KernelCox` and `CoxPH` it is the log hazard ratio to the average patient.
        """
        return self._model.risks(self.read(X), slice(1))[:, 0]

    def predict_ranking(self, X: Any) -> Floats:
        """What `score` and the risk groups order patients by.

        It is the risk, unless there are competing causes or strata. Then it is the
        cumulative incidence at the training rows' median event time, or at the end of
        a stratum's follow-up if that comes first.
        """
        return self._model.ranking(self.read(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C on these patients."""
        ranking = self.predict_ranking(X)
        return concordance(Outcome.read(y, len(ranking), sample_weight), ranking)

    def cut_points(self, groups: int = 3) -> Floats:
        """The values of `predict_ranking` that split patients into equal groups, as ties allow."""
        return self._model.cuts(groups)

    def predict_risk_group(self, X: Any, groups: int = 3) -> Rows:
        """Each patient's group, from 1 for the lowest risk, by `cut_points`."""
        return np.searchsorted(self.cut_points(groups), self.predict_ranking(X)) + 1

    @property
    def unique_times_(self) -> Floats:
        """Times from zero to the end of follow-up, close enough together to draw any curve."""
        return self._model.curve_times()

    def check_times(self, times: ArrayLike, given: float = 0.0) -> Floats:
        """The times as an array, if they lie within the training rows' follow-up."""
        return self._model.check_times(times, given)

    def _over(
        self, X: Any, times: ArrayLike, given: float, compute: Callable[[Patients, Floats], Floats]
    ) -> pd.DataFrame:
        patients, at = self.read(X), self.check_times(times, given)
        self._model.warn_of_curves(given)
        values = self._model.over(patients, at, given, lambda group, _: compute(group, at))
        return pd.DataFrame(values, index_of(X), at, copy=False)

    def predict_survival(self, X: Any, times: ArrayLike, given: float = 0.0) -> pd.DataFrame:
        """The probability of being free of every event: a row per patient, a column per time."""
        return self._over(X, times, given, lambda group, at: np.exp(-group.cumulative_hazard(at)))

    def predict_incidence(
        self, X: Any, times: ArrayLike, given: float = 0.0, cause: object = None
    ) -> pd.DataFrame:
        """The probability of the event of interest, or of a competing ``cause``, by each time."""
        number = self._model.cause_number(cause)
        return self._over(X, times, given, lambda group, at: group.incidence(at, number))

    def predict_restricted_mean(self, X: Any, time: float, given: float = 0.0) -> Floats:
        """Each patient's mean time free of every event, from ``given`` up to ``time``."""
        means = self._over(X, [float(time)], given, lambda group, at: group.restricted_mean(at))
        return np.array(means.iloc[:, 0])

    def predict_median_survival(self, X: Any, given: float = 0.0) -> Floats:
        """Each patient's median survival time; infinite where it is not reached in follow-up."""
        medians = self._over(X, [given], given, lambda group, _: group.median()[:, None])
        return np.array(medians.iloc[:, 0])

    def survival_interval(
        self,
        X: Any,
        times: ArrayLike,
        given: float = 0.0,
        *,
        level: float = 0.95,
        conf_type: str = "log-log",
    ) -> Interval:
        """The lower and upper limits of `predict_survival`, the baseline's uncertainty included.

        ``conf_type`` is as in R's ``survfit``. Its default, ``"log"``, covers less well.
        """
        low, high = self._hazard_limits(X, times, given, level, conf_type, None)
        return np.exp(-high), np.exp(-low)

    def incidence_interval(
        self,
        X: Any,
        times: ArrayLike,
        given: float = 0.0,
        cause: object = None,
        *,
        level: float = 0.95,
    ) -> Interval:
        """The lower and upper limits of `predict_incidence`."""
        number = self._model.cause_number(cause) if self.is_competing_ else None
        low, high = self._hazard_limits(X, times, given, level, "log-log", number)
        return -np.expm1(-low), -np.expm1(-high)

    def _hazard_limits(
        self,
        X: Any,
        times: ArrayLike,
        given: float,
        level: float,
        conf_type: str,
        cause: int | None,
    ) -> Interval:
        """Limits of the cumulative hazard ``H``, or of ``-log(1 - F)`` for an incidence ``F``."""
        check_choice("conf_type", conf_type, ("log-log", "log"))
        model, z, patients = self._model, normal_quantile(level), self.read(X)
        at = self.check_times(times, given)
        model.require_errors()
        model.warn_of_curves(given)

        def estimates(group: Patients, rows: Rows) -> Floats:
            assert isinstance(group, Proportional)
            errors = [each.errors(patients.take(rows)) for each in model.causes]
            se = group.standard_errors(at, errors, cause)
            if cause is None:
                return np.hstack([group.cumulative_hazard(at), se])
            return np.hstack(as_hazard(group.incidence(at, cause), se))

        hazard, se = np.hsplit(model.over(patients, np.tile(at, 2), given, estimates), 2)
        if conf_type == "log":
            limits = np.maximum(hazard - z * se, 0), hazard + z * se
        else:
            limits = log_limits(hazard, se, z)
        return pd.DataFrame(limits[0], index_of(X), at), pd.DataFrame(limits[1], index_of(X), at)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> NDArray[Any]:
        """Survival curves as scikit-survival's step functions, or as rows over `unique_times_`."""
        return self._functions(X, return_array, _survival_of)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """Cumulative hazards, in the same forms as `predict_survival_function`."""
        return self._functions(X, return_array, np.asarray)

    def _functions(
        self, X: Any, return_array: bool, of: Callable[[Floats], Floats]
    ) -> NDArray[Any]:
        model, patients, times = self._model, self.read(X), self.unique_times_
        model.warn_of_curves(0.0)
        values = model.over(
            patients, times, 0.0, lambda group, _: of(group.cumulative_hazard(times))
        )
        if return_array:
            return values
        from sksurv.functions import StepFunction

        from survkern.models.functions import SmoothFunction

        functions = np.empty(patients.rows, object)
        for rows, group in model.grouped(model.risks(patients), model.stratum_of(patients), 0.0):
            for k, row in enumerate(rows):
                if isinstance(group, Proportional) and not group.baseline.stepped.all():
                    patient = group._replace(eta=group.eta[k : k + 1])
                    functions[row] = SmoothFunction(times, values[row], patient, of)
                else:
                    functions[row] = StepFunction(times, values[row])
        return functions

    def survival_of_risk(self, risk: Floats, times: Floats) -> Floats:
        """Survival for given risks, one row each, at times that have been checked."""
        model = self._model
        if self.is_competing_ or model.strata:
            raise DataError(
                "With competing risks or strata, survival depends on more than the risk."
            )
        batches = model.grouped(risk[:, None], np.zeros(len(risk), np.intp), 0.0)
        return np.exp(-np.vstack([group.cumulative_hazard(times) for _, group in batches]))


def _survival_of(hazard: Floats) -> Floats:
    return np.exp(-hazard)


def index_of(X: Any) -> pd.Index | None:
    """The labels that a result's rows take."""
    return X.index if isinstance(X, pd.DataFrame) else None
