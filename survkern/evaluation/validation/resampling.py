"""Refitting a whole model in each fold, and how much its predictions move when that is done."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.cohort import Cohort
from survkern.errors import SurvkernError, quietly
from survkern.evaluation.validation.predictions import Predictions, of_model
from survkern.metrics.predictions import cloglog
from survkern.models.adapters import fresh_model


class Refits(NamedTuple):
    """One round of cross-validation, in which each row is held out once."""

    fold: Rows  # Per row.
    held_out: Predictions
    everyone: Floats  # Per fit and row: the log cumulative hazard, or else the risk.

    @classmethod
    def of(
        cls, model: Any, cohort: Cohort, folds: Mapping[str, Fold], time: float, given: float
    ) -> "Refits":
        """Fit a fresh copy of the model to the training rows of each fold, which has a name."""
        fold, found = np.empty(cohort.rows, np.intp), []
        for k, (name, (train, test)) in enumerate(folds.items()):
            fold[test] = k
            try:
                with quietly():
                    fitted = fresh_model(model).fit(cohort.take(train))
                    found.append(of_model(fitted, cohort.covariates, cohort.outcome, time, given))
            except SurvkernError as error:
                raise type(error)(f"With {name} left out: {error}") from error
        own, risks = (fold, np.arange(cohort.rows)), np.array([each.risk for each in found])
        if any(each.probability is None for each in found):
            return cls(fold, Predictions(risks[own], None), risks)
        probabilities = np.array([each.probability for each in found])
        return cls(fold, Predictions(risks[own], probabilities[own]), cloglog(probabilities))


def training_variance(rounds: Sequence[Floats]) -> Floats:
    """The variance of each patient's prediction, against the average, over training cohorts.

    The ``K`` fits of a round share most of their rows. By the grouped jackknife, fits to new
    cohorts would vary ``K - 1`` times as much (Shao and Wu, 1989).
    """
    centred = (fits - fits.mean(axis=1, keepdims=True) for fits in rounds)
    return np.asarray(np.mean([(len(fits) - 1) * fits.var(axis=0) for fits in centred], axis=0))


def widening(rounds: Sequence[Floats]) -> float:
    """How much wider an interval must be than if the held-out predictions were given.

    Row ``i`` helps to predict row ``j``, and ``j`` to predict ``i``. That part of the error is
    counted twice in the estimate, but once in its variance (Bengio and Grandvalet, 2004). Its
    share is about that of the predictions' variance which is training noise: 1 if all of it is.
    """
    total = np.mean([fits.var(axis=1).mean() for fits in rounds])
    noise = training_variance(rounds).mean()
    return float(np.sqrt(1 + (noise / total if noise < total else 1)))
