"""Reading one column of a file as a covariate."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.cohort.covariates import kind_of
from survkern.cohort.labels import NUMBER, label, level_key, level_order, tidy
from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice, listing, quoted
from survkern.files import screening
from survkern.files.numbers import DecimalMark, stray_error

# A kind, or an ordinal variable's levels in order.
Declared = str | Sequence[object]


class Reading(NamedTuple):
    """How one column was read."""

    column: str
    role: str
    detail: str = ""
    missing: int = 0


def read_covariate(column: pd.Series, declared: Declared | None, decimal: DecimalMark) -> pd.Series:
    """The column with its dtype: the declared one, or the one that its cells suggest."""
    if declared is not None:
        return _as_declared(column, declared, decimal)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_levels(column)
    numbers, stray = decimal.read(column)
    if stray.empty:
        return numbers
    if screening.is_spoilt_number(numbers, stray):
        raise stray_error(stray, "Mend it, or declare the column nominal or ordinal, or drop it.")
    return as_levels(column)


def read_numbers(column: pd.Series, decimal: DecimalMark) -> pd.Series:
    """A column that must hold numbers."""
    numbers, stray = decimal.read(column)
    if len(stray):
        raise stray_error(stray)
    return numbers


def as_levels(column: pd.Series) -> pd.Series:
    """A categorical in which each level has its commonest spelling. A factor keeps its order."""
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    codes, values = (
        (column.array.codes, column.cat.categories) if is_factor else pd.factorize(column)
    )
    spellings = [tidy(label(value)) for value in values]
    keys = [level_key(spelling) for spelling in spellings]
    chosen: dict[str, str] = {}
    for k in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(keys)), stable=True):
        chosen.setdefault(keys[k], spellings[k])
    levels = list(dict.fromkeys(chosen[key] for key in keys))
    if not is_factor:
        levels.sort(key=level_order)
    place = {level: k for k, level in enumerate(levels)}
    recoded = np.array([*(place[chosen[key]] for key in keys), -1])[codes]
    categorical = pd.Categorical.from_codes(recoded, levels, is_factor and column.cat.ordered)
    return pd.Series(categorical, column.index, name=column.name)


def _as_declared(column: pd.Series, declared: Declared, decimal: DecimalMark) -> pd.Series:
    if not isinstance(declared, str):
        order = [tidy(label(level)) for level in declared]
        numeric = all(re.fullmatch(NUMBER, level) for level in order)
        return _in_order(as_levels(read_numbers(column, decimal) if numeric else column), order)
    check_choice(f"The kind of {column.name!r}", declared, ("continuous", "ordinal", "nominal"))
    if declared == "continuous":
        return read_numbers(column, decimal)
    if declared == "nominal":
        return as_levels(column).cat.as_unordered()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_levels(column).cat.as_ordered()
    numbers, stray = decimal.read(column)
    if len(stray):
        raise DataError(
            f"Column {column.name!r} is text, so give its levels in order, as in --ordinal "
            f"{column.name}=low,mid,high. It has {quoted(as_levels(column).cat.categories)}."
        )
    return as_levels(numbers).cat.as_ordered()


def _in_order(column: pd.Series, order: list[str]) -> pd.Series:
    spelt = {level_key(level): level for level in order}
    if len(spelt) < len(order):
        raise DataError(f"The order given for {column.name!r} repeats a level: {quoted(order)}.")
    if unranked := [level for level in column.cat.categories if level_key(level) not in spelt]:
        raise DataError(
            f"Column {column.name!r} has {quoted(unranked)}, which its known levels lack."
        )
    renamed = column.cat.rename_categories(lambda level: spelt[level_key(level)])
    return renamed.cat.set_categories(order, ordered=True)


def describe(column: pd.Series) -> Reading:
    """A covariate's kind, its range or its levels, and its gaps."""
    kind = kind_of(column)
    if kind == "continuous":
        detail = f"{column.min():.6g} to {column.max():.6g}" if column.count() else ""
    else:
        counts = column.value_counts(sort=False)
        check_size("levels", len(counts), f"Column {column.name!r}")
        detail = listing((f"{level} ({count:,})" for level, count in counts.items()), 8)
    return Reading(str(column.name), kind, detail, int(column.isna().sum()))
