"""The area under the time-dependent ROC curve."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survkern.cohort.outcome import Outcome
from survkern.metrics.estimate import Estimate, as_sample
from survkern.metrics.horizon import Horizon
from survkern.metrics.pairs import share_in_order, sum_pairs
from survkern.metrics.predictions import checked_risks


def auc(
    y: Any,
    risk: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The chance that a patient with the event by ``time`` has a higher risk than one without.

    ``AUC = sum m_i m_j [r_i > r_j] / sum m_i m_j`` over cases ``i`` and controls ``j``, with
    inverse probability of censoring weights ``m``. Those with a competing event are controls
    (Blanche et al., 2013). It is the AUC of R's ``riskRegression::Score``.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(auc(y, -X["karno"], time=90).estimate, 3)
    0.827
    """
    horizon = Horizon.read(y, time, sample_weight, groups)
    outcome, mass = horizon.outcome, horizon.mass
    # With one time for everyone, each case is comparable with each control and no one else.
    states = Outcome(np.zeros(outcome.rows), horizon.case, stratum=outcome.stratum)
    value, parts = share_in_order(
        sum_pairs(checked_risks(risk, outcome.rows), states, mass, mass),
        f"The AUC is undefined: it needs patients with and without the event by time {time:g}.",
    )
    return Estimate.of(value, as_sample(horizon.influence(parts)), outcome.group, (0, 1))
