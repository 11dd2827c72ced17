"""Validation on a cohort that the model has not seen."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.arrays import Flags
from survkern.cohort.cohort import groups_of
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, quietly, warn
from survkern.evaluation.validation import predictions, scoring
from survkern.evaluation.validation.case_mix import case_mix
from survkern.evaluation.validation.results import Validation
from survkern.metrics.horizon import Horizon
from survkern.models.adapters import unwrapped
from survkern.models.estimator import SurvivalModel


def validate(
    model: Any,
    X: Any,
    y: Any,
    time: float,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    given: float = 0.0,
    subgroups: Any = None,
    versus: Any = None,
) -> Validation:
    """Measure a fitted model's discrimination, calibration and net benefit on a new cohort.

    Competing risks, delayed entry and weights are honoured. It needs no R.

    Parameters
    ----------
    model : estimator, array or column name
        A fitted model of survkern's or scikit-survival's, or a pipeline that ends in one; or
        each patient's predicted probability of the event by ``time``, as from a published score.
    X : DataFrame
        The new patients. It can be None if ``model`` is an array.
    y : array
        Their outcomes, from `make_target` or `read_cohort`.
    time : float
        The horizon, in the unit of ``y``. Later events count as event-free, in every measure.
    sample_weight : array, optional
        Sampling weights.
    groups : array, optional
        Rows with one label are not independent. A named index that repeats means the same.
    given : float
        Validate the predictions for those who are still event-free at this time.
    subgroups : column name, list of names, Series or DataFrame, optional
        Also give the measures within each level of these columns.
    versus : optional
        A second model, in any of the forms of ``model``, for a paired comparison.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> model = sk.KernelCox().fit(X[::2], y[::2])
    >>> validate(model, X[1::2], y[1::2], time=90).metrics.columns.tolist()
    ['estimate', 'lower', 'upper']
    """
    outcome = Outcome.read(y, None if X is None else len(X), sample_weight, groups_of(X, groups))
    horizon, kept = scoring.from_landmark(outcome, time, given)
    columns = {name: values[kept] for name, values in _columns(subgroups, X, outcome.rows).items()}
    results = [
        _validate_one(each, X, outcome, horizon, kept, time, given, columns)
        for each in ([model] if versus is None else [model, versus])
    ]
    if versus is None:
        return results[0][0]
    (first, scores), (second, others) = results
    return replace(first, versus=second, difference=scoring.with_p_values(scores.minus(others)))


def _validate_one(
    model: Any,
    X: Any,
    outcome: Outcome,
    horizon: Horizon,
    kept: Flags,
    time: float,
    given: float,
    subgroups: dict[str, pd.Series],
) -> tuple[Validation, scoring.Scores]:
    mix = recalibrate = None
    if hasattr(model, "predict") and not isinstance(model, pd.Series | pd.DataFrame):
        if X is None:
            raise DataError("A model needs the new patients' covariates, but X is None.")
        predicted = predictions.of_model(model, X, outcome, time, given)
        with quietly():
            last, patients = unwrapped(model, X)
            if isinstance(last, SurvivalModel) and last.fitted_.counted:
                mix = case_mix(last.read(patients), outcome.weights)
        if isinstance(model, SurvivalModel):
            recalibrate = functools.partial(model.recalibrated, X, outcome, None)
    else:
        predicted = predictions.of_column(model, X, outcome.rows)
    predicted = predicted.take(kept)
    scores = scoring.Scores.of(horizon, predicted)
    result = scoring.summarise(horizon, given, predicted, scores)
    if result.metrics.loc["harrell_c", "upper"] < 0.5:
        warn(
            "The predictions rank the patients backwards. Check the event's coding, and that "
            "a column holds probabilities of the event, not of survival."
        )
    levels = scoring.by_subgroup(horizon, predicted, subgroups) if subgroups else None
    return replace(result, subgroups=levels, case_mix=mix, _recalibrate=recalibrate), scores


def _columns(given: Any, X: Any, rows: int) -> dict[str, pd.Series]:
    if given is None:
        return {}
    if isinstance(given, pd.DataFrame):
        given = [column for _, column in given.items()]
    elif not isinstance(given, list | tuple) or (len(given) == rows and np.ndim(given[0]) == 0):
        given = [given]
    columns = [predictions.column_of(each, X, rows, "subgroups") for each in given]
    return {"subgroup" if column.name is None else str(column.name): column for column in columns}
