"""Rows that are no patients: blank rows, further headers, units, totals and notes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survkern.arrays import Flags, Rows
from survkern.files.column import GAP, NO_VALUE, matches
from survkern.files.formats import Grid
from survkern.files.numbers import ANY_NUMBER, end_to_end

_EDGE = 6  # Such rows are among the first or the last few.
_SUMMARY = r"(?i)(?:grand )?(?:totals?|sum|mean|average|median)(?: ?[:(].*)?"
_DATA = r"[<>=~ ]*[+\-.]?\d.*"  # A number, or a spoilt one.


def blank_rows(cells: pa.Table) -> Flags:
    """The rows with nothing in them. A row of NAs is a patient."""
    blank = np.arange(cells.num_rows)
    if not all(map(pa.types.is_string, cells.schema.types)):
        blank = blank[:0]
    for column in cells.itercolumns():
        if not len(blank):
            break
        text = column if len(blank) == len(column) else column.take(blank)
        blank = blank[np.asarray(pc.equal(pc.utf8_trim_whitespace(text), "").fill_null(False))]
    return np.isin(np.arange(cells.num_rows), blank)


def other_rows(grid: Grid) -> Flags:
    """The rows that repeat the header, or that stand at an edge and are unlike the patients."""
    count = grid.cells.num_rows
    texts = [k for k, kind in enumerate(grid.cells.schema.types) if pa.types.is_string(kind)][:100]
    other = np.zeros(count, bool)
    if len(named := [k for k in texts if grid.names[k]]) > 1:
        first, second = (pc.equal(grid.cells.column(k), grid.names[k]) for k in named[:2])
        other |= np.asarray(pc.and_(first, second).fill_null(False))
    if texts and count > 1:
        edges = np.union1d(np.arange(count)[:_EDGE], np.arange(count)[-_EDGE:])
        rows = np.union1d(edges, np.linspace(0, count - 1, 60).astype(int))
        other[np.intersect1d(rows[_at_the_edges(grid, texts, rows)], edges)] = True
    return other


def _at_the_edges(grid: Grid, texts: list[int], rows: Rows) -> Flags:
    """Which of a sample of rows are unlike the patients, counting inwards from each end."""
    text = pc.utf8_trim_whitespace(end_to_end(grid.cells.select(texts).take(rows)))

    def where(pattern: str) -> Flags:
        return matches(text, pattern).reshape(len(texts), -1)

    filled, number = ~where(f"{GAP}|{NO_VALUE}"), where(ANY_NUMBER)
    numeric = 2 * number.sum(axis=1) > filled.sum(axis=1)
    # A patient has a number where others do, even a spoilt one, or a level that others have.
    entries = filled[numeric].sum(axis=0)
    measured = number[numeric].any(axis=0) | (2 * where(_DATA)[numeric].sum(axis=0) > entries)
    codes = np.asarray(text.dictionary_encode().indices).reshape(len(texts), -1)[~numeric]
    shared = (codes[:, :, None] == codes[:, None, measured]).any(axis=2) & filled[~numeric]
    note = (filled.sum(axis=0) == 1) & where(r".* .* .*|.*: .*").any(axis=0) & numeric.any()
    remark = where("#.*")[0] & filled[0]  # As above cBioPortal's header.
    rule = where("[-=_]*").all(axis=0)
    odd = (
        rule
        | (~measured & ~shared.any(axis=0) & ((entries > 0) | note))
        | (remark & ~remark[len(rows) // 2])
    )
    totals = (where(_SUMMARY) & (np.cumsum(filled, axis=0) == 1)).any(axis=0)
    totals &= len(rows) > _EDGE and not totals[:-_EDGE].any()
    totals[-1] |= _sums_the_rest(grid, np.compress(numeric, texts).tolist())
    return np.logical_and.accumulate(odd) | np.logical_and.accumulate((odd | totals)[::-1])[::-1]


def _sums_the_rest(grid: Grid, numeric: list[int]) -> bool:
    """Whether, in two columns or more, the last row is the sum of the others."""
    sums = 0
    for k in numeric[:10] if 10 < grid.cells.num_rows < 100_000 else ():
        text = grid.cells.column(k).combine_chunks()
        plain = matches(text, r"\d+\.?\d*")
        if plain[-1] and np.count_nonzero(x := np.asarray(text.filter(plain).cast("float64"))) > 3:
            sums += np.isclose(x[-1], x[:-1].sum(), rtol=1e-4)
    return sums >= 2
