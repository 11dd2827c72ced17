"""An additive function's coefficients: their map to risks, and their penalty.

The coefficients lie end to end: each curve's values at its knots or each nominal
variable's values by level, and then the slopes. Curves and levels are penalised
up to a constant. The loss cannot see one either, so it needs no pinning, which
would spoil the preconditioner. With ``p`` a term's precision, its part of ``w' P w`` is

    a curve   p (sum_k (w_(k+1) - w_k)^2 / spacing_k - discount (w_last - w_first)^2)
    levels    p sum_k (w_k - mean w)^2
    a slope   p w^2
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Flags, Floats
from survkern.solver.compiler import inner


class Terms(NamedTuple):
    """The patients' covariates, in the form that compiled code reads."""

    codes: Codes  # Per curve or nominal term, each patient's coefficient.
    columns: Floats  # Per slope, each patient's value.
    start: Codes  # Per curve or nominal term, its first coefficient; then the first slope.
    is_curve: Flags
    line_discount: Floats  # Per curve, the share of the penalty that a straight line is spared.
    inverse_spacing: Floats  # Per coefficient, one over the distance to a next knot, or 0.


@inner
def to_risk(terms: Terms, coef: Floats, risk: Floats) -> None:
    """``X coef``: each patient's risk."""
    codes, columns = terms.codes, terms.columns
    risk[:] = 0.0
    for term in range(len(codes)):
        for i in range(len(risk)):
            risk[i] += coef[codes[term, i]]
    for term in range(len(columns)):
        slope = coef[terms.start[-1] + term]
        for i in range(len(risk)):
            risk[i] += slope * columns[term, i]


@inner
def add_by_coefficient(terms: Terms, scale: float, values: Floats, out: Floats) -> None:
    """``out += scale X' values``."""
    codes, columns = terms.codes, terms.columns
    for term in range(len(codes)):
        for i in range(len(values)):
            out[codes[term, i]] += scale * values[i]
    for term in range(len(columns)):
        total = 0.0
        for i in range(len(values)):
            total += values[i] * columns[term, i]
        out[terms.start[-1] + term] += scale * total


@inner
def add_penalty(terms: Terms, precision: Floats, scale: float, coef: Floats, out: Floats) -> float:
    """``out += scale P coef``; returns ``coef' P coef``."""
    codes, columns, start, is_curve, line_discount, inverse_spacing = terms
    one, norm = np.uint32(1), 0.0
    for term in range(len(codes)):
        first, last = start[term], start[term + 1] - one
        if is_curve[term]:
            trend = line_discount[term] * (coef[last] - coef[first])
            before = 0.0
            for k in range(first, last):
                rise = coef[k + one] - coef[k]
                derivative = precision[term] * (inverse_spacing[k] * rise - trend)
                norm += derivative * rise
                out[k] += scale * (before - derivative)
                before = derivative
            out[last] += scale * before
        else:
            mean = 0.0
            for k in range(first, last + one):
                mean += coef[k] / (last + one - first)
            for k in range(first, last + one):
                norm += precision[term] * (coef[k] - mean) * (coef[k] - mean)
                out[k] += scale * precision[term] * (coef[k] - mean)
    for term in range(len(columns)):
        k = start[-1] + term
        norm += precision[len(codes) + term] * coef[k] * coef[k]
        out[k] += scale * precision[len(codes) + term] * coef[k]
    return norm
