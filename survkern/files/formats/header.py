"""Finding the header among a file's first rows, and the sheet among a file's sheets."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from survkern.cohort.labels import name_key
from survkern.errors import DataError, quoted

ROWS_SEARCHED = 50


class Header(NamedTuple):
    """Where the header is, how many of the wanted names it has, and how many names in all."""

    found: int
    filled: int
    at: int


def find_header(rows: Iterable[Sequence[str]], wanted: Set[str]) -> Header:
    """The row with most of the wanted names. With none in sight, it is the first full row."""
    seen = []
    for at, row in enumerate(rows):
        found = len(wanted & set(map(name_key, row))) if wanted else 0
        seen.append(Header(found, sum(map(bool, map(str.strip, row))), at))
        if found == len(wanted) > 1:
            break
    best = max(seen, key=lambda header: header[:2])
    if best.found:
        return best
    return next(
        header for header in seen if header.filled >= min(best.filled, max(best.filled / 2, 2))
    )


def choose_sheet(found: Mapping[str, int], wanted: Set[str]) -> str:
    """The sheet or data frame in whose header most of the wanted names were ``found``."""
    if len(fitting := [name for name, count in found.items() if count == len(wanted)]) > 1:
        raise DataError(f"{quoted(fitting)} all have the columns. Choose one with --sheet.")
    return max(found, key=found.__getitem__)
