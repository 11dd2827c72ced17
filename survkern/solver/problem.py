"""An additive survival SVM, laid out once and solved for any rows, weights and alphas."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Flags, Floats, Fold, Rows
from survkern.solver.loss import new_loss
from survkern.solver.newton import Accuracy, HeldOut, follow_path, new_work
from survkern.solver.pairs import event_times_outlived
from survkern.solver.terms import Terms
from survkern.solver.threads import run_stoppable

Path = tuple[Floats, float, bool, int, HeldOut]

FINAL = Accuracy(decrement=1e-11, gap=1e-8)
# The fits inside cross-validation only rank held-out patients.
IN_FOLDS = Accuracy(decrement=1e-6, gap=np.inf)
# Closer knots are tied as tightly as doubles can tell.
SMALLEST_SPACING = 1e-14
SMALLEST_WEIGHT = 1e-14


class Curve(NamedTuple):
    """A piecewise linear term, with kernel ``-scale |u - v| + line (u - 1/2) (v - 1/2)``."""

    codes: Codes  # Each patient's knot.
    spacings: Floats  # The distances between knots, which lie in [0, 1].
    scale: float = 1.0
    line: float = 0.0


class Levels(NamedTuple):
    """A nominal term, with kernel ``scale`` for the same level and 0 otherwise."""

    codes: Codes
    size: int
    scale: float = 1.0


class Line(NamedTuple):
    """A linear term, with kernel ``u v``."""

    values: Floats


Part = Curve | Levels | Line


class Solution(NamedTuple):
    """The optimum.

    Each term has its values at its knots or levels, up to a constant, or its slope.
    """

    values: list[Floats]
    mean_log_time: float  # The predicted log time at the mean risk, if time was regressed on.
    objective: float
    converged: bool
    steps: int


class FoldPath(NamedTuple):
    """One fold's results, with a row per alpha."""

    risk: Floats  # Of the held-out rows, less the training rows' mean.
    training_sd: Floats
    score: Floats


class Problem:
    """The terms and outcomes of one set of training rows.

    Folds share the knots of all the rows. A knot that no patient of a fold sits
    on adds nothing to the loss, so the fold's optimum is the same as without it.
    """

    def __init__(
        self, terms: Iterable[Part], count: int, time: Floats, event: Flags, rank_ratio: float
    ) -> None:
        self._event, self._rank_ratio = np.array(event), float(rank_ratio)
        self._outlived = event_times_outlived(time, event)
        self._size = len(time) * count
        self._log_time = np.empty(0)
        if rank_ratio < 1:
            log_time = np.log(time)
            self._origin = log_time.mean()
            self._log_time = log_time - self._origin
        self._terms, self._order, self._scales = _lay_out(terms, count, len(time), rank_ratio < 1)

    def solve(self, weights: Floats, alpha: float) -> Solution:
        """The optimum on all the rows, for a kernel with these weights per term."""
        nobody = self._take(np.empty(0, np.intp))

        def work(_: None, stop: Flags) -> Path:
            return self._follow(slice(None), weights, np.array([alpha]), FINAL, nobody, stop)

        ((coef, objective, converged, steps, _),) = run_stoppable(work, [None], self._size)
        codes, columns, start = self._terms[:3]
        slopes = coef[start[-1] :]
        parts = [*np.split(coef, start[1:])[: len(codes)], *slopes[:, None]]
        mean_log_time = np.nan
        if self._rank_ratio < 1:
            mean_risk = sum(coef[term].mean() for term in codes) + slopes @ columns.mean(axis=1)
            mean_log_time = float(self._origin - mean_risk)
        values = [parts[k] for k in np.argsort(self._order)]
        return Solution(values, mean_log_time, objective, converged, steps)

    def cross_validate(
        self,
        folds: Sequence[Fold],
        weights: Floats,
        alphas: Floats,
        score: Callable[[Floats, Rows], Floats],
    ) -> list[FoldPath]:
        """Predict and score each fold's held-out rows, under that fold's weights."""

        def work(k: int, stop: Flags) -> FoldPath:
            train, test = folds[k]
            found = self._follow(train, weights[k], alphas, IN_FOLDS, self._take(test), stop)[-1]
            return FoldPath(found.risk, found.training_sd, score(found.risk, test))

        return run_stoppable(work, range(len(folds)), self._size)

    def _take(self, rows: Rows | slice) -> Terms:
        terms = self._terms
        if isinstance(rows, slice):
            return terms
        return Terms(terms.codes.take(rows, axis=1), terms.columns.take(rows, axis=1), *terms[2:])

    def _follow(
        self,
        rows: Rows | slice,
        weights: Floats,
        alphas: Floats,
        accuracy: Accuracy,
        others: Terms,
        stop: Flags,
    ) -> Path:
        variances = np.maximum(weights[self._order], SMALLEST_WEIGHT) * self._scales
        precision = np.append(1 / variances, 0.0)  # The last is the intercept's.
        log_time = self._log_time[rows] if self._rank_ratio < 1 else self._log_time
        loss = new_loss(self._outlived[rows], self._event[rows], log_time, self._rank_ratio)
        terms, alphas = self._take(rows), np.array(alphas, float)
        work, risks = new_work(terms), np.empty((len(alphas), others.codes.shape[1]))
        held_out = HeldOut(others, risks, np.empty(len(alphas)))
        ending = follow_path(terms, precision, loss, work, alphas, accuracy, held_out, stop)
        return work.coef, *ending, held_out


def _lay_out(
    terms: Iterable[Part], count: int, rows: int, intercept: bool
) -> tuple[Terms, Rows, Floats]:
    """The terms' arrays, the given position of each term in them, and the kernels' scales.

    The terms are taken one at a time, into room for the largest case. Room that
    is never written takes no memory.
    """
    codes, columns = np.empty((count, rows), np.uint32), np.empty((count + 1, rows))
    inverse_spacing = np.empty(count * rows)
    coded: list[int] = []
    lines: list[int] = []
    start, scales, discounts = [0], [], []
    for position, term in enumerate(terms):
        if isinstance(term, Line):
            columns[len(lines)] = term.values
            lines.append(position)
            continue
        codes[len(coded)] = term.codes + start[-1]
        coded.append(position)
        if isinstance(term, Curve):
            inverses = np.append(1 / np.maximum(term.spacings, SMALLEST_SPACING), 0.0)
            scales.append(2 * term.scale)
            discounts.append(term.line / (term.line + 2 * term.scale))
        else:
            inverses = np.zeros(term.size)
            scales.append(term.scale)
            discounts.append(np.nan)
        start.append(start[-1] + len(inverses))
        inverse_spacing[start[-2] : start[-1]] = inverses
    if intercept:
        columns[len(lines)] = 1.0
    laid_out = Terms(
        codes[: len(coded)],
        columns[: len(lines) + intercept],
        np.array(start, np.uint32),
        ~np.isnan(discounts),
        np.array(discounts, float),
        inverse_spacing[: start[-1]],
    )
    return laid_out, np.array(coded + lines), np.array(scales + [1.0] * len(lines))
