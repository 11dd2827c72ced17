"""The data term, as a function of the patients' risks.

With ``r`` the rank ratio, it is ``r / 2`` times the squared hinge loss over the
comparable pairs, plus ``(1 - r) / 2`` times the squared error of ``-risk`` as a
prediction of log time. A censored patient errs only when predicted too early.
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Flags, Floats
from survkern.solver.compiler import compiled, inner
from survkern.solver.pairs import Ranking, add_earlier, add_later, new_ranking, rank, set_margin


class Loss(NamedTuple):
    """The outcomes, and the loss's derivatives at the risks last evaluated."""

    outlived: Codes
    event: Flags
    log_time: Floats
    rank_ratio: float
    ranking: Ranking
    gradient: Floats
    curvature: Floats  # The diagonal of the Hessian.
    first: Floats  # Scratch space, by place in the ranking.
    second: Floats


def new_loss(outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float) -> Loss:
    """Room to evaluate the loss of these patients."""
    ranking = new_ranking(outlived, event)
    return Loss(outlived, event, log_time, rank_ratio, ranking, *np.zeros((4, len(event))))


@compiled
def evaluate(loss: Loss, risk: Floats) -> float:
    """The loss at ``risk``; also updates its gradient and curvature."""
    outlived, event, log_time, ratio, ranking, gradient, curvature, later, earlier = loss
    n, value = len(risk), 0.0
    gradient[:] = 0.0
    curvature[:] = 0.0
    if ratio > 0:
        rank(ranking, risk, outlived, event)
        set_margin(ranking, 1.0)
        ones, partners_risk, ordered = gradient, curvature, ranking.risk  # Borrowed for now.
        ones[:] = 1.0
        later[:] = 0.0
        earlier[:] = 0.0
        add_later(ranking, ones, later)
        add_earlier(ranking, ones, earlier)
        add_later(ranking, ordered, partners_risk)
        add_earlier(ranking, ordered, partners_risk)
        for k in range(n):
            partners, net = later[k] + earlier[k], later[k] - earlier[k]
            pull = partners * ordered[k] - partners_risk[k]
            value += ratio * (ordered[k] * (pull - 2 * net) + later[k]) / 2
            later[k], earlier[k] = pull - net, partners
        for k in range(n):
            gradient[ranking.row[k]] = ratio * later[k]
            curvature[ranking.row[k]] = ratio * earlier[k]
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
    _, _, _, ratio, ranking, _, curvature, ordered, sums = loss
    for i in range(len(out)):
        out[i] = curvature[i] * change[i]
    if ratio > 0:
        for k in range(len(out)):
            ordered[k], sums[k] = change[ranking.row[k]], 0.0
        add_later(ranking, ordered, sums)
        add_earlier(ranking, ordered, sums)
        for k in range(len(out)):
            out[ranking.row[k]] -= ratio * sums[k]


def loss_at(
    risk: Floats, outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float
) -> float:
    """The loss at risks that were found elsewhere."""
    return evaluate(new_loss(outlived, event, log_time, rank_ratio), risk)
