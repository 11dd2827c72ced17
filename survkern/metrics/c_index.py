"""Harrell's concordance index."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.solver import pairs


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
    risk = np.asarray(risk, float)
    if risk.ndim != 1 or not np.isfinite(risk).all():
        raise DataError("The risks must be one finite number per patient.")
    (value,) = concordances(risk[None], Outcome.read(y, len(risk), sample_weight))
    if np.isnan(value):
        raise DataError("The C-index is undefined: nobody in these rows outlives an event.")
    return float(value)


def concordances(risks: Floats, outcome: Outcome) -> Floats:
    """Harrell's C for each row of ``risks``; NaN if no pair is comparable.

    If the outcome has strata, only patients in the same stratum are compared.
    """
    if not outcome.event.any():
        return np.full(len(risks), np.nan)
    outcome = _never_failing(outcome)
    if outcome.weight is None and outcome.entry is None and outcome.stratum is None:
        return pairs.concordances(risks, outcome.time, outcome.event)
    sums = (_pair_weights(risk, outcome, outcome.weights, outcome.weights) for risk in risks)
    return np.array(
        [1 - wrong.sum() / every.sum() if every.any() else np.nan for every, wrong in sums]
    )


def _never_failing(outcome: Outcome) -> Outcome:
    """The outcome with those who had a competing event at risk for ever."""
    if outcome.competing is None:
        return outcome
    return outcome._replace(time=np.where(outcome.competing > 0, np.inf, outcome.time))


def _pair_weights(risk: Floats, outcome: Outcome, as_event: Floats, as_later: Floats) -> Floats:
    """Two rows: the weight of each patient's pairs, and of those in the wrong order."""
    time, event, rows = outcome.time, outcome.event, outcome.rows
    if outcome.entry is None and outcome.stratum is None:
        return np.array(pairs.pair_weights(risk, time, event, as_event, as_later))
    # A copy of each patient, censored at entry with a negative weight, cancels the pairs
    # with events before that entry. Strata follow each other on one time axis.
    time = np.append(time, np.full(rows, -1.0) if outcome.entry is None else outcome.entry)
    if outcome.stratum is not None:
        time = np.unique(time, return_inverse=True)[1] + 2.0 * rows * np.tile(outcome.stratum, 2)
    event, signed = np.append(event, np.zeros(rows, bool)), np.append(as_later, -as_later)
    both = pairs.pair_weights(np.tile(risk, 2), time, event, np.tile(as_event, 2), signed)
    sums = np.reshape(both, (2, 2, rows)).sum(axis=1)
    only_rounding = sums[0].sum() <= 1e-12 * as_event.sum() * as_later.sum()
    return np.zeros_like(sums) if only_rounding else sums
