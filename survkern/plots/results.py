"""The results of comparisons."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survkern.plots.style import BLUE, GREY, RED, axes, colour, label_rows, text


def scores(result: Any, metric: str = "test_c", ax: Axes | None = None) -> Axes:
    """Each model's scores over the splits, from a `Comparison` or some rows of its ``scores``.

    Examples
    --------
    >>> scores(sk.compare(*sk.load_dataset("veteran"), ["cox"], repeats=3)).get_xlabel()
    'Test C-index'
    """
    table = result if isinstance(result, pd.DataFrame) else result.scores
    keys = [key for key in ("dataset", "scenario") if table[key].nunique() > 1]
    groups = dict(iter(table.groupby([*keys, "model"], sort=False)[metric]))
    ax = axes(ax, (6.0, 1.0 + 0.4 * len(groups)))
    ax.boxplot(
        [values.dropna() for values in groups.values()],
        positions=range(len(groups)),
        orientation="horizontal",
        widths=0.55,
        showmeans=True,
        medianprops={"color": GREY},
        flierprops={"markersize": 3, "markeredgecolor": GREY},
        meanprops={"marker": "o", "markerfacecolor": BLUE, "markeredgecolor": BLUE},
    )
    label_rows(ax, (" ".join(key) for key in groups))
    ax.set_xlabel({"test_c": "Test C-index", "train_c": "Training C-index"}.get(metric, metric))
    return ax


def selection(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often each variable was selected, beside the paper, from ``Reproduction.selection``.

    Examples
    --------
    >>> result = sk.reproduce(["melanoma"], ["II"], repeats=2, jobs=1)
    >>> len(selection(result.selection("II")).patches)
    10
    """
    ax = axes(ax, (6.0, 1.0 + 0.35 * len(table)))
    rows = np.arange(len(table))
    ax.barh(rows - 0.2, table["percent"], 0.4, color=BLUE, label="survkern")
    ax.barh(rows + 0.2, table["paper"], 0.4, color=RED, label="paper")
    label_rows(ax, table["variable"])
    ax.set(xlim=(0, 100), xlabel="Selected in % of repeats")
    return ax


def shortfalls(result: Any, factor: str, ax: Axes | None = None) -> Axes:
    """How far each model falls short of the true risk as one factor varies, with 95% intervals.

    Examples
    --------
    >>> result = sk.simulate(["truth"], ["cox"], repeats=2, jobs=1)
    >>> shortfalls(result, "truth").get_xlabel()
    'truth'
    """
    table = result.shortfalls()
    table = table[table["factor"] == factor]
    values, count = table["value"].unique(), table["model"].nunique()
    ax = axes(ax)
    for k, (model, rows) in enumerate(table.groupby("model", sort=False)):
        x = np.arange(len(rows)) + 0.7 * ((k + 0.5) / count - 0.5)
        style: dict[str, Any] = {"color": colour(k), "label": text(model), "markersize": 4}
        ax.errorbar(x, rows["shortfall"], 1.96 * rows["mc_error"], fmt="o", **style)
    ax.set_xticks(range(len(values)), values)
    ax.set(xlabel=factor, ylabel="C-index below the true risk's", ylim=(0, None))
    ax.grid(axis="y", linewidth=0.3)
    return ax
