"""From one set of predictions to the tables of a validation."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from survkern import metrics
from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.labels import label
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, quietly, warn
from survkern.evaluation.validation.predictions import Predictions
from survkern.evaluation.validation.results import Validation
from survkern.metrics.estimate import Estimate, UndefinedError, Z
from survkern.metrics.horizon import Horizon, checked_time
from survkern.metrics.smooth_curve import SmoothCurve

Measure = Callable[[Horizon, Floats, float], Estimate]
OF_RISKS: tuple[Measure, ...] = metrics.harrell_c, metrics.uno_c, metrics.auc
OF_PROBABILITIES: tuple[Measure, ...] = (
    metrics.brier,
    metrics.scaled_brier,
    metrics.observed_expected,
    metrics.slope,
)
NAMES = [*(measure.__name__ for measure in (*OF_RISKS, *OF_PROBABILITIES)), "ici"]
PAIRED = NAMES[:5]  # Those for which a difference says which model is better.
BOUNDS = ["estimate", "lower", "upper"]
MOST_LEVELS = 200


class Scores(NamedTuple):
    """The measures that are defined, by name, and the calibration curve if there is one."""

    estimates: dict[str, Estimate]
    curve: SmoothCurve | None

    @classmethod
    def of(cls, horizon: Horizon, predictions: Predictions) -> "Scores":
        """Measure everything, with a warning for what these patients leave undefined."""
        (risk, probability), estimates, curve = predictions, {}, None
        for measures, values in (OF_RISKS, risk), (OF_PROBABILITIES, probability):
            if values is None:
                continue
            for measure in measures:
                try:
                    estimates[measure.__name__] = measure(horizon, values, horizon.time)
                except UndefinedError as reason:
                    warn(str(reason))
        if probability is not None:
            try:
                curve = SmoothCurve.fit(horizon, probability)
                estimates["ici"] = curve.ici()
            except UndefinedError as reason:
                warn(str(reason))
        return cls(estimates, curve)

    def table(self) -> pd.DataFrame:
        """A row per measure, with NaN for those that are undefined."""
        return _table(self.estimates, NAMES)

    def minus(self, other: "Scores") -> pd.DataFrame:
        """The paired differences from another model's scores on the same patients."""
        ours, theirs = self.estimates, other.estimates
        shared = [name for name in PAIRED if name in ours and name in theirs]
        return _table({name: ours[name] - theirs[name] for name in shared}, PAIRED)


def _table(estimates: Mapping[str, Estimate], names: list[str]) -> pd.DataFrame:
    rows = [[getattr(estimates.get(name), bound, np.nan) for bound in BOUNDS] for name in names]
    return pd.DataFrame(rows, pd.Index(names, name="metric"), BOUNDS)


def with_p_values(difference: pd.DataFrame) -> pd.DataFrame:
    """Add Wald's test. Two models that do not differ at all get 1."""
    se = (difference["upper"] - difference["lower"]) / (2 * Z)
    z = (difference["estimate"].abs() / se).mask(difference["estimate"].abs() < 1e-12, 0.0)
    return difference.assign(p_value=2 * ndtr(-z))


def from_landmark(outcome: Outcome, time: float, given: float) -> tuple[Horizon, Flags]:
    """The horizon of those who were still followed at ``given``, and which rows they are."""
    time = checked_time(time, outcome)
    if not (isinstance(given, Real) and 0 <= given < time):
        raise DataError(f"given must be a time from 0 to below {time:g}, not {given!r}.")
    kept = outcome.time > given if given else np.ones(outcome.rows, bool)
    outcome = outcome.take(kept)
    if outcome.entry is not None and (outcome.entry <= given).all():
        outcome = outcome._replace(entry=None)
    horizon = Horizon.read(outcome, time)
    if not horizon.case.any():
        raise DataError(
            f"Nobody had the event by time {time:g}, so there is nothing to validate. Check the "
            f"event's coding, and the unit: follow-up ends at {outcome.time.max(initial=0):g}."
        )
    return horizon, kept


def summarise(
    horizon: Horizon, given: float, predictions: Predictions, scores: Scores
) -> Validation:
    """The tables that one model's predictions give."""
    outcome, probability = horizon.outcome, predictions.probability
    by_then = horizon.table.ended & (outcome.time <= horizon.time)
    patients = {
        "rows": outcome.rows,
        "events": horizon.case.sum(),
        "competing": (by_then & ~horizon.case).sum(),
        "censored": (~by_then & (outcome.time < horizon.time)).sum(),
        "event_free": (~by_then & (outcome.time >= horizon.time)).sum(),
        "observed": horizon.mass @ horizon.case,
        "predicted": np.nan if probability is None else horizon.shares() @ probability,
        "median_follow_up": metrics.median_follow_up(outcome),
    }
    histogram = net_benefit = None
    if probability is not None:
        top = np.ceil(max(probability.max(), 1e-9) * 10) / 10
        rows, edges = np.histogram(probability, 50, (0, top))
        histogram = pd.DataFrame({"left": edges[:-1], "right": edges[1:], "rows": rows})
        net_benefit = metrics.net_benefit(horizon, probability, horizon.time)
    return Validation(
        time=horizon.time,
        given=float(given),
        labels=outcome.labels,
        metrics=scores.table(),
        patients=pd.Series(patients, name="value", dtype=float).rename_axis("statistic"),
        calibration=None if scores.curve is None else scores.curve.table(scores.curve.grid()),
        histogram=histogram,
        net_benefit=net_benefit,
    )


def levels_of(column: pd.Series) -> tuple[Rows, list[str]]:
    """Each row's level, and the levels' names. A gap is a level of its own."""
    codes, values = pd.factorize(column, sort=True)
    if len(values) > MOST_LEVELS:
        raise DataError(
            f"{column.name or 'The column'!r} has {len(values):,} values, and at most "
            f"{MOST_LEVELS} can be validated apart. Cut it into bands."
        )
    names = [label(value) for value in values] + ["(missing)"] * bool((codes < 0).any())
    return np.where(codes < 0, len(values), codes), names


def by_subgroup(
    horizon: Horizon, predictions: Predictions, columns: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """The measures within each level of each column, with its own censoring weights."""
    tables = {}
    for variable, column in columns.items():
        codes, names = levels_of(column)
        for code, name in enumerate(names):
            rows = np.flatnonzero(codes == code)
            try:
                with quietly():
                    own = Horizon.read(horizon.outcome.take(rows), horizon.time)
                    scores = Scores.of(own, predictions.take(rows))
            except UndefinedError:  # Its follow-up ends before the horizon.
                scores = Scores({}, None)
            counts = {"rows": len(rows), "events": horizon.case[rows].sum()}
            tables[variable, name] = scores.table().assign(**counts)
    return pd.concat(tables, names=["variable", "level"])
