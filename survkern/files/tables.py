"""From a file of any format to a table of cells under a header."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from survkern.cohort.labels import name_key, tidy
from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice, quoted, unknown_column
from survkern.files import delimited, frames, rds, workbook
from survkern.files.numbers import DecimalMark

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

LARGEST_FILE = 4 * 2**30
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_R_SIGNATURES = (b"\x1f\x8b\x08", b"\xfd7zXZ", b"BZh9", b"X\n\0\0")
_TCGA_REASONS = ("not available", "not applicable", "not evaluated", "not reported", "unknown")
# A database writes NULL for a gap, but a gene can be null.
_MISSING = ["NaN", "NULL"] + [
    spell(word)
    for word in ("", ".", "na", "n/a", "nan", "#n/a", "<na>", *map("[{}]".format, _TCGA_REASONS))
    for spell in (str.lower, str.upper, str.title, lambda word: word[:2].upper() + word[2:])
]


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

    @functools.cached_property
    def _by_key(self) -> dict[str, pd.Series]:
        return {name_key(column.name): column for column in self.columns if column.name}

    def find(self, name: object) -> pd.Series:
        """The column with this name, whatever its spaces and letter case."""
        if name_key(name) not in self._by_key:
            raise unknown_column(name, [column.name for column in self._by_key.values()])
        return self._by_key[name_key(name)]


def read_table(source: Source, wanted: Sequence[object], options: FileOptions) -> Table:
    """Read a file. The ``wanted`` column names tell its header from any title above it."""
    if options.decimal is not None:
        check_choice("decimal", options.decimal, (".", ","))
    if isinstance(source, pd.DataFrame):
        path, cells, delimiter = "The DataFrame", frames.cells(source), ""
    else:
        path = os.fspath(source)
        cells, delimiter = _read_file(Path(path), {name_key(name) for name in wanted}, options)
    check_size("rows", len(cells), path)
    check_size("columns", sum(map(bool, cells.columns)), path)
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
    return Table(columns, DecimalMark(columns, options.decimal, delimiter))


def _read_file(path: Path, wanted: set[str], options: FileOptions) -> tuple[pd.DataFrame, str]:
    """The cells, and a text file's delimiter."""
    if path.stat().st_size > LARGEST_FILE:
        raise DataError(f"{path} is past the limit of {LARGEST_FILE // 2**30} GB for a cohort.")
    content = path.read_bytes()
    if content.startswith(_WORKBOOK_SIGNATURES):
        return workbook.read(path, content, wanted, options.sheet), ""
    if content.startswith(_R_SIGNATURES):
        return frames.cells(rds.read(path, content)), ""
    return delimited.read(path, content, wanted, options.encoding)


def _with_gaps(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories.to_series().astype("str")
        return column.cat.set_categories(levels[_with_gaps(levels).notna()].to_numpy())
    if column.dtype != "str":
        return column
    text = column.str.strip()
    gaps = text.isin(_MISSING)
    return text.mask(gaps) if gaps.any() else text


def _refuse_duplicates(names: Iterable[str]) -> None:
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(name_key(name), []).append(name)
    if repeated := [name for group in alike.values() if len(group) > 1 for name in group]:
        raise DataError(f"Duplicate column names: {quoted(repeated)}. Rename or remove one.")
