"""New patients from a file, read as a fitted model expects them."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from survkern.cohort.schema import Schema
from survkern.errors import warn
from survkern.files.blocks import UNMATCHED, id_column, join_blocks
from survkern.files.choosing import choose_by_schema
from survkern.files.formats import FileOptions, Source
from survkern.files.reading import READING, Reading, record, refuse
from survkern.files.roles import Block
from survkern.files.tables import NO_PATIENT, read_table


class Fitted(Protocol):
    """Any fitted or loaded model."""

    @property
    def schema_(self) -> Schema:
        """Its variables."""


def read_patients(
    path: Source,
    model: Fitted,
    *,
    id: str | None = None,
    blocks: Mapping[str, Block] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the columns that a fitted model needs. The other parameters are `read_cohort`'s.

    The kinds come from the model, so one row reads the same as a thousand. The index is
    the ID, if there is one. ``blocks`` is needed only for those in a second file.

    Examples
    --------
    >>> X, y = sk.read_cohort(sk.EXAMPLE_FILE, "days", "died", id="patient", show=False)
    >>> read_patients(sk.EXAMPLE_FILE, sk.CoxPH().fit(X, y)).shape
    (400, 6)
    """
    options = FileOptions(encoding, decimal, sheet)
    return read_patients_file(path, model.schema_, id, blocks or {}, options)[0]


def read_patients_file(
    source: Source,
    schema: Schema,
    id: str | None,
    blocks: Mapping[str, Block],
    options: FileOptions,
) -> tuple[pd.DataFrame, Reading]:
    """`read_patients`, with the record of its reading."""
    wanted = [variable.name for variable in schema if variable.kind != "block"]
    table = read_table(source, wanted + [id] * (id is not None), options)
    needed = {k for k, name in enumerate(table.names) if name in wanted}
    at = id_column(table, None if id is None else table.find([id])[0], needed)
    joined = join_blocks(table, at, blocks, options)
    if at is None and (skipped := np.ptp(table.rows) + 1 - len(table.rows)):
        warn(f"Passed over {skipped:,} empty row(s), and no ID says whose the rest are.")
    left_out = {NO_PATIENT: table.margin, UNMATCHED: int(np.count_nonzero(~joined.matched))}
    table = table.take(joined.matched)
    chosen = choose_by_schema(table, schema, joined.frames)
    refuse(chosen.problems)
    X = chosen.X
    if at is not None:
        X.index = pd.Index(table.column(at).text(), name=table.names[at])
    roles = {} if at is None else {at: ("ID", "")}
    X.attrs[READING] = reading = record(source, table.names, roles, chosen, left_out)
    return X, reading
