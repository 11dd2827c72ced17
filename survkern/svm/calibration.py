"""How far an SVM's score can be trusted as a log hazard ratio."""

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.solver.partial_likelihood import fit_cox

# A log hazard ratio per standard deviation. It binds only when the score orders all the events.
_STEEPEST = 30.0
# Each fold trains on the others' test rows, so a chance pattern is counted twice, and the
# variance of a cross-validated slope is up to twice what Cox's model says.
_VARIANCE_OVER_FOLDS = 2.0


def shrunken_slope(held_out: Floats, outcome: Outcome) -> float:
    """Cox's coefficient ``b`` of out-of-fold scores, times ``max(0, 1 - var(b) / b^2)``.

    That is James and Stein's positive-part shrinkage. It leaves a clear signal as
    it is, and gives pure noise flat curves, or nearly.
    """
    if not (tested := ~np.isnan(held_out)).all():
        held_out, outcome = held_out[tested], outcome.take(tested)
    if not (held_out.std() > 0 and outcome.event.any()):
        return 0.0
    fit = fit_cox(held_out[:, None], outcome.time, outcome.event)
    slope, steepest = float(fit.coef[0]), _STEEPEST / float(held_out.std())
    if slope > steepest / 3:  # Wald's error means nothing where the score separates the events.
        return min(slope, steepest)
    rows_per_patient = (
        1.0 if outcome.group is None else outcome.rows / len(np.unique(outcome.group))
    )
    variance = _VARIANCE_OVER_FOLDS * rows_per_patient * fit.covariance[0, 0]
    return float(slope * max(0.0, 1 - variance / slope**2)) if slope > 0 else 0.0
