"""Reading numbers written with a decimal point or a decimal comma."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survkern.arrays import Flags, Floats
from survkern.cohort.limits import LARGEST_NUMBER
from survkern.errors import DataError
from survkern.files.column import GAP, NO_VALUE, Column, matches

_SPACES = " '\u00a0\u202f\u2019"
_PLAIN = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][+\-]?\d+)?"
_USUAL_GAPS = pa.array(["", "NA"])


def _pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps marks between its thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{_SPACES}{',' if decimal == '.' else '.'}]\d{{3}})+"
    return rf"[+\-]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+\-]?\d+)?"


ANY_NUMBER = f"{_pattern('.')}|{_pattern(',')}"


def _fits(text: pa.Array) -> dict[str, Flags]:
    return {mark: matches(text, _pattern(mark)) for mark in ".,"}


def _only(fits: dict[str, Flags]) -> dict[str, Flags]:
    """The cells that can only be read with each decimal mark."""
    return {mark: fits[mark] & ~fits[other] for mark, other in (".,", ",.")}


def end_to_end(cells: pa.Table) -> pa.Array:
    """Text columns one after another, so that one call works on them all."""
    chunks = [chunk for column in cells.columns for chunk in column.chunks]
    return pa.chunked_array(chunks, pa.string()).combine_chunks().fill_null("")


class DecimalMark(NamedTuple):
    """Settles whether ``1,234`` and ``1.234`` are near one or near a thousand.

    The user's word decides, then a column's own cells, then the rest of a text
    file. What is still open is refused, unless it is a point in a file whose
    cells are between commas.
    """

    given: str | None
    delimiter: str
    elsewhere: str  # The marks that some column of the file can only be read with.

    def read(self, column: Column) -> tuple[Floats, Flags]:
        """The numbers, with NaN for the rest; and the cells that are neither numbers nor gaps."""
        text = pc.replace_substring(column.values, "\u2212", "-")
        fits = _fits(text)
        mark = self._choose(column, fits)
        digits = pc.replace_substring_regex(text.filter(fits[mark]), rf"[^\d{mark}eE+\-]|^\+", "")
        numbers = np.full(len(text), np.nan)
        numbers[fits[mark]] = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        numbers[np.abs(numbers) >= LARGEST_NUMBER] = np.nan
        stray = np.isnan(numbers) & ~matches(text, NO_VALUE)
        return column.by_row(numbers, np.nan), column.by_row(stray, False)

    def settled(self, commas: bool) -> str | None:
        """The mark that the file implies, for doubtful cells that hold commas or else points."""
        if self.given:
            return self.given
        if self.delimiter == "," and not commas and self.elsewhere != ",":
            return "."
        return self.elsewhere if len(self.elsewhere) == 1 else None

    def _choose(self, column: Column, fits: dict[str, Flags]) -> str:
        doubtful = fits["."] & fits[","] & matches(column.values, ".*[.,].*")
        sure = any(cells.any() for cells in _only(fits).values())
        if not doubtful.any() or (sure and not self.given):
            return max(fits, key=lambda mark: column.by_row(fits[mark], False).sum())
        if mark := self.settled(bool(matches(column.values.filter(doubtful), ".*,.*").any())):
            return mark
        raise DataError(
            f"Column {column.name!r} has {column.cells(column.by_row(doubtful, False))}, where "
            "the mark may be decimal or between thousands. Give the decimal mark with --decimal."
        )


def plain_numbers(
    cells: pa.Table, given: str | None, delimiter: str
) -> tuple[Flags, Floats, DecimalMark]:
    """Which columns are beyond doubt numbers and gaps; their values, columns x rows; the mark.

    This is the quick way, many columns at a time. The rest are for `DecimalMark.read`.
    """
    rows, types = cells.num_rows, cells.schema.types
    plain = np.array([pa.types.is_integer(t) or pa.types.is_floating(t) for t in types], bool)
    numbers = np.empty((len(types), rows))
    for k in np.flatnonzero(plain):
        numbers[k] = cells.column(int(k)).to_numpy()
        numbers[k, np.isnan(numbers[k])] = np.nan  # R's NA is a NaN that signals when used.
        plain[k] = not (np.abs(numbers[k]) >= LARGEST_NUMBER).any()
    texts = np.flatnonzero([pa.types.is_string(t) for t in types])
    first = min(rows, np.clip(100_000 // len(types), 5, 1000))
    head = pc.utf8_trim_whitespace(end_to_end(cells.select(texts.tolist()).slice(0, first)))
    fits = {mark: fit.reshape(-1, first) for mark, fit in _fits(head).items()}
    gaps = matches(head, f"{GAP}|{NO_VALUE}").reshape(-1, first)
    # A column of dates or of notes says nothing, even if a few of its cells look like numbers.
    numeric = (fits["."] | fits[","] | gaps).all(axis=1)
    sure = {mark: only.any(axis=1) & numeric for mark, only in _only(fits).items()}
    # A workbook's numbers say nothing of how its text was typed.
    marks = "".join(mark for mark in ".," if delimiter and sure[mark].any())
    decimal = DecimalMark(given, delimiter, marks)
    settled = decimal.settled(commas=False)
    points = np.full(len(texts), settled == ".") if settled else sure["."]
    together = max(1, 2**18 // rows)
    candidates, points = texts[numeric], points[numeric]
    for at in range(0, len(candidates), together):
        some = candidates[at : at + together]
        text, shape = end_to_end(cells.select(some.tolist())), (len(some), rows)
        doubt = np.zeros(len(some), bool)
        if not (allowed := points[at : at + together]).all():
            doubt = np.asarray(pc.match_substring(text, ".")).reshape(shape).any(axis=1) & ~allowed
        values = _cast(pc.replace_substring(text, ",", ".") if settled == "," else text)
        numbers[some] = values = values.reshape(shape)
        plain[some] = ~(doubt | (np.abs(values) >= LARGEST_NUMBER).any(axis=1))
    return plain, numbers, decimal


def _cast(text: pa.Array) -> Floats:
    """Numbers, with NaN for a gap and infinity for anything else."""
    usual = pc.is_in(text, _USUAL_GAPS)
    text = pc.if_else(usual, None, text) if usual.true_count else text
    try:
        text[:1000].cast(pa.float64())  # Arrow reads every cell before it gives up.
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(text).fill_null("")
    fits, numbers = matches(text, _PLAIN), np.empty(len(text))
    numbers[fits] = text.filter(fits).cast(pa.float64())
    rest = text.filter(~fits).dictionary_encode()
    gaps = matches(rest.dictionary, f"{GAP}|{NO_VALUE}")
    numbers[~fits] = np.where(gaps, np.nan, np.inf)[rest.indices]
    return numbers


def stray_error(column: Column, stray: Flags, remedy: str = "") -> DataError:
    """The error for a number column with cells that are not numbers."""
    column.check_readable()
    return DataError(
        f"Column {column.name!r} should hold numbers, but has {column.cells(stray)}.{remedy}"
    )
