"""Excel workbooks."""

import io
import re
from collections.abc import Set
from pathlib import Path

import pandas as pd

from survkern.cohort.labels import label
from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice, quoted
from survkern.files.header import ROWS_SEARCHED, find_header, fitness


def read(path: Path, content: bytes, wanted: Set[str], sheet: str | None) -> pd.DataFrame:
    """The cells, as text, of the named sheet or of the one that has the wanted columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None:
            check_choice("The sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [sheet]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
    except (CalamineError, OSError) as error:
        raise DataError(f"{path} cannot be read as an Excel workbook: {error}.") from None

    def rows(name: str, most: int | None = None) -> list[list[str]]:
        cells = sheets[name].to_python(skip_empty_area=False, nrows=most)
        return [[_text(cell) for cell in row] for row in cells]

    heads = {name: head for name in sheets if (head := rows(name, ROWS_SEARCHED))}
    if not heads:
        raise DataError(f"{path} is empty.")
    headers = {name: find_header(head, wanted) for name, head in heads.items()}
    found = {name: fitness(heads[name][at], wanted)[0] for name, at in headers.items()}
    if len(fitting := [name for name, count in found.items() if count == len(wanted)]) > 1:
        raise DataError(f"Sheets {quoted(fitting)} all have the columns. Choose one with --sheet.")
    name = max(found, key=found.__getitem__)
    at = headers[name]
    check_size("columns", sum(map(bool, heads[name][at])), str(path))
    cells = rows(name)
    for (top, column), (bottom, _) in sheets[name].merged_cell_ranges:
        # A cell merged down over several patients holds its value in the first row only.
        if top > at and column < len(cells[at]):
            for row in cells[top + 1 : bottom + 1]:
                row[column] = cells[top][column]
    return pd.DataFrame(cells[at + 1 :], range(at + 2, len(cells) + 1), cells[at], dtype="str")


def _text(cell: object) -> str:
    """A number gets a fourth decimal, so that its point is never taken to mark thousands."""
    text = label(cell)
    return text + "0" if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", text) else text
