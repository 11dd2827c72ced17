"""Which of a table's columns are the covariates: those that the user, or a model, names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from survkern.arrays import Flags
from survkern.cohort.schema import Variable, blocks_of
from survkern.errors import DataError, listing, quoted
from survkern.files import screening
from survkern.files.blocks import qualified
from survkern.files.covariates import Declared, Values, as_frame, read_covariate
from survkern.files.roles import Places
from survkern.files.tables import Table, refuse_duplicates


class Chosen(NamedTuple):
    """The covariates that could be read, and what is wrong with the others."""

    X: pd.DataFrame
    names: dict[int, str]  # What ``X`` calls the table's columns.
    blocks: dict[str, list[str]]
    left_out: dict[int, str]  # With what each is instead.
    problems: list[str]


def choose(table: Table, at: Places, firsts: Flags, joined: Mapping[str, pd.DataFrame]) -> Chosen:
    """The named columns, or all that can be covariates, judged by each patient's first row."""
    insisted = {*at.kinds, *at.keep} - at.roles.keys()
    offered = range(len(table.names)) if at.use is None else at.use
    offered = [k for k in offered if k not in at.roles and k not in insisted]
    left_out, problems = screening.screen(table.take(firsts), offered), []
    doubtful = [k for k, reason in left_out.items() if reason == screening.MAYBE_ID]
    if at.use is None and doubtful:
        problems.append(
            f"{quoted(table.names[k] for k in doubtful)} may be IDs or measurements: the values "
            "are whole numbers that never repeat. Say which with id (--id), drop (--drop) or "
            "keep (--keep)."
        )
    elif at.use is not None:
        unfit = {
            k: why
            for k, why in left_out.items()
            if not table.plain[k] or why in ("empty", "a date")
        }
        if left_out := unfit:
            found = listing((f"{table.names[k]!r} ({why})" for k, why in unfit.items()), 20)
            problems.append(f"These are no covariates: {found}. To insist, use keep (--keep).")
    own = [k for k in offered if k not in left_out] + sorted(insisted)
    in_blocks = [k for columns in at.blocks.values() for k in columns]
    names = {
        k: table.names[k]
        for k in [*(sorted(own) if at.use is None else _in_order(own, at.use)), *in_blocks]
    }
    try:
        refuse_duplicates(names.values())
    except DataError as error:
        problems.append(str(error))
        names = {k: name for name, k in {name: k for k, name in names.items()}.items()}
    X, names = _read(
        table, names, {**dict.fromkeys(in_blocks, "continuous"), **at.kinds}, {}, problems
    )
    blocks = {
        name: [names[k] for k in columns if k in names] for name, columns in at.blocks.items()
    }
    taken, parts = set(table.names), [X]
    for name, frame in joined.items():
        parts.append(qualified(name, frame, taken))
        blocks[name] = parts[-1].columns.tolist()
        taken.update(blocks[name])
    return Chosen(pd.concat(parts, axis=1) if joined else X, names, blocks, left_out, problems)


def choose_by_schema(
    table: Table, variables: Sequence[Variable], joined: Mapping[str, pd.DataFrame]
) -> Chosen:
    """The columns that models need, with the kinds that they were fitted with."""
    kinds: dict[str, Declared] = {}
    levels: dict[str, Sequence[str]] = {}
    blocks = {name: list(columns) for name, columns in blocks_of(variables).items()}
    for v in variables:
        if v.kind == "block":
            kinds |= dict.fromkeys(v.levels, "continuous")
        # Where two models differ, numbers can still be read as levels.
        elif v.name not in kinds or v.kind == "continuous":
            kinds[str(v.name)] = v.levels if v.kind == "ordinal" else v.kind
            levels[str(v.name)] = v.levels
    parts, absent = [], dict(kinds)
    for name, frame in joined.items():
        frame = qualified(
            name, frame, {x.removeprefix(f"{name}:") for x in kinds if x.startswith(f"{name}:")}
        )
        parts.append(frame.loc[:, frame.columns.isin(absent.keys())])
        for column in parts[-1].columns.tolist():
            del absent[column]
    for name, columns in blocks.items():
        lacking = [column for column in columns if column in absent]
        if lacking and (name in joined or set(table.names).isdisjoint(lacking)):
            raise DataError(
                f"Block {name!r} lacks {quoted(lacking, 3)}. If it is in a second file, name that "
                f"with blocks (--block {name}=FILE)."
            )
    names, problems = dict(zip(table.find(absent), absent, strict=True)), list[str]()
    declared = {k: kinds[name] for k, name in names.items()}
    known = {k: levels.get(name, ()) for k, name in names.items()}
    X, names = _read(table, names, declared, known, problems)
    if joined and not problems:
        X = pd.concat([X, *parts], axis=1)[list(kinds)]
    return Chosen(X, names, blocks, {}, problems)


def read_columns(table: Table, names: Sequence[str], problems: list[str]) -> pd.DataFrame:
    """Some named columns, as their cells suggest."""
    return _read(table, dict(zip(table.find(names), names, strict=True)), {}, {}, problems)[0]


def _in_order(columns: list[int], first: list[int]) -> list[int]:
    present = set(columns)
    return list(dict.fromkeys([*(k for k in first if k in present), *columns]))


def _read(
    table: Table,
    names: dict[int, str],
    kinds: Mapping[int, Declared],
    levels: Mapping[int, Sequence[str]],
    problems: list[str],
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The columns that can be read, and their names. The others add to ``problems``."""
    read: dict[int, Values] = {}
    plain, failed = table.plain.tolist(), set()
    for k in names:
        as_is = isinstance(kind := kinds.get(k, "continuous"), str) and kind == "continuous"
        if not (as_is and plain[k] and k not in table.grid.labels):
            try:
                read[k] = read_covariate(table, k, kinds.get(k), levels.get(k, ()))
            except DataError as error:
                problems.append(str(error))
                failed.add(k)
    names = {k: name for k, name in names.items() if k not in failed}
    return as_frame(table, names, read), names
