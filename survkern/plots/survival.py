"""How a model's predictions compare with what happened."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from scipy import stats

from survkern.arrays import Floats
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.plots.style import BLUE, GREY, ORANGE, RED, axes, thinned


def _risk(model: Any, y: Any, X: Any) -> tuple[Floats, Outcome]:
    Outcome.read(y)  # First, in case X and y were swapped.
    if X is None and not hasattr(model, "out_of_fold_risk"):
        raise DataError("Only SurvivalSVM has out-of-fold scores. Pass new patients as X.")
    risk = model.out_of_fold_risk() if X is None else model.predict(X)
    return risk, Outcome.read(y, len(risk))


def kaplan_meier(outcome: Outcome) -> Any:
    """SciPy's Kaplan-Meier estimate."""
    return stats.ecdf(stats.CensoredData.right_censored(outcome.time, ~outcome.event)).sf


def risk_groups(model: Any, y: Any, X: Any = None, groups: int = 3, ax: Axes | None = None) -> Axes:
    """Kaplan-Meier curves by risk group, with the numbers at risk.

    Without ``X``, ``y`` is the training target, and each patient is placed by
    an out-of-fold score. With ``X``, the patients should be new to the model.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> len(risk_groups(sk.SurvivalSVM().fit(X, y), y).lines)
    3
    """
    risk, outcome = _risk(model, y, X)
    if not hasattr(model, "cut_points"):
        raise DataError("Only SurvivalSVM has risk groups.")
    group = np.searchsorted(model.cut_points(groups), risk)
    names = {2: ["Low", "High"], 3: ["Low", "Middle", "High"]}.get(groups, range(1, groups + 1))
    ax = axes(ax, (6.5, 4.2 + 0.2 * groups))
    colours = LinearSegmentedColormap.from_list("risk", [BLUE, ORANGE, RED], groups)(range(groups))
    end = outcome.time.max()
    ticks = [t for t in MaxNLocator(6).tick_values(0, end) if 0 <= t <= end]

    def write(words: str, x: float, line: int, shift: float = 0, **style: Any) -> None:
        below = (shift, -46 - 13 * line)
        place = ("data", "axes fraction"), "offset points"
        ax.annotate(words, (x, 0), below, *place, annotation_clip=False, fontsize=9, **style)

    write("Number at risk", 0, 0, shift=-12, weight="bold")
    for k, name in enumerate(names):
        part = outcome.take(np.flatnonzero(group == k))
        if len(part.time):
            curve = kaplan_meier(part)
            shown = thinned(len(curve.quantiles))
            steps = np.append(0, curve.quantiles[shown]), np.append(1, curve.probabilities[shown])
            ax.step(*steps, where="post", color=colours[k], label=str(name))
        write(str(name), 0, k + 1, ha="right", color=colours[k], shift=-24)
        for tick in ticks:
            write(f"{np.sum(part.time >= tick):,}", tick, k + 1, ha="center", color=colours[k])
    ax.set(xticks=ticks, xlim=(0, end or 1), ylim=(0, 1.02), xlabel="Time", ylabel="Survival")
    ax.legend(title="Risk group", frameon=False)
    return ax


def calibration(
    model: Any, y: Any, time: float, X: Any = None, groups: int = 5, ax: Axes | None = None
) -> Axes:
    """Predicted against Kaplan-Meier survival at one time, by groups of risk, with 95% intervals.

    ``y`` and ``X`` are as in `risk_groups`. A group that nobody is followed in
    up to ``time`` has no estimate, and is not drawn.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> calibration(sk.SurvivalSVM().fit(X, y), y, time=90).get_xlabel()
    'Predicted survival at 90'
    """
    risk, outcome = _risk(model, y, X)
    at = model.check_times(time)
    predicted = model.survival_of_risk(risk, at)[:, 0]
    ax = axes(ax, (4.6, 4.4))
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    for rows in np.array_split(np.argsort(risk, stable=True), min(groups, len(risk))):
        part = outcome.take(rows)
        curve = kaplan_meier(part)
        observed = float(curve.evaluate(time))
        if part.time.max() < time and observed > 0:
            continue
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            interval = curve.confidence_interval(method="log-log")  # Undefined at 0 and at 1.
        x = predicted[rows].mean()
        ax.plot([x, x], [interval.low.evaluate(time), interval.high.evaluate(time)], color=BLUE)
        ax.plot(x, observed, "o", color=BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=f"Predicted survival at {time:g}")
    ax.set_ylabel("Observed survival (Kaplan-Meier)")
    return ax
