"""Covariates that have been checked, which inner layers pass around and subset."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survkern.arrays import Floats, Rows
from survkern.cohort import plausibility
from survkern.cohort.columns import Name, as_frame, matched_frame, spelt_as
from survkern.cohort.encoding import (
    encode,
    encode_block,
    encode_first,
    positions_of,
    warn_of_unseen,
)
from survkern.cohort.limits import check_size
from survkern.cohort.schema import EMPTY, Schema, Variable, learn_variable, recode
from survkern.errors import DataError, MissingValueWarning, listing, quoted, warn

Blocks = Mapping[str, Sequence[Name]]
KEEP = "survkern.keep"  # In a frame's attrs: the columns that the user insists are covariates.


@dataclass(frozen=True, eq=False)
class Covariates:
    """One array per variable, with NaN for its gaps."""

    schema: Schema
    columns: list[Floats]
    # The user's own table, which only other libraries' models read again.
    frame: pd.DataFrame | None = None
    frame_rows: Rows | None = None
    learned: bool = False  # Whether the schema describes exactly these rows.

    @classmethod
    def learn(
        cls, X: Any, weight: Floats | None = None, blocks: Blocks | None = None
    ) -> "Covariates":
        """Learn the schema from training rows, and encode them."""
        if isinstance(X, Covariates):
            return X.relearned(weight)
        frame = as_frame(X)
        if 0 in frame.shape:
            raise DataError(f"X has {frame.shape[0]} rows and {frame.shape[1]} columns.")
        check_size("columns", frame.shape[1])
        members = _members(frame.columns, blocks or {})
        alone = (
            frame.drop(columns=frame.columns[np.concatenate([*members.values()])])
            if members
            else frame
        )
        found = []
        for name, column in alone.items():
            if not isinstance(name, str | int):
                raise DataError(f"Column names must be text or whole numbers, not {name!r}.")
            found.append(learn_variable(name, *encode_first(name, column), weight))
            plausibility.check_training(found[-1][0])
        for block, positions in members.items():
            names = np.asarray(frame.columns, object)[positions]
            matrix = encode_block(frame, positions)
            found.append(learn_variable(block, "block", tuple(map(str, names)), matrix, weight))
        return cls(tuple(v for v, _ in found), [x for _, x in found], frame, learned=True)

    @classmethod
    def read(cls, X: Any, schema: Schema) -> "Covariates":
        """Encode new rows, each by itself, under a learned schema, and check their units."""
        if isinstance(X, Covariates):
            return X.under(schema)
        frame = as_frame(X)
        alone = matched_frame(X, [variable.name for variable in schema if variable.kind != "block"])
        columns = []
        for v in schema:
            if v.kind == "block":
                columns.append(encode_block(frame, positions_of(v.levels, frame.columns)))
            else:
                columns.append(encode(v.name, v.kind, v.levels, alone[v.name]))
            plausibility.check_new(v, columns[-1], frame.index)
        return cls(schema, columns, frame)

    @functools.cached_property
    def position(self) -> dict[Name, int]:
        """Each variable's place in the schema."""
        return {variable.name: k for k, variable in enumerate(self.schema)}

    @property
    def names(self) -> list[Name]:
        """The variables' names."""
        return list(self.position)

    @property
    def rows(self) -> int:
        """The number of patients."""
        return len(self.columns[0])

    @property
    def kept(self) -> tuple[Name, ...]:
        """The columns that the user insists are covariates, whatever they look like."""
        return () if self.frame is None else tuple(self.frame.attrs.get(KEEP, ()))

    def __getitem__(self, name: Name) -> Floats:
        return self.columns[self.position[name]]

    def variable(self, name: Name) -> Variable:
        """What the schema says of one variable."""
        return self.schema[self.position[name]]

    def filled(self, k: int) -> Floats:
        """The ``k``-th variable, with its gaps filled as in the training rows."""
        variable, x = self.schema[k], self.columns[k]
        if (self.learned and not variable.missing) or not (gaps := np.isnan(x)).any():
            return x
        return np.where(gaps, variable.means if variable.kind == "block" else variable.fill, x)

    def take(self, rows: Rows) -> "Covariates":
        """Some of the patients, under the same schema."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        in_frame = rows if self.frame_rows is None else self.frame_rows[rows]
        return Covariates(self.schema, [x[rows] for x in self.columns], self.frame, in_frame)

    def select(self, positions: Iterable[int]) -> "Covariates":
        """Some of the variables."""
        chosen = list(positions)
        schema = tuple(self.schema[k] for k in chosen)
        return replace(self, schema=schema, columns=[self.columns[k] for k in chosen])

    def relearned(self, weight: Floats | None = None) -> "Covariates":
        """The same patients, under a schema learned from them alone."""
        if self.learned:
            return self
        pairs = zip(self.schema, self.columns, strict=True)
        found = [learn_variable(v.name, v.kind, v.levels, x, weight) for v, x in pairs]
        schema, columns = tuple(v for v, _ in found), [x for _, x in found]
        return replace(self, schema=schema, columns=columns, learned=True)

    def under(self, schema: Schema) -> "Covariates":
        """The same patients, under a schema that was learned from other rows of their table."""
        if schema is self.schema:
            return self
        columns = []
        for wanted in schema:
            own = self.variable(wanted.name) if wanted.name in self.position else None
            if own is None or (own.kind == "block" and own.levels != wanted.levels):
                return Covariates.read(
                    self.as_given(), schema
                )  # Its columns are grouped otherwise.
            columns.append(_recoded(self[wanted.name], own, wanted))
        return Covariates(schema, columns, self.frame, self.frame_rows)

    def given_names(self) -> list[Name]:
        """The names of the user's columns that the variables hold, in the table's order."""
        if self.frame is None or all(variable.kind != "block" for variable in self.schema):
            return self.names
        held = [n for v in self.schema for n in (v.levels if v.kind == "block" else [v.name])]
        names = np.asarray(self.frame.columns, object)
        whole = len(held) == len(names)
        return list(names if whole else names[np.sort(positions_of(held, self.frame.columns))])

    def as_given(self) -> pd.DataFrame:
        """These rows and variables of the user's own table."""
        assert self.frame is not None
        frame = self.frame if self.frame_rows is None else self.frame.take(self.frame_rows)
        names = self.given_names()
        return frame if names == frame.columns.tolist() else frame[spelt_as(names, list(frame))]

    def warn_of_gaps(self, own_effect: bool = False) -> None:
        """Say which variables have gaps, and what becomes of them."""
        counts = {
            v.name: v.missing if self.learned else np.count_nonzero(np.isnan(x))
            for v, x in zip(self.schema, self.columns, strict=True)
        }
        if found := listing((f"{name!r} ({n:,})" for name, n in counts.items() if n), 20):
            what = (
                "have an effect of their own, which is neutral if the training rows had few or none"
                if own_effect
                else "were filled with the training rows' median or most frequent level"
            )
            in_r = (
                " Plain R drops incomplete rows instead; so does complete_cases (--complete-cases)."
            )
            warn(f"Missing values {what}: {found}.{in_r * self.learned}", MissingValueWarning)


