"""From a data frame's columns to numbers: values, ranks or level codes, with NaN for gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name, spelt_as
from survkern.cohort.labels import are_measurements, label, level_key, level_order
from survkern.cohort.limits import LARGEST_NUMBER, check_size
from survkern.cohort.schema import EMPTY, UNSEEN, Kind
from survkern.errors import DataError, listing, quoted, warn

_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def kind_of(column: pd.Series) -> Kind:
    """A column's kind, from its dtype."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordinal" if dtype.ordered else "nominal"
    if dtype.kind in "iuf":
        return "continuous"
    holds = pd.api.types.infer_dtype(column)
    if holds in _NUMERIC_OBJECTS:
        return "continuous"
    if holds not in {"string", "boolean", "mixed", "mixed-integer"}:
        raise DataError(
            f"Column {column.name!r} holds {holds} values. Turn it into a number or drop it."
        )
    return "nominal"


def _factorise(column: pd.Series) -> tuple[Rows, list[str], Any]:
    """Each row's index into the labels (-1 when missing), and which labels occur."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.dtype.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except TypeError as error:
            raise DataError(f"Column {column.name!r} must hold numbers or text: {error}") from None
    occurs = np.bincount(codes.astype(np.intp) + 1, minlength=len(values) + 1)[1:] > 0
    return codes, [label(value) for value in np.asarray(values, object).tolist()], occurs


def encode_first(name: Name, column: pd.Series) -> tuple[Kind, tuple[str, ...], Floats]:
    """A training column's kind, its levels in its own order or else in R's, and its numbers."""
    if (kind := kind_of(column)) == "continuous":
        return kind, (), _numbers(name, column)
    codes, labels, occurs = _factorise(column)
    known = [text for text, seen in zip(labels, occurs, strict=True) if seen or kind == "ordinal"]
    check_size("levels", len(known), f"Column {name!r}")
    if not isinstance(column.dtype, pd.CategoricalDtype):
        known.sort(key=level_order)
        _refuse_false_levels(column, known)
    index = {text: k for k, text in enumerate(dict.fromkeys(known))}
    return kind, tuple(index), _coded(codes, labels, index, kind)


def _coded(codes: Rows, labels: list[str], index: dict[str, int], kind: Kind) -> Floats:
    table = [index.get(text, UNSEEN) + (kind == "ordinal") for text in labels]
    return np.array([*table, np.nan])[codes]


def _refuse_false_levels(column: pd.Series, labels: list[str]) -> None:
    # Whole numbers as text are codes, such as a hospital's.
    if are_measurements(labels) and (odd := [text for text in labels if not text.isdecimal()]):
        stray = sorted(odd, key=level_order, reverse=True)
        problem = f"holds numbers as text ({quoted(stray, 3)}). Convert it"
    elif len(labels) == len(column) > 20:
        problem = "has different text in every row, like an ID. Drop it"
    else:
        return
    raise DataError(f"Column {column.name!r} {problem}, or make it a categorical.")


def encode(name: Name, kind: Kind, levels: tuple[str, ...], column: pd.Series) -> Floats:
    """The column as numbers, with NaN where it is missing."""
    if kind == "continuous":
        return _numbers(name, column)
    if levels == EMPTY:
        return np.zeros(len(column))
    codes, labels, occurs = _factorise(column)
    index = {text: k for k, text in enumerate(levels)}
    strange = [
        text for text, seen in zip(labels, occurs, strict=True) if seen and text not in index
    ]
    if strange:
        index |= _match_spellings(name, kind, levels, strange)
    return _coded(codes, labels, index, kind)


def _match_spellings(
    name: Name, kind: Kind, levels: tuple[str, ...], strange: list[str]
) -> dict[str, int]:
    by_key: dict[str, int] = {}
    for k, text in enumerate(levels):
        by_key[level_key(text)] = UNSEEN if level_key(text) in by_key else k
    matches = {text: by_key.get(level_key(text), UNSEEN) for text in strange}
    if unseen := [text for text, k in matches.items() if k == UNSEEN]:
        if kind == "ordinal":
            raise DataError(
                f"Column {name!r} has levels that the training rows lack: {quoted(unseen)}. "
                f"They have no rank among {quoted(levels)}."
            )
        warn_of_unseen(name, unseen)
    return matches


def warn_of_unseen(name: Name, levels: list[str]) -> None:
    """Say that these nominal levels have no effect of their own."""
    warn(
        f"Column {name!r} has levels that the training rows lack, or that were too rare to save: "
        f"{quoted(levels)}. They match no training level."
    )


def _numbers(name: Name, column: pd.Series) -> Floats:
    if column.dtype.kind not in "iuf":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        stray = column[numbers.isna() & column.notna()]
        if len(stray) or numbers.dtype.kind == "c":
            raise DataError(f"Column {name!r} must hold numbers, not {quoted(stray.unique(), 3)}.")
        column = numbers
    is_numpy = isinstance(column.dtype, np.dtype)
    values: Floats = column.to_numpy(float) if is_numpy else column.to_numpy(float, na_value=np.nan)
    if (np.abs(values) > LARGEST_NUMBER).any():
        rows = listing(column.index[np.abs(values) > LARGEST_NUMBER])
        raise DataError(f"Column {name!r} is infinite or past {LARGEST_NUMBER} at index {rows}.")
    return values


def encode_block(frame: pd.DataFrame, positions: Rows) -> Floats:
    """Many number columns as one matrix, with NaN where they are missing."""
    in_a_run = len(positions) > 0 and (np.diff(positions) == 1).all()  # Then it needs no copy.
    part = frame.iloc[:, slice(positions[0], positions[-1] + 1) if in_a_run else positions]
    if all(dtype.kind in "iufb" and isinstance(dtype, np.dtype) for dtype in set(part.dtypes)):
        matrix: Floats = part.to_numpy(float)
        extremes = (extreme.reduce(matrix, None, initial=0) for extreme in (np.fmin, np.fmax))
        if max(map(abs, extremes)) <= LARGEST_NUMBER:
            return matrix
    return np.array([_numbers(name, column) for name, column in part.items()]).T


def positions_of(names: Sequence[Name], known: pd.Index) -> Rows:
    """Where each name is among a frame's columns."""
    labels = np.asarray(known, object).tolist()
    place = dict(zip(labels, range(len(labels)), strict=True))
    spellings = names if place.keys() >= set(names) else spelt_as(names, labels)
    return np.fromiter(map(place.__getitem__, spellings), np.intp, len(names))
