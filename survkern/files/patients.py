"""New patients from a file, read as a fitted model expects them."""

import warnings
from typing import Any

import pandas as pd

from survkern.errors import DataWarning, listing
from survkern.files.covariates import Reading, describe, read_covariate
from survkern.files.frames import as_text
from survkern.files.screening import names_patients
from survkern.files.tables import FileOptions, Source, read_table
from survkern.models.effects import AdditiveRisk


def read_patients(
    path: Source,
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
    return read_patients_file(path, model, id, FileOptions(encoding, decimal, sheet))[0]


def read_patients_file(
    path: Source, model: Any, id: str | None, options: FileOptions
) -> tuple[pd.DataFrame, list[Reading]]:
    """`read_patients`, with the account of its columns. The index is the ID, if there is one."""
    schema = model.schema_
    table = read_table(path, [variable.name for variable in schema], options)
    covariates, readings = {}, {}
    for variable in schema:
        column = table.find(variable.name)
        declared = variable.levels if variable.kind == "ordinal" else variable.kind
        read = read_covariate(column, declared, table.decimal)
        covariates[variable.name] = read
        readings[column.name] = describe(read)
    spare = [column for column in table.columns if column.name not in readings]
    ids = table.find(id) if id else next((c for c in spare if names_patients(c.name)), None)
    X = pd.DataFrame(covariates).reset_index(drop=True)
    _warn_if_far(covariates, model)
    rows = table.columns[0].index
    if ids is None and (skipped := rows[-1] - rows[0] + 1 - len(rows)):
        message = f"Passed over {skipped:,} empty row(s), and no ID says whose the rest are."
        warnings.warn(message, DataWarning, stacklevel=3)
    if ids is not None:
        X.index = pd.Index(as_text(ids))
        readings.setdefault(ids.name, Reading(ids.name, "ID"))
    return X, [readings.get(c.name, Reading(c.name, "not needed")) for c in table.columns]


def _warn_if_far(columns: dict[Any, pd.Series], model: Any) -> None:
    """Values half a range or more outside the training range suggest other units or codes."""
    for name, effect in model.effects_.items() if isinstance(model.risk_, AdditiveRisk) else ():
        column, low, high = columns[name], effect.knots[0], effect.knots[-1]
        if column.dtype.kind == "f" and high > low:
            far = column[(column - (low + high) / 2).abs() >= high - low]
            if len(far):
                cells = listing((f"{value:g} in row {row}" for row, value in far.items()), 3)
                warnings.warn(
                    f"Column {name!r} has {cells}, far outside the training rows' {low:g} to "
                    f"{high:g}. Check its units and its coding.",
                    DataWarning,
                    stacklevel=4,
                )
