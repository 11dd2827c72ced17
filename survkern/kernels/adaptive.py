"""The kernel of the recommended model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates, Variable
from survkern.cohort.outcome import Outcome
from survkern.kernels.base import AdditiveKernel
from survkern.kernels.components import BentLine, Component, Match
from survkern.models.hazards import expected_events

# Every variable is credited with the evidence of a z of 2, so weak data give equal weights.
PRIOR_EVIDENCE = 4.0


class AdaptiveKernel(AdditiveKernel):
    """A line and a curve per variable, weighted by the evidence that it matters.

    A continuous or ordinal variable is replaced by its normal scores, so units,
    skew and outliers do not matter. Its kernel is half linear and half clinical.
    A variable's weight is proportional to ``sqrt(4 + max(chi2 - df, 0))``, with
    ``chi2`` its log-rank score statistic. Subtracting ``df`` takes away what
    chance alone gives a variable with many levels. It needs no R.

    Examples
    --------
    >>> AdaptiveKernel().fit(*sk.load_dataset("veteran")).weights_.idxmax()
    'karno'
    """

    needs_outcome = True

    def variance(self, covariates: Covariates) -> float:
        """Every component has variance one."""
        return 1.0

    def _component(self, variable: Variable, x: Floats, count: int) -> Component:
        return Match.standardised(x) if variable.kind == "nominal" else BentLine.of(x)

    def _sizes(self, covariates: Covariates, outcome: Any) -> Floats:
        return self._evidence(covariates, outcome, [np.arange(covariates.rows)])[0]

    def _fold_sizes(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> list[Floats]:
        return list(self._evidence(covariates, outcome, [train for train, _ in folds]))

    def _evidence(self, covariates: Covariates, outcome: Outcome, row_sets: list[Rows]) -> Floats:
        expected = np.zeros((len(row_sets), covariates.rows))
        residual = np.zeros_like(expected)
        for k, rows in enumerate(row_sets):
            part = outcome.take(rows)
            expected[k, rows] = expected_events(part)
            residual[k, rows] = part.event - expected[k, rows]
        excess = np.zeros((len(row_sets), len(self.components_)))
        for k, component in self.parts():
            x = covariates.columns[k]
            if isinstance(component, BentLine):
                excess[:, k] = _trend_excess(component.score(x), expected, residual)
            else:
                excess[:, k] = _level_excess(x.astype(np.intp), expected, residual)
        return np.sqrt(PRIOR_EVIDENCE + np.maximum(excess, 0))


def _level_excess(codes: Rows, expected: Floats, residual: Floats) -> Floats:
    """Per set of rows, the sum of ``(O - E)^2 / E`` over levels, less its degrees of freedom."""
    totals = np.array([np.bincount(codes, row) for row in expected])
    errors = np.array([np.bincount(codes, row) for row in residual])
    used = totals > 0
    return np.asarray((errors**2 / np.where(used, totals, np.inf) - used).sum(axis=1) + 1)


def _trend_excess(score: Floats, expected: Floats, residual: Floats) -> Floats:
    """The same for a linear and a quadratic trend, so that a U shape counts too."""
    square = score * score
    powers = np.array([score, square, square * score, square * square])
    events = np.maximum(expected.sum(axis=1), 1e-12)
    m1, m2, m3, m4 = powers @ expected.T / events
    linear, quadratic = powers[:2] @ residual.T
    variance = m2 - m1 * m1
    has_line = variance > 1e-9
    variance = np.where(has_line, variance, np.inf)
    overlap = (m3 - m1 * m2) / variance
    left = m4 - m2 * m2 - overlap * (m3 - m1 * m2)
    has_bend = has_line & (left > 1e-9)
    bend = (quadratic - overlap * linear) ** 2 / np.where(has_bend, left, np.inf)
    return np.asarray((linear**2 / variance + bend) / events - has_line - has_bend)
