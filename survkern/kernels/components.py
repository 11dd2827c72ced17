"""Kernels on one variable.

Each has its formula (``gram``), the same kernel as a term for the solver
(``term``), and the values at which its fitted function can bend (``knots``).
"""

import msgspec
import numpy as np
from scipy.special import ndtri

from survkern.arrays import Codes, Floats
from survkern.solver import Curve, Levels, Line

_MOST_SCORE_POINTS = 256


def _distinct(x: Floats) -> tuple[Floats, Codes]:
    knots, codes = np.unique(x, return_inverse=True)
    return knots, codes.astype(np.uint32)


class Closeness(msgspec.Struct, frozen=True, tag="closeness"):
    """``(range - |a - b|) / range``, with values clamped to ``[low, high]``."""

    low: float
    high: float
    range: float

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        a, b = a.clip(self.low, self.high), b.clip(self.low, self.high)
        return 1 - np.abs(a[:, None] - b) / self.range

    def knots(self, x: Floats) -> Floats:
        """The distinct training values."""
        return np.unique(x.clip(self.low, self.high))

    def term(self, x: Floats) -> Curve:
        """A curve through the distinct training values."""
        knots, codes = _distinct(x.clip(self.low, self.high))
        return Curve(codes, np.diff(knots) / self.range)


class Match(msgspec.Struct, frozen=True, tag="match"):
    """``scale`` for the same level and 0 otherwise; an unseen level matches nothing."""

    levels: int
    scale: float = 1.0

    @classmethod
    def standardised(cls, x: Floats, variance: float = 1.0) -> "Match":
        """Scaled so that the levels' 0/1 columns have this variance in all."""
        shares = np.bincount(x.astype(np.intp)) / len(x)
        return cls(len(shares), variance / float(1 - shares @ shares))

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return self.scale * ((a[:, None] == b) & (b >= 0))

    def knots(self, x: Floats) -> Floats:
        """The levels."""
        return np.arange(float(self.levels))

    def term(self, x: Floats) -> Levels:
        """One value per level."""
        return Levels(x.astype(np.uint32), self.levels, self.scale)


class Product(msgspec.Struct, frozen=True, tag="product"):
    """``a b``, after centring and scaling."""

    centre: float
    unit: float

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return np.outer(self.term(a).values, self.term(b).values)

    def term(self, x: Floats) -> Line:
        """One slope."""
        return Line((x - self.centre) / self.unit)


class BentLine(msgspec.Struct, frozen=True, tag="bent line", eq=False):
    """Half `Product` and half `Closeness`, each of variance one, on the normal scores.

    The scores are linear between ``points``, and flat outside them.
    """

    points: np.ndarray
    scores: np.ndarray
    distance: float  # The mean distance between two training patients' scores.

    @classmethod
    def of(cls, x: Floats) -> "BentLine":
        """Learn the normal scores of the training values."""
        values, counts = np.unique(x, return_counts=True)
        shares = counts / len(x)
        below = np.cumsum(shares)
        scores = ndtri(below - shares / 2)
        points = slice(None)
        if len(values) > _MOST_SCORE_POINTS:
            even = np.linspace(scores[0], scores[-1], _MOST_SCORE_POINTS)
            points = np.unique(np.searchsorted(scores, even))  # type: ignore[assignment]
            scores = np.interp(values, values[points], scores[points])
        scores -= shares @ scores
        scores /= np.sqrt(shares @ scores**2)
        distance = 2 * (below * (1 - below))[:-1] @ np.diff(scores)
        return cls(values[points], scores[points], float(distance))

    def score(self, x: Floats) -> Floats:
        """The standardised normal scores."""
        return np.interp(x, self.points, self.scores)

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        a, b = self.score(a)[:, None], self.score(b)
        return np.asarray((a * b + (np.ptp(self.scores) - np.abs(a - b)) / self.distance) / 2)

    def knots(self, x: Floats) -> Floats:
        """The distinct training values."""
        return np.unique(x)

    def term(self, x: Floats) -> Curve:
        """A curve through the distinct training values, which bends at a higher price."""
        knots, codes = _distinct(x)
        span = float(np.ptp(self.scores))
        gaps = np.diff(self.score(knots)) / span
        return Curve(codes, gaps, scale=span / self.distance / 2, line=span**2 / 2)


def standardised(x: Floats, nominal: bool, variance: float) -> Match | Product:
    """The linear kernel of one variable, scaled to this variance."""
    if nominal:
        return Match.standardised(x, variance)
    return Product(float(x.mean()), float(x.std()) / variance**0.5)


Component = Closeness | Match | Product | BentLine
