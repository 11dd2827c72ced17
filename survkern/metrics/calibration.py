"""Whether predicted probabilities are right: on average, in their spread, and at each value."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.metrics.estimate import Estimate, UndefinedError, quantile_for
from survkern.metrics.horizon import Horizon
from survkern.metrics.predictions import checked_probabilities, cloglog
from survkern.metrics.smooth_curve import SmoothCurve, regress


def observed_expected(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The observed risk by ``time`` over the mean predicted risk. Above 1, predictions are too low.

    The observed risk is Kaplan and Meier's, or Aalen and Johansen's (McLernon et al., 2023).
    The interval is formed on the log scale.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3, 4], event=[1, 1, 1, 0])
    >>> round(observed_expected(y, [0.4, 0.3, 0.2, 0.1], time=2).estimate, 3)
    2.0
    """
    horizon = Horizon.read(y, time, sample_weight, groups)
    predicted, shares = checked_probabilities(probability, horizon.outcome.rows), horizon.shares()
    (observed, on_observed), expected = horizon.mean(horizon.case), float(shares @ predicted)
    if not (observed and expected):
        raise UndefinedError(f"No events are observed, or none expected, by time {time:g}.")
    on_expected = shares * (predicted - expected)
    if horizon.outcome.entry is not None:
        on_expected = horizon.influence(on_expected)
    ratio = observed / expected
    found = Estimate.of(
        ratio, (on_observed - ratio * on_expected) / expected, horizon.outcome.group
    )
    factor = float(np.exp((found.upper - ratio) / ratio))
    return replace(found, lower=found.estimate / factor, upper=found.estimate * factor)


def slope(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The calibration slope. Below 1, predictions are too extreme.

    It is the coefficient of ``log(-log(1 - p))`` in a Cox model censored at ``time``
    (McLernon et al., 2023). With competing risks, the model is a binomial regression of the
    state at ``time``, with the same link and censoring weights (Scheike et al., 2008).

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(slope(y, 1.1 - X["karno"] / 100, time=90).estimate, 2)
    1.64
    """
    horizon = Horizon.read(y, time, sample_weight, groups)
    outcome = horizon.outcome
    x = cloglog(checked_probabilities(probability, outcome.rows))
    stratum = np.zeros(outcome.rows, np.intp) if outcome.stratum is None else outcome.stratum
    x -= (np.bincount(stratum, x) / np.bincount(stratum).clip(min=1))[stratum]
    if np.ptp(x[outcome.weights > 0]) < 1e-8:
        raise UndefinedError("The slope is undefined: every patient has the same prediction.")
    coef, covariance = regress(horizon, x[:, None])
    if covariance[1, 1] <= 0:
        raise UndefinedError("The slope is undefined: too few events can be compared.")
    value, se = float(coef[1]), float(np.sqrt(covariance[1, 1]))
    margin = se * quantile_for(horizon.clusters)
    return Estimate(value, value - margin, value + margin, se)


def calibration_curve(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """The observed risk by ``time`` as a smooth function of the predicted one, with a 95% band.

    It is the regression of `slope` on a restricted cubic spline, with knots at the 10th, 50th
    and 90th percentiles (Austin et al., 2020).

    Returns
    -------
    DataFrame
        Columns ``observed``, ``lower`` and ``upper``, by predicted probability, from its 1st to
        its 99th percentile.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> calibration_curve(y, 1.1 - X["karno"] / 100, time=90).shape
    (100, 3)
    """
    curve = SmoothCurve.fit(Horizon.read(y, time, sample_weight, groups), probability)
    return curve.table(curve.grid())


def ici(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The integrated calibration index: the mean distance to `calibration_curve`.

    ``ICI = mean |curve(p_i) - p_i|`` (Austin et al., 2020). Noise in the curve makes the estimate
    too high for a well-calibrated model. The interval allows for that, and can start at 0.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(ici(y, 1.1 - X["karno"] / 100, time=90).estimate, 2)
    0.1
    """
    return SmoothCurve.fit(Horizon.read(y, time, sample_weight, groups), probability).ici()
