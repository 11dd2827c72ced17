"""Axes that suit a ratio, and a variable however skewed it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator, NullLocator

from survkern.arrays import Floats
from survkern.cohort.schema import Variable
from survkern.models.fitted import FittedModel
from survkern.models.points import (
    is_scale,
    is_skewed,
    round_values,
    small_value,
    smooth_quantile,
    usual_range,
)
from survkern.plots.style import GREY, MOST_BARS, text

_LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_RUG_MARKS = 100
_CHARACTERS_PER_INCH = 13


class _RatioTicks(Locator):
    """The finest round ratios that do not crowd, whatever other plots share the axis."""

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = self.axis.get_view_interval()
        powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        for ladder in _LADDERS:
            ticks = [tick for tick in np.outer(powers, ladder).ravel() if low <= tick <= high]
            if len(ticks) <= 7:
                break
        return ticks[:: 1 + len(ticks) // 8]


def ratio_axis(ax: Axes) -> None:
    """A log axis that reaches at least a half and two, so that a slight effect looks slight."""
    ax.set_yscale("log")
    ax.yaxis.set(major_locator=_RatioTicks(), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
    ax.update_datalim([(0, 0.5), (0, 2)], updatex=False)
    ax.axhline(1, color=GREY, linewidth=0.6)


def variable_axis(
    ax: Axes, model: FittedModel, variable: Variable, points: int = 200
) -> tuple[Floats, Floats]:
    """Lay a variable along the x axis. Gives the values to draw, and their places.

    If gaps have an effect, the last value is NaN, and has a place of its own on the right.
    """
    gap = model.gap_effects and variable.missing > 0
    ax.set_xlabel(text(variable.name))
    if not is_scale(variable):
        return _level_axis(ax, variable, gap)
    (low, high), ticks = usual_range(variable), round_values(variable, 7 - gap)
    if is_skewed(variable):
        # It is a log scale but for the smallest values, so that zero has a place.
        ax.set_xscale("asinh", linear_width=small_value(variable) if low == 0 else low / 10)
        ax.xaxis.set_minor_locator(NullLocator())
    transform = ax.xaxis.get_transform()
    start, end = transform.transform([min(low, ticks[0]), max(high, ticks[-1])])
    shares = np.array([-0.03, 1.26, 1.42 if gap else 1.03])
    left, aside, right = transform.inverted().transform(start + shares * (end - start))
    first, last = transform.transform([low, high])
    values = transform.inverted().transform(np.linspace(first, last, points))
    # Of 2 and 3 on a log scale, there is room for only one.
    ticks = ticks[np.diff(transform.transform(ticks), prepend=-np.inf) > (end - start) / 8.5]
    labels = [number(tick) for tick in ticks]
    ax.set_xticks([*ticks, *[aside] * gap], [*labels, *["missing"] * gap])
    _slant_if_crowded(ax, labels + ["missing"] * gap)
    ax.set_xlim(left, right)
    if model.counted:
        _rug(ax, variable, low, high)
    return np.append(values, [np.nan] * gap), np.append(values, [aside] * gap)


def number(value: float) -> str:
    """A round value with all of its digits."""
    return f"{value:.8g}"


def _level_axis(ax: Axes, variable: Variable, gap: bool) -> tuple[Floats, Floats]:
    commonest = np.sort(np.argsort(-variable.counts, stable=True)[:MOST_BARS])
    if len(commonest) < len(variable.values):
        ax.set_xlabel(f"{text(variable.name)}: {MOST_BARS} of {len(variable.values):,} levels")
    values = np.append(variable.values[commonest], [np.nan] * gap)
    places, labels = np.arange(float(len(values))), [text(variable.show(v), 16) for v in values]
    ax.set_xticks(places, labels)
    _slant_if_crowded(ax, [max(labels, key=len)] * len(labels))
    ax.set_xlim(-0.6, len(values) - 0.4)
    return values, places


def _slant_if_crowded(ax: Axes, labels: Sequence[str]) -> None:
    assert ax.figure is not None
    room = _CHARACTERS_PER_INCH * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    if sum(len(label) + 1 for label in labels) > room:
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        for label in ax.get_xticklabels():
            label.set(**slant)


def _rug(ax: Axes, variable: Variable, low: float, high: float) -> None:
    """A mark per percentile, taller where several coincide, so it shows nobody's own value."""
    marks = smooth_quantile(variable, (np.arange(_RUG_MARKS) + 0.5) / _RUG_MARKS)
    marks, counts = np.unique(marks[(marks >= low) & (marks <= high)], return_counts=True)
    heights = 0.025 * np.sqrt(counts).clip(max=4)
    x, y = np.repeat(marks, 3), np.column_stack([0 * heights, heights, np.nan * heights]).ravel()
    ax.plot(x, y, transform=ax.get_xaxis_transform(), color="black", linewidth=0.5, gid="rug")
