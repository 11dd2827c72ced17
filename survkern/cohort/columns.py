"""Finding columns by name, in whatever table the user passed."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from survkern.cohort.labels import name_key
from survkern.cohort.limits import check_size
from survkern.errors import DataError, quoted, unknown_column

Name = str | int


def as_frame(X: Any) -> pd.DataFrame:
    """A DataFrame with unique column names; an array's columns are named 0, 1, 2 and so on."""
    if not isinstance(X, pd.DataFrame):
        if hasattr(X, "to_pandas"):
            return as_frame(X.to_pandas())
        from sklearn.utils import check_array  # Slow to import, and files do without it.

        dtype = object if isinstance(X, list) else None
        X = pd.DataFrame(check_array(X, dtype=dtype, ensure_all_finite=False))
    check_size("rows", len(X))
    if not X.columns.is_unique:
        raise DataError(f"Duplicate column names: {quoted(X.columns[X.columns.duplicated()])}.")
    return X


def matched_frame(X: Any, names: Sequence[Name]) -> pd.DataFrame:
    """A DataFrame that holds the named columns. An array must hold just those, in order."""
    frame = as_frame(X)
    if not (isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas")):
        if frame.shape[1] != len(names):
            raise DataError(
                f"X has {frame.shape[1]} features, but survkern is expecting {len(names)} "
                "features as input. Pass a DataFrame to match columns by name."
            )
        return frame.set_axis(list(names), axis="columns")
    spellings = spelt_as(names, frame.columns.tolist())
    if spellings == list(names):
        return frame
    return frame[spellings].set_axis(list(names), axis="columns")


def spelt_as(names: Sequence[Name], known: Sequence[Name]) -> list[Name]:
    """Each name as it is among the known ones, or else with other spaces or letter case."""
    present = set(known)
    if present.issuperset(names):
        return list(names)
    spare: dict[str, Name | None] = {}
    for name in present.difference(names):
        spare[name_key(name)] = None if name_key(name) in spare else name
    spellings = [name if name in present else spare.get(name_key(name)) for name in names]
    if None in spellings:
        raise unknown_column(names[spellings.index(None)], known)
    return [name for name in spellings if name is not None]


def check_names(names: Iterable[object], known: Sequence[object]) -> None:
    """Refuse names that are not columns."""
    present = set(known)
    for name in names:
        if name not in present:
            raise unknown_column(name, known)
