"""The look that the plots share."""

import io
import warnings
from collections.abc import Iterable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from survkern.arrays import Rows
from survkern.errors import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#777777"
GREEN, PINK, SKY = "#009E73", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, "#000000")
MOST_BARS = 20


def colour(k: int) -> str:
    """The colour of the ``k``-th series."""
    return COLOURS[k % len(COLOURS)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0)) -> Axes:
    """The given axes or new ones, without their top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def text(value: object, most: int = 40) -> str:
    """A user's text, cut short and kept out of matplotlib's mathematics."""
    plain = printable(str(value))
    return (plain if len(plain) <= most else plain[: most - 1] + "…").replace("$", r"\$")


def label_rows(ax: Axes, names: Iterable[object], most: int = 40) -> None:
    """Name the rows 0, 1, 2 and so on, from the top down."""
    labels = [text(name, most) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def band(
    ax: Axes, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str, steps: bool = False
) -> None:
    """Shade between an interval's limits."""
    step = "post" if steps else None
    ax.fill_between(x, lower, upper, step=step, color=colour, alpha=0.18, linewidth=0)  # type: ignore[arg-type]


def percent_axis(axis: Axis) -> None:
    """Show probabilities as round percentages."""
    axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.6g}%"))


def thinned(count: int, most: int = 1000) -> Rows:
    """Evenly spread positions, both ends included, of no more points than the eye can tell."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def new_figure(width: float, height: float) -> Figure:
    """A figure for a file, which pyplot does not know of."""
    return Figure((width, height), layout="constrained")


def png(figure: Figure) -> bytes:
    """A figure as an image."""
    return _saved(figure, "png", {"Software": None})


def svg(figure: Figure) -> bytes:
    """A figure as a vector file, whose words stay text that can be edited."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "survkern"}):
        return _saved(figure, "svg", {"Creator": "survkern", "Date": None})


def _saved(figure: Figure, kind: str, metadata: dict[str, str | None]) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=150, metadata=metadata)
    return image.getvalue()
