"""What is learned about each covariate from the training rows."""

from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.cohort.columns import Name
from survkern.cohort.labels import level_order
from survkern.cohort.limits import SMALLEST_RANGE
from survkern.errors import DataError

Kind = Literal["continuous", "ordinal", "nominal", "block"]
UNSEEN = -1  # The code of a nominal level that the training rows lack.
EMPTY = ("(empty)",)  # The levels of a column with no values: a constant, which models leave out.


class Variable(msgspec.Struct, frozen=True, eq=False):
    """One covariate, which is held as its value, its rank from 1 or its level's index from 0.

    A block is many number columns that are held as one matrix. Its ``levels`` are their names.
    """

    name: Name
    kind: Kind
    levels: tuple[str, ...]
    fill: float  # The median, or the most frequent level.
    missing: int
    # The measured values and how many patients have each; in a saved model, a coarse histogram.
    values: Floats
    counts: Floats
    # Of a block's columns.
    means: Floats = np.empty(0)
    sds: Floats = np.empty(0)

    @property
    def varies(self) -> bool:
        """Whether the training rows differ in it."""
        return bool(self.sds.any()) if self.kind == "block" else len(self.values) > 1

    @property
    def mean(self) -> float:
        """The measured values' mean."""
        return float(self.counts @ self.values / self.counts.sum())

    @property
    def sd(self) -> float:
        """Their standard deviation."""
        return float(np.sqrt(self.counts @ (self.values - self.mean) ** 2 / self.counts.sum()))

    def quantile(self, share: ArrayLike) -> Floats:
        """The least value that this share of the patients do not exceed."""
        below = self.counts.cumsum()
        return self.values[np.searchsorted(below, np.multiply(share, below[-1]))]

    def filled_counts(self) -> tuple[Floats, Floats]:
        """``values`` and ``counts``, with the gaps at the fill value."""
        if not self.missing:
            return self.values, self.counts
        values, codes = np.unique(np.append(self.values, self.fill), return_inverse=True)
        return values, np.bincount(codes, np.append(self.counts, self.missing)).astype(float)

    def show(self, value: float) -> str:
        """A value as a reader knows it."""
        if np.isnan(value):
            return "missing"
        if self.kind == "continuous":
            return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
        if self.kind == "nominal" and value == UNSEEN:
            return "unseen level"
        return self.levels[round(value) - (self.kind == "ordinal")]


Schema = tuple[Variable, ...]


def blocks_of(variables: Iterable[Variable]) -> dict[str, tuple[str, ...]]:
    """The columns of each block among these variables."""
    return {str(v.name): v.levels for v in variables if v.kind == "block"}


def learn_variable(
    name: Name, kind: Kind, levels: tuple[str, ...], x: Floats, weight: Floats | None
) -> tuple[Variable, Floats]:
    """Describe an encoded column. A nominal one loses the levels that it lacks, and is recoded."""
    if kind == "block":
        return _learn_block(name, levels, x, weight), x
    gaps = np.isnan(x)
    missing = round(np.count_nonzero(gaps) if weight is None else weight[gaps].sum())
    known = (x[~gaps], None if weight is None else weight[~gaps]) if gaps.any() else (x, weight)
    values, counts = tally(*known, len(levels) + 1 if levels else 0)
    if not len(values) or levels == EMPTY:
        whole = np.array([float(len(x))])
        return Variable(name, "nominal", EMPTY, 0.0, missing, np.zeros(1), whole), np.zeros(len(x))
    if kind == "nominal":
        if len(values) < len(levels):
            seen = tuple(levels[int(k)] for k in values)
            x, levels, values = recode(x, levels, seen), seen, np.arange(float(len(seen)))
        # A tie goes alphabetically, so that it does not depend on the reference level.
        commonest = np.flatnonzero(counts == counts.max()).tolist()
        fill = float(min(commonest, key=lambda k: level_order(levels[k])))
    elif 0 < values[-1] - values[0] < SMALLEST_RANGE:
        raise DataError(f"Column {name!r} varies by less than {SMALLEST_RANGE}. Rescale it.")
    else:
        below = counts.cumsum()
        fill = float(values[below.searchsorted(below[-1] / 2)])
        if kind == "continuous":
            fill = (fill + float(values[below.searchsorted(below[-1] / 2, "right")])) / 2
    return Variable(name, kind, levels, fill, missing, values, counts), x


def tally(x: Floats, weight: Floats | None, codes: int = 0) -> tuple[Floats, Floats]:
    """The distinct values, and their counts. ``codes`` is how many a factor can have."""
    if codes:
        values, counts = np.arange(float(codes)), np.bincount(x.astype(np.intp), weight, codes)
    elif weight is None:
        values, counts = np.unique(x, return_counts=True)
        return values, counts.astype(float)
    else:
        values, place = np.unique(x, return_inverse=True)
        counts = np.bincount(place, weight, len(values))
    return values[counts > 0], counts[counts > 0].astype(float)


def recode(x: Floats, levels: tuple[str, ...], new_levels: tuple[str, ...]) -> Floats:
    """A nominal column's codes among other levels."""
    place = {level: k for k, level in enumerate(new_levels)}
    table = np.array([*(place.get(level, UNSEEN) for level in levels), np.nan, UNSEEN])
    return table[np.nan_to_num(x, nan=len(levels)).astype(np.intp)]


def column_chunks(matrix: Floats) -> list[slice]:
    """Runs of a block's columns that are small enough to copy."""
    width = max(256, 2**22 // max(len(matrix), 1))
    return [slice(start, start + width) for start in range(0, matrix.shape[1], width)]


def _learn_block(
    name: Name, columns: tuple[str, ...], matrix: Floats, weight: Floats | None
) -> Variable:
    weight = np.ones(len(matrix)) if weight is None else weight
    means, sds, missing = np.empty(len(columns)), np.empty(len(columns)), 0
    for chunk in column_chunks(matrix):
        part, total = matrix[:, chunk], np.asarray(weight.sum())
        if np.isnan(sums := weight @ part).any():
            gaps = np.isnan(part)
            missing += int(gaps.sum())
            total = np.maximum(weight @ ~gaps, 1e-300)
            sums = weight @ np.where(gaps, 0.0, part)
            part = np.where(gaps, sums / total, part)
        means[chunk] = sums / total
        squares = part - means[chunk]
        sds[chunk] = np.sqrt(weight @ np.square(squares, out=squares) / total)
    sds[sds <= 1e-12 * np.abs(means)] = 0.0  # A constant column, but for rounding.
    whole = np.array([weight.sum()])
    return Variable(name, "block", columns, 0.0, int(missing), np.zeros(1), whole, means, sds)
