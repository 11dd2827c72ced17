"""A block of measurements in a second file, joined to the cohort by patient ID."""

import re
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Rows
from survkern.cohort.labels import level_key
from survkern.cohort.limits import check_size
from survkern.errors import DataError, quoted, warn
from survkern.files.formats import FileOptions, Source, name_of
from survkern.files.roles import Block, is_second_file
from survkern.files.screening import names_patients
from survkern.files.tables import Table, read_table

UNMATCHED = "not in every block"


class Joined(NamedTuple):
    """The second files' measurements, for the rows that are in them all."""

    matched: Flags  # Over the cohort's rows.
    frames: dict[str, pd.DataFrame]


def id_column(table: Table, given: int | None, taken: Set[int] = frozenset()) -> int | None:
    """The column that the user named, or else the first that is named like a patient's ID."""
    spare = (
        k for k, name in enumerate(table.names[:100]) if k not in taken and names_patients(name)
    )
    return next(spare, None) if given is None else given


def join_blocks(
    table: Table, id: int | None, blocks: Mapping[str, Block], options: FileOptions
) -> Joined:
    """Read the blocks that are second files, and warn of patients who are on one side only."""
    matched, found = np.ones(len(table.rows), bool), {}
    for name, source in blocks.items():
        if not is_second_file(source):
            continue
        if id is None:
            raise DataError(f"Name the patients' ID with id (--id), to join block {name!r} by it.")
        ids = table.column(id).text()
        frame, places = _read_block(source, ids, options._replace(sheet=None))
        if (absent := places < 0).any():
            warn(f"Left out {absent.sum():,} row(s) not in block {name!r}: {quoted(ids[absent])}.")
        if len(spare := frame.index.delete(places[~absent])):
            warn(f"Block {name!r} has {len(spare):,} not in the cohort: {quoted(spare)}.")
        matched &= ~absent
        found[name] = frame, places
    if not matched.any():
        raise DataError(f"No patient is in all of the blocks {quoted(found)}.")
    frames = {name: x.iloc[at[matched]].reset_index(drop=True) for name, (x, at) in found.items()}
    return Joined(matched, frames)


def qualified(block: str, frame: pd.DataFrame, names: Set[str]) -> pd.DataFrame:
    """The block, with its own name before these columns' names, as in ``copy_number:TP53``."""
    return frame.set_axis(
        [f"{block}:{x}" if x in names else x for x in frame.columns.tolist()], axis=1
    )


def _key(id: str | None) -> str:
    """R turns the hyphens of an ID in a header into points."""
    return re.sub(r"[\W_]+", "-", level_key(id or ""))


def _read_block(source: Source, ids: np.ndarray, options: FileOptions) -> tuple[pd.DataFrame, Rows]:
    """Patients x measurements, whichever way round the file is; and where each ID is, or -1."""
    if isinstance(source, pd.DataFrame) and not isinstance(source.index, pd.RangeIndex):
        source = source.rename_axis(index="")
    table, path, keys = read_table(source, (), options), name_of(source), list(map(_key, ids))
    known = set(keys) - {""}
    if (k := _column_of_ids(table, known)) is not None:
        columns = [j for j, name in enumerate(table.names) if name and j != k]
        patients, names = table.column(k).text(), [table.names[j] for j in columns]
    else:
        columns = [
            j for j, name in enumerate(table.names) if j and (table.plain[j] or _key(name) in known)
        ]
        patients = np.array(table.names, object)[columns]
        names = [name or "" for name in table.column(0).text()]
    theirs = pd.Index(map(_key, patients))
    if not (used := theirs.isin(known)).any():
        raise DataError(
            f"{path} has none of the cohort's IDs, such as {quoted(ids[:2])}, in its header "
            f"({quoted(table.names, 3)}) or first column ({quoted(table.column(0).text(), 2)})."
        )
    if (twice := theirs.duplicated() & used).any():
        raise DataError(f"{path} has {quoted(patients[twice])} more than once. Keep one of each.")
    check_size("columns", len(names), path)
    values = table.numbers[columns]
    for at in np.flatnonzero(~table.plain[columns]):
        values[at] = table.must_be_numbers(columns[at])
    frame = pd.DataFrame(values if k is None else values.T, patients, names, copy=False)
    # Which of two rows for one gene is meant could differ from one file to the next.
    if (unclear := frame.columns.duplicated(keep=False) | (frame.columns == "")).any():
        warn(
            f"Left out {unclear.sum():,} measurements in {path} with no name of their own: "
            f"{quoted(frame.columns[unclear].unique())}."
        )
        frame = frame.loc[:, ~unclear]
    place = dict(zip(theirs[used], np.flatnonzero(used), strict=True))
    return frame, np.array([place.get(key, -1) for key in keys])


def _column_of_ids(table: Table, known: set[str]) -> int | None:
    """Which of the first columns has most of the IDs. None if the header has."""
    in_header = len(known.intersection(map(_key, table.names)))
    if 2 * in_header > min(len(known), len(table.names)):
        return None
    first = range(min(3, len(table.names)))
    found = [len(known.intersection(map(_key, table.column(k).values.to_pylist()))) for k in first]
    return int(np.argmax(found)) if max(found) > in_header else None
