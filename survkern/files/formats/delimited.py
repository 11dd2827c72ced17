"""Text files, with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import io
import re
import statistics
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from survkern.cohort.limits import check_size
from survkern.errors import DataError
from survkern.files.formats.grid import FileOptions, Grid, side_by_side
from survkern.files.formats.header import ROWS_SEARCHED, Header, find_header

_SPARE_SPACES = rb"(?m)^ +| +(?=[ \r\n]|\Z)"


class Layout(NamedTuple):
    """One reading of the top of a file."""

    header: Header
    delimiter: str
    names: list[str]
    body_start: int  # In characters.


def read(path: Path, content: bytes, wanted: Set[str], options: FileOptions) -> Grid:
    """The cells, as text."""
    try:
        if options.encoding != "utf-8" or not content.isascii():  # Or else, spare two copies.
            content = content.decode(options.encoding).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError):
        raise DataError(
            f"{path} is not {options.encoding} text. Save it as CSV UTF-8, or name its encoding "
            "with --encoding: cp1252 for Western Windows, utf-16 for Excel's Unicode text, gbk "
            "for Chinese, cp949 for Korean or shift_jis for Japanese."
        ) from None
    if not content or content.isspace():
        raise DataError(f"{path} is empty.")
    # Enough for fifty ordinary rows, or a few very long ones.
    first_lines = re.match(rb"(?:[^\r\n]*[\r\n]*){8}", content[: 2**25])
    head = content[: max(2**18, first_lines.end() if first_lines else 0)].decode(errors="ignore")
    if "\0" in head:
        raise DataError(f"{path} is not {options.encoding} text, nor any format that is known.")
    layout = _best_layout(path, head, wanted)
    if not layout.header.filled:
        raise DataError(f"{path} has no header in its first {ROWS_SEARCHED} rows.")
    check_size("columns", layout.header.filled, str(path))
    start = len(head[: layout.body_start].encode())
    if layout.delimiter == " " and any(s in content for s in (b"  ", b"\n ", b" \n", b" \r")):
        content, start = re.sub(_SPARE_SPACES, b"", content[start:]), 0
    grid = _body(path, memoryview(content)[start:] or memoryview(b"\n"), layout)
    if content.find(b'"', start) < 0:
        return grid
    spaced = content.find(f'{layout.delimiter} "'.encode(), start) >= 0
    return _unquoted(path, grid, spaced)


def _best_layout(path: Path, head: str, wanted: Set[str]) -> Layout:
    layouts, failure = [], None
    for delimiter in [mark for mark in ",;\t| " if mark in head] or ",":
        try:
            layouts.append(_layout(head, delimiter, wanted))
        except csv.Error as error:  # A long row is one huge cell under the wrong delimiter.
            failure = error
    if not layouts:
        raise DataError(f"{path} cannot be read as a table: {failure}.")
    # Titles and names have spaces in them, so a space is the last resort.
    return max(
        layouts,
        key=lambda x: (
            x.header.found,
            x.header.filled > 1 and x.delimiter != " ",
            -x.header.at,
            x.header.filled,
        ),
    )


def _layout(head: str, delimiter: str, wanted: Set[str]) -> Layout:
    stream = io.StringIO(head, newline="")
    lines = iter(stream.readline, "")
    trimmed = (line.strip(" \r\n") for line in lines) if delimiter == " " else lines
    rows, ends = [], []
    for row in csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True):
        rows.append(row)
        ends.append(stream.tell())
        if len(rows) == ROWS_SEARCHED:
            break
    header = find_header(rows, wanted)
    names, body = rows[header.at], [row for row in rows[header.at + 1 :] if "".join(row).strip()]
    width = statistics.mode(map(len, body)) if body else len(names)
    spare = [row[len(names) :] for row in body if len(row) == width]
    # R's write.table gives the row names no heading.
    row_names = not wanted or head.startswith('"', ends[header.at]) or delimiter == " "
    if width > len(names) and not any("".join(cells).strip() for cells in spare):
        names = names + [""] * (width - len(names))  # Each row ends in a delimiter.
    elif width == len(names) + 1 and row_names and _look_like_row_names(body, wanted):
        names = ["", *names]
    elif not "".join(names[width:]).strip():
        names = names[:width]
    return Layout(header, delimiter, names, ends[header.at])


def _look_like_row_names(body: list[list[str]], wanted: Set[str]) -> bool:
    firsts = [row[0] for row in body]
    return len(set(firsts)) == len(firsts) and (not wanted or "".join(firsts).isdecimal())


def _body(path: Path, body: memoryview, layout: Layout) -> Grid:
    skipped: dict[int, bool] = {}  # Whether each is a note, or else blank.
    ragged = []

    def misshapen(row: arrow_csv.InvalidRow) -> str:
        text = row.text.replace(layout.delimiter, "").strip(' \t"\x1a')
        if text and not (row.actual_columns == 1 and " " in text and "\n" not in text):
            ragged.append((row.number, row.actual_columns))
            return "error"
        skipped[row.number] = bool(text)
        return "skip"

    places = [str(k) for k in range(len(layout.names))]
    # Each block of a wide file costs an array per column, so it has few blocks.
    block_size = 2**24 if len(places) < 1000 else 2**27
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            arrow_csv.ReadOptions(column_names=places, use_threads=False, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=misshapen,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise DataError(f"{path} cannot be read as a table: {error}.") from None
    else:
        rows = np.delete(np.arange(len(cells) + len(skipped)), [k - 1 for k in skipped]) + 1
        notes = [number for number, is_note in skipped.items() if is_note]
        # A line of words among the patients may be a patient with the wrong delimiter.
        ragged = [(number, 1) for number in notes if len(rows) and rows[0] < number < rows[-1] - 5]
        if not ragged:
            rows += layout.header.at + 1
            return Grid(layout.names, cells, rows, layout.delimiter, notes=len(notes))
    number, count = ragged[0]
    raise DataError(
        f"Row {layout.header.at + 1 + number} of {path} has {count} cell(s), but the header has "
        f"{len(places)}. Look for a note, a stray {layout.delimiter!r} or an unclosed quote."
    )


def _unquoted(path: Path, grid: Grid, spaced: bool) -> Grid:
    """Refuse a quote that swallowed whole rows, and take off quotes that follow a space."""
    columns = grid.cells.columns
    for cells in columns:
        # Such a cell is at least as long as a row.
        if (pc.max(pc.binary_length(cells)).as_py() or 0) < len(columns):
            continue
        many = pc.greater_equal(pc.count_substring(cells, grid.delimiter), len(columns) - 1)
        for at in np.flatnonzero(many):
            if re.search("[\r\n]", cells[at].as_py()):
                raise DataError(f"Row {grid.rows[at]} of {path} has a quote that is never closed.")
    if not spaced:
        return grid
    bare = [pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1") for cells in columns]
    return grid._replace(cells=side_by_side(bare))
