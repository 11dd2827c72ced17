"""The Brier score: at one time, against the null model's, and over a span of time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome, checked_times
from survkern.errors import DataError
from survkern.metrics.estimate import Estimate, UndefinedError, as_sample
from survkern.metrics.horizon import Horizon
from survkern.metrics.life_table import LifeTable
from survkern.metrics.predictions import checked_probabilities


def brier(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The mean squared error of the predicted probability of the event by ``time``.

    ``B = sum_i m_i (case_i - p_i)^2``, with inverse probability of censoring weights ``m``
    (Graf et al., 1999). An event is weighted by the chance of being uncensored just before
    it, so tied times do not inflate the score. It is that of R's ``riskRegression::Score``.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 1, 2, 3], event=[1, 0, 1, 0])
    >>> round(brier(y, [0.5, 0.5, 0.5, 0.5], time=2).estimate, 9)
    0.25
    """
    horizon = Horizon.read(y, time, sample_weight, groups)
    return Estimate.of(*_squared_error(horizon, probability), horizon.outcome.group, (0, 1))


def scaled_brier(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The share of the null model's Brier score that the predictions remove.

    ``1 - B / (F (1 - F))``, where ``F`` is the observed risk by ``time``. It is also called
    the index of prediction accuracy (Kattan and Gerds, 2018).

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3, 4], event=[1, 1, 1, 0])
    >>> round(scaled_brier(y, [0.9, 0.7, 0.3, 0.1], time=2).estimate, 3)
    0.8
    """
    horizon = Horizon.read(y, time, sample_weight, groups)
    score, on_score = _squared_error(horizon, probability)
    risk, on_risk = horizon.mean(horizon.case)
    if (null := risk * (1 - risk)) < 1e-12:
        raise UndefinedError(
            f"The scaled Brier score needs patients with and without the event by time {time:g}."
        )
    influence = (score / null * (1 - 2 * risk) * as_sample(on_risk) - on_score) / null
    return Estimate.of(1 - score / null, influence, horizon.outcome.group, (-np.inf, 1))


def integrated_brier(
    y: Any,
    probabilities: ArrayLike,
    times: ArrayLike,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The mean of `brier` from the first of ``times`` to the last, by the trapezoid rule.

    ``probabilities`` has a row per patient and a column per time, as from ``predict_incidence``.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 1, 2, 3], event=[1, 0, 1, 0])
    >>> round(integrated_brier(y, [[0.5, 0.5]] * 4, times=[1, 2]).estimate, 9)
    0.25
    """
    table = LifeTable.of(Outcome.read(y, None, sample_weight, groups))
    at, columns = checked_times(times, "times"), np.asarray(probabilities).T
    if len(at) < 2 or (np.diff(at) <= 0).any() or len(columns) != len(at):
        raise DataError("Give two or more rising times, and a column of probabilities for each.")
    widths = np.convolve(np.diff(at), [0.5, 0.5]) / (at[-1] - at[0])
    total, influence = 0.0, np.zeros(table.outcome.rows)
    for time, width, column in zip(at, widths, columns, strict=True):
        score, on_score = _squared_error(Horizon.at(table, time), column)
        total, influence = total + width * score, influence + width * on_score
    return Estimate.of(total, influence, table.outcome.group, (0, 1))


def _squared_error(horizon: Horizon, probability: ArrayLike) -> tuple[float, Floats]:
    error = horizon.case - checked_probabilities(probability, horizon.outcome.rows)
    score, influence = horizon.mean(error**2)
    return score, as_sample(influence)
