"""One column of a file, held as its distinct values, and the ways that a gap is written."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survkern.arrays import Flags, Rows
from survkern.errors import DataError, listing
from survkern.files.formats.grid import UNREADABLE, ValueLabels

# A database writes NULL for a gap, but a gene can be null. TCGA puts its reasons in brackets.
GAP = (
    r"NULL|(?i:|\.|n/?a|nan|<na>|'?--|blank\(s\)|\[[a-z]{3}[a-z ]+\]"
    r"|#(?:n/a|(?:div/0|value|ref|num|null|spill|calc)!|name\?))"
)
# These are gaps in a number, a date or an event. Elsewhere they can be levels.
NO_VALUE = (
    r"(?i:null|[-?\x{2013}\x{2014}]|unk(?:nown)?|missing|none given"
    r"|not[ _](?:reported|available|applicable|evaluated|known|recorded|done|allowed to collect))"
)


def matches(text: pa.Array, pattern: str) -> Flags:
    """Which cells are, as a whole, this regular expression (in RE2's dialect)."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found)


class Column(NamedTuple):
    """Whatever is done to text is done once for each distinct value."""

    name: str
    codes: Rows  # Into ``values``; -1 for a gap.
    values: pa.Array
    rows: Rows  # The row numbers that a spreadsheet shows.
    ordered: bool | None = None  # None unless it is a factor, whose values are in its own order.

    @classmethod
    def read(
        cls, name: str, cells: pa.ChunkedArray, rows: Rows, levels: Collection[str] = ()
    ) -> "Column":
        """Trimmed text, with gaps. What is known to be one of its ``levels`` is no gap."""
        is_factor = pa.types.is_dictionary(cells.type)
        encoded = cells.combine_chunks().dictionary_encode()
        codes = np.asarray(encoded.indices.fill_null(-1), np.intp)
        raw = encoded.dictionary.cast(pa.string())
        values = pc.utf8_trim_whitespace(raw)
        # Among "++" and "+", two dashes are a grade.
        known = [*levels, *["--"] * (pc.index(values, "++").as_py() >= 0)]
        gaps = matches(values, GAP) & ~np.asarray(pc.is_in(values, pa.array(known, pa.string())))
        column = cls(name, codes, raw, rows, cells.type.ordered if is_factor else None)
        return column.recoded(values, gaps)

    def recoded(self, values: pa.Array, gaps: Flags | None = None) -> "Column":
        """The column with new text for each value. Values that are then alike become one."""
        if gaps is not None and gaps.any():
            values = pc.if_else(gaps, None, values)
        elif values.equals(self.values):
            return self
        encoded = values.dictionary_encode()
        places = np.append(encoded.indices.fill_null(-1), -1).astype(np.intp)
        return self._replace(codes=places[self.codes], values=encoded.dictionary)

    def without(self, pattern: str) -> "Column":
        """The column with gaps for the values that match."""
        return self.recoded(self.values, matches(self.values, pattern))

    def labelled(self, labels: ValueLabels) -> "Column":
        """A factor of the codes' labels, unless most values have none and so are measurements."""
        codes = self.values.to_pylist()
        named = pa.array([labels.names.get(code, code).strip() for code in codes], pa.string())
        if 2 * len(labels.names.keys() & set(codes)) <= len(codes):
            return self.recoded(self.values, matches(named, f"{GAP}|{NO_VALUE}"))
        place = {code: k for k, code in enumerate(labels.names)}
        order = np.argsort([place.get(code, len(place)) for code in codes], stable=True)
        ranks = np.append(np.argsort(order), -1)
        factor = Column(self.name, ranks[self.codes], self.values.take(order), self.rows)
        return factor.recoded(named.take(order)).without(GAP)._replace(ordered=labels.ordered)

    @property
    def filled(self) -> int:
        """The number of cells that are not gaps."""
        return int(np.count_nonzero(self.codes >= 0))

    def shows(self, pattern: str) -> bool:
        """Whether one of its first values has this in it. A quick test before a costly one."""
        return bool(pc.match_substring_regex(self.values[:5000], pattern).true_count)

    def by_row(self, of_values: np.ndarray, gap: object) -> np.ndarray:
        """What is known of each value, for each row."""
        return np.append(of_values, np.array([gap], of_values.dtype))[self.codes]

    def text(self) -> np.ndarray:
        """Each row's text, or None."""
        return self.by_row(self.values.to_numpy(zero_copy_only=False), None)

    def cells(self, which: Flags) -> str:
        """The first few of these cells, with their rows, for a message."""
        at = np.flatnonzero(which)
        shown = [
            f"{self.values[self.codes[k]].as_py()[:30]!r} in row {self.rows[k]}" for k in at[:3]
        ]
        return listing([*shown, *at[3:]], 3)

    def check_readable(self) -> None:
        """Refuse a column in which the file lacks a cell's value."""
        lacking = self.by_row(np.asarray(pc.starts_with(self.values, UNREADABLE)), False)
        if lacking.any():
            why = self.values[self.codes[lacking.argmax()]].as_py().removeprefix(UNREADABLE)
            raise DataError(f"Column {self.name!r}, row(s) {listing(self.rows[lacking])}: {why}.")
