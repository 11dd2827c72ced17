"""A data frame's columns, in the forms that a file's take."""

import pandas as pd

from survkern.cohort.labels import label


def cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers and factors as they are, the other columns as text, and rows numbered from 1."""
    frame = frame.set_axis(range(1, len(frame) + 1)).rename(columns=str)
    for k in range(frame.shape[1]):
        frame.isetitem(k, _column(frame.iloc[:, k]))
    return frame


def _column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(label)
    if column.dtype.kind in "iuf":
        return pd.Series(column.to_numpy(float, na_value=float("nan")), column.index)
    return as_text(column)


def as_text(column: pd.Series) -> pd.Series:
    """Text, with the gaps kept, and whole numbers written without a point."""
    if column.dtype == "str":
        return column
    return column.astype(object).map(label, na_action="ignore").astype("str")
