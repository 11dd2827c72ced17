"""A cohort from a file: its outcomes, its covariates, and an account of every column."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from tabulate import tabulate

from survkern.errors import DataError, DataWarning, listing, quoted
from survkern.files import screening
from survkern.files.covariates import (
    Declared,
    Reading,
    as_levels,
    describe,
    read_covariate,
    read_numbers,
)
from survkern.files.events import describe_events, event_values
from survkern.files.tables import FileOptions, Table, read_table
from survkern.target import Target, make_target


class CohortFile(NamedTuple):
    """A cohort, and how it was read."""

    X: pd.DataFrame
    y: Target
    readings: list[Reading]


def account(readings: Sequence[Reading]) -> str:
    """How every column was read, as a plain table."""
    rows = [(*reading[:2], reading.missing or "", reading.detail) for reading in readings]
    return tabulate(rows, ("column", "read as", "missing", ""), disable_numparse=True)


def read_cohort(
    path: str | os.PathLike[str],
    time: str,
    event: str,
    *,
    event_value: object = None,
    id: str | None = None,
    drop: Sequence[str] = (),
    kinds: Mapping[str, Declared] | None = None,
    drop_invalid: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
    show: bool = True,
) -> tuple[pd.DataFrame, Target]:
    """Read a cohort from a CSV, TSV, Excel or ``.rds`` file, with one row per patient.

    Columns that look like IDs, row numbers, dates or free text are left out,
    with a warning. Anything ambiguous is an error that says how to settle it.

    Parameters
    ----------
    path : path
    time, event : str
        The outcome's columns. Names are matched whatever their letter case.
    event_value : scalar or list, optional
        What means that the event happened. It is needed unless the column is
        coded 0/1, true/false, yes/no or dead/alive.
    id : str, optional
        A column to use as the index of ``X``.
    drop : sequence of str
        Columns to leave out.
    kinds : mapping, optional
        From a column to ``"continuous"``, ``"ordinal"``, ``"nominal"``, or the
        list of an ordinal column's levels in order. A column named here is always used.
    drop_invalid : bool
        Leave out rows with a missing or negative time, or a missing event.
    encoding : str
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.
    sheet : str, optional
    show : bool
        Print how every column was read, on standard error.

    Examples
    --------
    >>> X, y = read_cohort(sk.EXAMPLE_FILE, time="days", event="died", id="patient", show=False)
    >>> X.shape
    (400, 6)
    """
    options = FileOptions(encoding, decimal, sheet)
    cohort = read_cohort_file(
        path, time, event, event_value, id, drop, kinds or {}, drop_invalid, options
    )
    if show:
        print(account(cohort.readings), file=sys.stderr)
    return cohort.X, cohort.y


def read_cohort_file(
    path: str | os.PathLike[str],
    time: str,
    event: str,
    event_value: object,
    id: str | None,
    drop: Sequence[str],
    kinds: Mapping[str, Declared],
    drop_invalid: bool,
    options: FileOptions,
) -> CohortFile:
    """`read_cohort`, with the account of its columns."""
    table = read_table(path, [time, event], options)
    roles = [(time, "time"), (event, "event"), *([(id, "ID")] if id else [])]
    roles += [
        (name, "dropped") for name in dict.fromkeys([drop] if isinstance(drop, str) else drop)
    ]
    named = [table.find(name).name for name in (*(name for name, _ in roles), *kinds)]
    if repeated := [name for name in named if named.count(name) > 1]:
        raise DataError(f"Column {repeated[0]!r} is given two roles. Give it one.")
    role_of = {name: role for name, (_, role) in zip(named, roles, strict=False)}
    declared = dict(zip(named[len(roles) :], kinds.values(), strict=True))

    table, y, details = _outcomes(table, time, event, event_value, drop_invalid)
    readings, covariates = [], {}
    for column in table.columns:
        if role := role_of.get(column.name):
            readings.append(Reading(column.name, role, details.get(role, "")))
        elif isinstance(
            read := read_covariate(column, declared.get(column.name), table.decimal), str
        ):
            readings.append(Reading(column.name, "left out", read))
        else:
            covariates[column.name] = read
            readings.append(describe(read))
    _one_row_each(
        [table.find(id)] if id else [table.find(r.column) for r in readings if r.detail == "an ID"]
    )
    if guessed := [
        f"{r.column!r} ({r.detail})" for r in readings if r.role == "left out" and r.column
    ]:
        message = f"Not used as covariates: {listing(guessed, 20)}. To use one, declare its kind."
        warnings.warn(message, DataWarning, stacklevel=3)
    if not covariates:
        raise DataError(f"{path} has no column that can be used as a covariate.")
    index = pd.Index(table.find(id)) if id else pd.RangeIndex(len(y))
    return CohortFile(pd.DataFrame(covariates).set_axis(index), y, readings)


def _outcomes(
    table: Table, time_name: str, event_name: str, event_value: object, drop_invalid: bool
) -> tuple[Table, Target, dict[str, str]]:
    """The table without its invalid rows, the target, and how its two columns were read."""
    if screening.is_date(table.find(time_name)):
        raise DataError(
            f"Column {time_name!r} holds dates. Give the time from entry, such as days."
        )
    time = read_numbers(table.find(time_name), table.decimal)
    event = as_levels(table.find(event_name))
    faults = {
        f"{time.name!r} is missing": time.isna(),
        f"{time.name!r} is negative": time < 0,
        f"{event.name!r} is missing": event.isna(),
    }
    found = "; ".join(
        f"{fault} in row(s) {listing(time.index[rows])}"
        for fault, rows in faults.items()
        if rows.any()
    )
    if found:
        valid = (time >= 0) & event.notna()
        if not (drop_invalid and valid.any()):
            raise DataError(
                f"{found}. Mend them, or leave them out with drop_invalid (--drop-invalid)."
            )
        warnings.warn(f"Left out {(~valid).sum():,} rows: {found}.", DataWarning, stacklevel=4)
        table = Table([column[valid] for column in table.columns], table.decimal)
        time, event = time[valid], event[valid]
    y = make_target(time, event, event_values(event) if event_value is None else event_value)
    details = {
        "time": f"{time.min():.6g} to {time.max():.6g}",
        "event": describe_events(event, pd.Series(y["event"], event.index)),
    }
    return table, y, details


def _one_row_each(ids: list[pd.Series]) -> None:
    """A patient with two rows would be in both the training and the test rows."""
    repeats = [column[column.duplicated() & column.notna()] for column in ids]
    if repeats and all(len(rows) for rows in repeats):
        raise DataError(
            f"Column {repeats[0].name!r} repeats {quoted(repeats[0].unique(), 3)} in row(s) "
            f"{listing(repeats[0].index, 3)}, but there must be one row per patient. "
            "If it does not identify patients, drop it."
        )
