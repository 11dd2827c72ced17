"""Text files, with commas, semicolons, tabs or bars between the cells."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Set
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from survkern.cohort.limits import check_size
from survkern.errors import DataError
from survkern.files.header import ROWS_SEARCHED, find_header, fitness

_HEAD_CHARACTERS = 4_000_000


class Layout(NamedTuple):
    """One reading of the top of a file."""

    fitness: tuple[int, int]
    delimiter: str
    names: list[str]
    header_row: int  # Counting from 1.
    body_start: int


def read(path: Path, content: bytes, wanted: Set[str], encoding: str) -> tuple[pd.DataFrame, str]:
    """The cells as text, and the delimiter."""
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise DataError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8, or name its encoding "
            "(--encoding cp1252 for Windows, or utf-16 for Excel's Unicode text)."
        ) from None
    if not text.strip():
        raise DataError(f"{path} is empty.")
    head = text[:_HEAD_CHARACTERS]
    if "\0" in head:
        raise DataError(f"{path} is not {encoding} text, an Excel workbook or an .rds file.")
    try:
        layout = max(
            (_layout(head, delimiter, wanted) for delimiter in ",;\t|"), key=lambda x: x[0]
        )
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as a table: {error}.") from None
    if not any(layout.names):
        raise DataError(f"{path} has no header in its first {ROWS_SEARCHED} rows.")
    check_size("columns", len(layout.names) - layout.names.count(""), str(path))
    body = text[layout.body_start :].encode() or b"\n"
    del text
    return _body(path, body, layout), layout.delimiter


def _layout(head: str, delimiter: str, wanted: Set[str]) -> Layout:
    stream = io.StringIO(head, newline="")
    reader = csv.reader(iter(stream.readline, ""), delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    for row in itertools.islice(reader, ROWS_SEARCHED):
        rows.append(row)
        ends.append(stream.tell())
    at = find_header(rows, wanted)
    names, body = rows[at], [row for row in rows[at + 1 :] if "".join(row).strip()]
    width = statistics.mode(map(len, body)) if body else len(names)
    spare = [row[len(names) :] for row in body if len(row) == width]
    if width > len(names) and not any("".join(cells).strip() for cells in spare):
        names = names + [""] * (width - len(names))  # Each row ends in a delimiter.
    elif width == len(names) + 1 and re.match(r'"\d+"', head[ends[at] : ends[at] + 20]):
        names = ["", *names]  # R's write.table gives the row names no heading.
    elif not "".join(names[width:]).strip():
        names = names[:width]
    return Layout(fitness(names, wanted), delimiter, names, at + 1, ends[at])


def _body(path: Path, body: bytes, layout: Layout) -> pd.DataFrame:
    blank, ragged = [], []

    def misshapen(row: Any) -> str:
        if row.text.replace(layout.delimiter, "").strip(' \t"\x1a'):
            ragged.append((row.number, row.actual_columns))
            return "error"
        blank.append(row.number)
        return "skip"

    places = [str(k) for k in range(len(layout.names))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=places, use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=misshapen,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise DataError(f"{path} cannot be read as a table: {error}.") from None
        number, cells = ragged[0]
        raise DataError(
            f"Row {layout.header_row + number} of {path} has {cells} cell(s), but the header has "
            f"{len(places)}. Look for a note, a stray {layout.delimiter!r} or an unclosed quote."
        ) from None
    frame = table.to_pandas().astype("str")
    numbers = np.arange(1, len(frame) + len(blank) + 1)
    frame.index = layout.header_row + np.setdiff1d(numbers, blank, assume_unique=True)
    if b'"' in body:
        frame = frame.apply(_unquote, args=(path, layout))
    return frame.set_axis(layout.names, axis="columns")


def _unquote(cells: pd.Series, path: Path, layout: Layout) -> pd.Series:
    """Refuse a quote that swallowed whole rows, and take off quotes that follow a space."""
    broken = cells[cells.str.contains("[\r\n]")]
    swallowed = broken.map(lambda cell: cell.count(layout.delimiter) >= len(layout.names) - 1)
    if swallowed.any():
        raise DataError(f"Row {swallowed.idxmax()} of {path} has a quote that is never closed.")
    if cells.str.startswith(' "').any():
        return cells.str.replace(r'^ +"(.*)" *$', r"\1", regex=True)
    return cells
