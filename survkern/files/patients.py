"""New patients from a file, read as a fitted model expects them."""

import os
from typing import Any

import pandas as pd

from survkern.files.covariates import Reading, as_levels, describe, read_numbers
from survkern.files.screening import named_like_id
from survkern.files.tables import FileOptions, read_table
from survkern.schema import Schema


def read_patients(
    path: str | os.PathLike[str],
    model: Any,
    *,
    id: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the columns that a fitted model needs. The other parameters are `read_cohort`'s.

    The kinds come from the model, so one row reads the same as a thousand.

    Examples
    --------
    >>> X, y = sk.read_cohort(sk.EXAMPLE_FILE, "days", "died", id="patient", show=False)
    >>> read_patients(sk.EXAMPLE_FILE, sk.CoxPH().fit(X, y)).shape
    (400, 6)
    """
    return read_patients_file(path, model.schema_, id, FileOptions(encoding, decimal, sheet))[0]


def read_patients_file(
    path: str | os.PathLike[str], schema: Schema, id: str | None, options: FileOptions
) -> tuple[pd.DataFrame, list[Reading]]:
    """`read_patients`, with the account of its columns. The index is the ID, if there is one."""
    table = read_table(path, [variable.name for variable in schema], options)
    covariates, readings = {}, {}
    for variable in schema:
        column = table.find(variable.name)
        if variable.kind == "continuous":
            read = read_numbers(column, table.decimal)
        elif variable.kind == "ordinal" and not len((numbers := table.decimal.read(column))[1]):
            read = as_levels(numbers[0])
        else:
            read = as_levels(column)
        covariates[variable.name] = read
        readings[column.name] = describe(read)._replace(role=variable.kind)
    spare = [column for column in table.columns if column.name not in readings]
    ids = table.find(id) if id else next((c for c in spare if named_like_id(c.name)), None)
    X = pd.DataFrame(covariates).reset_index(drop=True)
    if ids is not None:
        X.index = pd.Index(ids)
        readings.setdefault(ids.name, Reading(ids.name, "ID"))
    return X, [readings.get(c.name, Reading(c.name, "not needed")) for c in table.columns]
