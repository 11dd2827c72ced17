"""An estimate with its interval, from each patient's influence on it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from survkern.arrays import Floats, Rows
from survkern.errors import DataError

Z = 1.959963984540054  # The normal quantile of a 95% interval.


class UndefinedError(DataError):
    """These patients say nothing about the measure."""


@dataclass(frozen=True)
class Estimate:
    """A measure and its 95% interval. ``a - b`` is the paired difference of two on one cohort.

    ``influence`` holds ``w_i d(estimate)/d(w_i)`` for each patient's weight ``w_i``, summed
    within any clusters. Its length is the standard error: the infinitesimal jackknife.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3, 4], event=[1, 1, 1, 0])
    >>> gain = sk.metrics.harrell_c(y, [4, 3, 2, 1]) - sk.metrics.harrell_c(y, [4, 2, 3, 1])
    >>> round(gain.estimate, 3), round(gain.se, 3)
    (0.167, 0.167)
    """

    estimate: float
    lower: float
    upper: float
    se: float
    influence: Floats | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        value: float,
        influence: Floats,
        group: Rows | None = None,
        limits: tuple[float, float] = (-np.inf, np.inf),
    ) -> "Estimate":
        """Wald's interval, cut at the measure's limits."""
        influence = by_cluster(influence, group)
        se = float(np.sqrt(influence @ influence))
        margin = se * quantile_for(len(influence))
        lower, upper = np.clip([value - margin, value + margin], *limits).tolist()
        return cls(float(value), lower, upper, se, influence)

    def __float__(self) -> float:
        return self.estimate

    def __sub__(self, other: "Estimate") -> "Estimate":
        if self.influence is None or other.influence is None:
            raise DataError("The slope and the ICI have no paired difference.")
        if len(self.influence) != len(other.influence):
            raise DataError("A paired difference needs both estimates from the same patients.")
        return Estimate.of(self.estimate - other.estimate, self.influence - other.influence)


def quantile_for(clusters: int) -> float:
    """How many standard errors a 95% interval reaches on each side.

    A variance from a few clusters is too small, and is itself uncertain. So below 50 it is
    Student's ``t``, with the variance multiplied by ``G / (G - 1)`` (Cameron and Miller, 2015).
    """
    if not 1 < clusters < 50:
        return Z
    return float(stdtrit(clusters - 1, 0.975) * np.sqrt(clusters / (clusters - 1)))


def by_cluster(influence: Floats, group: Rows | None) -> Floats:
    """One sum per cluster, or the values as they are if every row is independent."""
    if group is None:
        return influence
    present = np.bincount(group) > 0
    if present.sum() < 2:  # The influences of a whole cohort sum to zero.
        return np.full(1, np.nan)
    return np.bincount(group, influence)[present]


def as_sample(influence: Floats) -> Floats:
    """Scaled so that the variance divides by ``n - 1``, as R's ``Score`` does."""
    return influence * np.sqrt(len(influence) / max(len(influence) - 1, 1))
