"""The look that the plots share."""

import io
import warnings
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from survkern.arrays import Rows

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#777777"
COLOURS = (BLUE, RED, "#009E73", "#CC79A7", ORANGE, "#56B4E9", "#000000")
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
    plain = str(value)
    return (plain if len(plain) <= most else plain[: most - 1] + "…").replace("$", r"\$")


def label_rows(ax: Axes, names: Iterable[object]) -> None:
    """Name the rows 0, 1, 2 and so on, from the top down."""
    labels = [text(name) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def thinned(count: int, most: int = 1000) -> Rows:
    """Evenly spread positions, both ends included, of no more points than the eye can tell."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def new_figure(width: float, height: float) -> Figure:
    """A figure for a file, which pyplot does not know of."""
    return Figure((width, height), layout="constrained")


def png(figure: Figure) -> bytes:
    """A figure as an image."""
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    return image.getvalue()
