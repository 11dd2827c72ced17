"""R's .rds and .RData files, read without R, so that nothing in them can run."""

import warnings
from collections.abc import Mapping, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survkern.cohort.labels import name_key
from survkern.errors import DataError, check_choice, quoted, warn
from survkern.files.formats import frames
from survkern.files.formats.grid import FileOptions, Grid
from survkern.files.formats.header import choose_sheet

if TYPE_CHECKING:
    from rdata.parser import RObject

Attributes = Mapping[str, Any]


def read(path: Path, content: bytes, wanted: Set[str], options: FileOptions) -> Grid:
    """The data frame in the file; of several, the named one or the one with the wanted columns."""
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # About classes such as difftime.
            top = rdata.parser.parse_data(content).object
            objects = _saved_objects(top) if content.startswith(b"RDX") else {"": top}
            found = {name: _data_frame(x, options.encoding) for name, x in objects.items()}
    except Exception as error:  # The parser fails in many ways on a damaged file.
        raise DataError(f"{path} cannot be read as an .rds or .RData file: {error!r}.") from None
    tables = {name: table for name, table in found.items() if table}
    if not tables:
        raise DataError(f"{path} does not hold a data frame. Write one with saveRDS.")
    if options.sheet is not None:
        check_choice("The data frame", options.sheet, tables)
    fits = {name: len(wanted & set(map(name_key, table[0]))) for name, table in tables.items()}
    frame, nested = tables[options.sheet or choose_sheet(fits, wanted)]
    if nested:
        warn(f"Not used as covariates: {quoted(nested)} (a matrix or a list).")
    return frames.grid(frame, wanted)


def _saved_objects(pairs: "RObject") -> dict[str, "RObject"]:
    """The objects of an .RData file, which are a linked list."""
    objects = {}
    while pairs.tag is not None:
        symbol = pairs.tag.referenced_object or pairs.tag
        objects[symbol.value.value.decode()], pairs = pairs.value
    return objects


def _data_frame(x: "RObject", encoding: str) -> tuple[pd.DataFrame, list[str]] | None:
    """A data frame, and the names of its nested columns. Whole, one name would hide its twin."""
    from rdata.conversion import SimpleConverter, convert_attrs

    convert = SimpleConverter(_CLASSES, default_encoding=encoding).convert
    if x.info.type.name != "VEC":
        return None
    attributes = convert_attrs(x, convert)
    if "data.frame" not in attributes.get("class", ()):
        return None
    names, columns, nested = [], [], []
    for name, column in zip(map(str, attributes["names"]), x.value, strict=True):
        # scale() makes a matrix of one column, and Surv() one of two.
        if column.info.type.name == "VEC" or (values := convert(column)).shape[1:] not in (
            (),
            (1,),
        ):
            nested.append(name)
            continue
        values = np.asarray(values)[:, 0] if values.ndim == 2 else values
        if np.ma.isMaskedArray(values):
            values = pd.Series(values.data).convert_dtypes().mask(np.ma.getmaskarray(values))
        names.append(name)
        columns.append(pd.Series(values))
    frame = pd.concat(columns, axis=1).set_axis(names, axis=1)
    row_names = attributes["row.names"]
    return frame.set_axis(row_names) if row_names.dtype.kind == "U" else frame, nested


def _factor(codes: Any, attributes: Attributes) -> pd.Categorical:
    """addNA makes NA a level. Here it is a gap again."""
    places, levels = pd.factorize(np.asarray(attributes["levels"], object))
    recoded = np.append(-1, places)[np.ma.filled(codes, 0)]
    return pd.Categorical.from_codes(recoded, levels, "ordered" in attributes["class"])


def _integer64(bits: Any, _attributes: Attributes) -> Any:
    """bit64 keeps whole numbers in the bits of doubles, with the smallest for NA."""
    return np.ma.masked_equal(np.asarray(bits, float).view(np.int64), np.iinfo(np.int64).min)


def _moments(numbers: Any, attributes: Attributes) -> Any:
    unit = "D" if "Date" in attributes["class"] else "s"
    return pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit)


_CLASSES: dict[Any, Any] = {
    "factor": _factor,
    "ordered": _factor,
    "integer64": _integer64,
    "Date": _moments,
    "POSIXct": _moments,
}