def _recoded(x: Floats, own: Variable, wanted: Variable) -> Floats:
    if wanted.levels == EMPTY:
        return np.zeros(len(x))
    if wanted.kind != "nominal" or wanted.levels == own.levels:
        return x
    codes = recode(x, own.levels, wanted.levels)
    if len(unseen := np.unique(x[(codes < 0) & (x >= 0)])):
        warn_of_unseen(own.name, [own.show(code) for code in unseen])
    return codes


def _members(columns: pd.Index, blocks: Blocks) -> dict[str, Rows]:
    """The positions of each block's columns."""
    if not isinstance(blocks, Mapping):
        raise DataError('blocks must map a name to its columns: {"genes": [...]}.')
    members, uses = {}, np.zeros(len(columns), int)
    for block, names in blocks.items():
        if isinstance(names, str) or not isinstance(block, str) or not len(names):
            raise DataError(f"Block {block!r} needs a name that is text, and a list of columns.")
        members[block] = positions_of(list(names), columns)
        np.add.at(uses, members[block], 1)
    if (uses > 1).any():
        raise DataError(f"Columns {quoted(columns[uses > 1])} are in more than one block.")
    if taken := [block for block in blocks if block in columns]:
        raise DataError(f"Block {taken[0]!r} has the name of a column. Give it another.")
    return members


def complete_cases(X: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, Any]:
    """Keep the rows with no missing covariate, as R does by default.

    Examples
    --------
    >>> X, y = complete_cases(*sk.load_dataset("lung"))
    >>> len(X)
    168
    """
    frame = as_frame(X)
    complete = frame.notna().all(axis="columns").to_numpy()
    return frame[complete], y[complete]
