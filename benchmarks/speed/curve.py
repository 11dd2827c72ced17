"""Time against rows, beside scikit-survival, as a table and as the docs' figure."""

from pathlib import Path

import pandas as pd

from benchmarks.speed.measure import alone, duration
from benchmarks.speed.targets import beside_kernel_svm
from survkern.plots.style import BLUE, RED, axes, new_figure, png

ROWS = (100, 300, 1000, 3000, 10_000, 100_000, 1_000_000)
MOST_FOR_PEER = 3000
FIGURE = Path(__file__).parents[2] / "docs/figures/speed.png"


def table() -> pd.DataFrame:
    """Measure one fit at each size, and draw the figure."""
    found = {rows: alone(beside_kernel_svm, rows, 1 / rows, rows <= MOST_FOR_PEER) for rows in ROWS}
    figure = new_figure(6.4, 3.8)
    ax = axes(figure.subplots())
    for k, (name, colour) in enumerate((("survkern", BLUE), ("scikit-survival", RED))):
        seconds = {rows: both[k].seconds for rows, both in found.items() if both[k]}
        ax.loglog(list(seconds), list(seconds.values()), "o-", color=colour, label=name)
    ax.set(
        xlabel="Patients",
        ylabel="Seconds for one fit",
        title="Clinical kernel, 10 variables, one core",
    )
    ax.legend(frameon=False)
    ax.grid(linewidth=0.3)
    FIGURE.write_bytes(png(figure))
    rows = [
        (
            f"{rows:,}",
            duration(ours.seconds),
            *((duration(peer.seconds), f"{excess:+.1e}") if peer else ("", "")),
        )
        for rows, (ours, peer, excess) in found.items()
    ]
    return pd.DataFrame(rows, columns=["rows", "survkern", "peer", "peer's objective, relative"])
