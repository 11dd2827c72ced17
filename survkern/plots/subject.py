"""Which model a plot is of, and what its axes call the outcome and its times."""

from typing import Any, Literal

import pandas as pd

from survkern.cohort.outcome import Labels
from survkern.errors import DataError
from survkern.models.adapters import unwrapped
from survkern.models.estimator import SurvivalModel
from survkern.models.fitted import FittedModel, RegressionDetails, SVMDetails
from survkern.models.hazards import ProportionalHazards
from survkern.plots.style import text

Unit = Literal["hazard", "time", "score"]
MEASURES = {
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "auc": "AUC",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "observed_expected": "Observed / expected",
    "slope": "Calibration slope",
    "ici": "Integrated calibration index",
}


def final_model(model: Any, X: Any = None) -> tuple[SurvivalModel, Any]:
    """The fitted model at the end of any pipeline, and ``X`` as that model gets it."""
    if isinstance(X, pd.Series):  # One patient.
        X = X.to_frame().T.infer_objects()
    last, X = unwrapped(model, X)
    if not isinstance(last, SurvivalModel):
        raise DataError(
            "This needs a KernelCox, SurvivalSVM, CoxPH or AFT, or a pipeline that ends in one, "
            f"not {type(last).__name__}."
        )
    last.schema_  # noqa: B018  It raises if the model is not fitted.
    return last, X


def unit_of(model: FittedModel) -> Unit:
    """Whether a risk is a log hazard ratio, minus a log time ratio, or only a score."""
    details = model.causes[0].details
    if isinstance(details, RegressionDetails) and details.fit.family != "cox":
        # Recalibration puts an AFT model's risks on a baseline hazard.
        return "score" if isinstance(model.hazards, ProportionalHazards) else "time"
    return "score" if isinstance(details, SVMDetails) else "hazard"


def ratio_name(model: FittedModel) -> str:
    """What a comparison of two patients' risks is called."""
    names = {"hazard": "hazard ratio", "time": "time ratio", "score": "difference in risk score"}
    return ("cause-specific " * (len(model.causes) > 1) + names[unit_of(model)]).capitalize()


def risk_name(model: FittedModel) -> str:
    """What a risk, or a term of it, is called."""
    names = {"hazard": "log hazard ratio", "time": "minus log time ratio", "score": "risk score"}
    return "cause-specific " * (len(model.causes) > 1) + names[unit_of(model)]


def about(words: str, labels: Labels, cause: object = None) -> str:
    """An axis's label, with the outcome's name if it has one."""
    name = labels.event if cause is None else f"cause {cause}"
    return text(f"{words} ({name[:24]})" if name else words, 200)


def probability_axis(labels: Labels, competing: bool, cause: object = None) -> str:
    """The label for curves: survival, or with competing risks the cumulative incidence."""
    if competing:
        return about("Cumulative incidence", labels, cause)
    return about("Event-free survival" if labels.event else "Survival", labels)


def time_axis(labels: Labels) -> str:
    """The label of an axis of time."""
    return text(f"Time ({labels.time_unit})" if labels.time_unit else "Time")


def when(time: float, labels: Labels, given: float = 0.0) -> str:
    """Such as "at 5 years", or "from 1 to 5 years"."""
    start = f"from {given:.6g} to" if given else "at"
    return f"{start} {time:.6g} {labels.time_unit[:20]}".strip()


def percent(probability: float) -> str:
    """A probability, with a decimal only where it is near certainty either way."""
    if probability < 0.0005 or probability > 0.9995:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.0%}" if 0.095 < probability < 0.985 else f"{probability:.1%}"
