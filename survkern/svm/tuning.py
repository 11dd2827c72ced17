"""Choosing alpha by cross-validation.

Alpha multiplies a sum over pairs, so its best value falls as a cohort grows. The
grids are laid out in *flexibility* instead: the loss's curvature per event, times
alpha and the kernel's variance. It plays the part of a prior variance of the risk.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats, Fold
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.metrics.c_index import concordances
from survkern.solver import FoldPath, count_pairs, event_times_outlived
from survkern.svm.exact import Solver

FLEXIBILITIES = {"cv": 2.0 ** np.arange(-5, 8), "auto": 4.0 ** np.arange(-2, 5)}
# Under "auto", each doubling of alpha must gain this much in C-index times events.
PRICE_OF_DOUBLING = 0.5


class Tuning(NamedTuple):
    """The alphas tried, their mean C-index over the folds, and the choice."""

    alphas: Floats
    scores: Floats
    alpha: float
    paths: list[FoldPath]
    places: list[int]  # Per fold, the alpha that the other folds would have chosen.


def default_grid(rule: str, outcome: Outcome, variance: float, rank_ratio: float) -> Floats:
    """The alphas that suit this cohort's size and this kernel's scale."""
    events = outcome.event.sum()
    pairs = count_pairs(event_times_outlived(outcome.time, outcome.event), outcome.event)
    curvature = 2 * rank_ratio * pairs + (1 - rank_ratio) * events
    return np.asarray(FLEXIBILITIES[rule] * events / curvature / variance)


def tune(
    rule: str,
    alphas: Floats,
    folds: Sequence[Fold],
    outcome: Outcome,
    solver: Solver,
) -> Tuning:
    """The first alpha with the best C-index, less under ``"auto"`` a price for its size.

    On a small cohort the cross-validated C-index is too noisy to follow
    everywhere it leads; on a large one the price is negligible.
    """
    paths = solver.cross_validate(
        folds, alphas, lambda r, rows: concordances(r, outcome.take(rows))
    )
    scores = np.array([path.score for path in paths])
    scored = ~np.isnan(scores[:, 0])
    if not scored.any():
        if rule == "auto":
            return Tuning(alphas, scores[0], float(alphas[0]), paths, [0] * len(paths))
        raise DataError("No fold has a comparable pair, so alpha cannot be tuned. Give a number.")
    price = PRICE_OF_DOUBLING * np.log2(alphas) / outcome.event.sum() * (rule == "auto")

    def best(used: Flags) -> int:
        return int(
            np.argmax((scores[used if used.any() else scored].mean(axis=0) - price).round(12))
        )

    places = [best(scored & (np.arange(len(paths)) != k)) for k in range(len(paths))]
    return Tuning(alphas, scores[scored].mean(axis=0), float(alphas[best(scored)]), paths, places)
