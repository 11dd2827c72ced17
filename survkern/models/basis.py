"""How one variable's effect follows from its values at a few knots."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name
from survkern.cohort.schema import UNSEEN, Variable

Shape = Literal["curve", "line", "spline", "levels"]


class Basis(msgspec.Struct, frozen=True, eq=False):
    """Functions of one variable, given by a coefficient per knot and a last one for a gap.

    ``"curve"``   straight between the knots, and flat outside them
    ``"line"``    the same, but continued outside them
    ``"spline"``  the natural cubic spline through the knots
    ``"levels"``  the knots are level codes; the first, -1, stands for every other level
    """

    variable: Name
    shape: Shape
    knots: Floats

    @classmethod
    def line(cls, variable: Variable) -> "Basis":
        """Straight lines. The two knots are summaries, so they disclose no patient's value."""
        mean, sd = variable.mean, variable.sd
        return cls(variable.name, "line", np.unique([mean - sd, mean + sd]))

    @classmethod
    def levels(cls, variable: Variable) -> "Basis":
        """A coefficient for each level that the variable has counts of."""
        return cls(variable.name, "levels", np.append(UNSEEN, variable.values))

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.knots) + 1

    def entries(self, x: Floats) -> tuple[list[Rows], list[Floats]]:
        """The few coefficients that each value draws on, and their weights. Not for a spline."""
        gaps, knots = np.isnan(x), self.knots
        if self.shape == "levels":
            table = np.zeros(max(int(knots[-1]), int(np.fmax.reduce(x, initial=0))) + 3, np.intp)
            table[knots.astype(np.intp)], table[-2] = np.arange(len(knots)), len(knots)
            return [table[np.where(gaps, -2, x).astype(np.intp)]], [np.ones(len(x))]
        if len(knots) == 1:
            return [gaps.astype(np.intp)], [np.ones(len(x))]
        left = knots[1:-1].searchsorted(x, "right")
        share = (x - knots[left]) / np.diff(knots)[left]
        if self.shape == "curve":
            share.clip(0, 1, out=share)
        left[gaps], share[gaps] = len(knots) - 1, 1.0
        return [left, left + 1], [1 - share, share]

    def evaluate(self, coef: Floats, x: Floats) -> Floats:
        """The function at each value. ``coef`` may be a matrix, with a function in each column."""
        if self.shape == "curve" and coef.ndim == 1:
            return self._interpolate(coef, x)
        places, weights = self.entries(x)
        if coef.ndim == 2:
            weights = [weight[:, None] for weight in weights]
        total = coef[places[0]] * weights[0]
        if len(places) == 2:
            total += coef[places[1]] * weights[1]
        if self.shape == "spline":
            # Each knot adds f'' h^2 (u^3 - u) / 6, with u its weight; outside, the tangent does.
            second = self.second_derivatives() @ coef
            squares = np.append(np.diff(self.knots) ** 2, 0.0)[places[0]].reshape(weights[0].shape)
            for place, u in zip(places, weights, strict=True):
                cubic = np.select([u < 0, u > 1], [-u, 2 * (u - 1)], u.clip(0, 1) ** 3 - u)
                total += second[place] * squares * cubic / 6
        return total

    def design(self, x: Floats) -> Floats:
        """The matrix that takes the coefficients to the function at each value."""
        return self.evaluate(np.eye(self.size), x)

    def second_derivatives(self) -> Floats:
        """The matrix that takes a spline's coefficients to its ``f''`` at the knots.

        With spacings ``h``, and ``f'' = 0`` at both ends (Green and Silverman, 1994):
        ``h0 f0'' / 6 + (h0 + h1) f1'' / 3 + h1 f2'' / 6 = (f2 - f1) / h1 - (f1 - f0) / h0``.
        """
        h, matrix = np.diff(self.knots), np.zeros((self.size, self.size))
        band = np.diag((h[:-1] + h[1:]) / 3) + np.diag(h[1:-1] / 6, 1) + np.diag(h[1:-1] / 6, -1)
        slopes = np.diff(np.eye(len(self.knots)), axis=0) / h[:, None]
        matrix[1:-2, :-1] = np.linalg.solve(band, np.diff(slopes, axis=0))
        return matrix

    def _interpolate(self, coef: Floats, x: Floats) -> Floats:
        if len(self.knots) > 1000 and len(x) > 1000:
            # Searching in order stays in the processor's cache.
            order, result = np.argsort(x), np.empty(len(x))
            result[order] = np.interp(x[order], self.knots, coef[:-1])
        else:
            result = np.interp(x, self.knots, coef[:-1])
        result[np.isnan(x)] = coef[-1]
        return result


def side_by_side(matrices: Sequence[Floats]) -> Floats:
    """A block-diagonal matrix, which maps each term's coefficients by itself."""
    whole = np.zeros(np.sum([(0, 0), *(matrix.shape for matrix in matrices)], axis=0))
    row = column = 0
    for matrix in matrices:
        height, width = matrix.shape
        whole[row : row + height, column : column + width] = matrix
        row, column = row + height, column + width
    return whole
