"""Curves as scikit-survival's functions of time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sksurv.functions import StepFunction

from survkern.arrays import Floats
from survkern.models.hazards import Patients


class SmoothFunction(StepFunction):
    """One patient's curve under a coarse baseline, which also changes between its ``x``."""

    def __init__(self, x: Floats, y: Floats, patient: Patients, of: Callable[[Floats], Floats]):
        super().__init__(x, y)
        self.patient, self.of = patient, of

    def __call__(self, x: ArrayLike) -> Floats:
        """The curve at these times, which is a number for one time."""
        shape = np.shape(super().__call__(x))  # Which refuses times outside the domain.
        return self.of(self.patient.cumulative_hazard(np.ravel(x).astype(float))).reshape(shape)[()]
