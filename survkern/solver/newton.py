"""Newton's method with preconditioned conjugate gradients, along a path of alphas."""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats
from survkern.solver.compiler import compiled, inner
from survkern.solver.loss import Loss, evaluate, hessian_times
from survkern.solver.preconditioner import Factors, factorise, measure, new_factors, turn
from survkern.solver.terms import Terms, add_by_coefficient, add_penalty, to_risk

MAX_NEWTON_STEPS = 300
MAX_GRADIENT_STEPS = 2000
MAX_LINE_STEPS = 30
FORCING = 0.01  # Each Newton system is solved until its squared residual falls to this share.


class Accuracy(NamedTuple):
    """When to stop, as shares of the objective."""

    gain: float  # A Newton step gains less than this,
    gap: float  # and the duality gap, which bounds the distance to the optimum, is under this.


class Work(NamedTuple):
    """The coefficients and their risks, and space that one path reuses at every step."""

    coef: Floats
    step: Floats
    residual: Floats
    direction: Floats
    factors: Factors
    risk: Floats
    change: Floats
    trial: Floats


def new_work(terms: Terms) -> Work:
    """A start at zero.

    NumPy allocates all the room, here and in the other modules, because it asks
    for huge pages and numba does not. That speeds up access in random order.
    """
    size = int(terms.start[-1]) + len(terms.columns)
    step, residual, direction = np.empty((3, size))
    risk, change, trial = np.zeros((3, terms.codes.shape[1]))
    factors = new_factors(terms, size)
    return Work(np.zeros(size), step, residual, direction, factors, risk, change, trial)


@inner
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@inner
def _newton_step(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    alpha: float,
    work: Work,
    negligible: float,
    stop: Flags,
) -> float:
    """Solve for ``work.step``, given the gradient in ``work.residual``.

    Returns the objective's slope along the step, negated: twice the promised gain.
    """
    _, step, residual, direction, factors, _, change, trial = work
    factorise(terms, precision, alpha, loss.curvature, step, factors)
    size = first_size = measure(factors, residual)
    step[:] = 0.0
    direction[:] = 0.0
    promised = keep = 0.0
    for count in range(1, MAX_GRADIENT_STEPS):
        turn(terms, factors, residual, keep, direction)
        to_risk(terms, direction, change)
        hessian_times(loss, change, trial)
        bend = add_penalty(terms, precision, 0.0, direction, residual) + alpha * _dot(change, trial)
        if stop[0] or not bend > 0:
            break
        length = size / bend
        add_penalty(terms, precision, -length, direction, residual)
        add_by_coefficient(terms, -length * alpha, trial, residual)
        for k in range(len(step)):
            step[k] -= length * direction[k]
        gained = length * size
        promised += gained
        last_size, size = size, measure(factors, residual)
        if size <= FORCING * first_size or count * gained <= negligible:
            break
        keep = size / last_size
    return promised


@inner
def _line_search(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    alpha: float,
    work: Work,
    promised: float,
) -> float:
    """Move along ``work.step`` until the slope is nearly flat; returns the loss there.

    The objective is convex, and its slope keeps its digits where differences
    of its values do not.
    """
    coef, step, residual, _, _, risk, change, trial = work
    to_risk(terms, step, change)
    bend = add_penalty(terms, precision, 0.0, step, residual)
    tilt = -promised - alpha * _dot(loss.gradient, change)  # The penalty's part of the slope.
    low, low_slope, high, high_slope = 0.0, -promised, 1.0, 0.0
    length, value = 1.0, 0.0
    for attempt in range(MAX_LINE_STEPS):
        if attempt:
            share = low_slope / (low_slope - high_slope)
            length = low + (high - low) * min(max(share, 0.1), 0.9)
        for i in range(len(risk)):
            trial[i] = risk[i] + length * change[i]
        value = evaluate(loss, trial)
        slope = tilt + length * bend + alpha * _dot(loss.gradient, change)
        if slope > 0.5 * promised:
            high, high_slope = length, slope
        elif slope < -0.5 * promised and attempt:
            low, low_slope = length, slope
        else:
            break
    for k in range(len(coef)):
        coef[k] += length * step[k]
    for i in range(len(risk)):
        risk[i] = trial[i]
    return value


@inner
def _duality_gap(terms: Terms, precision: Floats, loss: Loss, work: Work) -> float:
    """Half the gradient's squared length in the kernel's own norm."""
    factorise(terms, precision, 0.0, loss.curvature, work.step, work.factors)
    return measure(work.factors, work.residual) / 2


@compiled
def follow_path(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    work: Work,
    alphas: Floats,
    accuracy: Accuracy,
    held_out: Terms,
    held_out_risk: Floats,
    stop: Flags,
) -> tuple[float, bool, int]:
    """Minimise at each alpha in turn, starting from the solution before it.

    Fills in the held-out patients' risks for every alpha. For the last, it leaves
    the coefficients in ``work``, and returns the objective, whether it converged
    and the Newton steps. It returns no array, because numba would turn a Ctrl-C
    at that moment into a SystemError. Setting ``stop[0]`` ends the work early.
    """
    coef, residual = work.coef, work.residual
    value = evaluate(loss, work.risk)
    objective, converged, steps = 0.0, False, 0
    for a in range(len(alphas)):
        alpha, converged, promised, strict = alphas[a], False, np.inf, False
        for steps in range(MAX_NEWTON_STEPS + 1):
            residual[:] = 0.0
            objective = add_penalty(terms, precision, 1.0, coef, residual) / 2 + alpha * value
            add_by_coefficient(terms, alpha, loss.gradient, residual)
            if promised <= accuracy.gain * objective:
                converged = (
                    accuracy.gap == np.inf
                    or _duality_gap(terms, precision, loss, work) <= accuracy.gap * objective
                )
                strict = True  # At a large alpha, small gains can hide a long way still to go.
            if converged or steps == MAX_NEWTON_STEPS or stop[0]:
                break
            negligible = 0.0 if strict else accuracy.gain * objective
            promised = _newton_step(terms, precision, loss, alpha, work, negligible, stop)
            if strict or promised > 1e-16 * objective:
                value = _line_search(terms, precision, loss, alpha, work, promised)
        to_risk(held_out, coef, held_out_risk[a])
    return objective, converged, steps
