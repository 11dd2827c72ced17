"""What the reader of every format is told, and what it gives."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from survkern.arrays import Rows
from survkern.cohort.labels import label

# A cell that cannot be read holds this and the reason, so that only a used column is refused.
UNREADABLE = "\0unreadable: "


class FileOptions(NamedTuple):
    """What a file may not say for itself. `read_cohort` describes each."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    date_order: str | None = None


class ValueLabels(NamedTuple):
    """The names that SPSS, Stata or SAS gives a column's codes."""

    names: dict[str, str]
    ordered: bool


class Grid(NamedTuple):
    """A file's cells. A column is text, numbers, or a factor (an Arrow dictionary)."""

    names: list[str]
    cells: pa.Table
    rows: Rows  # The row numbers that a spreadsheet shows.
    delimiter: str = ""
    labels: Mapping[int, ValueLabels] = {}
    notes: int = 0  # Lines of text that were passed over.


def cell_text(cell: object) -> str:
    """A number gets a fourth decimal, so that its point is never taken to mark thousands."""
    text = label(cell)
    return text + "0" if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", text) else text


def side_by_side(columns: list[pa.Array]) -> pa.Table:
    """A table of these columns, whose names are kept elsewhere since they may repeat."""
    return pa.table(columns, [str(k) for k in range(len(columns))])
