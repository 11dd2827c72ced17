"""R's .rds files, read without R, so that nothing in them can run."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survkern.errors import DataError, DataWarning, quoted


def read(path: Path, content: bytes) -> pd.DataFrame:
    """The data frame in the file."""
    import rdata

    wide: list[str] = []

    def data_frame(columns: Any, attributes: Any) -> pd.DataFrame:
        # scale() makes a matrix of one column, and Surv() one of two.
        wide.extend(str(name) for name, x in columns.items() if np.shape(x)[1:] not in ((), (1,)))
        flat = {
            name: np.asarray(x)[:, 0] if np.ndim(x) == 2 else x
            for name, x in columns.items()
            if name not in wide
        }
        return rdata.conversion.dataframe_constructor(flat, attributes)

    ours: dict[Any, Any] = {"data.frame": data_frame, "Date": _dates("D"), "POSIXct": _dates("s")}
    classes: dict[Any, Any] = {**rdata.conversion.DEFAULT_CLASS_MAP, **ours}
    try:
        with warnings.catch_warnings(action="ignore"):  # About classes such as tibble's.
            parsed = rdata.parser.parse_data(content, extension=".rds")
            frame = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    except Exception as error:  # The parser fails in many ways on a damaged file.
        raise DataError(f"{path} cannot be read as an .rds file: {error!r}.") from None
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{path} does not hold a data frame. Write one with saveRDS.")
    if wide:
        message = f"Not used as covariates: {quoted(wide)} (a matrix)."
        warnings.warn(message, DataWarning, stacklevel=2)
    return frame


def _dates(unit: Any) -> Any:
    def as_text(numbers: Any, _attributes: Any) -> Any:
        moments = pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit)
        return moments.astype("str").to_numpy()

    return as_text
