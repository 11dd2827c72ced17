"""Weighted sums over comparable pairs, with delayed entry and strata."""

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.metrics.estimate import UndefinedError
from survkern.solver.pairs import pair_weights


def sum_pairs(risk: Floats, outcome: Outcome, as_event: Floats, as_later: Floats) -> Floats:
    """Two rows: the weight of each patient's pairs, and of those in the wrong order."""
    time, event, rows = outcome.time, outcome.event, outcome.rows
    if not event.any():
        return np.zeros((2, rows))
    if outcome.entry is None and outcome.stratum is None:
        return np.array(pair_weights(risk, time, event, as_event, as_later))
    # A copy of each patient, censored at entry with a negative weight, cancels the pairs
    # with events before that entry. Strata follow each other on one time axis.
    time = np.append(time, np.full(rows, -1.0) if outcome.entry is None else outcome.entry)
    if outcome.stratum is not None:
        time = np.unique(time, return_inverse=True)[1] + 2.0 * rows * np.tile(outcome.stratum, 2)
    event, signed = np.append(event, np.zeros(rows, bool)), np.append(as_later, -as_later)
    both = pair_weights(np.tile(risk, 2), time, event, np.tile(as_event, 2), signed)
    sums = np.reshape(both, (2, 2, rows)).sum(axis=1)
    only_rounding = sums[0].sum() <= 1e-12 * as_event.sum() * as_later.sum()
    return np.zeros_like(sums) if only_rounding else sums


def share_in_order(sums: Floats, undefined: str) -> tuple[float, Floats]:
    """The share of the pairs that are in the right order, and each patient's influence on it."""
    every, wrong = sums
    if not every.any():
        raise UndefinedError(undefined)
    error = wrong.sum() / every.sum()
    return float(1 - error), (error * every - wrong) / (every.sum() / 2)
