"""Validation within the development cohort, by cross-validation of the whole model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name, as_frame, spelt_as
from survkern.cohort.labels import one_or_more
from survkern.cohort.splits import Seed
from survkern.errors import DataError, listing
from survkern.evaluation.validation.cross_validation import CrossValidation
from survkern.evaluation.validation.predictions import column_of
from survkern.evaluation.validation.results import InternalValidation


def validate_internally(
    model: BaseEstimator,
    X: Any,
    y: Any,
    time: float,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    given: float = 0.0,
    centre: Any = None,
    cv: int = 5,
    repeats: int | None = None,
    random_state: Seed = 0,
    versus: BaseEstimator | None = None,
) -> InternalValidation:
    """Estimate how a model fitted to this cohort will do on new patients like them.

    Every step is repeated in each fold: filling, selection, tuning and calibration. One
    patient's rows stay together. Patients are ranked only against others in their fold.

    Parameters
    ----------
    model : estimator
        Of survkern's or scikit-survival's, or a pipeline. Only its settings are used.
    X, y, time, sample_weight, groups, given
        As in `validate`.
    centre : column name or array, optional
        Leave out one centre at a time. A column of ``X`` is then not used as a covariate.
    cv : int
        The number of folds.
    repeats : int, optional
        How often the folds are drawn. By default 4, falling to 1 above 5,000 rows.
    random_state : int
    versus : estimator, optional
        A second model, for a paired comparison in the same folds.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> result = validate_internally(sk.KernelCox(), X, y, time=90)
    >>> bool(0.7 < result.metrics.loc["harrell_c", "estimate"] < 0.8)
    True
    """
    X, centres = _set_centre_aside(model, X, centre)
    cohort = _read(model, X, y, sample_weight, groups)
    plan = CrossValidation.of(cohort, time, given, centres, cv, repeats, random_state)
    if versus is None:
        return plan.run(model, cohort)[0]
    return plan.compare((model, cohort), (versus, _read(versus, X, y, sample_weight, groups)))


def added_value(
    model: BaseEstimator, X: Any, y: Any, time: float, of: Name | Sequence[Name], **options: Any
) -> InternalValidation:
    """Whether a block, or some columns, add anything to the rest of a model, out of sample.

    It is `validate_internally`, with its ``options``, against the same model without ``of``.
    The answer is in the result's ``difference``: with them, minus without them.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> gain = added_value(sk.KernelCox(), X, y, time=90, of="karno", repeats=1).difference
    >>> bool(gain.loc["harrell_c", "lower"] > 0)
    True
    """
    X, centres = _set_centre_aside(model, X, options.pop("centre", None))
    weights = options.pop("sample_weight", None), options.pop("groups", None)
    cohort = _read(model, X, y, *weights)
    names = cohort.covariates.names
    dropped = spelt_as(one_or_more(of), names)
    if not 0 < len(set(dropped)) < len(names):
        raise DataError("of must name some of the model's blocks or columns, but not all of them.")
    smaller = clone(model)
    if blocks := getattr(model, "blocks", None):
        smaller.set_params(blocks={k: v for k, v in blocks.items() if k not in dropped} or None)
    if isinstance(pairs := getattr(model, "interactions", None), list | tuple):
        smaller.set_params(interactions=[p for p in pairs if not set(p) & set(dropped)] or None)
    rest = cohort.select(k for k, name in enumerate(names) if name not in dropped)
    plan = CrossValidation.of(cohort, time, centres=centres, **options)
    return plan.compare((model, cohort), (smaller, rest))


def _set_centre_aside(model: BaseEstimator, X: Any, centre: Any) -> tuple[Any, pd.Series | None]:
    if centre is None:
        return X, None
    frame = as_frame(X)
    column = column_of(centre, frame, len(frame), "centre")
    if len(gaps := np.flatnonzero(column.isna())):
        raise DataError(f"The centre is missing at positions {listing(gaps)} (counting from 0).")
    is_covariate = column.name in frame and column.equals(frame[column.name])
    if is_covariate and column.name in one_or_more(getattr(model, "strata", None) or ()):
        raise DataError(
            "A model with a baseline for each centre cannot predict for one that was left out. "
            "Take the centre out of strata, or validate without centre."
        )
    return frame.drop(columns=[column.name]) if is_covariate else frame, column


def _read(model: BaseEstimator, X: Any, y: Any, sample_weight: Any, groups: Any) -> Cohort:
    if not hasattr(model, "fit") or isinstance(model, type):
        raise DataError("Internal validation refits the model, so it needs an estimator.")
    return Cohort.read(X, y, sample_weight, groups, blocks=getattr(model, "blocks", None))
