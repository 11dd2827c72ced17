"""A block of measurements in a second file, joined to the cohort by patient ID."""

import re
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Rows
from survkern.cohort.labels import level_key, tidy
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
    table, path = read_table(source, (), options), name_of(source)
    keys = list(map(_key, ids))
    known = set(keys) - {""}
    # The IDs are along the header, or down one of the first columns.
    sides = [
        np.array(table.names, object),
        *(table.column(k).text() for k in range(len(table.names))[:3]),
    ]
    side = int(np.argmax([len(known.intersection(map(_key, labels))) for labels in sides]))
    if side:
        columns = [k for k, name in enumerate(table.names) if name and k != side - 1]
        patients, names = sides[side], [table.names[k] for k in columns]
    else:
        columns = [
            k for k, name in enumerate(table.names) if k and (table.plain[k] or _key(name) in known)
        ]
        patients, names = sides[0][columns], [tidy(name or "") for name in sides[1]]
    theirs = pd.Index(map(_key, patients))
    if not (used := theirs.isin(known)).any():
        raise DataError(
            f"{path} has none of the cohort's IDs, such as {quoted(ids[:2])}, in "
            f"its header ({quoted(table.names, 3)}) or first column ({quoted(sides[1], 2)})."
        )
    if (twice := theirs.duplicated() & used).any():
        raise DataError(
            f"{path} has {quoted(patients[twice])} more than once. Keep one sample each."
        )
    check_size("columns", len(names), path)
    values = table.numbers[columns]
    for at in np.flatnonzero(~table.plain[columns]):
        values[at] = table.must_be_numbers(columns[at])
    frame = pd.DataFrame(values.T if side else values, patients, names, copy=False)
    # Which of two rows for one gene is meant could differ from one file to the next.
    if (unclear := frame.columns.duplicated(keep=False) | (frame.columns == "")).any():
        warn(
            f"Left out {unclear.sum():,} in {path} with no name of their own: "
            f"{quoted(frame.columns[unclear].unique())}."
        )
        frame = frame.loc[:, ~unclear]
    place = dict(zip(theirs[used], np.flatnonzero(used), strict=True))
    return frame, np.array([place.get(key, -1) for key in keys])
