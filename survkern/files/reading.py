"""The record of how a file was read, which travels with ``X`` so that a report can print it."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from tabulate import tabulate

from survkern.errors import DataError, listing, printable
from survkern.files.choosing import Chosen

READING = "survkern.reading"
_MOST_LINES = 60


class ColumnReading(NamedTuple):
    """How one column, or one block of columns, was read."""

    column: str
    role: str
    detail: str = ""
    missing: int = 0


class Reading(NamedTuple):
    """How a file became a cohort. It names no patient."""

    file: str  # Without its folder; empty for a data frame.
    rows_read: int
    left_out: tuple[tuple[str, int], ...]  # Each reason, with its number of rows.
    patients: int  # Fewer than the rows analysed if some are grouped.
    columns: tuple[ColumnReading, ...]
    kept: tuple[tuple[str, str], ...] = ()  # Suspects that the user insisted on, with the evidence.
    block_columns: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def __deepcopy__(self, memo: object) -> "Reading":
        return self  # pandas copies a frame's attrs at every operation.

    @property
    def rows(self) -> int:
        """The number of rows analysed."""
        return self.rows_read - sum(count for _, count in self.left_out)

    @property
    def blocks(self) -> dict[str, list[str]] | None:
        """Each block's columns, as a model's ``blocks`` takes them."""
        return {name: list(columns) for name, columns in self.block_columns} or None

    @property
    def flow(self) -> list[tuple[str, int]]:
        """The flow of rows, as the lines of a table."""
        steps = [(f"Left out: {reason}", count) for reason, count in self.left_out]
        grouped = [("Rows analysed", self.rows)] * (self.patients < self.rows)
        return [
            ("Rows read", self.rows_read),
            *steps,
            *grouped,
            ("Patients analysed", self.patients),
        ]

    def account(self) -> str:
        """How every column was read, and what became of the rows, as plain text."""
        # Of a wide file's many columns, only the first of each kind are shown.
        shown, seen = [], dict.fromkeys((column.role for column in self.columns), 0)
        for name, role, detail, missing in self.columns:
            seen[role] += 1
            if seen[role] <= _MOST_LINES or len(self.columns) <= 3 * _MOST_LINES:
                shown.append((printable(name), role, missing or "", printable(detail)))
        if len(shown) < len(self.columns):
            more = {role: n - _MOST_LINES for role, n in seen.items() if n > _MOST_LINES}
            shown += [(f"({n:,} more)", role, "", "") for role, n in more.items()]
        lines = [tabulate(shown, ("column", "read as", "missing", "values"), disable_numparse=True)]
        if len(self.flow) > 2:
            lines.append(printable("; ".join(f"{step} ({n:,})" for step, n in self.flow) + "."))
        lines += [
            printable(f"Kept, though a suspect: {name!r} ({why}).") for name, why in self.kept
        ]
        return "\n".join(lines)


def reading_of(X: object) -> Reading | None:
    """How ``X`` was read, if it came from `read_cohort` or `read_patients`.

    The record describes the file, so its counts do not follow a later choice of rows.

    Examples
    --------
    >>> X, y = sk.read_cohort(sk.EXAMPLE_FILE, "days", "died", id="patient", show=False)
    >>> reading_of(X).flow
    [('Rows read', 400), ('Patients analysed', 400)]
    """
    reading = getattr(X, "attrs", {}).get(READING)
    return reading if isinstance(reading, Reading) else None


def record(
    source: object,
    headings: Sequence[str],
    roles: Mapping[int, tuple[str, str]],
    chosen: Chosen,
    left_out: Mapping[str, int],
) -> Reading:
    """A line for each column and block. ``roles`` says what the other columns are, and how read."""
    X, names, blocks = chosen.X, chosen.names, chosen.blocks
    described, lines = _describe(X), []
    in_blocks = {column for columns in blocks.values() for column in columns}
    for k, heading in enumerate(headings):
        if k not in names:
            role, detail = roles.get(k, ("not used", ""))
            lines += [ColumnReading(heading, role, detail)] * bool(heading or detail != "empty")
        elif names[k] not in in_blocks:
            lines.append(described[names[k]])
    for name, columns in blocks.items():
        detail = f"{len(columns):,} columns: {listing(columns, 3)}"
        missing = sum(described[column].missing for column in columns)
        lines.append(ColumnReading(name, "block", detail, missing))
    return Reading(
        # A folder's name could tell of a person or a place.
        os.path.basename(source) if isinstance(source, str | os.PathLike) else "",
        len(X) + sum(left_out.values()),
        tuple((reason, count) for reason, count in left_out.items() if count),
        len(X),
        tuple(lines),
        block_columns=tuple((name, tuple(columns)) for name, columns in blocks.items()),
    )


def _describe(X: pd.DataFrame) -> dict[str, ColumnReading]:
    """Each covariate's kind, its range or its levels, and its gaps."""
    is_number = np.array([dtype.kind == "f" for dtype in X.dtypes], bool)
    numbers = X.iloc[:, is_number].to_numpy(float)
    ends = (extreme.reduce(numbers).tolist() for extreme in (np.fmin, np.fmax))
    described = {
        name: ColumnReading(name, "continuous", f"{low:.6g} to {high:.6g}" * (low == low), missing)
        for name, low, high, missing in zip(
            X.columns[is_number].tolist(),
            *ends,
            np.isnan(numbers).sum(axis=0).tolist(),
            strict=True,
        )
    }
    for name, column in X.iloc[:, ~is_number].items():
        missing, *counts = np.bincount(
            column.array.codes + 1, minlength=len(column.cat.categories) + 1
        )
        levels = zip(column.cat.categories, counts, strict=True)
        detail = listing((f"{level} ({count:,})" for level, count in levels), 8)
        kind = "ordinal" if column.cat.ordered else "nominal"
        described[name] = ColumnReading(name, kind, detail, int(missing))
    return described


def refuse(problems: Sequence[str]) -> None:
    """Stop with one error that has every problem, if there is any."""
    if len(problems) == 1:
        raise DataError(problems[0])
    if problems:
        shown = [f"({k}) {problem}" for k, problem in enumerate(problems[:30], 1)]
        more = [f"And {len(problems) - 30:,} more."] * (len(problems) > 30)
        raise DataError("\n".join([f"There are {len(problems):,} problems.", *shown, *more]))
