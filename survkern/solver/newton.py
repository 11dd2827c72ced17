"""The SVM's minimiser: Newton's method with preconditioned conjugate gradients.

With ``X`` the map from coefficients ``w`` to risks, ``P`` the penalty and ``L`` the loss:

    objective  J(w) = w' P w / 2 + alpha L(X w)
    gradient   g    = P w + alpha X' grad L
    Hessian    H    = P + alpha X' (hess L) X

See Nocedal and Wright (2006), Numerical Optimization, algorithms 5.3 and 7.1.
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats
from survkern.solver.compiler import compiled, inner
from survkern.solver.loss import Loss, evaluate, hessian_times
from survkern.solver.preconditioner import (
    Factors,
    factorise,
    new_factors,
    squared_norm,
    update_direction,
)
from survkern.solver.terms import Terms, add_by_coefficient, add_penalty, to_risk

MAX_NEWTON_STEPS = 300
MAX_GRADIENT_STEPS = 2000
MAX_LINE_STEPS = 30
FORCING = 0.01  # Each Newton system is solved until its squared residual falls to this share.


class Accuracy(NamedTuple):
    """When to stop, as shares of the objective."""

    decrement: float  # Newton's decrement, -g' step, is under this,
    gap: float  # and the duality gap, which bounds the distance to the optimum, is under this.


class Work(NamedTuple):
    """The coefficients and their risks, and room that one path reuses at every step."""

    coef: Floats
    step: Floats
    residual: Floats  # g + H step, which is the gradient until a step is begun.
    direction: Floats
    factors: Factors
    risk: Floats  # X coef
    risk_change: Floats  # X times a direction or a step.
    gradient_change: Floats  # (hess L) risk_change
    trial_risk: Floats


class HeldOut(NamedTuple):
    """Patients that a path does not learn from, and room for what it finds at each alpha."""

    terms: Terms
    risk: Floats  # Less the training rows' mean risk.
    training_sd: Floats


def new_work(terms: Terms) -> Work:
    """A start at zero.

    NumPy allocates all the room, here and in the other modules, because it asks
    for huge pages and numba does not. That speeds up access in random order.
    """
    size = int(terms.start[-1]) + len(terms.columns)
    step, residual, direction = np.empty((3, size))
    by_patient = np.zeros((4, terms.codes.shape[1]))
    return Work(np.zeros(size), step, residual, direction, new_factors(terms, size), *by_patient)


@inner
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@inner
def _conjugate_gradients(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    alpha: float,
    work: Work,
    negligible: float,
    stop: Flags,
) -> float:
    """Solve ``H step = -g``, and return Newton's decrement. Each iteration is:

    length = rho / p' H p,   step -= length p,   r -= length H p,
    rho = r' M^-1 r,   beta = rho / (the rho before),   p = M^-1 r + beta p
    """
    _, step, residual, direction, factors, _, risk_change, gradient_change, _ = work
    factorise(terms, precision, alpha, loss.hessian_diagonal, factors)
    rho = first_rho = squared_norm(factors, residual)
    step[:] = 0.0
    direction[:] = 0.0
    decrement = beta = 0.0
    for iteration in range(1, MAX_GRADIENT_STEPS):
        update_direction(terms, factors, residual, beta, direction)
        to_risk(terms, direction, risk_change)
        hessian_times(loss, risk_change, gradient_change)
        curvature = add_penalty(terms, precision, 0.0, direction, residual)
        curvature += alpha * _dot(risk_change, gradient_change)
        if stop[0] or not curvature > 0:
            break
        length = rho / curvature
        add_penalty(terms, precision, -length, direction, residual)
        add_by_coefficient(terms, -length * alpha, gradient_change, residual)
        for k in range(len(step)):
            step[k] -= length * direction[k]
        gain = length * rho
        decrement += gain
        last_rho, rho = rho, squared_norm(factors, residual)
        if rho <= FORCING * first_rho or iteration * gain <= negligible:
            break
        beta = rho / last_rho
    return decrement


@inner
def _line_search(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    alpha: float,
    work: Work,
    decrement: float,
) -> float:
    """Move along the step until the slope has halved in size; returns the loss there.

    That is Wolfe's curvature condition, met by regula falsi. The objective is
    convex, and its slope keeps its digits where differences of its values do not.
    """
    coef, step, residual, _, _, risk, risk_change, _, trial_risk = work
    to_risk(terms, step, risk_change)
    penalty_curvature = add_penalty(terms, precision, 0.0, step, residual)
    penalty_slope = -decrement - alpha * _dot(loss.gradient, risk_change)
    low, low_slope, high, high_slope = 0.0, -decrement, 1.0, 0.0
    length, value = 1.0, 0.0
    for attempt in range(MAX_LINE_STEPS):
        if attempt:
            share = low_slope / (low_slope - high_slope)
            length = low + (high - low) * min(max(share, 0.1), 0.9)
        for i in range(len(risk)):
            trial_risk[i] = risk[i] + length * risk_change[i]
        value = evaluate(loss, trial_risk)
        loss_slope = _dot(loss.gradient, risk_change)
        slope = penalty_slope + length * penalty_curvature + alpha * loss_slope
        if slope > 0.5 * decrement:
            high, high_slope = length, slope
        elif slope < -0.5 * decrement and attempt:
            low, low_slope = length, slope
        else:
            break
    for k in range(len(coef)):
        coef[k] += length * step[k]
    for i in range(len(risk)):
        risk[i] = trial_risk[i]
    return value


@inner
def _duality_gap(terms: Terms, precision: Floats, loss: Loss, work: Work) -> float:
    """``g' P^-1 g / 2``: half the gradient's squared length in the kernel's own norm."""
    factorise(terms, precision, 0.0, loss.hessian_diagonal, work.factors)
    return squared_norm(work.factors, work.residual) / 2


