"""The simulation study's table and figure."""

import math
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from survkern import plots
from survkern.files.writing import write_atomically
from survkern.plots.style import new_figure, png
from survkern.report.tables import as_text, write_table
from survkern.studies.simulation.tables import Simulation


def _to_read(result: Simulation) -> pd.DataFrame:
    table = result.shortfalls()
    table["cell"] = [
        f"{1000 * row.shortfall:.0f} ({1000 * row.mc_error:.1f})" for row in table.itertuples()
    ]
    table["true C"] = table["true_c"].map("{:.3f}".format)
    keys = ["factor", "value", "true C"]
    wide = table.pivot(index=keys, columns="model", values="cell")
    rows = pd.MultiIndex.from_frame(table[keys]).unique()
    return wide.loc[rows, table["model"].unique()].reset_index()


def text(result: Simulation) -> str:
    """One row per setting, and one column per model."""
    title = (
        "Test C-index below the true risk's, in thousandths (Monte Carlo error). Less is better."
    )
    return f"{title}\n\n{as_text(_to_read(result))}"


def figure(result: Simulation) -> Figure:
    """One panel per factor."""
    columns = min(len(result.factors), 2)
    rows = math.ceil(len(result.factors) / columns)
    drawn = new_figure(max(5 * columns, 7), 0.6 + 2.9 * rows)
    for k, factor in enumerate(result.factors, 1):
        ax = plots.shortfalls(result, factor, drawn.add_subplot(rows, columns, k))
    drawn.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    return drawn


def write(result: Simulation, folder: Path) -> None:
    """The table in three formats, and the figure."""
    write_table(folder / "summary", result.shortfalls(), _to_read(result))
    write_atomically(folder / "figure-simulation.png", png(figure(result)))
