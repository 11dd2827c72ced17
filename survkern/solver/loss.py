"""The data term, as a function of the patients' risks.

With ``r`` the rank ratio, it is ``r / 2`` times the squared hinge loss over the
comparable pairs, plus ``(1 - r) / 2`` times the squared error of ``-risk`` as a
prediction of log time. A censored patient errs only when predicted too early.
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Flags, Floats
from survkern.solver.compiler import compiled, inner
from survkern.solver.pairs import Ranking, add_earlier, add_later, new_ranking, rank


class Loss(NamedTuple):
    """The outcomes, and the loss's derivatives at the risks last evaluated."""

    outlived: Codes
    event: Flags
    log_time: Floats
    rank_ratio: float
    ranking: Ranking
    gradient: Floats
    curvature: Floats  # The diagonal of the Hessian.
    scratch: Floats


@inner
def new_loss(outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float) -> Loss:
    """Room to evaluate the loss of these patients."""
    n = len(event)
    ranking = new_ranking(outlived, event)
    return Loss(
        outlived, event, log_time, rank_ratio, ranking, np.empty(n), np.empty(n), np.empty(n)
    )


@inner
def evaluate(loss: Loss, risk: Floats) -> float:
    """The loss at ``risk``; also updates its gradient and curvature."""
    outlived, event, log_time, ratio, ranking, gradient, curvature, scratch = loss
    n = len(risk)
    gradient[:] = 0.0
    curvature[:] = 0.0
    value = 0.0
    if ratio > 0:
        rank(ranking, risk, outlived, event, 1.0)
        scratch[:] = 1.0
        add_later(ranking, scratch, curvature)
        add_earlier(ranking, scratch, gradient)
        scratch[:] = 0.0
        add_later(ranking, risk, scratch)
        add_earlier(ranking, risk, scratch)
        for i in range(n):
            later, earlier = curvature[i], gradient[i]
            pull = (later + earlier) * risk[i] - scratch[i]
            value += ratio * (risk[i] * (pull - 2 * (later - earlier)) + later) / 2
            gradient[i] = ratio * (pull - (later - earlier))
            curvature[i] = ratio * (later + earlier)
    if ratio < 1:
        for i in range(n):
            error = log_time[i] + risk[i]
            if event[i] or error > 0:
                value += (1 - ratio) * error * error / 2
                gradient[i] += (1 - ratio) * error
                curvature[i] += 1 - ratio
    return value


@inner
def hessian_times(loss: Loss, change: Floats, out: Floats) -> None:
    """The Hessian at the risks last evaluated, times a change of risks."""
    ratio, curvature = loss.rank_ratio, loss.curvature
    out[:] = 0.0
    if ratio > 0:
        add_later(loss.ranking, change, out)
        add_earlier(loss.ranking, change, out)
    for i in range(len(out)):
        out[i] = curvature[i] * change[i] - ratio * out[i]


@compiled
def loss_at(
    risk: Floats, outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float
) -> float:
    """The loss at risks that were found elsewhere."""
    return evaluate(new_loss(outlived, event, log_time, rank_ratio), risk)
