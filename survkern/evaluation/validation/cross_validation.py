"""Scoring held-out predictions, round by round, with intervals that allow for the refitting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from survkern.arrays import Flags, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.splits import Seed, make_folds, repeat_seeds
from survkern.errors import DataError, warn
from survkern.evaluation.validation import scoring
from survkern.evaluation.validation.resampling import Refits, training_variance, widening
from survkern.evaluation.validation.results import InternalValidation
from survkern.metrics.estimate import Estimate, Z
from survkern.metrics.horizon import Horizon
from survkern.metrics.predictions import from_cloglog

Round = dict[str, Fold]


@dataclass(frozen=True)
class CrossValidation:
    """The folds, and the patients to score, which the models being compared share."""

    horizon: Horizon
    kept: Flags
    time: float
    given: float
    rounds: list[Round]
    centres: pd.Series | None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        time: float,
        given: float = 0.0,
        centres: pd.Series | None = None,
        cv: int = 5,
        repeats: int | None = None,
        random_state: Seed = 0,
    ) -> "CrossValidation":
        """One fold per centre, or else rounds of random folds. A patient's rows stay together."""
        patients, event = cohort.patients(), cohort.outcome.event
        horizon, kept = scoring.from_landmark(cohort.outcome._replace(group=patients), time, given)
        if centres is not None:
            codes, names = scoring.levels_of(centres)
            if len(names) < 2:
                raise DataError("There is only one centre, so none can be left out.")
            parts = [
                (np.flatnonzero(codes != k), np.flatnonzero(codes == k)) for k in range(len(names))
            ]
            folds = zip(names, make_folds(parts, event, 0, patients), strict=True)
            return cls(
                horizon, kept, time, given, [{f"centre {n!r}": f for n, f in folds}], centres
            )
        repeats = min(4, max(1, 10_000 // cohort.rows)) if repeats is None else repeats
        rounds = []
        for seed in repeat_seeds(random_state, repeats):
            drawn = make_folds(cv, event, seed, patients)
            if (
                np.bincount(np.concatenate([b for _, b in drawn]), minlength=cohort.rows) != 1
            ).any():
                raise DataError("cv must be a number of folds, or hold out each row exactly once.")
            rounds.append({f"fold {k}": fold for k, fold in enumerate(drawn, 1)})
        return cls(horizon, kept, time, given, rounds, None)

    def run(
        self, model: BaseEstimator, cohort: Cohort
    ) -> tuple[InternalValidation, list[scoring.Scores], list[Refits]]:
        """The mean over the rounds of each table, with the intervals widened."""
        horizon, kept = self.horizon, self.kept
        refits = [Refits.of(model, cohort, folds, self.time, self.given) for folds in self.rounds]
        if any(each.held_out.probability is None for each in refits):
            warn("Only discrimination is measured: the model has no survival curves.")
            refits = [r._replace(held_out=r.held_out._replace(probability=None)) for r in refits]
        held_out = [each.held_out.take(kept) for each in refits]
        # Pooling would set one fit's scale against another's, which biases C below 0.5.
        scores = [
            scoring.Scores.of(horizon.within(each.fold[kept]), predicted)
            for each, predicted in zip(refits, held_out, strict=True)
        ]
        results = [
            scoring.summarise(horizon, self.given, *pair)
            for pair in zip(held_out, scores, strict=True)
        ]
        result, factor = results[0], widening([each.everyone for each in refits])
        result = replace(result, metrics=self._widened(_mean([r.metrics for r in results]), factor))
        result = replace(result, patients=_mean([r.patients for r in results]))
        if result.net_benefit is not None:
            result = replace(result, net_benefit=_mean([r.net_benefit for r in results]))
        if result.calibration is not None:
            grid = result.calibration.index.to_numpy()
            curves = [each.curve.table(grid) for each in scores if each.curve is not None]
            result = replace(result, calibration=_mean(curves))
        if self.centres is not None:
            columns = {str(self.centres.name or "centre"): self.centres[kept]}
            result = replace(result, subgroups=scoring.by_subgroup(horizon, held_out[0], columns))
        internal = InternalValidation(
            **vars(result),
            folds=len(self.rounds[0]),
            repeats=len(self.rounds),
            by_centre=self.centres is not None,
            instability=self._instability(refits, cohort),
        )
        return internal, scores, refits

    def compare(self, *pairs: tuple[BaseEstimator, Cohort]) -> InternalValidation:
        """The first model's validation, with its paired difference from the second's."""
        (first, scores, refits), (second, others, theirs) = (self.run(*pair) for pair in pairs)
        difference = _mean([a.minus(b) for a, b in zip(scores, others, strict=True)])
        factor = widening([a.everyone - b.everyone for a, b in zip(refits, theirs, strict=True)])
        if first.instability is None or second.instability is None:
            factor = np.sqrt(2)  # Risks on two scales have no difference, so take the most.
        margin = factor * (difference["upper"] - difference["estimate"])
        difference["lower"], difference["upper"] = (
            difference["estimate"] + s * margin for s in (-1, 1)
        )
        return replace(first, versus=second, difference=scoring.with_p_values(difference))

    def _observed(self) -> Estimate:
        return Estimate.of(*self.horizon.mean(self.horizon.case), self.horizon.outcome.group)

    def _widened(self, metrics: pd.DataFrame, factor: float) -> pd.DataFrame:
        estimate = metrics["estimate"]
        wide = metrics.sub(estimate, axis=0).mul(factor).add(estimate, axis=0)
        # Every fit matches this cohort's average risk, so held-out rows cannot show its error.
        wide.loc["ici", "upper"] = np.hypot(wide.loc["ici", "upper"], Z * self._observed().se)
        shares = ["harrell_c", "uno_c", "auc", "brier", "ici"]
        wide.loc[shares] = wide.loc[shares].clip(0, 1)
        wide.loc["observed_expected"] = wide.loc["observed_expected"].clip(lower=0)
        return wide

    def _instability(self, refits: list[Refits], cohort: Cohort) -> pd.DataFrame | None:
        if refits[0].held_out.probability is None:
            return None
        rounds = [each.everyone for each in refits]
        # Folds are balanced for events, so the error of the average risk is added apart.
        risk = self._observed()
        free = max(1 - risk.estimate, 1e-12)
        level = risk.se / (free * -np.log(free))
        eta, margin = (
            np.mean(rounds, axis=(0, 1)),
            Z * np.sqrt(training_variance(rounds) + level**2),
        )
        predicted, lower, upper = from_cloglog(np.array([eta, eta - margin, eta + margin]))
        held_out = np.mean(np.array([each.held_out.probability for each in refits]), axis=0)
        columns = {"predicted": predicted, "lower": lower, "upper": upper, "held_out": held_out}
        return pd.DataFrame(columns, cohort.covariates.as_given().index)


def _mean(tables: Sequence[Any]) -> Any:
    """Cell by cell, over the tables in which the cell is defined."""
    return pd.concat(tables).groupby(level=0, sort=False).mean()
