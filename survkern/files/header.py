"""Finding the header among a file's first rows."""

from collections.abc import Sequence, Set

from survkern.cohort.labels import name_key

ROWS_SEARCHED = 50


def fitness(row: Sequence[str], wanted: Set[str]) -> tuple[int, int]:
    """How like the header a row is: the wanted names that it has, then its filled cells."""
    keys = [key for key in map(name_key, row) if key]
    return len(wanted & set(keys)), len(keys)


def find_header(rows: Sequence[Sequence[str]], wanted: Set[str]) -> int:
    """The position of the header. With no wanted name in sight, it is the first full row."""
    scores = [fitness(row, wanted) for row in rows]
    found, filled = best = max(scores)
    if found:
        return scores.index(best)
    return next(
        k for k, (_, cells) in enumerate(scores) if 2 * cells >= filled and cells >= min(filled, 2)
    )
