"""From standard errors to the limits of an interval."""

import numpy as np
from scipy.special import ndtri

from survkern.arrays import Floats
from survkern.errors import DataError


def normal_quantile(level: float) -> float:
    """How many standard errors an interval reaches on each side."""
    if not 0 < level < 1:
        raise DataError(f"level must be between 0 and 1, not {level!r}.")
    return float(ndtri((1 + level) / 2))


def as_hazard(incidence: Floats, se: Floats) -> tuple[Floats, Floats]:
    """``-log(1 - F)``, and its standard error, from those of an incidence ``F``."""
    free = np.maximum(1 - incidence, 1e-300)
    return -np.log(free), se / free


def log_limits(hazard: Floats, se: Floats, z: float) -> tuple[Floats, Floats]:
    """A cumulative hazard's limits, which are symmetric on the log scale."""
    factor = np.exp(np.minimum(z * se / np.where(hazard > 0, hazard, np.inf), 100))
    return hazard / factor, hazard * factor
