"""Harrell's and Uno's concordance indices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.metrics.estimate import Estimate, UndefinedError
from survkern.metrics.horizon import Horizon, checked_time
from survkern.metrics.life_table import LifeTable
from survkern.metrics.pairs import share_in_order, sum_pairs
from survkern.metrics.predictions import checked_risks
from survkern.solver import pairs

_UNDEFINED = "The C-index is undefined: nobody in these rows outlives an event."


def concordance(y: Any, risk: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Harrell's C, as R's ``concordance`` computes it, in O(n log n).

    A tie in risk counts half. Two events at one time are not comparable; an
    event and a censoring at one time are. With delayed entry, an event is compared
    with those at risk at its time. A patient with a competing event counts as
    outliving every event (Wolbers et al., 2009).

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3], event=[1, 1, 0])
    >>> round(concordance(y, risk=[3, 1, 2]), 3)
    0.667
    """
    outcome = Outcome.read(y, None, sample_weight)
    (value,) = concordances(checked_risks(risk, outcome.rows)[None], outcome)
    if np.isnan(value):
        raise UndefinedError(_UNDEFINED)
    return float(value)


def concordances(risks: Floats, outcome: Outcome) -> Floats:
    """Harrell's C for each row of ``risks``; NaN if no pair is comparable.

    If the outcome has strata, only patients in the same stratum are compared.
    """
    if not outcome.event.any():
        return np.full(len(risks), np.nan)
    outcome, weight = _never_failing(outcome), outcome.weights
    if outcome.weight is None and outcome.entry is None and outcome.stratum is None:
        return pairs.concordances(risks, outcome.time, outcome.event)
    sums = (sum_pairs(risk, outcome, weight, weight).sum(axis=1) for risk in risks)
    return np.array([1 - wrong / every if every else np.nan for every, wrong in sums])


def harrell_c(
    y: Any,
    risk: ArrayLike,
    time: float | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """`concordance` for the events up to ``time``, with the standard error that R gives.

    ``C = sum w_i w_j [r_i > r_j] / sum w_i w_j``, over the pairs in which ``j`` outlives
    the event of ``i`` (Harrell et al., 1982).

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> c = harrell_c(y, -X["karno"])
    >>> round(c.estimate, 3), round(c.se, 3)
    (0.709, 0.023)
    """
    outcome = y.outcome if isinstance(y, Horizon) else Outcome.read(y, None, sample_weight, groups)
    risk, weight = checked_risks(risk, outcome.rows), outcome.weights
    sums = sum_pairs(risk, _never_failing(_up_to(time, outcome)), weight, weight)
    return Estimate.of(*share_in_order(sums, _UNDEFINED), outcome.group, (0, 1))


def uno_c(
    y: Any,
    risk: ArrayLike,
    time: float | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """Uno's C for the events up to ``time``, which does not depend on the censoring.

    A pair weighs ``1 / G(T_i-)^2``, where ``G`` is the chance of being under observation
    (Uno et al., 2011), or ``1 / (G(T_i-) G(T_j-))`` if ``j`` had an earlier competing event
    (Wolbers et al., 2014). As in R's ``concordance(timewt = "n/G2")``, the standard error
    takes ``G`` as known.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(uno_c(y, -X["karno"], time=365).estimate, 3)
    0.7
    """
    table = y.table if isinstance(y, Horizon) else None
    table = table or LifeTable.of(Outcome.read(y, None, sample_weight, groups))
    outcome, weight = _up_to(time, table.outcome), table.outcome.weights
    risk, inverse = checked_risks(risk, outcome.rows), table.mass_per_event()[table.last]
    sums = sum_pairs(risk, outcome, weight * inverse**2, weight)
    if outcome.competing is not None:
        # These patients join the comparisons at their competing event, and stay for ever.
        joining = _never_failing(outcome)._replace(entry=outcome.time)
        mass = weight * inverse
        sums += sum_pairs(risk, joining, mass, mass * (outcome.competing > 0))
    return Estimate.of(*share_in_order(sums, _UNDEFINED), outcome.group, (0, 1))


def _up_to(time: float | None, outcome: Outcome) -> Outcome:
    if time is None:
        return outcome
    return outcome._replace(event=outcome.event & (outcome.time <= checked_time(time, outcome)))


def _never_failing(outcome: Outcome) -> Outcome:
    """The outcome with those who had a competing event at risk for ever."""
    if outcome.competing is None:
        return outcome
    return outcome._replace(time=np.where(outcome.competing > 0, np.inf, outcome.time))
