"""Validation within the development cohort, by cross-validation of the whole model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from survkern.arrays import Flags, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name, as_frame, spelt_as
from survkern.cohort.labels import one_or_more
from survkern.cohort.splits import Seed, make_folds, repeat_seeds
from survkern.errors import DataError, listing, warn
from survkern.evaluation.validation import scoring
from survkern.evaluation.validation.predictions import column_of
from survkern.evaluation.validation.resampling import Refits, training_variance, widening
from survkern.evaluation.validation.results import InternalValidation
from survkern.metrics.estimate import Estimate, Z
from survkern.metrics.horizon import Horizon
from survkern.metrics.predictions import from_cloglog

Round = dict[str, Fold]
# Every fold's fit matches its own mean risk, and the Brier score's error is mostly the outcomes'.
_NOT_WIDENED = ["brier", "observed_expected"]


def validate_internally(
    model: BaseEstimator,
    X: Any,
    y: Any,
    time: float,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    given: float = 0.0,
    centre: Any = None,
    cv: int = 5,
    repeats: int | None = None,
    random_state: Seed = 0,
    versus: BaseEstimator | None = None,
) -> InternalValidation:
    """Estimate how a model fitted to this cohort will do on new patients like them.

    Every step is repeated in each fold: filling, selection, tuning and calibration. One
    patient's rows stay together. Patients are ranked only against others in their fold.

    Parameters
    ----------
    model : estimator
        Of survkern's or scikit-survival's, or a pipeline. Only its settings are used.
    X, y, time, sample_weight, groups, given
        As in `validate`.
    centre : column name or array, optional
        Leave out one centre at a time. A column of ``X`` is then not used as a covariate.
    cv : int
        The number of folds.
    repeats : int, optional
        How often the folds are drawn. By default 4, falling to 1 above 5,000 rows.
    random_state : int
    versus : estimator, optional
        A second model, for a paired comparison in the same folds.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> result = validate_internally(sk.KernelCox(), X, y, time=90)
    >>> bool(0.7 < result.metrics.loc["harrell_c", "estimate"] < 0.8)
    True
    """
    X, centres = _set_centre_aside(X, centre)
    cohort = _read(model, X, y, sample_weight, groups)
    design = _Design.of(cohort, time, given, centres, cv, repeats, random_state)
    if versus is None:
        return design.run(model, cohort)[0]
    return design.compare((model, cohort), (versus, _read(versus, X, y, sample_weight, groups)))


def added_value(
    model: BaseEstimator, X: Any, y: Any, time: float, of: Name | Sequence[Name], **options: Any
) -> InternalValidation:
    """Whether a block, or some columns, add anything to the rest of a model, out of sample.

    It is `validate_internally`, with its ``options``, against the same model without ``of``.
    The answer is in the result's ``difference``: with them, minus without them.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> gain = added_value(sk.KernelCox(), X, y, time=90, of="karno", repeats=1).difference
    >>> bool(gain.loc["harrell_c", "lower"] > 0)
    True
    """
    X, centres = _set_centre_aside(X, options.pop("centre", None))
    weights = options.pop("sample_weight", None), options.pop("groups", None)
    cohort = _read(model, X, y, *weights)
    names = cohort.covariates.names
    dropped = spelt_as(one_or_more(of), names)
    if not 0 < len(set(dropped)) < len(names):
        raise DataError("of must name some of the model's blocks or columns, but not all of them.")
    smaller = clone(model)
    if blocks := getattr(model, "blocks", None):
        smaller.set_params(blocks={k: v for k, v in blocks.items() if k not in dropped} or None)
    rest = cohort.select(k for k, name in enumerate(names) if name not in dropped)
    design = _Design.of(cohort, time, centres=centres, **options)
    return design.compare((model, cohort), (smaller, rest))


@dataclass(frozen=True)
class _Design:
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
    ) -> "_Design":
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
        result = replace(result, metrics=_widened(_mean([r.metrics for r in results]), factor))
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

    def _instability(self, refits: list[Refits], cohort: Cohort) -> pd.DataFrame | None:
        if refits[0].held_out.probability is None:
            return None
        rounds = [each.everyone for each in refits]
        # Folds are balanced for events, so the error of the average risk is added apart.
        risk = Estimate.of(*self.horizon.mean(self.horizon.case), self.horizon.outcome.group)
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


def _set_centre_aside(X: Any, centre: Any) -> tuple[Any, pd.Series | None]:
    if centre is None:
        return X, None
    frame = as_frame(X)
    column = column_of(centre, frame, len(frame), "centre")
    if len(gaps := np.flatnonzero(column.isna())):
        raise DataError(f"The centre is missing at positions {listing(gaps)} (counting from 0).")
    is_covariate = column.name in frame and column.equals(frame[column.name])
    return frame.drop(columns=[column.name]) if is_covariate else frame, column


def _read(model: BaseEstimator, X: Any, y: Any, sample_weight: Any, groups: Any) -> Cohort:
    if not hasattr(model, "fit") or isinstance(model, type):
        raise DataError("Internal validation refits the model, so it needs an estimator.")
    return Cohort.read(X, y, sample_weight, groups, blocks=getattr(model, "blocks", None))


def _mean(tables: Sequence[Any]) -> Any:
    """Cell by cell, over the tables in which the cell is defined."""
    return pd.concat(tables).groupby(level=0, sort=False).mean()


def _widened(metrics: pd.DataFrame, factor: float) -> pd.DataFrame:
    estimate = metrics["estimate"]
    wide = metrics.sub(estimate, axis=0).mul(factor).add(estimate, axis=0)
    wide.loc[_NOT_WIDENED] = metrics.loc[_NOT_WIDENED]
    shares = ["harrell_c", "uno_c", "auc", "ici"]
    wide.loc[shares] = wide.loc[shares].clip(0, 1)
    return wide
