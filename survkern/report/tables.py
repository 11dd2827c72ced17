"""Tables for the terminal, and as CSV, Markdown and LaTeX files."""

import re
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from survkern.files.writing import csv_text, write_atomically


def _cell(column: str, value: object, digits: int) -> str:
    if not isinstance(value, float):
        return str(value)
    if pd.isna(value):
        return ""
    if column in ("p", "p_value", "p_adjusted"):
        return f"{value:.2g}"
    if abs(value) >= 1e6:
        return f"{value:.3g}"
    return f"{value:+z.{digits}f}" if column.endswith("difference") else f"{value:.{digits}f}"


def rounded(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    """Every cell as text."""
    columns = [[_cell(str(name), v, digits) for v in column] for name, column in table.items()]
    return pd.DataFrame(list(zip(*columns, strict=True)), columns=table.columns, dtype=object)


def as_text(table: pd.DataFrame, style: str = "simple", digits: int = 4) -> str:
    """A table in one of tabulate's styles, with its numbers aligned right."""
    cells = rounded(table, digits)
    if style == "pipe":
        cells = cells.map(lambda cell: re.sub(r"([|<\\`*\[])", r"\\\1", cell))
    alignment = ["right" if dtype.kind in "if" else "left" for dtype in table.dtypes]
    rows, headers = cells.to_numpy().tolist(), list(table.columns)
    return tabulate(
        rows, headers, style, disable_numparse=True, colalign=alignment if rows else None
    )


def mean_and_sd(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary with each mean and its standard deviation in one cell, as the paper prints them."""
    table = summary.copy()
    for spread in [name for name in summary if name.endswith("_sd")]:
        stem = spread.removesuffix("_sd")
        mean = f"{stem}_mean" if f"{stem}_mean" in summary else stem
        pairs = rounded(summary[[mean, spread]]).to_numpy()
        table[mean] = [f"{m} ({sd})" if sd else m for m, sd in pairs]
        table = table.drop(columns=spread).rename(columns={mean: stem})
    return table


def write_table(
    stem: Path, table: pd.DataFrame, shown: pd.DataFrame | None = None, digits: int = 4
) -> None:
    """Every digit of ``table`` as CSV, and ``shown`` rounded as Markdown and LaTeX."""
    write_atomically(stem.with_suffix(".csv"), csv_text(table))
    for suffix, style in ((".md", "pipe"), (".tex", "latex_booktabs")):
        text = as_text(table if shown is None else shown, style, digits)
        write_atomically(stem.with_suffix(suffix), text + "\n")