@inner
def _predict(held_out: HeldOut, place: int, work: Work) -> None:
    count, mean, squares = len(work.risk), 0.0, 0.0
    for i in range(count):
        mean += work.risk[i] / count
    for i in range(count):
        squares += (work.risk[i] - mean) ** 2
    held_out.training_sd[place] = np.sqrt(squares / count)
    risk = held_out.risk[place]
    to_risk(held_out.terms, work.coef, risk)
    for i in range(len(risk)):
        risk[i] -= mean


@compiled
def follow_path(
    terms: Terms,
    precision: Floats,
    loss: Loss,
    work: Work,
    alphas: Floats,
    accuracy: Accuracy,
    held_out: HeldOut,
    stop: Flags,
) -> tuple[float, bool, int]:
    """Minimise at each alpha in turn, starting from the solution before it.

    Fills in ``held_out`` for every alpha. For the last, it leaves the coefficients
    in ``work``, and returns the objective, whether it converged and the Newton
    steps. It returns no array, because numba would turn a Ctrl-C at that moment
    into a SystemError. Setting ``stop[0]`` ends the work early.
    """
    coef, gradient = work.coef, work.residual
    value = evaluate(loss, work.risk)
    objective, converged, steps = 0.0, False, 0
    for place in range(len(alphas)):
        alpha, converged, decrement, strict = alphas[place], False, np.inf, False
        for steps in range(MAX_NEWTON_STEPS + 1):
            gradient[:] = 0.0
            objective = add_penalty(terms, precision, 1.0, coef, gradient) / 2 + alpha * value
            add_by_coefficient(terms, alpha, loss.gradient, gradient)
            if decrement <= accuracy.decrement * objective:
                converged = (
                    accuracy.gap == np.inf
                    or _duality_gap(terms, precision, loss, work) <= accuracy.gap * objective
                )
                strict = True  # At a large alpha, small gains can hide a long way still to go.
            if converged or steps == MAX_NEWTON_STEPS or stop[0]:
                break
            negligible = 0.0 if strict else accuracy.decrement * objective
            decrement = _conjugate_gradients(terms, precision, loss, alpha, work, negligible, stop)
            if strict or decrement > 1e-16 * objective:
                value = _line_search(terms, precision, loss, alpha, work, decrement)
        _predict(held_out, place, work)
    return objective, converged, steps
