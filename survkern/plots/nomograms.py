"""The nomogram: a model that can be worked by hand."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.errors import DataError
from survkern.models.points import Points, Scale, is_scale, round_numbers
from survkern.plots.scales import number
from survkern.plots.style import BLUE, GREY, MOST_BARS, RED, axes, label_rows, text
from survkern.plots.subject import final_model, when

MOST_VARIABLES = 30
MOST_STRATA = 8
_PROBABILITIES = (0.5, 0.9, 0.1, 0.7, 0.3, 0.8, 0.2, 0.6, 0.4, 0.95, 0.05, 0.99, 0.01, 0.98)
_CHARACTER = 1.25  # The width of a character in a label, in points of the scale.
_SLIGHT = 4.0  # An effect that turns back by fewer points than this gets no line for that.
_MOST_LINES = 3

Mark = tuple[float, str]


class Ruler(NamedTuple):
    """One line, with its marks from the most telling to the least."""

    name: str
    ends: tuple[float, float]
    above: Sequence[Mark]
    colour: str
    below: Sequence[Mark] = ()


def nomogram(model: Any, times: ArrayLike = (), ax: Axes | None = None) -> Axes:
    """Points for each variable's value, and the survival that their total gives at each time.

    An effect that turns back goes on along a further line, so values always read in order.
    A model with an interaction or a block is refused. With competing risks there are only
    the points for the cause-specific hazard, since no one total gives the incidence.

    Examples
    --------
    >>> model = sk.SurvivalSVM().fit(*sk.load_dataset("veteran"))
    >>> nomogram(model, times=[90]).get_yticklabels()[-1].get_text()
    'Survival at 90'
    """
    lines = rulers(model, times)
    ax = axes(ax, (9.0, height_of(lines)))
    for row, ruler in enumerate(lines):
        _draw(ax, row, ruler)
    label_rows(ax, (ruler.name for ruler in lines), 60)
    ax.set(xlim=(-11, 106), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=9)
    return ax


def height_of(lines: list[Ruler]) -> float:
    """The inches that these lines need."""
    return 0.4 + 0.45 * len(lines)


def rulers(model: Any, times: ArrayLike) -> list[Ruler]:
    """A nomogram's lines, from the top down."""
    model = final_model(model)[0]
    points, labels = Points.of(model.fitted_), model.labels_
    if len(points.scales) > MOST_VARIABLES:
        raise DataError(
            f"A nomogram holds at most {MOST_VARIABLES} variables, not {len(points.scales):,}."
        )
    name = "Points (cause-specific)" if model.is_competing_ else "Points"
    lines = [Ruler(name, (0, 100), [(place, str(place)) for place in range(0, 101, 10)], GREY)]
    for scale in points.scales:
        lines += _variable_rulers(scale)
    along, survivals, most = np.linspace(0, points.most, 2001), {}, points.most
    if np.size(times):
        at, strata = model.check_times(times), points.strata()
        if len(strata) > MOST_STRATA:
            raise DataError(f"A nomogram holds at most {MOST_STRATA} strata, not {len(strata):,}.")
        model.fitted_.warn_of_curves(0.0)
        for k, stratum in enumerate(strata):
            for time, curve in zip(at, points.survival(along, at, k).T, strict=True):
                name = f"Survival {when(time, labels)}"
                below = ", ".join(
                    filter(None, [labels.event and f"event: {labels.event}", stratum])
                )
                survivals[f"{name}\n{below}".strip()] = curve
        # Totals that nobody would survive take the room that the others need.
        alive = np.array(list(survivals.values())).T > 0.005
        most = max(along[alive.any(axis=1)].max(initial=0), 100)
    totals = [total for total in round_numbers(0, most, 14) if total < most]
    marks = [(100 * total / most, number(total)) for total in totals]
    lines.append(Ruler("Total points", (0, 100), marks, GREY))
    for name, curve in survivals.items():
        reached = [p for p in _PROBABILITIES if curve[-1] <= p <= curve[0]]
        places = 100 * np.interp(np.negative(reached), -curve, along) / most
        marks = list(zip(places, (f"{p:.0%}" for p in reached), strict=True))
        if not reached:  # It is nearly the same for everyone, or unknown.
            marks = [(0, "unknown" if np.isnan(curve[0]) else f"{curve[0]:.1%}")]
        lines.append(Ruler(name, (0, 100), marks, RED))
    return lines


