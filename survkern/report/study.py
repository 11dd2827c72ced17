"""What a report is about: one fitted model, the cohort that it was fitted to, and a horizon."""

from typing import Any, NamedTuple

import numpy as np

from survkern.cohort.cohort import Cohort
from survkern.cohort.covariates import Covariates
from survkern.cohort.grid import FEW
from survkern.cohort.schema import Schema, blocks_of
from survkern.errors import DataError, quietly
from survkern.evaluation.description import rows_of
from survkern.files.reading import Reading, reading_of
from survkern.metrics.horizon import checked_time
from survkern.models.estimator import SurvivalModel
from survkern.models.fitted import FittedModel
from survkern.models.hazards import ProportionalHazards
from survkern.models.parameters import describe
from survkern.plots.subject import final_model, when

_EXTERNAL = "For other patients, pass the result of validate as external."


class Study(NamedTuple):
    """The checked arguments of a report."""

    model: SurvivalModel  # The last step, if ``estimator`` is a pipeline.
    estimator: Any
    cohort: Cohort  # With every candidate variable, as the last step was given them.
    patients: Covariates  # The same rows, as the model reads them.
    described: Schema  # The user's own columns, before any pipeline.
    reading: Reading | None
    time: float
    given: float

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        time: float | None,
        given: float | None,
        sample_weight: Any,
        groups: Any,
    ) -> "Study":
        """Refuse whatever would make the report's account of the fit untrue."""
        with quietly():  # The fit has said it all, and some warnings name a patient.
            model, frame = final_model(estimator, X)
            fitted = model.fitted_
            blocks = {**(model.blocks or {}), **blocks_of(fitted.schema)}
            cohort = Cohort.read(
                frame, y, sample_weight, groups, strata=fitted.strata, blocks=blocks
            )
            patients = model.read(cohort.covariates)
            given_as = cohort if frame is X else Cohort.read(X, y, sample_weight)
        hazards, outcome = fitted.known_hazards(), cohort.outcome
        _check_fitted_to(model, cohort, patients)
        if given is None:
            given = hazards.thin_until if isinstance(hazards, ProportionalHazards) else 0.0
            given = given if time is None or given < time else 0.0
        if time is None:
            later = outcome.time[outcome.event & (outcome.time > given)]
            middle = float(np.median(later)) if len(later) else np.inf
            rounded = float(f"{middle:.2g}")
            time = min(rounded if rounded > given else middle, *fitted.ends(), outcome.time.max())
        time = checked_time(time, outcome)
        model.check_times([time], given)
        described = given_as.covariates.schema
        return cls(model, estimator, cohort, patients, described, reading_of(X), time, float(given))

    @property
    def fitted(self) -> FittedModel:
        """All that the fit found."""
        return self.model.fitted_

    @property
    def name(self) -> str:
        """What captions call the model."""
        return type(self.model).__name__

    @property
    def when(self) -> str:
        """The horizon, such as "at 5 years"."""
        return when(self.time, self.fitted.labels, self.given)


def _check_fitted_to(model: SurvivalModel, cohort: Cohort, patients: Covariates) -> None:
    fitted = model.fitted_
    if fitted.recalibrated:
        raise DataError(f"A recalibrated model has two cohorts. Report the original. {_EXTERNAL}")
    if describe(model) != model.settings_:
        raise DataError("The model's settings have changed since it was fitted. Fit it again.")
    if cohort.outcome.labels.competing != fitted.labels.competing:
        raise DataError("y must have the competing causes that the model was fitted with.")
    if not fitted.counted:
        return
    sizes = rows_of(cohort.covariates.schema[0]), np.count_nonzero(cohort.outcome.weights)
    short = [min(abs(rows_of(v) - size) for size in sizes) for v in fitted.schema]
    # A saved model leaves out rare levels, and a few gaps. Else a training risk averages zero.
    wrong = any(n >= FEW for n, v in zip(short, fitted.schema, strict=True) if v.kind != "nominal")
    if max(short) < 0.5:
        risk = model.predict(patients)
        mean = np.average(risk, weights=cohort.outcome.weight)
        wrong = bool(abs(mean) > 0.1 * risk.std() + 1e-6)
    if wrong:
        raise DataError(
            f"X, y and sample_weight must be those that the model was fitted to. {_EXTERNAL}"
        )
