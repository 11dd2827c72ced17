"""The preconditioner: per term, the penalty plus the loss's diagonal, which is tridiagonal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from survkern.arrays import Floats
from survkern.solver.compiler import inner
from survkern.solver.terms import Terms, add_by_coefficient


class Factors(NamedTuple):
    """The LDL' factors. Single precision is enough here, and saves memory."""

    slack: NDArray[np.float32]  # One minus the multiplier, which keeps its digits near one.
    inverse_pivot: NDArray[np.float32]
    scratch: Floats  # As long as the longest term.


def new_factors(terms: Terms, size: int) -> Factors:
    """Room for the factors."""
    longest = np.diff(terms.start, append=size).max()
    slack, inverse_pivot = np.empty((2, size), np.float32)
    return Factors(slack, inverse_pivot, np.empty(longest))


@inner
def factorise(
    terms: Terms, precision: Floats, alpha: float, curvature: Floats, mass: Floats, out: Factors
) -> None:
    """Fill ``out``, with ``mass`` as scratch space."""
    codes, columns, start, is_curve, _, stiffness = terms
    slack, inverse_pivot, _ = out
    mass[:] = 0.0
    add_by_coefficient(terms, alpha, curvature, mass)
    for term in range(len(columns)):
        total = 0.0
        for i in range(len(curvature)):
            total += curvature[i] * columns[term, i] * columns[term, i]
        k = start[-1] + term
        pivot = precision[len(codes) + term] + alpha * total
        slack[k] = 1.0
        inverse_pivot[k] = 1 / pivot if pivot > 0 else 0.0
    for term in range(len(codes)):
        ridge = 0.0 if is_curve[term] else precision[term]
        # Springs in series: no subtraction, so nearly equal knots lose no digits.
        carried = 0.0
        for k in range(start[term], start[term + 1]):
            spring, held = precision[term] * stiffness[k], mass[k] + carried + ridge
            inverse = 1 / (spring + held) if spring + held > 0 else 0.0
            carried = spring * held * inverse
            slack[k] = held * inverse if spring else 1.0
            inverse_pivot[k] = inverse


@inner
def measure(factors: Factors, residual: Floats) -> float:
    """The product of ``residual`` and the preconditioned residual."""
    slack, inverse_pivot, _ = factors
    carried = product = 0.0
    for k in range(len(residual)):
        value = residual[k] + carried
        carried = value * (1 - np.float64(slack[k]))
        product += value * value * inverse_pivot[k]
    return product


@inner
def turn(terms: Terms, factors: Factors, residual: Floats, keep: float, direction: Floats) -> None:
    """Set ``direction`` to the preconditioned residual plus ``keep`` times itself."""
    slack, inverse_pivot, scratch = factors
    start = terms.start
    for term in range(len(start)):
        first = np.uint64(start[term])
        end = np.uint64(start[term + 1] if term + 1 < len(start) else len(residual))
        carried = 0.0
        for k in range(first, end):
            value = residual[k] + carried
            carried = value * (1 - np.float64(slack[k]))
            scratch[k - first] = value * inverse_pivot[k]
        value = 0.0
        for back in range(first, end):
            j = first + end - np.uint64(1) - back
            value = scratch[j - first] + value * (1 - np.float64(slack[j]))
            direction[j] = value + keep * direction[j]