def _variable_rulers(scale: Scale) -> list[Ruler]:
    variable, points, name = scale.variable, scale.points, str(scale.variable.name)[:30]
    gap = [] if scale.gap is None else [(scale.gap, "missing")]
    if not is_scale(variable):
        if len(points) > MOST_BARS:
            raise DataError(f"{name!r} has too many levels for a nomogram: {len(points):,}.")
        levels = zip(points, (variable.show(value)[:16] for value in scale.values), strict=True)
        # Every level is named, on as many sides of as many lines as that takes.
        sides, left, ends = [], sorted([*levels, *gap]), (0, points.max())
        while left:
            sides.append(_with_room(left))
            left = [mark for mark in left if mark not in sides[-1]]
        pairs = zip_longest(sides[::2], sides[1::2], fillvalue=())
        return [Ruler(name, ends, above, BLUE, below) for above, below in pairs]
    labels, runs, lines = [number(value) for value in scale.values], _runs(points), []
    # Past these the points hardly change, so an end mark stands for the rest.
    labels[runs[0][0]] = "\u2264" * (runs[0][0] > 0) + labels[runs[0][0]]
    labels[runs[-1][-1]] += "+" * (runs[-1][-1] < len(points) - 1)
    for first, *between, last in (run if len(run) > 1 else 2 * run for run in runs):
        stretch, ends = f"{labels[first]} to {labels[last]}", (points[first], points[last])
        marks = _with_room([(points[k], labels[k]) for k in (first, last, *between)])
        if (points[last], labels[last]) not in marks or first == last:
            flat = len(runs) == 1 and abs(ends[1] - ends[0]) <= _SLIGHT
            marks = [(sum(ends) / 2, "any" if flat else stretch)]
        lines.append(Ruler(f"{name}, {stretch}" if len(runs) > 1 else name, ends, marks, BLUE))
    return [*lines[:-1], lines[-1]._replace(below=gap)]


def _runs(points: Floats) -> list[list[int]]:
    """The values' positions, in stretches that only rise or only fall. Slight dips are left out."""
    slight = _SLIGHT
    while True:
        runs, direction = [[0]], 0.0
        for k in range(1, len(points)):
            step = points[k] - points[runs[-1][-1]]
            if not direction:
                if abs(step) > slight or k == len(points) - 1:
                    direction = np.sign(step)
                    runs[-1] = _onward(points[: k + 1] * direction)
            elif step * direction >= 0:
                runs[-1].append(k)
            elif abs(step) > slight:
                runs.append([runs[-1][-1], k])
                direction = -direction
        if len(runs) <= _MOST_LINES:
            return runs
        slight *= 1.5


def _onward(points: Floats) -> list[int]:
    """The positions at which the points reach a new height."""
    return [int(k) for k in np.flatnonzero(points >= np.maximum.accumulate(points))]


def _with_room(marks: Iterable[Mark]) -> list[Mark]:
    """The marks whose labels do not run into an earlier one's."""
    kept: list[Mark] = []
    for place, label in marks:
        if all(abs(place - p) > _CHARACTER * (len(label + other) + 1) / 2 for p, other in kept):
            kept.append((place, label))
    return kept


def _draw(ax: Axes, row: int, ruler: Ruler) -> None:
    x, y = [*ruler.ends], [float(row)] * 2
    for side, marks in (-1, ruler.above), (1, ruler.below):
        for place, label in _with_room(marks):
            x += [np.nan, place, place]
            y += [np.nan, row, row + 0.1 * side]
            ax.text(place, row + 0.27 * side, text(label), ha="center", va="center", size=8)
    ax.plot(x, y, color=ruler.colour, linewidth=1.1)
