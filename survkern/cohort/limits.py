"""The sizes past which input is refused."""

import os
from pathlib import Path

import psutil

from survkern.errors import DataError

LIMITS = {
    "rows": 20_000_000,
    "columns": 100_000,
    "levels": 1_000,
    "terms": 2_000,
    "regression terms": 2_000,
}
# Squares of numbers past these, as in a variance, would not fit in a double.
LARGEST_NUMBER = 1e100
SMALLEST_RANGE = 1e-100
LARGEST_FILE = 4 * 2**30


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a file that is within the limit."""
    check_file_size(Path(path).stat().st_size, os.fspath(path))
    return Path(path).read_bytes()


def check_file_size(size: int, what: str) -> None:
    """Refuse more bytes than the stated limit."""
    if size > LARGEST_FILE:
        raise DataError(f"{what} is past the limit of {LARGEST_FILE // 2**30} GB for a file.")


def check_size(what: str, count: int, where: str = "The data") -> None:
    """Refuse more rows, columns, levels or regression terms than the stated limit."""
    if count > LIMITS[what]:
        raise DataError(f"{where}: {count:,} {what} are past the limit of {LIMITS[what]:,}.")


def check_memory(numbers: float, what: str, remedy: str) -> None:
    """Refuse, before allocating them, more numbers than the free memory holds."""
    needed = 8 * numbers
    if needed > 1e8 and needed > (free := psutil.virtual_memory().available):
        raise DataError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )
