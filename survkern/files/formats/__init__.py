"""From a file of any format, told by its first bytes, to a grid of cells under a header."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Set
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from survkern.cohort import limits
from survkern.errors import DataError
from survkern.files.formats import delimited, frames, r_data, stat_packages, workbook
from survkern.files.formats.grid import FileOptions, Grid

__all__ = ["FileOptions", "Grid", "Source", "name_of", "read_grid"]

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame  # Or a polars DataFrame.

_COMPRESSED = {rb"\x1f\x8b\x08": gzip, rb"\xfd7zXZ": lzma, rb"BZh\d1AY": bz2}
_READERS: dict[bytes, Callable[[Path, bytes, Set[str], FileOptions], Grid]] = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": workbook.read,
    rb"(RDX[23]\n)?X\n\0\0": r_data.read,
    rb"PAR1\x15": frames.read_parquet,
    rb"\$FL[23]@": stat_packages.read_spss,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": stat_packages.read_stata,
    rb"\0{12}\xc2\xea\x81\x60": stat_packages.read_sas,
    rb"HEADER RECORD\*{7}": stat_packages.read_sas_transport,
}


def name_of(source: Source) -> str:
    """What messages call a source."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The DataFrame"


def read_grid(source: Source, wanted: Set[str], options: FileOptions) -> Grid:
    """The cells. ``wanted`` holds the keys of some column names, to tell the header by."""
    if not isinstance(source, str | os.PathLike):
        return frames.grid(source.to_pandas() if hasattr(source, "to_pandas") else source, wanted)
    path = Path(source)
    content = _unpacked(path, limits.read_bytes(path))
    reader = next((r for start, r in _READERS.items() if re.match(start, content)), delimited.read)
    return reader(path, content, wanted, options)


def _unpacked(path: Path, content: bytes) -> bytes:
    codec = next((c for start, c in _COMPRESSED.items() if re.match(start, content)), None)
    if codec is None:
        return content
    unpacked = io.BytesIO()
    try:
        with codec.open(io.BytesIO(content)) as stream:
            while unpacked.write(stream.read(2**24)):
                limits.check_file_size(unpacked.tell(), f"{path}, once unpacked,")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"{path} is compressed, but cannot be unpacked: {error}.") from None
    return unpacked.getvalue()
