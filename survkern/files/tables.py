"""A file's patients, as a table whose columns are found by name."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.columns import spelt_as
from survkern.cohort.labels import NUMBER, name_key, tidy
from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice, quoted, warn
from survkern.files import margins
from survkern.files.column import Column
from survkern.files.dates import ORDERS
from survkern.files.formats import FileOptions, Grid, Source, name_of, read_grid
from survkern.files.formats.grid import side_by_side
from survkern.files.numbers import DecimalMark, plain_numbers, stray_error

NO_PATIENT = "a header, a total or a note"


@dataclass(frozen=True)
class Table:
    """Columns are known by their position. One with no heading has the name ""."""

    grid: Grid
    plain: Flags  # The columns that are beyond doubt numbers.
    numbers: Floats  # Their values: columns x rows.
    decimal: DecimalMark
    margin: int  # How many rows were left out as no patients.
    _columns: dict[int, Column] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The headings."""
        return self.grid.names

    @property
    def rows(self) -> Rows:
        """The row numbers that a spreadsheet shows."""
        return self.grid.rows

    def spell(self, names: Iterable[object]) -> list[str]:
        """These names as the file has them, whatever their spaces and letter case."""
        known = list(filter(None, self.names))
        return list(map(str, spelt_as(list(map(str, names)), known)))

    def find(self, names: Iterable[object]) -> list[int]:
        """Where these columns are."""
        found, places = self.spell(names), {name: k for k, name in enumerate(self.names)}
        if len(places) < len(self.names):
            counts = Counter(self.names)
            refuse_duplicates(name for name in set(found) for _ in range(counts[name]))
        return [places[name] for name in found]

    def column(self, k: int, levels: Collection[str] = ()) -> Column:
        """A column as text, or as a factor if it is one or has value labels."""
        if not levels and k in self._columns:
            return self._columns[k]
        column = Column.read(self.names[k], self.grid.cells.column(k), self.rows, levels)
        if k in self.grid.labels:
            column = column.labelled(self.grid.labels[k])
        return column if levels else self._columns.setdefault(k, column)

    def as_numbers(self, k: int) -> tuple[Floats, Flags]:
        """A column's numbers, with NaN for the rest; and the cells that are neither nor gaps."""
        if not self.plain[k]:
            return self.decimal.read(self.column(k))
        numbers = self.numbers[k]
        if k in self.grid.labels:
            numbers = np.where(self.column(k).codes < 0, np.nan, numbers)
        return numbers, np.zeros(len(numbers), bool)

    def must_be_numbers(self, k: int) -> Floats:
        """A column that must hold numbers."""
        numbers, stray = self.as_numbers(k)
        if stray.any():
            raise stray_error(self.column(k), stray)
        return numbers

    def take(self, rows: Flags) -> "Table":
        """Some of the rows."""
        if rows.all():
            return self
        numbers = np.compress(rows, self.numbers, axis=1)
        return replace(self, grid=_take(self.grid, rows), numbers=numbers, _columns={})


def read_table(source: Source, wanted: Sequence[object], options: FileOptions) -> Table:
    """Read a file. The ``wanted`` column names tell its header from any title above it."""
    if options.decimal is not None:
        check_choice("decimal", options.decimal, (".", ","))
    if options.date_order is not None:
        check_choice("date_order", options.date_order, ORDERS)
    keys, path = {name_key(name) for name in wanted}, name_of(source)
    grid = read_grid(source, keys, options)
    check_size("rows", len(grid.rows), path)
    check_size("columns", sum(map(bool, grid.names)), path)
    grid = grid._replace(names=[tidy(name) for name in grid.names])
    _refuse_other_shapes(path, grid, keys)
    grid = _take(grid, ~margins.blank_rows(grid.cells))
    other = margins.other_rows(grid)
    grid = _take(grid, ~other)
    if not len(grid.rows) or not grid.names:
        raise DataError(f"{path} has no rows under its header.")
    plain, numbers, decimal = plain_numbers(grid.cells, options.decimal, grid.delimiter)
    if len(plain) > 1000:  # Nobody asks how a gene's numbers were spelt, and the text is large.
        cells = [
            pa.array(x) if k > 500 and plain[k] else grid.cells.column(k)
            for k, x in enumerate(numbers)
        ]
        grid = grid._replace(cells=side_by_side(cells))
        pa.default_memory_pool().release_unused()
    if margin := int(other.sum()) + grid.notes:
        warn(f"Left out {margin:,} row(s) of {path} that are no patients, but {NO_PATIENT}.")
    return Table(grid, plain, numbers, decimal, margin)


def refuse_duplicates(names: Iterable[str]) -> None:
    """Refuse names that are the same but for their letter case."""
    names = list(names)
    counts = Counter(map(str.casefold, names))
    if repeated := [name for name in names if counts[name.casefold()] > 1]:
        raise DataError(
            f"Duplicate column names: {quoted(repeated)}. Rename one, or leave them out."
        )


def _take(grid: Grid, rows: Flags) -> Grid:
    return (
        grid if rows.all() else grid._replace(cells=grid.cells.filter(rows), rows=grid.rows[rows])
    )


def _refuse_other_shapes(path: str, grid: Grid, wanted: set[str]) -> None:
    """Name the likely cause when the wanted columns are not there."""
    if not grid.names or wanted <= set(map(str.casefold, grid.names)):
        return
    first = grid.cells.column(0)[:5000].cast(pa.string()).to_pylist()
    if len(wanted & set(map(name_key, [grid.names[0], *first]))) > max(1, len(wanted) / 2):
        raise DataError(
            f"{path} seems to be transposed: the names run down its first column. "
            "Save it with one row per patient and one column per variable."
        )
    if 3 * sum(bool(re.fullmatch(NUMBER, name)) for name in grid.names) >= len(grid.names) > 1:
        raise DataError(
            f"{path} seems to have no header: its first row is {quoted(grid.names)}. "
            "Add a first row that names the columns."
        )
