"""From a file of any format to a table of cells under a header."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from survkern.errors import DataError, check_choice, quoted, unknown_column
from survkern.files import delimited, rds, workbook
from survkern.files.numbers import DecimalMark
from survkern.labels import name_key, tidy
from survkern.limits import check_size

LARGEST_FILE = 4 * 2**30
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_R_SIGNATURES = (b"\x1f\x8b\x08", b"\xfd7zXZ", b"BZh9", b"X\n\0\0")
_MISSING = {"", ".", "na", "n/a", "nan", "null", "#n/a", "<na>"} | {
    f"[{reason}]"
    for reason in ("not available", "not applicable", "not evaluated", "not reported", "unknown")
}


@dataclass(frozen=True)
class FileOptions:
    """What a file may not say for itself."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """A file's columns: trimmed text with NA for gaps, or R's own numbers and factors.

    The index is the row number that a spreadsheet shows.
    """

    columns: list[pd.Series]  # A column with no name has the name "".
    decimal: DecimalMark

    def find(self, name: object) -> pd.Series:
        """The column with this name, whatever its spaces and letter case."""
        for column in self.columns:
            if column.name and name_key(column.name) == name_key(name):
                return column
        raise unknown_column(name, [column.name for column in self.columns if column.name])


def read_table(
    path: str | os.PathLike[str], wanted: Sequence[object], options: FileOptions
) -> Table:
    """Read a file. The ``wanted`` column names tell its header from any title above it."""
    path, keys = Path(path), {name_key(name) for name in wanted}
    if options.decimal is not None:
        check_choice("decimal", options.decimal, (".", ","))
    if path.stat().st_size > LARGEST_FILE:
        raise DataError(f"{path} is past the limit of {LARGEST_FILE // 2**30} GB for a cohort.")
    content, delimiter = path.read_bytes(), ""
    if content.startswith(_WORKBOOK_SIGNATURES):
        cells = workbook.read(path, content, keys, options.sheet)
    elif content.startswith(_R_SIGNATURES):
        cells = rds.read(path, content)
    else:
        cells, delimiter = delimited.read(path, content, keys, options.encoding)
    check_size("rows", len(cells), str(path))
    check_size("columns", sum(map(bool, cells.columns)), str(path))
    names = [tidy(name) for name in cells.columns]
    columns = [_with_gaps(cells.iloc[:, k]).rename(name) for k, name in enumerate(names)]
    columns = [column for column in columns if column.name or column.notna().any()]
    _refuse_duplicates(name for name in names if name)
    # A row of NAs is a patient; only a row of nothing is not.
    filled = pd.Series(False, cells.index)
    for _, column in cells.items():
        filled |= column.str.strip() != "" if column.dtype == "str" else True
        if filled.all():
            break
    if not filled.any():
        raise DataError(f"{path} has no rows under its header.")
    columns = columns if filled.all() else [column[filled] for column in columns]
    return Table(columns, DecimalMark(columns, options.decimal, semicolons=delimiter == ";"))


def _with_gaps(column: pd.Series) -> pd.Series:
    if column.dtype != "str":
        return column
    text = column.str.strip()
    return text.mask(text.str.lower().isin(_MISSING))


def _refuse_duplicates(names: Iterable[str]) -> None:
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(name_key(name), []).append(name)
    if repeated := [name for group in alike.values() if len(group) > 1 for name in group]:
        raise DataError(f"Duplicate column names: {quoted(repeated)}. Rename or remove one.")
