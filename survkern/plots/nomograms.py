"""The nomogram: a model that can be worked by hand."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from survkern.arrays import Flags, Floats
from survkern.errors import DataError
from survkern.plots.explanation import is_scale, outline
from survkern.plots.style import BLUE, GREY, RED, axes, label_rows, text, thinned

MOST_VARIABLES = 30
_PROBABILITIES = (0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.01)
_CHARACTER = 1.15  # The width of a character in a label, in points of the scale.


def nomogram(model: Any, times: ArrayLike = (), ax: Axes | None = None) -> Axes:
    """Points for each variable's value, and the survival that their total gives at each time.

    Where an effect turns back, the values before the turn are written under its line.

    Examples
    --------
    >>> model = sk.SurvivalSVM().fit(*sk.load_dataset("veteran"))
    >>> nomogram(model, times=[90]).get_yticklabels()[-1].get_text()
    'Survival at 90'
    """
    effects, at = model.effects_, model.check_times(times)
    used = [variable for variable in model.schema_ if effects[variable.name].spread > 0]
    if not 0 < len(used) <= MOST_VARIABLES:
        raise DataError(f"A nomogram needs 1 to {MOST_VARIABLES} variables, not {len(used):,}.")
    outlines = [outline(variable, effects[variable.name]) for variable in used]
    points_per_risk = 100 / max(np.ptp(values) for _, values in outlines)
    names = ["Points", *(v.name for v in used), "Total points", *(f"Survival at {t:g}" for t in at)]
    ax = axes(ax, (9.0, 0.6 + 0.55 * len(names)))
    _ruler(ax, 0, ((points, str(points)) for points in range(0, 101, 10)), 100, GREY)

    for row, (variable, (x, values)) in enumerate(zip(used, outlines, strict=True), 1):
        marks, under = x, np.zeros(len(x), bool)
        if is_scale(variable, effects[variable.name]):
            marks, under = _marks(x, values)
        points = (effects[variable.name](marks) - values.min()) * points_per_risk
        labels = [text(variable.show(mark), 14) for mark in marks]
        sides = [(1,) if low else (-1,) for low in under] if under.any() else None
        length = np.ptp(values) * points_per_risk
        _ruler(ax, row, zip(points, labels, strict=True), length, BLUE, sides)

    least = sum(values.min() for _, values in outlines)
    most_points = sum(np.ptp(values) for _, values in outlines) * points_per_risk
    totals = [t for t in MaxNLocator(10).tick_values(0, most_points) if 0 <= t <= most_points]
    _ruler(ax, len(used) + 1, ((100 * t / most_points, f"{t:g}") for t in totals), 100, GREY)
    along = np.linspace(0, 100, 2001)
    survival = model.survival_of_risk(least + along / 100 * most_points / points_per_risk, at)
    for row, curve in enumerate(survival.T, len(used) + 2):
        reached = [p for p in _PROBABILITIES if curve[-1] <= p <= curve[0]]
        places = np.interp(np.negative(reached), -curve, along)
        _ruler(ax, row, zip(places, (f"{p:.0%}" for p in reached), strict=True), 100, RED)

    label_rows(ax, names)
    ax.set(xlim=(-7, 107), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _marks(x: Floats, values: Floats) -> tuple[Floats, Flags]:
    """The values to label, the most telling first, and which come before the curve's turn."""
    extremes = x[[values.argmin(), values.argmax()]]
    ticks = np.asarray(MaxNLocator(10).tick_values(x[0], x[-1]))
    # Round numbers can miss the stretch of a skewed variable where most patients are.
    ticks = np.append(ticks, [float(f"{value:.2g}") for value in x[thinned(len(x), 12)]])
    marks = np.array([*extremes, x[0], x[-1], *ticks[(ticks > x[0]) & (ticks < x[-1])]])
    inside = extremes[(extremes > x[0]) & (extremes < x[-1])]
    turn = min(inside, key=lambda value: abs(value - np.median(x)), default=-np.inf)
    return marks, marks < turn


def _ruler(
    ax: Axes,
    row: int,
    marks: Iterable[tuple[float, str]],
    length: float,
    colour: str,
    sides: Sequence[Sequence[int]] | None = None,
) -> None:
    """A line with each label on the first of its sides (-1 is above) that has room, if any."""
    ax.plot([0, length], [row, row], color=colour, linewidth=1.2)
    taken: dict[int, list[tuple[float, str]]] = {-1: [], 1: []}
    for k, (place, label) in enumerate(marks):
        if any(label == other for side in taken.values() for _, other in side):
            continue
        for side in sides[k] if sides else taken:
            room = (abs(place - p) / (len(label) + len(other) + 1) for p, other in taken[side])
            if min(room, default=np.inf) > _CHARACTER / 2:
                taken[side].append((place, label))
                ax.plot([place, place], [row, row + 0.1 * side], color=colour, linewidth=1)
                ax.text(place, row + 0.26 * side, label, ha="center", va="center", fontsize=8)
                break
