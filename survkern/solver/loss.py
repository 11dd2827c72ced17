"""The SVM's data term, as a function of the patients' risks ``f``.

With ``r`` the rank ratio, as in Polsterl, Navab and Katouzian (2015), "Fast training of
support vector machines for survival analysis":

    L(f) = r / 2        sum over comparable pairs (i, j) of max(0, 1 - (f_i - f_j))^2
         + (1 - r) / 2  sum over patients of (log t_i + f_i)^2

A censored patient enters the second sum only when predicted too early. Call a pair
*active* when its hinge is positive. Let patient ``k`` have ``l_k`` later and ``e_k``
earlier partners in active pairs, whose risks sum to ``s_k``. The pairs' part then has

    gradient_k = (l_k + e_k) f_k - s_k - (l_k - e_k)
    (H v)_k    = (l_k + e_k) v_k - (the sum of v over the partners)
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
    hessian_diagonal: Floats
    # Room for sums over each patient's partners, by place in the ranking.
    summand: Floats
    later: Floats
    earlier: Floats
    partner_sum: Floats


def new_loss(outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float) -> Loss:
    """Room to evaluate the loss of these patients."""
    ranking = new_ranking(outlived, event)
    return Loss(outlived, event, log_time, rank_ratio, ranking, *np.zeros((6, len(event))))


@inner
def _sum_over_partners(ranking: Ranking, summand: Floats, partner_sum: Floats) -> None:
    partner_sum[:] = 0.0
    add_later(ranking, summand, partner_sum)
    add_earlier(ranking, summand, partner_sum)


@compiled
def evaluate(loss: Loss, risk: Floats) -> float:
    """``L(risk)``; also updates its gradient and its Hessian's diagonal."""
    outlived, event, log_time, ratio, ranking, gradient, diagonal = loss[:7]
    summand, later, earlier, partner_sum = loss[7:]
    value = 0.0
    gradient[:] = 0.0
    diagonal[:] = 0.0
    if ratio > 0:
        rank(ranking, risk, outlived, event)
        set_margin(ranking, 1.0)
        summand[:] = 1.0
        later[:] = 0.0
        earlier[:] = 0.0
        add_later(ranking, summand, later)
        add_earlier(ranking, summand, earlier)
        _sum_over_partners(ranking, ranking.risk, partner_sum)
        for k in range(len(risk)):
            f, partners, surplus = ranking.risk[k], later[k] + earlier[k], later[k] - earlier[k]
            differences = partners * f - partner_sum[k]
            value += ratio * (f * (differences - 2 * surplus) + later[k]) / 2
            gradient[ranking.row[k]] = ratio * (differences - surplus)
            diagonal[ranking.row[k]] = ratio * partners
    if ratio < 1:
        for i in range(len(risk)):
            error = log_time[i] + risk[i]
            if event[i] or error > 0:
                value += (1 - ratio) * error * error / 2
                gradient[i] += (1 - ratio) * error
                diagonal[i] += 1 - ratio
    return value


@inner
def hessian_times(loss: Loss, vector: Floats, out: Floats) -> None:
    """``H vector``, at the risks last evaluated."""
    row, diagonal = loss.ranking.row, loss.hessian_diagonal
    summand, partner_sum = loss.summand, loss.partner_sum
    for i in range(len(out)):
        out[i] = diagonal[i] * vector[i]
    if loss.rank_ratio > 0:
        for k in range(len(out)):
            summand[k] = vector[row[k]]
        _sum_over_partners(loss.ranking, summand, partner_sum)
        for k in range(len(out)):
            out[row[k]] -= loss.rank_ratio * partner_sum[k]


def loss_at(
    risk: Floats, outlived: Codes, event: Flags, log_time: Floats, rank_ratio: float
) -> float:
    """The loss at risks that were found elsewhere."""
    return evaluate(new_loss(outlived, event, log_time, rank_ratio), risk)
