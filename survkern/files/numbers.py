"""Reading numbers written with a decimal point or a decimal comma."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from survkern.cohort.limits import LARGEST_NUMBER
from survkern.errors import DataError, listing

_SPACES = " '\u00a0\u202f\u2019"
# In a number column these can only mean a gap; in a text column they can be levels.
_NO_NUMBER = ["null", "Null", "-", "--", "\u2013", "\u2014", "?"]


def _pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps marks between its thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{_SPACES}{',' if decimal == '.' else '.'}]\d{{3}})+"
    return rf"[+\-]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+\-]?\d+)?"


def _fits(text: pd.Series) -> dict[str, pd.Series]:
    return {mark: text.str.fullmatch(_pattern(mark), na=False) for mark in ".,"}


def _evidence(fits: dict[str, pd.Series]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    return {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}


class DecimalMark:
    """Settles whether ``1,234`` and ``1.234`` are near one or near a thousand.

    The user's word decides, then a column's own cells, then the rest of a text
    file. What is still open is refused, unless it is a point in a file whose
    cells are between commas.
    """

    def __init__(self, columns: Sequence[pd.Series], given: str | None, delimiter: str) -> None:
        # A workbook's numbers say nothing of how its text was typed.
        self._columns = columns if delimiter else ()
        self._given, self._delimiter = given, delimiter

    @functools.cached_property
    def _elsewhere(self) -> set[str]:
        heads = (column.head(1000) for column in self._columns if column.dtype == "str")
        # A column of dates or of notes says nothing, even if a few of its cells look like numbers.
        fits = (_fits(head.dropna()) for head in heads)
        return {m for fit in fits if (fit["."] | fit[","]).all() for m in _evidence(fit)}

    def read(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The numbers, with NaN for the rest; and the cells that are neither numbers nor gaps."""
        numbers = column if column.dtype.kind == "f" else self._plain(column.astype("str"))
        if numbers is None:
            column = column.astype("str")
            column = column.mask(column.isin(_NO_NUMBER))
            numbers = self._marked(column)
        numbers = numbers.where(numbers.abs() < LARGEST_NUMBER)
        return numbers, column[numbers.isna() & column.notna()]

    def _plain(self, text: pd.Series) -> pd.Series | None:
        """The quick way, for whole numbers, or points that cannot be between thousands."""
        try:
            _cast(text.head(100))  # Arrow reads a whole column before it gives up.
            numbers = _cast(text)
        except pa.ArrowInvalid:
            return None
        if not text.str.contains(".", regex=False).any():
            return numbers
        if self._given is None and _evidence(_fits(text.head(1000))):
            return numbers
        return None

    def _marked(self, text: pd.Series) -> pd.Series:
        if not text.str.contains("[0-9]").any():
            return pd.Series(np.nan, text.index, name=text.name)
        text = text.str.replace("\u2212", "-")
        fits = _fits(text)
        mark = self._choose(text, fits)
        digits = text.where(fits[mark]).str.replace(rf"[^\d{mark}eE+\-]", "", regex=True)
        return _cast(digits.str.replace(",", "."))

    def _choose(self, text: pd.Series, fits: dict[str, pd.Series]) -> str:
        open_cells = text[fits["."] & fits[","] & text.str.contains("[.,]", na=False)]
        if self._given and len(open_cells):
            return self._given
        if _evidence(fits) or open_cells.empty:
            return max(fits, key=lambda mark: fits[mark].sum())
        if self._delimiter == "," and not open_cells.str.contains(",").any():
            if self._elsewhere != {","}:
                return "."
        elif len(self._elsewhere) == 1:
            return next(iter(self._elsewhere))
        raise DataError(
            f"Column {text.name!r} has {open_cells.iloc[0]!r} in row {open_cells.index[0]}, where "
            "the mark may be decimal or between thousands. Give the decimal mark with --decimal."
        )


def _cast(text: pd.Series) -> pd.Series:
    numbers = pa.array(text, pa.large_string()).cast(pa.float64())
    return pd.Series(np.asarray(numbers), text.index, name=text.name)


def stray_error(stray: pd.Series, remedy: str = "") -> DataError:
    """The error for a number column with cells that are not numbers."""
    cells = listing((f"{str(cell)[:30]!r} in row {row}" for row, cell in stray.items()), 3)
    return DataError(
        f"Column {stray.name!r} should hold numbers, but has {cells}. {remedy}".strip()
    )
