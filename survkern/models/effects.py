"""A fitted additive risk: one effect per variable, each averaging zero over the training rows."""

import msgspec
import numpy as np

from survkern.arrays import Floats
from survkern.cohort.covariates import Covariates


class Effect(msgspec.Struct, frozen=True, eq=False):
    """A function that is linear between its knots, and continues past them at ``slope``.

    A nominal variable's knots are -1, for an unseen level, and then its levels' indices.
    """

    knots: np.ndarray
    values: np.ndarray
    slope: float = 0.0
    spread: float = 0.0  # Its standard deviation over the training rows.

    @classmethod
    def centred(cls, knots: Floats, values: Floats, x: Floats, slope: float = 0.0) -> "Effect":
        """The effect with this shape, centred on the training values ``x``."""
        fitted = cls(knots, values, slope)(np.sort(x))
        return cls(knots, values - fitted.mean(), slope, float(fitted.std()))

    @classmethod
    def line(cls, slope: float, x: Floats) -> "Effect":
        """A straight line."""
        knots = np.unique([x.min(), x.max()])
        return cls.centred(knots, slope * (knots - knots[0]), x, float(slope))

    @classmethod
    def by_level(cls, values: Floats, unseen: float, x: Floats) -> "Effect":
        """One value per level."""
        return cls.centred(np.arange(-1.0, len(values)), np.append(unseen, values), x)

    def __call__(self, x: Floats) -> Floats:
        """The contribution to the risk at each value."""
        if len(self.knots) > 1000 and len(x) > 1000:
            # Searching in order stays in the processor's cache.
            order = np.argsort(x)
            result = np.empty(len(x))
            result[order] = np.interp(x[order], self.knots, self.values)
        else:
            result = np.interp(x, self.knots, self.values)
        if self.slope:
            result += self.slope * (x - x.clip(self.knots[0], self.knots[-1]))
        return result


class AdditiveRisk(msgspec.Struct, frozen=True, eq=False):
    """The sum of the variables' effects."""

    effects: tuple[Effect, ...]

    def __call__(self, covariates: Covariates) -> Floats:
        """Each patient's risk."""
        risk = np.zeros(covariates.rows)
        for effect, x in zip(self.effects, covariates.columns, strict=True):
            risk += effect(x)
        return risk
