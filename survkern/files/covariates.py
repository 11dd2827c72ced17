"""Reading a file's columns as covariates."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from survkern.arrays import Floats
from survkern.cohort.labels import NUMBER, are_measurements, label, level_key, level_order, tidy
from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice, quoted
from survkern.files.column import Column
from survkern.files.numbers import stray_error
from survkern.files.tables import Table

# A kind, or an ordinal variable's levels in order.
Declared = str | Sequence[object]
Values: TypeAlias = Floats | pd.Categorical


def read_covariate(
    table: Table, k: int, declared: Declared | None = None, known: Sequence[str] = ()
) -> Values:
    """A column as its declared kind, or as its cells suggest. ``known`` levels are never gaps."""
    if declared is None:
        return _as_it_looks(table, k)
    if not isinstance(declared, str):
        order = [tidy(label(level)) for level in declared]
        numeric = all(re.fullmatch(NUMBER, level) for level in order)
        column = _as_column(table, k) if numeric else table.column(k, order)
        return _in_order(column.name, as_levels(column), order)
    check_choice(f"The kind of {table.names[k]!r}", declared, ("continuous", "ordinal", "nominal"))
    if declared == "continuous":
        return table.must_be_numbers(k)
    column = table.column(k, known)
    if declared == "nominal":
        return as_levels(column).as_unordered()
    if column.ordered is not None:
        return as_levels(column).as_ordered()
    if table.as_numbers(k)[1].any():
        raise DataError(
            f"Column {column.name!r} is text, so give its levels in order, as in --ordinal "
            f"COLUMN=low,mid,high. It has {quoted(as_levels(column).categories)}."
        )
    return as_levels(_as_column(table, k)).as_ordered()


def holds_numbers(table: Table, k: int) -> bool:
    """Whether a column is numbers, or was meant to be: most are, or they have units."""
    if table.plain[k] and k not in table.grid.labels:
        return True
    if (column := table.column(k)).ordered is not None or not column.shows(r"^[^A-Za-z]*\d"):
        return False
    if len(column.values) > 5000:  # No need to read a million IDs.
        column = column._replace(codes=np.arange(5000), values=column.values[:5000])
        numbers, stray = table.decimal.read(column)
    else:
        numbers, stray = table.as_numbers(k)
    mostly = np.count_nonzero(numbers == numbers) >= stray.sum()
    return bool(mostly) or are_measurements(column.values.to_pylist())


def as_levels(column: Column) -> pd.Categorical:
    """A categorical in which each level has its commonest spelling. A factor keeps its order."""
    column.check_readable()
    # Spellings may yet be merged, but not so many.
    check_size(
        "levels", len(column.values) * (len(column.values) > 10_000), f"Column {column.name!r}"
    )
    spellings = [tidy(value) for value in column.values.to_pylist()]
    keys = [level_key(spelling) for spelling in spellings]
    chosen: dict[str, str] = {}
    for k in np.argsort(-np.bincount(column.codes + 1, minlength=len(keys) + 1)[1:], stable=True):
        chosen.setdefault(keys[k], spellings[k])
    levels = list(dict.fromkeys(chosen[key] for key in keys))
    check_size("levels", len(levels), f"Column {column.name!r}")
    if column.ordered is None:
        levels.sort(key=level_order)
    place = {level: k for k, level in enumerate(levels)}
    codes = column.by_row(np.array([place[chosen[key]] for key in keys], np.int16), -1)
    return pd.Categorical.from_codes(codes, levels, bool(column.ordered), validate=False)


def as_frame(table: Table, names: Mapping[int, str], read: Mapping[int, Values]) -> pd.DataFrame:
    """The named columns, in that order. Those not yet ``read`` are plain numbers."""
    plain = [k for k in names if k not in read]
    parts = [pd.DataFrame(table.numbers[plain].T, columns=plain, copy=False), pd.DataFrame(read)]
    frame = pd.concat(parts, axis=1)[list(names)] if read else parts[0]
    frame.columns = pd.Index(list(names.values()))
    return frame


def _as_it_looks(table: Table, k: int) -> Values:
    if not holds_numbers(table, k):
        return as_levels(table.column(k))
    numbers, stray = table.as_numbers(k)
    if stray.any():
        remedy = " Mend it, or declare it nominal or ordinal (--nominal, --ordinal), or drop it."
        raise stray_error(table.column(k), stray, remedy)
    return numbers


def _as_column(table: Table, k: int) -> Column:
    """A column of numbers, each spelt in one way."""
    codes, values = pd.factorize(table.must_be_numbers(k))
    return Column(table.names[k], codes, pa.array(map(label, values), pa.string()), table.rows)


def _in_order(name: str, values: pd.Categorical, order: list[str]) -> pd.Categorical:
    spelt = {level_key(level): level for level in order}
    if len(spelt) < len(order):
        raise DataError(f"The order given for {name!r} repeats a level: {quoted(order)}.")
    values = values.remove_unused_categories()
    if unranked := [level for level in values.categories if level_key(level) not in spelt]:
        raise DataError(f"Column {name!r} has {quoted(unranked)}, which its known levels lack.")
    renamed = values.rename_categories(lambda level: spelt[level_key(level)])
    return renamed.set_categories(order, ordered=True)
