"""Tuned forests and boosting, from scikit-survival."""

import itertools
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest

from survkern.arrays import Floats
from survkern.cohort.splits import make_folds
from survkern.solver import concordances


class Tuned(BaseEstimator):
    """An estimator that predicts with the model that it chose."""

    model_: Any

    def predict(self, X: Floats) -> Floats:
        """The chosen model's risks."""
        return np.asarray(self.model_.predict(X))


class TunedForest(Tuned):
    """150 trees, with the leaf size and the variables per split chosen out of bag."""

    def fit(self, X: Floats, y: Any) -> Self:
        """Fit six forests, and keep the best."""
        settings = {"oob_score": True, "low_memory": True, "random_state": 0}
        forests = (
            RandomSurvivalForest(150, min_samples_leaf=leaf, max_features=share, **settings)
            for leaf, share in itertools.product((5, 15, 30), ("sqrt", 0.6))
        )
        self.model_ = max((forest.fit(X, y) for forest in forests), key=lambda f: f.oob_score_)
        return self


class TunedBoosting(Tuned):
    """Cox-loss boosting, with the depth (1 or 3) and up to 200 rounds chosen by three folds."""

    def fit(self, X: Floats, y: Any) -> Self:
        """Score every round of every depth, and refit the best."""

        def booster(depth: int, rounds: int) -> GradientBoostingSurvivalAnalysis:
            settings = {"subsample": 0.5, "min_samples_leaf": 5, "random_state": 0}
            return GradientBoostingSurvivalAnalysis(
                n_estimators=rounds, max_depth=depth, **settings
            )

        depths, scores = (1, 3), np.zeros((2, 200))
        for (k, depth), (train, test) in itertools.product(
            enumerate(depths), make_folds(3, y["event"], 0)
        ):
            staged = np.array(
                [*booster(depth, 200).fit(X[train], y[train]).staged_predict(X[test])]
            )
            scores[k] += concordances(staged, y["time"][test], y["event"][test])
        k, last = np.unravel_index(scores.argmax(), scores.shape)
        self.model_ = booster(depths[k], int(last) + 1).fit(X, y)
        return self
