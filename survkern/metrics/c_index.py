"""Harrell's concordance index."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.solver import concordances


def concordance(y: Any, risk: ArrayLike) -> float:
    """Harrell's C, as R's ``concordance`` computes it, in O(n log n).

    A tie in risk counts half. Two events at one time are not comparable; an
    event and a censoring at one time are.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3], event=[1, 1, 0])
    >>> round(concordance(y, risk=[3, 1, 2]), 3)
    0.667
    """
    risk = np.asarray(risk, float)
    if risk.ndim != 1 or not np.isfinite(risk).all():
        raise DataError("The risks must be one finite number per patient.")
    outcome = Outcome.read(y, len(risk))
    if outcome.event.any():
        (value,) = concordances(risk[None], outcome.time, outcome.event)
        if not np.isnan(value):
            return float(value)
    raise DataError("The C-index is undefined: nobody in these rows outlives an event.")
