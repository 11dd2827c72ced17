"""R's .rds files, read without R, so that nothing in them can run."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survkern.errors import DataError
from survkern.labels import label


def read(path: Path, content: bytes) -> pd.DataFrame:
    """A data frame's numbers and factors as they are, and its other columns as text."""
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _dates("D"), "POSIXct": _dates("s")}
    try:
        with warnings.catch_warnings(action="ignore"):  # About classes such as tibble's.
            parsed = rdata.parser.parse_data(content, extension=".rds")
            frame = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    except Exception as error:  # The parser fails in many ways on a damaged file.
        raise DataError(f"{path} cannot be read as an .rds file: {error!r}.") from None
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{path} does not hold a data frame. Write one with saveRDS.")
    frame = frame.set_axis(range(1, len(frame) + 1)).rename(columns=str)
    for k in range(frame.shape[1]):
        frame.isetitem(k, _column(frame.iloc[:, k]))
    return frame


def _dates(unit: Any) -> Any:
    def as_text(numbers: Any, _attributes: Any) -> Any:
        moments = pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit)
        return moments.astype("str").to_numpy()

    return as_text


def _column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(str)
    if column.dtype.kind in "iuf":
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
    return column.astype(object).map(label, na_action="ignore").astype("str")
