"""The predictions to validate, from a model of ours, another library's, or a column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.columns import as_frame, spelt_as
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, warn
from survkern.metrics.predictions import checked_probabilities, checked_risks
from survkern.models.adapters import risk_of, survival_of, unwrapped
from survkern.models.estimator import SurvivalModel


class Predictions(NamedTuple):
    """What ranks the patients; and their probabilities of the event, if the model has any."""

    risk: Floats
    probability: Floats | None

    def take(self, rows: Rows | Flags) -> "Predictions":
        """Those of some patients."""
        probability = None if self.probability is None else self.probability[rows]
        return Predictions(self.risk[rows], probability)


def of_column(column: Any, X: Any, rows: int) -> Predictions:
    """Probabilities that were computed elsewhere."""
    probability = checked_probabilities(column_of(column, X, rows, "The predictions"), rows)
    return Predictions(probability, probability)


def of_model(model: Any, X: Any, outcome: Outcome, time: float, given: float) -> Predictions:
    """A fitted model's probabilities of the event by ``time``, if event-free at ``given``."""
    last, patients = unwrapped(model, X)
    if isinstance(last, SurvivalModel):
        _check_same_outcome(last, outcome)
        patients = last.read(patients)
        risk = checked_risks(last.predict_ranking(patients), outcome.rows)
        if isinstance(reason := last.fitted_.hazards, str):
            warn(f"Only discrimination is measured. {reason}")
            return Predictions(risk, None)
        probability = last.predict_incidence(patients, [time], given).to_numpy()[:, 0]
        # Otherwise the two agree in order, and the risk keeps what a flat curve would tie.
        varies_with_time = last.is_competing_ or last.fitted_.strata
        return Predictions(probability if varies_with_time else risk, probability)
    if not hasattr(last, "predict_survival_function"):
        warn(f"Only discrimination is measured: {type(last).__name__} has no survival curves.")
        return Predictions(checked_risks(risk_of(last, patients), outcome.rows), None)
    if outcome.competing is not None:
        warn(_IGNORES_CAUSES)
    start, end = survival_of(last, patients, [given, time]).to_numpy().T
    free = np.divide(end, start, out=np.zeros(len(end)), where=start > 0) if given else end
    probability = checked_probabilities(1 - free, outcome.rows)
    return Predictions(probability, probability)


_IGNORES_CAUSES = (
    "y has competing events, which the model leaves out of account, so its probabilities "
    "are too high. Fit KernelCox or CoxPH to a target with the competing causes."
)


def _check_same_outcome(model: SurvivalModel, outcome: Outcome) -> None:
    units = model.labels_.time_unit, outcome.labels.time_unit
    if all(units) and len({unit.casefold().removesuffix("s") for unit in units}) > 1:
        raise DataError(
            f"The model's times are in {units[0]!r}, but the cohort's are in {units[1]!r}. "
            "Convert the cohort's."
        )
    if outcome.competing is not None and not model.is_competing_:
        warn(_IGNORES_CAUSES)
    elif outcome.competing is None and model.is_competing_:
        warn(
            "The model has competing causes, but y has none. If they were coded as censoring, "
            "the observed risk is too high: give censored_value (--censored-value)."
        )


def column_of(given: Any, X: Any, rows: int, what: str) -> pd.Series:
    """The column of ``X`` with this name, or these values if they go with its rows."""
    if isinstance(given, str):
        if X is None:
            raise DataError(f"There is no X to find the column {given!r} in.")
        frame = as_frame(X)
        given = frame[spelt_as([given], frame.columns.tolist())[0]]
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if np.shape(given) not in {(rows,), (rows, 1)}:
        raise DataError(f"{what} must be a column's name, or {rows:,} values, one for each row.")
    if not isinstance(given, pd.Series):
        return pd.Series(np.ravel(given))
    if not isinstance(X, pd.DataFrame) or given.index.equals(X.index):
        return given
    # A fresh index says nothing about the order, unless X has the same labels in another.
    if given.index.equals(pd.RangeIndex(rows)) and not given.index.isin(X.index).all():
        return given
    raise DataError(f"{what} and X have different indexes, so their rows may not match.")
