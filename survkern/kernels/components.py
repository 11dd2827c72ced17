"""Kernels on one variable.

Each gives its formula (``gram``), the same kernel as a part of the SVM's problem
(``part``), the values at which its fitted function can bend (``knots``), and, for a
coarse grid, ``roots``: matrices ``R`` whose ``R R'`` sum to the kernel at the knots, up
to a constant. They are kept by family, since lines and curves have their own variances.
"""

import msgspec
import numpy as np
from scipy.special import ndtri

from survkern.arrays import Codes, Floats
from survkern.cohort.schema import Variable
from survkern.solver import Curve, Levels, Line

_MOST_SCORE_POINTS = 256
Roots = dict[str, Floats]


def _distinct(x: Floats) -> tuple[Floats, Codes]:
    knots, codes = np.unique(x, return_inverse=True)
    return knots, codes.astype(np.uint32)


def _brownian_root(places: Floats) -> Floats:
    """``-|a - b| / 2`` is Brownian motion: an independent step across each interval."""
    return np.tri(len(places), len(places) - 1, -1) * np.sqrt(np.diff(places))


class Closeness(msgspec.Struct, frozen=True, tag="closeness"):
    """``(range - |a - b|) / range``, with values clamped to ``[low, high]``."""

    low: float
    high: float
    range: float

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        a, b = a.clip(self.low, self.high), b.clip(self.low, self.high)
        return 1 - np.abs(a[:, None] - b) / self.range

    def knots(self, values: Floats) -> Floats:
        """The distinct values, clamped."""
        inside = self.low <= values[0] and values[-1] <= self.high
        return values if inside else np.unique(values.clip(self.low, self.high))

    def part(self, x: Floats) -> Curve:
        """A curve through the distinct training values."""
        knots, codes = _distinct(x.clip(self.low, self.high))
        return Curve(codes, np.diff(knots) / self.range)

    def roots(self, knots: Floats, counts: Floats) -> Roots:
        """One ramp per interval."""
        return {"curve": _brownian_root(2 * knots.clip(self.low, self.high) / self.range)}


class Match(msgspec.Struct, frozen=True, tag="match"):
    """``scale`` for the same level and 0 otherwise; an unseen level matches nothing."""

    levels: int
    scale: float = 1.0

    @classmethod
    def standardised(cls, counts: Floats, variance: float = 1.0) -> "Match":
        """Scaled so that the levels' 0/1 columns have this variance in all."""
        shares = counts / counts.sum()
        return cls(len(shares), variance / float(1 - shares @ shares))

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return self.scale * ((a[:, None] == b) & (b >= 0))

    def knots(self, values: Floats) -> Floats:
        """The levels."""
        return np.arange(float(self.levels))

    def part(self, x: Floats) -> Levels:
        """One value per level."""
        return Levels(x.astype(np.uint32), self.levels, self.scale)

    def roots(self, knots: Floats, counts: Floats) -> Roots:
        """Helmert's orthonormal contrasts between the levels."""
        k = np.arange(1, len(knots))
        contrasts = np.tri(len(k), len(knots)).T - np.eye(len(knots), len(k), -1) * k
        return {"line": contrasts * np.sqrt(self.scale / k / (k + 1))}


class Product(msgspec.Struct, frozen=True, tag="product"):
    """``a b``, after centring and scaling."""

    centre: float
    unit: float

    def gram(self, a: Floats, b: Floats) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return np.outer(self.part(a).values, self.part(b).values)

    def part(self, x: Floats) -> Line:
        """One slope."""
        return Line((x - self.centre) / self.unit)

    def roots(self, knots: Floats, counts: Floats) -> Roots:
        """One column."""
        return {"line": self.part(knots).values[:, None]}


class BentLine(msgspec.Struct, frozen=True, tag="bent line", eq=False):
    """Half `Product` and half `Closeness`, each of variance one, on the normal scores.

    The normal score of a value with the share ``F`` of patients below it, and ``p`` at
    it, is ``Phi^-1(F + p / 2)``. The scores are linear between ``points``, and flat outside.
    """

    points: np.ndarray
    scores: np.ndarray
    distance: float  # The mean distance between two training patients' scores.

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> "BentLine":
        """Learn the normal scores of the training values."""
        shares = counts / counts.sum()
        below = np.cumsum(shares)
        scores = ndtri(below - shares / 2)
        points = np.arange(len(values))
        if len(values) > _MOST_SCORE_POINTS:
            even = np.linspace(scores[0], scores[-1], _MOST_SCORE_POINTS)
            points = np.unique(np.searchsorted(scores, even))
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

    def knots(self, values: Floats) -> Floats:
        """The distinct values."""
        return values

    def part(self, x: Floats) -> Curve:
        """A curve through the distinct training values, which bends at a higher price."""
        knots, codes = _distinct(x)
        span = float(self.scores[-1] - self.scores[0])
        spacings = np.diff(self.score(knots)) / span
        return Curve(codes, spacings, scale=span / self.distance / 2, line=span**2 / 2)

    def roots(self, knots: Floats, counts: Floats) -> Roots:
        """The line is half on the normal scores and half on the values, so it can be straight."""
        scores, shares = self.score(knots), counts / counts.sum()
        if len(knots) == 2:
            return {"line": scores[:, None]}
        straight = knots - shares @ knots
        straight = (straight / np.sqrt(shares @ straight**2)).clip(-4, 4)
        line = np.column_stack([scores, straight]) / np.sqrt(2)
        return {"line": line, "curve": _brownian_root(2 * scores / self.distance)}


def standardised(variable: Variable, variance: float) -> Match | Product:
    """The linear kernel of one variable with its gaps filled, scaled to this variance."""
    values, counts = variable.filled_counts()
    if variable.kind == "nominal":
        return Match.standardised(counts, variance)
    filled = msgspec.structs.replace(variable, values=values, counts=counts)
    return Product(filled.mean, filled.sd / variance**0.5)


def unit_free(variable: Variable) -> Match | BentLine:
    """The default kernel of one variable's measured values."""
    if variable.kind == "nominal":
        return Match.standardised(variable.counts)
    return BentLine.of(variable.values, variable.counts)


Component = Closeness | Match | Product | BentLine
