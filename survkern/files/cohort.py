"""A cohort from a file: its outcomes, its covariates, and an account of every column."""

import functools
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
from tabulate import tabulate

from survkern.cohort.labels import label, one_or_more
from survkern.cohort.target import Target
from survkern.errors import DataError, DataWarning, listing, quoted
from survkern.files import screening
from survkern.files.covariates import Declared, Reading, describe, read_covariate
from survkern.files.frames import as_text
from survkern.files.outcomes import read_outcomes
from survkern.files.tables import FileOptions, Source, Table, read_table


@dataclass(frozen=True)
class Roles:
    """What the user says of a file's columns. `read_cohort` describes each."""

    time: str
    event: str
    event_value: object = None
    id: str | None = None
    drop: Sequence[str] = ()
    kinds: Mapping[str, Declared] = field(default_factory=dict)
    keep: Sequence[str] = ()  # Covariates, whatever they look like.
    drop_invalid: bool = False

    def by_column(self, table: Table) -> dict[str, str]:
        """The role of each column that is no covariate, by its name in the table."""
        given = [(self.time, "time"), (self.event, "event"), *((n, "dropped") for n in self.drop)]
        given += [(self.id, "ID")] if self.id else []
        given += [(name, "covariate") for name in (*self.kinds, *self.keep)]
        roles: dict[str, str] = {}
        for name, role in given:
            if roles.setdefault(table.find(name).name, role) != role:
                raise DataError(f"Column {name!r} is given two roles. Give it one.")
        return {name: role for name, role in roles.items() if role != "covariate"}


class CohortFile(NamedTuple):
    """A cohort, and how it was read."""

    X: pd.DataFrame
    y: Target
    readings: list[Reading]


def account(readings: Sequence[Reading]) -> str:
    """How every column was read, as a plain table."""
    rows = [(*reading[:2], reading.missing or "", reading.detail) for reading in readings]
    return tabulate(rows, ("column", "read as", "missing", "values"), disable_numparse=True)


def read_cohort(
    path: Source,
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
    path : path or DataFrame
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
    dropped = one_or_more(drop)
    roles = Roles(time, event, event_value, id, dropped, kinds or {}, drop_invalid=drop_invalid)
    cohort = read_cohort_file(path, roles, FileOptions(encoding, decimal, sheet))
    if show:
        print(account(cohort.readings), file=sys.stderr)
    return cohort.X, cohort.y


def read_cohort_file(path: Source, roles: Roles, options: FileOptions) -> CohortFile:
    """`read_cohort`, with the account of its columns."""
    table = read_table(path, [roles.time, roles.event], options)
    role_of = roles.by_column(table)
    table, y, details = read_outcomes(
        table, roles.time, roles.event, roles.event_value, roles.drop_invalid
    )
    kinds = {table.find(name).name: kind for name, kind in roles.kinds.items()}
    wanted = {*kinds, *(table.find(name).name for name in roles.keep)}
    readings, covariates, guessed = [], {}, []
    for column in table.columns:
        name = column.name
        read = functools.cache(
            functools.partial(read_covariate, column, kinds.get(name), table.decimal)
        )
        if name in role_of:
            readings.append(Reading(name, role_of[name], details.get(role_of[name], "")))
        elif name not in wanted and (reason := screening.reason_to_leave_out(column, read)):
            readings.append(Reading(name, "left out", reason))
            guessed += [f"{name!r} ({reason})"] if name else []
            if screening.names_patients(name) and not roles.id:
                _one_row_each(column)
        else:
            covariates[name] = read()
            readings.append(describe(read()))
    if guessed:
        message = f"Not used as covariates: {listing(guessed, 20)}. To use one, declare its kind."
        warnings.warn(message, DataWarning, stacklevel=3)
    if not covariates:
        raise DataError("There is no column that can be used as a covariate.")
    index = (
        pd.Index(_one_row_each(as_text(table.find(roles.id))))
        if roles.id
        else pd.RangeIndex(len(y))
    )
    return CohortFile(pd.DataFrame(covariates).set_axis(index), y, readings)


def _one_row_each(ids: pd.Series) -> pd.Series:
    """A patient with two rows would be in both the training and the test rows."""
    if len(repeats := ids[ids.duplicated() & ids.notna()]):
        raise DataError(
            f"Column {ids.name!r} repeats {quoted(map(label, repeats.unique()), 3)} in row(s) "
            f"{listing(repeats.index, 3)}, but there must be one row per patient. "
            "If it does not identify patients, drop it."
        )
    return ids
