"""The nomogram: a model that can be worked by hand."""

from collections.abc import Iterable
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
_GAP = "missing"

Mark = tuple[float, str]


class Ruler(NamedTuple):
    """One line, with its marks from the most telling to the least."""

    name: str
    marks: list[Mark]
    colour: str
    sides: tuple[int, ...] = (-1,)  # Where labels may go: -1 is above the line.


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
    ax.set(xlim=(-6, 106), xticks=[])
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
    lines = [Ruler(name, [(place, str(place)) for place in range(0, 101, 10)], GREY)]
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
    lines.append(Ruler("Total points", [*marks, (100, "")], GREY))
    for name, curve in survivals.items():
        reached = [p for p in _PROBABILITIES if curve[-1] <= p <= curve[0]]
        places = 100 * np.interp(np.negative(reached), -curve, along) / most
        marks = list(zip(places, (f"{p:.0%}" for p in reached), strict=True))
        if not reached:  # It is nearly the same for everyone, or unknown.
            marks = [(0, "unknown" if np.isnan(curve[0]) else f"{curve[0]:.1%}")]
        lines.append(Ruler(name, [*marks, (0, ""), (100, "")], RED))
    return lines


def _variable_rulers(scale: Scale) -> list[Ruler]:
    variable, points, name = scale.variable, scale.points, str(scale.variable.name)[:30]
    if is_scale(variable):
        labels = [number(value) for value in scale.values]
        lines, runs = [], _runs(points)
        # Past these the points hardly change, so an end mark stands for the rest.
        labels[runs[0][0]] = "\u2264" * (runs[0][0] > 0) + labels[runs[0][0]]
        labels[runs[-1][-1]] += "+" * (runs[-1][-1] < len(points) - 1)
        for run in runs:
            part = f"{name}, {labels[run[0]]} to {labels[run[-1]]}"
            order = [run[0], run[-1], *run[1:-1]]
            lines.append(Ruler(part, [(points[k], labels[k]) for k in order], BLUE))
        lines = lines if len(lines) > 1 else [lines[0]._replace(name=name)]
    else:
        if len(points) > MOST_BARS:
            raise DataError(f"{name!r} has too many levels for a nomogram: {len(points):,}.")
        names = (variable.show(value)[:16] for value in scale.values)
        lines = [Ruler(name, _joined(zip(points, names, strict=True)), BLUE, (-1, 1))]
    if scale.gap is not None:
        last = lines[-1]
        lines[-1] = last._replace(marks=[*last.marks, (scale.gap, _GAP)])
    return lines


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


def _joined(marks: Iterable[Mark]) -> list[Mark]:
    """Levels within a point of each other share a mark, so that none goes unnamed."""
    joined: list[Mark] = []
    for place, label in sorted(marks):
        if joined and place - joined[-1][0] < 1:
            joined[-1] = joined[-1][0], f"{joined[-1][1]}, {label}"
        else:
            joined.append((place, label))
    return joined


def _draw(ax: Axes, row: int, ruler: Ruler) -> None:
    """Each label goes on the first of its sides that has room, if any has."""
    places = [place for place, label in ruler.marks if label != _GAP]
    x, y = [min(places), max(places)], [float(row)] * 2
    taken: dict[int, list[Mark]] = {-1: [], 1: []}
    for place, label in ruler.marks:
        for side in (1,) if label == _GAP else ruler.sides if label else ():
            room = (abs(place - p) / (len(label) + len(other) + 1) for p, other in taken[side])
            if min(room, default=np.inf) > _CHARACTER / 2 or label == _GAP:
                taken[side].append((place, label))
                x += [np.nan, place, place]
                y += [np.nan, row, row + 0.1 * side]
                ax.text(place, row + 0.27 * side, text(label), ha="center", va="center", size=8)
                break
    ax.plot(x, y, color=ruler.colour, linewidth=1.1)
