"""The paper's tables and figures, on the terminal and as files."""

import textwrap
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from survkern import plots
from survkern.files.writing import write_atomically
from survkern.plots.style import BLUE, RED, new_figure, png
from survkern.report.tables import as_text, mean_and_sd, write_table
from survkern.studies.paper.tables import Reproduction

_SELECTION_TABLES = {"II": ("table3", "Table 3. Cox"), "III": ("table4", "Table 4. AFT")}
_SHORT_NAMES = {
    "train_c": "train C (sd)",
    "test_c": "test C (sd)",
    "train_c_paper": "paper",
    "test_c_paper": "paper",
    "train_c_difference": "difference",
    "test_c_difference": "difference",
}


def _table2_to_read(result: Reproduction) -> pd.DataFrame:
    table = result.table2().drop(columns=["train_c_paper_sd", "test_c_paper_sd", "repeats"])
    table = table if table["failed"].any() else table.drop(columns="failed")
    return mean_and_sd(table).rename(columns=_SHORT_NAMES)


def text(result: Reproduction) -> str:
    """Every table, with its notes."""
    parts = ["Table 1. The worked example's kernels, and the weights behind them"]
    parts += [as_text(table) for table in result.table1.values()]
    table2, notes = _table2_to_read(result), result.notes()
    for dataset, rows in table2.groupby("dataset", sort=False):
        parts.append(f"Table 2, {dataset}. C-index over {result.protocol.repeats} splits")
        parts.append(as_text(rows.drop(columns="dataset")))
        parts.append(textwrap.fill(notes.get(str(dataset), ""), 100))
    for scenario, (_, title) in _SELECTION_TABLES.items():
        if len(table := result.selection(scenario)):
            parts.append(f"{title} selection (Scenario {scenario}), in % of repeats")
            parts.append(as_text(table, digits=0))
    parts.append(textwrap.fill(notes[None], 100))
    return "\n\n".join(filter(None, parts))


def write(result: Reproduction, folder: Path) -> None:
    """Every table in three formats, and the figures."""
    for name, table in result.table1.items():
        write_table(folder / f"table1-{name}", table)
    write_table(folder / "table2", result.table2(), _table2_to_read(result))
    write_atomically(folder / "table2-notes.txt", "\n\n".join(result.notes().values()) + "\n")
    write_atomically(folder / "figure-scores.png", png(scores_figure(result)))
    for scenario, (name, _) in _SELECTION_TABLES.items():
        if len(table := result.selection(scenario)):
            write_table(folder / name, table, digits=0)
            write_atomically(
                folder / f"figure-selection-{scenario}.png", png(_selection(table, scenario))
            )


def scores_figure(result: Reproduction) -> Figure:
    """The test C-index by cohort, scenario and kernel, with the paper's means."""
    scores, table = result.scores, result.table2()
    datasets, scenarios = scores["dataset"].unique(), scores["scenario"].unique()
    height = 0.9 + 0.3 * scores["model"].nunique()
    figure = new_figure(2.5 + 3.2 * len(scenarios), 0.5 + height * len(datasets))
    grid = figure.subplots(len(datasets), len(scenarios), sharex="row", squeeze=False).ravel()
    keys = ["dataset", "scenario"]
    panels = zip(
        grid, scores.groupby(keys, sort=False), table.groupby(keys, sort=False), strict=True
    )
    for ax, ((dataset, scenario), rows), (_, means) in panels:
        plots.scores(rows, ax=ax)
        (paper,) = ax.plot(means["test_c_paper"], range(len(means)), "x", color=RED, zorder=5)
        (ours,) = ax.plot([], [], "o", color=BLUE)
        ax.set_title(f"{dataset}, Scenario {scenario}", fontsize=10)
        ax.tick_params(labelleft=scenario == scenarios[0])
        if dataset != datasets[-1]:
            ax.set_xlabel("")
    figure.legend(
        [ours, paper],
        ["survkern's mean", "the paper's mean"],
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    return figure


def _selection(table: pd.DataFrame, scenario: str) -> Figure:
    groups = dict(iter(table.groupby("dataset", sort=False)))
    figure = new_figure(7, 0.9 + 0.6 * len(groups) + 0.25 * len(table))
    heights = [len(rows) for rows in groups.values()]
    grid = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights).ravel()
    for ax, (dataset, rows) in zip(grid, groups.items(), strict=True):
        plots.selection(rows, ax).set_title(f"{dataset}, Scenario {scenario}", fontsize=10)
        ax.label_outer()
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure
