"""The preconditioner ``M = P + alpha diag(X' D X)``, with ``D`` the loss's Hessian diagonal.

The penalty ``P`` ties each knot to its neighbours alone, so ``M`` is tridiagonal. (The
discount for a straight line, which has rank one, is left out.) It is factorised as
``M = L diag(d) L'``, with ones on the diagonal of ``L`` and ``-l_k`` below it. For
off-diagonals ``-c_k`` and a diagonal ``c_(k-1) + c_k + m_k``:

    e_k = m_k + c_(k-1) e_(k-1) / d_(k-1),    d_k = c_k + e_k,    l_k = c_k / d_k

This is the usual recurrence, rearranged to have no subtraction, so that nearly equal
knots, whose ``c`` is huge, lose no digits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from survkern.arrays import Floats
from survkern.solver.compiler import inner
from survkern.solver.terms import Terms


class Factors(NamedTuple):
    """The LDL' factors. Single precision is enough here, and saves memory."""

    complement: NDArray[np.float32]  # 1 - l, which keeps its digits where l is near 1.
    inverse_pivot: NDArray[np.float32]  # 1 / d
    # Room for one term at a time.
    diagonal: Floats  # m
    half_solved: Floats


def new_factors(terms: Terms, size: int) -> Factors:
    """Room for the factors."""
    longest = np.diff(terms.start, append=size).max()
    complement, inverse_pivot = np.empty((2, size), np.float32)
    return Factors(complement, inverse_pivot, *np.empty((2, longest)))


@inner
def factorise(
    terms: Terms, precision: Floats, alpha: float, loss_diagonal: Floats, out: Factors
) -> None:
    """Fill ``out`` with the factors of ``M``."""
    codes, columns, start, is_curve, _, inverse_spacing = terms
    complement, inverse_pivot, diagonal, _ = out
    for term in range(len(columns)):
        total = 0.0
        for i in range(len(loss_diagonal)):
            total += loss_diagonal[i] * columns[term, i] * columns[term, i]
        k = start[-1] + term
        pivot = precision[len(codes) + term] + alpha * total
        complement[k] = 1.0
        inverse_pivot[k] = 1 / pivot if pivot > 0 else 0.0
    for term in range(len(codes)):
        first, end = start[term], start[term + 1]
        diagonal[: end - first] = 0.0 if is_curve[term] else precision[term]
        for i in range(len(loss_diagonal)):
            diagonal[codes[term, i] - first] += alpha * loss_diagonal[i]
        carried = 0.0
        for k in range(first, end):
            coupling, excess = precision[term] * inverse_spacing[k], diagonal[k - first] + carried
            inverse = 1 / (coupling + excess) if coupling + excess > 0 else 0.0
            carried = coupling * excess * inverse
            complement[k] = excess * inverse if coupling else 1.0
            inverse_pivot[k] = inverse


@inner
def squared_norm(factors: Factors, residual: Floats) -> float:
    """``r' M^-1 r``, by forward substitution."""
    complement, inverse_pivot, _, _ = factors
    carried = product = 0.0
    for k in range(len(residual)):
        value = residual[k] + carried
        carried = value * (1 - np.float64(complement[k]))
        product += value * value * inverse_pivot[k]
    return product


@inner
def update_direction(
    terms: Terms, factors: Factors, residual: Floats, beta: float, direction: Floats
) -> None:
    """``p = M^-1 r + beta p``, by forward and back substitution."""
    complement, inverse_pivot, _, half_solved = factors
    start = terms.start
    for term in range(len(start)):
        first = np.uint64(start[term])
        end = np.uint64(start[term + 1] if term + 1 < len(start) else len(residual))
        carried = 0.0
        for k in range(first, end):
            value = residual[k] + carried
            carried = value * (1 - np.float64(complement[k]))
            half_solved[k - first] = value * inverse_pivot[k]
        value = 0.0
        for back in range(first, end):
            j = first + end - np.uint64(1) - back
            value = half_solved[j - first] + value * (1 - np.float64(complement[j]))
            direction[j] = value + beta * direction[j]
