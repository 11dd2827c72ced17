"""Data frames and Parquet files."""

from collections.abc import Set
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from survkern.cohort.labels import label, name_key
from survkern.errors import DataError
from survkern.files.formats.grid import FileOptions, Grid, cell_text, side_by_side


def read_parquet(path: Path, content: bytes, wanted: Set[str], options: FileOptions) -> Grid:
    """The table in a Parquet file."""
    try:
        return grid(pd.read_parquet(pa.BufferReader(content)), wanted)
    except ImportError:
        raise DataError(f"To read {path}, pyarrow needs conda's libparquet. Install it.") from None
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{path} cannot be read as a Parquet file: {error}") from None


def grid(frame: pd.DataFrame, wanted: Set[str]) -> Grid:
    """Numbers and factors as they are, the other columns as text, and rows numbered from 1."""
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Give a path or a data frame, not a {type(frame).__name__}.")
    names, dtypes = [str(name) for name in frame.columns], frame.dtypes.tolist()
    columns: dict[int, pa.Array] = {}
    for kind, as_type in (("f", np.float64), ("i", np.int64)):
        plain = [k for k, d in enumerate(dtypes) if isinstance(d, np.dtype) and d.kind == kind]
        numbers = np.ascontiguousarray(frame.iloc[:, plain].to_numpy(as_type).T)
        columns.update(zip(plain, map(pa.array, numbers), strict=True))
    cells = [columns[k] if k in columns else _cells(frame.iloc[:, k]) for k in range(len(names))]
    # An index may say whose each row is. It is a covariate only if it is asked for by name.
    index = frame.index
    if index.nlevels == 1 and (index.name is not None or index.dtype.kind not in "iu"):
        asked = name_key(index.name) in wanted and str(index.name) not in names
        names, cells = [str(index.name) * asked, *names], [_cells(index.to_series()), *cells]
    return Grid(names, side_by_side(cells), np.arange(1, len(frame) + 1))


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True)
    if is_factor := isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.cat.categories
    elif pd.api.types.infer_dtype(column) == "string":
        return pa.array(column, pa.string(), from_pandas=True).cast(pa.string())
    else:
        try:
            codes, values = pd.factorize(column)
        except TypeError:  # Lists.
            codes, values = pd.factorize(column.map(str))
    text = pa.array(map(label if is_factor else cell_text, values.tolist()), pa.string())
    indices = pa.array(codes, pa.int32(), mask=codes < 0)
    if is_factor:
        return pa.DictionaryArray.from_arrays(indices, text, ordered=column.cat.ordered)
    return text.take(indices)
