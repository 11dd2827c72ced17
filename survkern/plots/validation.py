"""The tables of `validate` and `validate_internally`, drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survkern.errors import DataError, check_choice
from survkern.evaluation.validation import Validation
from survkern.plots.style import BLUE, GREY, RED, axes, band, label_rows, percent_axis, thinned
from survkern.plots.subject import MEASURES, about, when

_NEEDS_CURVES = "It needs a model that gives probabilities, and enough events."
_MOST_SUBGROUPS = 60


def _table(result: Validation, name: str, remedy: str) -> pd.DataFrame:
    if not isinstance(result, Validation):
        raise DataError("This plot takes the result of validate or of validate_internally.")
    if (table := getattr(result, name, None)) is None:
        raise DataError(f"This validation has no {name.replace('_', ' ')} table. {remedy}")
    return table


def _label(words: str, result: Validation) -> str:
    return about(f"{words} {when(result.time, result.labels, result.given)}", result.labels)


def _models(result: Validation, name: str) -> list[tuple[pd.DataFrame, str, str]]:
    """Each model's table, with its colour and its name."""
    own, other = _table(result, name, _NEEDS_CURVES), getattr(result.versus, name, None)
    if other is None:
        return [(own, BLUE, "Model")]
    return [(own, BLUE, "First model"), (other, RED, "Second model")]


def _square(ax: Axes, top: float) -> None:
    """Probabilities on both axes, with the line where they agree."""
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    ax.set(xlim=(0, top), ylim=(0, top))
    percent_axis(ax.xaxis)
    percent_axis(ax.yaxis)


def calibration_curve(result: Validation, ax: Axes | None = None) -> Axes:
    """Observed against predicted risk: a smooth curve, its 95% band, and a histogram below.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> calibration_curve(sk.validate_internally(sk.KernelCox(), X, y, time=90)).get_xlabel()
    'Predicted risk at 90'
    """
    curves, bins = _models(result, "calibration"), _table(result, "histogram", _NEEDS_CURVES)
    ax = axes(ax, (4.8, 4.8))
    for table, colour, name in curves:
        band(ax, table.index, table["lower"], table["upper"], colour)
        ax.plot(table["observed"], color=colour, label=name)
    top = min(1.05 * max(max(t.index.max(), t["observed"].max()) for t, *_ in curves), 1.0)
    _square(ax, top)
    depth, edges = 0.13 * top, [*bins["left"], bins["right"].iloc[-1]]
    heights = 0.9 * depth * bins["rows"] / bins["rows"].max()
    ax.stairs(heights - depth, edges, baseline=-depth, fill=True, color=GREY, alpha=0.6)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    ax.set(ylim=(-depth, top), xlabel=_label("Predicted risk", result), ylabel="Observed risk")
    ax.spines["left"].set_bounds(0, top)
    if len(curves) > 1:
        ax.legend(frameon=False, loc="upper left")
    return ax


def decision_curve(result: Validation, ax: Axes | None = None) -> Axes:
    """The net benefit of treating by the model, beside treating everyone and treating nobody.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> len(decision_curve(sk.validate_internally(sk.KernelCox(), X, y, time=90)).lines)
    3
    """
    curves, ax = _models(result, "net_benefit"), axes(ax, (5.5, 4.2))
    for table, colour, name in curves:
        ax.plot(table["model"], color=colour, label=name)
    table = curves[0][0]
    ax.plot(table["treat_all"], color=GREY, linewidth=1, label="Treat all")
    ax.axhline(0, color="black", linestyle="--", linewidth=0.8, label="Treat none")
    most = result.patients["observed"]
    useful = table.index[table["model"] > 0.02 * most]
    ax.set_xlim(0, min(1.15 * max([2 * most, 0.05, *useful]), 1))
    ax.set(ylim=(-0.15 * most, 1.08 * most), xlabel=_label("Threshold risk", result))
    ax.set_ylabel("Net benefit")
    percent_axis(ax.xaxis)
    ax.legend(frameon=False, loc="upper right", fontsize=9)
    return ax


def subgroups(result: Validation, metric: str = "harrell_c", ax: Axes | None = None) -> Axes:
    """One measure in each subgroup or centre, with its 95% interval, events and rows.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> result = sk.validate(1.1 - X["karno"] / 100, X, y, time=90, subgroups="trt")
    >>> len(subgroups(result, "auc").get_yticklabels())
    3
    """
    check_choice("metric", metric, MEASURES)
    table = _table(result, "subgroups", "Pass subgroups, or a centre.").xs(metric, level="metric")
    if len(table) > _MOST_SUBGROUPS:
        raise DataError(f"At most {_MOST_SUBGROUPS} subgroups can be drawn, not {len(table):,}.")
    names = [f"{str(name)[:20]}: {level[:20]}" for name, level in table.index]
    table = pd.concat([table, pd.DataFrame([{**result.metrics.loc[metric], **result.patients}])])
    ax, rows = axes(ax, (6.5, 1.2 + 0.3 * len(table))), np.arange(len(table))
    colours = [BLUE] * len(names) + ["black"]
    ax.axvline(table["estimate"].iloc[-1], color=GREY, linewidth=0.6)
    ax.hlines(rows, table["lower"], table["upper"], colours)
    ax.scatter(table["estimate"], rows, 24, colours, marker="s", zorder=3)
    label_rows(ax, [*names, "All"], 44)
    counts = (f"{e:,.0f} / {n:,.0f}" for e, n in zip(table["events"], table["rows"], strict=True))
    for row, words in enumerate(["Events / rows", *counts], -1):
        ax.text(1.02, row, words, transform=ax.get_yaxis_transform(), va="center", fontsize=9)
    ax.set_xlabel(_label(MEASURES[metric], result))
    return ax


def instability(result: Validation, ax: Axes | None = None) -> Axes:
    """For each prediction, the range that models from 95% of cohorts of this size would give.

    It takes the result of `validate_internally`. Of many patients, 300 are drawn.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> instability(sk.validate_internally(sk.KernelCox(), X, y, time=90)).get_ylabel()
    'Range over other cohorts'
    """
    table = _table(result, "instability", f"It is from validate_internally. {_NEEDS_CURVES}")
    table = table.iloc[np.argsort(table["predicted"].to_numpy())[thinned(len(table), 300)]]
    ax = axes(ax, (4.8, 4.6))
    ax.vlines(table["predicted"], table["lower"], table["upper"], BLUE, alpha=0.4, linewidth=0.8)
    _square(ax, min(1.05 * table["upper"].max(), 1.0))
    ax.set(xlabel=_label("Predicted risk", result), ylabel="Range over other cohorts")
    return ax
