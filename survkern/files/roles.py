"""What the user says of a file's columns, and where those columns are."""

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from survkern.cohort.labels import name_key
from survkern.errors import DataError, check_choice
from survkern.files.covariates import Declared
from survkern.files.formats import Source
from survkern.files.tables import Table

# A pattern of names, a list of names, or a second file.
Block = Source | Sequence[str]
_SINGLE = ("time", "event", "censor_time", "start", "entry", "weights", "id", "cluster")


class Places(NamedTuple):
    """The positions of the columns that `Roles` names."""

    time: int
    event: int
    censor_time: int | None
    start: int | None
    entry: int | None
    weights: int | None
    id: int | None
    cluster: int | None
    use: list[int] | None
    keep: list[int]
    kinds: dict[int, Declared]
    blocks: dict[str, list[int]]  # Those that are in the file itself.
    roles: dict[int, str]  # Of the columns that are no covariates.


@dataclass(frozen=True)
class Roles:
    """`read_cohort` describes each."""

    time: str
    event: str
    event_value: object = None
    censored_value: object = None
    censor_time: str | None = None
    start: str | None = None
    entry: str | None = None
    weights: str | None = None
    id: str | None = None
    cluster: str | None = None
    use: Sequence[str] | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    kinds: Mapping[str, Declared] = field(default_factory=dict)
    blocks: Mapping[str, Block] = field(default_factory=dict)
    repeated: str | None = None
    drop_invalid: bool = False
    complete_cases: bool = False
    outcome_name: str | None = None
    time_unit: str | None = None

    def __post_init__(self) -> None:
        if self.repeated is not None:
            check_choice("repeated", self.repeated, ("first", "cluster"))

    @property
    def named(self) -> list[str]:
        """The columns that have a part of their own."""
        return [name for part in _SINGLE if (name := getattr(self, part)) is not None]

    def locate(self, table: Table) -> Places:
        """Find the columns, and refuse one that has two roles."""
        found = iter(table.find(self.named))
        single = {part: None if getattr(self, part) is None else next(found) for part in _SINGLE}
        use = None if self.use is None else table.find(_split(self.use, table))
        keep = table.find(_split(self.keep, table))
        kinds = dict(zip(table.find(self.kinds), self.kinds.values(), strict=True))
        given = [(k, part.replace("_", " ")) for part, k in single.items() if k is not None]
        # An ID can be the cluster, and a cluster a covariate. Keeping a time insists on it.
        given = [(k, "ID" if role == "id" else role) for k, role in given if role != "cluster"]
        given += [(k, "dropped") for k in _all_named(_split(self.drop, table), table)]
        times = (single["time"], single["censor_time"], single["entry"])
        given += [(k, "") for k in (*(use or ()), *kinds, *keep) if k not in keep or k not in times]
        roles: dict[int, str] = {}
        for k, role in given:
            if roles.setdefault(k, role) != role:
                raise DataError(f"Column {table.names[k]!r} is given two roles. Give it one.")
        if single["cluster"] is not None:
            roles.setdefault(single["cluster"], "cluster")
        blocks = {}
        for name, block in self.blocks.items():
            if not is_second_file(block):
                blocks[name] = [k for k in _block_columns(name, block, table) if k not in roles]
                if not blocks[name]:
                    raise DataError(f"Block {name!r} has no columns that are not used otherwise.")
                roles |= dict.fromkeys(blocks[name], "block")
        roles = {k: role for k, role in roles.items() if role}
        return Places(**single, use=use, keep=keep, kinds=kinds, blocks=blocks, roles=roles)  # type: ignore[arg-type]


def is_second_file(block: Block) -> bool:
    """Whether a block is a table of its own, and not some of the cohort's columns."""
    if isinstance(block, str):
        return os.path.isfile(block)
    return isinstance(block, os.PathLike) or hasattr(block, "columns")


def _block_columns(name: str, block: Block, table: Table) -> list[int]:
    if not isinstance(block, str):
        return table.find(block)  # type: ignore[arg-type]
    fits = re.compile(fnmatch.translate(block), re.IGNORECASE).match
    if not (found := [k for k, heading in enumerate(table.names) if heading and fits(heading)]):
        raise DataError(f"Block {name!r}: {block!r} is no file, and matches no column's name.")
    return found


def _split(names: Sequence[str], table: Table) -> list[str]:
    """Commas part names, unless they are in one."""
    known = set(map(name_key, table.names)) if any("," in str(name) for name in names) else set()
    return [
        part
        for name in map(str, names)
        for part in ([name] if "," not in name or name_key(name) in known else name.split(","))
    ]


def _all_named(names: Sequence[str], table: Table) -> list[int]:
    """As `Table.find`, but a name that several columns have means them all."""
    spelt = set(table.spell(names))
    return [k for k, name in enumerate(table.names) if name in spelt]
