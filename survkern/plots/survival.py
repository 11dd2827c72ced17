"""Curves over time: those that a model predicts, and those that were observed."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.cohort.cohort import groups_of
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Labels, Outcome
from survkern.errors import DataError, quietly
from survkern.evaluation.description import observed_by_group, since
from survkern.metrics import aalen_johansen, kaplan_meier
from survkern.models.estimator import SurvivalModel
from survkern.models.hazards import ProportionalHazards
from survkern.models.points import round_numbers
from survkern.plots.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    axes,
    band,
    percent_axis,
    text,
    thinned,
)
from survkern.plots.subject import about, final_model, probability_axis, time_axis, when

# From the lowest risk to the highest. Fewer groups take evenly spaced ones.
_BY_RISK = (BLUE, SKY, "#117733", "#44AA99", GREEN, "#999933", ORANGE, PINK, "#882255", RED)
_MOST_MARKS = 150


def curve(
    model: Any, patients: Any, ax: Axes | None = None, *, given: float = 0.0, cause: object = None
) -> Axes:
    """A few patients' predicted survival, or with competing risks their cumulative incidence.

    Under `KernelCox` and `CoxPH`, each curve has its pointwise 95% band.

    Parameters
    ----------
    patients : DataFrame or Series
        From one to seven. The index names them in the legend.
    given : float
        A time that they have reached free of every event.
    cause : optional
        The code of a competing cause, in place of the event of interest.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> len(curve(sk.KernelCox().fit(X, y), X[:2]).lines)
    2
    """
    model, X = final_model(model, patients)
    read, fitted = model.read(X), model.fitted_
    if not 0 < read.rows <= len(COLOURS):
        raise DataError(f"From 1 to {len(COLOURS)} curves can be told apart, not {read.rows:,}.")
    fitted.cause_number(cause)
    model.check_times([given], given)
    times = np.linspace(given, max(fitted.ends()[fitted.stratum_of(read)].min(), given), 250)
    causes, limits = {"cause": cause} if model.is_competing_ else {}, None
    predict = model.predict_incidence if model.is_competing_ else model.predict_survival
    interval = model.incidence_interval if model.is_competing_ else model.survival_interval
    predicted = predict(read, times, given, **causes)
    if fitted.has_errors:
        with quietly():
            limits = interval(read, times, given, **causes)
    hazards, ax = fitted.known_hazards(), axes(ax)
    steps = isinstance(hazards, ProportionalHazards) and hazards.baselines[0].stepped.all()
    for k, colour in enumerate(COLOURS[: read.rows]):
        if limits is not None:
            band(ax, times, limits[0].iloc[k], limits[1].iloc[k], colour, bool(steps))
        ax.plot(times, predicted.iloc[k], color=colour, ds="steps-post" if steps else "default")
    if read.rows > 1:
        names = patients.index if isinstance(patients, pd.DataFrame) else range(read.rows)
        ax.legend(ax.lines[-read.rows :], map(text, names), title="Patient", frameon=False)
    _frame(ax, fitted.labels, model.is_competing_, given, times[-1], cause)
    return ax


def _frame(
    ax: Axes, labels: Labels, competing: bool, start: float, end: float, cause: object = None
) -> None:
    ax.set(xlim=(start, end if end > start else start + 1), xlabel=time_axis(labels))
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.02) if competing else 1.02)
    ax.set_ylabel(probability_axis(labels, competing, cause))
    percent_axis(ax.yaxis)


def _outcome(
    model: Any, y: Any, X: Any, sample_weight: Any
) -> tuple[SurvivalModel, Covariates | None, Outcome]:
    outcome = Outcome.read(y, None, sample_weight)  # First, in case X and y were swapped.
    model, X = final_model(model, X)
    patients = None if X is None else model.read(X)
    rows = len(model.out_of_fold_risk()) if patients is None else patients.rows
    if rows != outcome.rows:
        source = "The model was fitted to" if X is None else "X has"
        raise DataError(f"{source} {rows:,} rows, but y has {outcome.rows:,}.")
    if model.is_competing_ != (outcome.competing is not None):
        raise DataError(
            "One of the model and y has competing causes, and the other has none. Make both "
            "targets with the same censored_value."
        )
    return model, patients, outcome._replace(group=groups_of(X, outcome.group))


def group_names(count: int) -> list[str]:
    """What risk groups are called, from the lowest risk."""
    named = {1: ["All"], 2: ["Low", "High"], 3: ["Low", "Middle", "High"]}
    return named.get(count, [str(k + 1) for k in range(count)])


def risk_groups(
    model: Any,
    y: Any,
    X: Any = None,
    groups: int = 3,
    ax: Axes | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    given: float = 0.0,
) -> Axes:
    """Kaplan-Meier curves by risk group, with 95% bands, censoring marks and numbers at risk.

    With competing risks they are Aalen-Johansen's cumulative incidences. With ``X``, the
    groups are those of ``predict_risk_group``. Without it, ``y`` is the training target, and
    each patient is placed by an out-of-fold score. Under delayed entry, start from a time
    ``given`` at which enough patients were at risk.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> [line.get_label() for line in risk_groups(sk.KernelCox().fit(X, y), y).lines[::2]]
    ['Low', 'Middle', 'High']
    """
    model, patients, outcome = _outcome(model, y, X, sample_weight)
    cuts, competing, end = model.cut_points(groups), model.is_competing_, outcome.time.max()
    if not 0 <= given < end:
        raise DataError(f"given must be a time from 0 to below {end:g}, not {given!r}.")
    ranking = model.out_of_fold_risk(True) if patients is None else model.predict_ranking(patients)
    group, names = (
        np.where(np.isnan(ranking), -1, cuts.searchsorted(ranking)),
        group_names(len(cuts) + 1),
    )
    ax = axes(ax, (6.5, 4.2 + 0.2 * len(names)))
    first = given if outcome.entry is None else max(given, outcome.entry.min())
    ticks = [t for t in round_numbers(first, end, 9) if first <= t <= end]

    def write(words: str, x: float, line: int, shift: float = 0, **style: Any) -> None:
        below = (shift, -46 - 13 * line)
        place = ("data", "axes fraction"), "offset points"
        ax.annotate(words, (x, 0), below, *place, annotation_clip=False, fontsize=9, **style)

    write("Number at risk", first, 0, shift=-12, weight="bold")
    estimate = aalen_johansen if competing else kaplan_meier
    for k, name in enumerate(names):
        colour = _BY_RISK[k * (len(_BY_RISK) - 1) // max(len(names) - 1, 1)]
        part, at_risk = since(outcome.take(group == k), given)[0], np.zeros(len(ticks), int)
        if part.rows:
            events = np.unique(part.time[part.ended])
            times = np.union1d(events[thinned(len(events), 500)], [first, part.time.max()])
            censored = np.unique(part.time[~part.ended])
            censored = censored[thinned(len(censored), _MOST_MARKS)]
            table = estimate(part, np.unique([*times, *ticks, *censored]))
            steps, at_risk = table.loc[times], table["at_risk"].loc[ticks].to_numpy()
            band(ax, times, steps["lower"], steps["upper"], colour, steps=True)
            ax.step(times, steps["estimate"], where="post", color=colour, label=name)
            ax.plot(table["estimate"].loc[censored], "|", color=colour, ms=5, mew=0.6)
        write(name, first, k + 1, ha="right", color=colour, shift=-26)
        for tick, count in zip(ticks, at_risk, strict=True):
            write(f"{count:,}", tick, k + 1, ha="center", color=colour)
    ax.set_xticks(ticks)
    _frame(ax, model.labels_, competing, first, end)
    fewer = f"\n(ties allow {len(names)}, not {groups})" * (len(names) < groups)
    ax.legend(title=f"Risk group{fewer}", frameon=False, loc="best", fontsize=9)
    return ax


def calibration(
    model: Any,
    y: Any,
    time: float,
    X: Any = None,
    groups: int = 5,
    ax: Axes | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    given: float = 0.0,
) -> Axes:
    """Predicted against observed survival at one time, by groups of risk, with 95% intervals.

    With competing risks it is the cumulative incidence. ``y`` and ``X`` are as in
    `risk_groups`. A group that nobody is followed in up to ``time`` is not drawn.
    For a smooth curve, see `calibration_curve`.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> calibration(sk.SurvivalSVM().fit(X, y), y, time=90).get_xlabel()
    'Predicted survival at 90'
    """
    model, patients, outcome = _outcome(model, y, X, sample_weight)
    if not (isinstance(groups, int | np.integer) and groups > 0):
        raise DataError(f"groups must be a whole number from 1, not {groups!r}.")
    competing, predicted = model.is_competing_, _predicted(model, patients, time, given)
    predicted, outcome = predicted[known := ~np.isnan(predicted)], outcome.take(known)
    cuts = np.quantile(predicted[since(outcome, given)[1]], np.arange(1, groups) / groups)
    table = observed_by_group(outcome, cuts.searchsorted(predicted), predicted, time, given)
    table = table.drop(columns="rows").dropna()
    table, top = (table, 1.1 * table.to_numpy().max(initial=0)) if competing else (1 - table, 1)
    ax = axes(ax, (4.8, 4.6))
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    ax.vlines(table["predicted"], table["lower"], table["upper"], color=BLUE)
    ax.plot(table["predicted"], table["estimate"], "o", color=BLUE, clip_on=False)
    what, method = ("incidence", "Aalen-Johansen") if competing else ("survival", "Kaplan-Meier")
    labels, limits = model.labels_, (0, min(top, 1) or 1)
    ax.set_xlabel(about(f"Predicted {what} {when(time, labels, given)}", labels))
    ax.set(xlim=limits, ylim=limits, ylabel=f"Observed {what} ({method})")
    return ax


def _predicted(
    model: SurvivalModel, patients: Covariates | None, time: float, given: float
) -> Floats:
    at = model.check_times([time], given)
    if patients is not None:
        return np.asarray(model.predict_incidence(patients, at, given))[:, 0]
    if model.is_competing_ or model.fitted_.strata:
        raise DataError(
            "With competing risks or strata, out-of-fold scores give no probabilities. Pass "
            "new patients as X, or draw the calibration_curve of validate_internally."
        )
    risk = model.out_of_fold_risk()
    start, end = model.survival_of_risk(np.nan_to_num(risk), np.append(given, at)).T
    return np.where(np.isnan(risk), np.nan, 1 - (end / np.maximum(start, 1e-300) if given else end))
