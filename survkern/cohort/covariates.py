"""Covariates: their kinds, their levels and their fill values, learned from training rows."""

import warnings
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name, as_frame, matched_frame
from survkern.cohort.labels import are_measurements, label, level_key, level_order
from survkern.cohort.limits import LARGEST_NUMBER, SMALLEST_RANGE, check_size
from survkern.errors import (
    DataError,
    DataWarning,
    MissingValueWarning,
    listing,
    quoted,
)

Kind = Literal["continuous", "ordinal", "nominal"]
UNSEEN = -1
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


class Variable(msgspec.Struct, frozen=True):
    """One covariate, which is held as its value, its rank from 1 or its level's index from 0."""

    name: Name
    kind: Kind
    levels: tuple[str, ...]
    fill: float
    missing: int

    def show(self, value: float) -> str:
        """A value as a reader knows it."""
        if self.kind == "continuous":
            return f"{value:.4g}"
        if self.kind == "nominal" and value == UNSEEN:
            return "unseen level"
        return self.levels[int(value) - (self.kind == "ordinal")]


Schema = tuple[Variable, ...]


class Covariates(NamedTuple):
    """Covariates that have been checked: one array of finite numbers per variable."""

    schema: Schema
    columns: list[Floats]

    @classmethod
    def learn(cls, X: Any) -> "Covariates":
        """Learn the schema from training rows, and encode them."""
        frame = as_frame(X)
        if 0 in frame.shape:
            raise DataError(f"X has {frame.shape[0]} rows and {frame.shape[1]} columns.")
        check_size("columns", frame.shape[1])
        variables, columns = zip(*(_learn(*item) for item in frame.items()), strict=True)
        _report_filled(
            {variable.name: variable.missing for variable in variables},
            " Plain R drops incomplete rows instead; so does complete_cases (--complete-cases).",
        )
        return cls(variables, list(columns))

    @classmethod
    def read(cls, X: Any, schema: Schema) -> "Covariates":
        """Encode new rows, each by itself, under a learned schema."""
        frame = matched_frame(X, [variable.name for variable in schema])
        columns, missing = [], {}
        for variable in schema:
            values = _encode(variable.name, variable.kind, variable.levels, frame[variable.name])
            gaps = np.isnan(values)
            missing[variable.name] = int(gaps.sum())
            columns.append(np.where(gaps, variable.fill, values) if gaps.any() else values)
        _report_filled(missing)
        return cls(schema, columns)

    @property
    def names(self) -> list[Name]:
        """The variables' names."""
        return [variable.name for variable in self.schema]

    @property
    def rows(self) -> int:
        """The number of patients."""
        return len(self.columns[0])

    def take(self, rows: Rows) -> "Covariates":
        """Some of the patients, under the same schema."""
        return Covariates(self.schema, [column[rows] for column in self.columns])


def complete_cases(X: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, Any]:
    """Keep the rows with no missing covariate, as R does by default.

    Examples
    --------
    >>> X, y = complete_cases(*sk.load_dataset("lung"))
    >>> len(X)
    168
    """
    complete = X.notna().all(axis="columns").to_numpy()
    return X[complete], y[complete]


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


def _learn(name: Any, column: pd.Series) -> tuple[Variable, Floats]:
    if not isinstance(name, str | int):
        raise DataError(f"Column names must be text or whole numbers, not {name!r}.")
    kind = kind_of(column)
    levels = () if kind == "continuous" else _levels(column, kind)
    values = _encode(name, kind, levels, column)
    gaps = np.isnan(values)
    missing = int(gaps.sum())
    known = values[~gaps] if missing else values
    if not len(known):
        # An empty column becomes a constant, which every model leaves out.
        kind, levels, fill = "nominal", ("(empty)",), 0.0
    elif kind == "nominal":
        counts = np.bincount(known.astype(np.intp))
        commonest = np.flatnonzero(counts == counts.max())
        # A tie goes alphabetically, so that it does not depend on the reference level.
        fill = float(min(commonest, key=lambda k: level_order(levels[k])))
    elif 0 < known.max() - known.min() < SMALLEST_RANGE:
        raise DataError(f"Column {name!r} varies by less than {SMALLEST_RANGE}. Rescale it.")
    else:
        low, high = (len(known) - 1) // 2, len(known) // 2
        middle = np.partition(known, high)
        lower = middle[: low + 1].max()
        fill = float(lower if kind == "ordinal" else (lower + middle[high]) / 2)
    filled = np.where(gaps, fill, values) if missing else values
    return Variable(name, kind, levels, fill, missing), filled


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
    return codes, [label(value) for value in values.tolist()], occurs


def _levels(column: pd.Series, kind: Kind) -> tuple[str, ...]:
    _, labels, occurs = _factorise(column)
    if kind == "nominal":
        labels = [text for text, seen in zip(labels, occurs, strict=True) if seen]
    check_size("levels", len(labels), f"Column {column.name!r}")
    if not isinstance(column.dtype, pd.CategoricalDtype):
        labels.sort(key=level_order)
        _refuse_false_levels(column, labels)
    return tuple(dict.fromkeys(labels))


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


def _encode(name: Name, kind: Kind, levels: tuple[str, ...], column: pd.Series) -> Floats:
    """The column as numbers, with NaN where it is missing."""
    if kind == "continuous":
        return _numbers(name, column)
    if levels == ("(empty)",):
        return np.zeros(len(column))
    codes, labels, occurs = _factorise(column)
    index = {text: k for k, text in enumerate(levels)}
    strange = [
        text for text, seen in zip(labels, occurs, strict=True) if seen and text not in index
    ]
    if strange:
        index |= _match_spellings(name, kind, levels, strange)
    table = [index.get(text, UNSEEN) + (kind == "ordinal") for text in labels]
    return np.array([*table, np.nan])[codes]


def _match_spellings(
    name: Name, kind: Kind, levels: tuple[str, ...], strange: list[str]
) -> dict[str, int]:
    by_key: dict[str, int] = {}
    for k, text in enumerate(levels):
        by_key[level_key(text)] = UNSEEN if level_key(text) in by_key else k
    matches = {text: by_key.get(level_key(text), UNSEEN) for text in strange}
    if unseen := [text for text, k in matches.items() if k == UNSEEN]:
        message = f"Column {name!r} has levels that the training rows lack: {quoted(unseen)}."
        if kind == "ordinal":
            raise DataError(f"{message} They have no rank among {quoted(levels)}.")
        warnings.warn(f"{message} They match no training level.", DataWarning, stacklevel=2)
    return matches


def _numbers(name: Name, column: pd.Series) -> Floats:
    if column.dtype.kind not in "iuf":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        stray = column[numbers.isna() & column.notna()]
        if len(stray) or numbers.dtype.kind == "c":
            raise DataError(f"Column {name!r} must hold numbers, not {quoted(stray.unique(), 3)}.")
        column = numbers
    values: Floats = column.to_numpy(float)
    if (np.abs(values) > LARGEST_NUMBER).any():
        rows = listing(column.index[np.abs(values) > LARGEST_NUMBER])
        raise DataError(f"Column {name!r} is infinite or past {LARGEST_NUMBER} at index {rows}.")
    return values


def _report_filled(missing: dict[Name, int], remark: str = "") -> None:
    if any(missing.values()):
        counts = listing((f"{name!r} ({n:,})" for name, n in missing.items() if n), 20)
        warnings.warn(
            "Missing values were filled with the training rows' median or most frequent level: "
            f"{counts}.{remark}",
            MissingValueWarning,
            stacklevel=3,
        )
