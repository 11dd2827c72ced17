"""Turning SVM scores into survival curves and risk groups."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from sklearn.base import clone

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import make_folds
from survkern.cohort.target import Target
from survkern.models.hazards import ProportionalHazards, RiskSets

FOLDS = 5
MOST_GROUPS = 10
# A log hazard ratio per standard deviation. It binds only when the score orders all the events.
_STEEPEST = 30.0


class Calibration(msgspec.Struct, frozen=True, eq=False):
    """A Cox model on the score, and the training scores' cut points for 2, 3, ... groups."""

    hazards: ProportionalHazards
    cut_points: tuple[tuple[float, ...], ...]

    @classmethod
    def fit(cls, out_of_fold: Floats, in_sample: Floats, outcome: Outcome) -> "Calibration":
        """Fit the Cox model to out-of-fold scores, because in-sample scores are too confident."""
        hazards = ProportionalHazards.fit(out_of_fold, outcome, _slope(out_of_fold, outcome))
        ordered = np.sort(in_sample)
        cut_points = tuple(
            tuple(ordered[(len(ordered) * np.arange(1, groups) - 1) // groups].tolist())
            for groups in range(2, MOST_GROUPS + 1)
        )
        return cls(hazards, cut_points)


class Uncalibrated(NamedTuple):
    """The training rows, and the model at its chosen alpha, until they are needed."""

    model: Any
    X: pd.DataFrame
    y: Target

    def calibrate(self, predict: Callable[[pd.DataFrame], Floats]) -> tuple[Calibration, Floats]:
        """The calibration of the final model, and the out-of-fold scores that it was fitted to.

        Every fold refits the model whole, weights and selection included. Its
        scores are centred on its training mean, and scaled to the final model's
        spread, because fewer pairs at the same alpha give smaller scores.
        """
        model, X, y = self
        outcome, risk = Outcome.read(y), np.empty(len(y))
        with warnings.catch_warnings(action="ignore"):  # The fit to all the rows has said it all.
            final = predict(X)
            for train, test in make_folds(FOLDS, outcome.event, model.random_state):
                scores = clone(model).fit(X.iloc[train], y[train]).predict(X)
                risk[test] = scores[test] * (final.std() / (scores[train].std() or np.inf))
        return Calibration.fit(risk, final, outcome), risk


def _slope(risk: Floats, outcome: Outcome) -> float:
    """Cox's coefficient, or 0 if the score does no better than chance."""
    sets, spread = RiskSets.of(outcome), risk.std()
    if not spread > 0:
        return 0.0
    standard = risk / spread
    if sets.score(0.0, standard) <= 0:
        return 0.0
    if sets.score(_STEEPEST, standard) >= 0:
        return float(_STEEPEST / spread)
    return float(brentq(sets.score, 0.0, _STEEPEST, (standard,), xtol=1e-10) / spread)
