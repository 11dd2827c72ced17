"""A design matrix whose rows are mostly zeros, and the products that a Cox fit needs of it."""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Codes, Floats, Rows
from survkern.solver.compiler import compiled


class Features(NamedTuple):
    """``X = [sparse, dense]``, with the same few entries in each row of the sparse part.

    A curve has two entries in a row, for the knots on either side of the patient's
    value, and a nominal variable has one. So the cost of a fit does not grow with
    the knots or the levels.
    """

    columns: Codes  # Rows by entries.
    values: Floats
    sparse_size: int
    dense: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Features":
        """A plain matrix."""
        nothing = np.empty((len(matrix), 0))
        return cls(nothing.astype(np.uint32), nothing, 0, np.ascontiguousarray(matrix, float))

    @property
    def size(self) -> int:
        """The number of columns."""
        return self.sparse_size + self.dense.shape[1]

    def take(self, rows: Rows) -> "Features":
        """Some of the rows."""
        return Features(self.columns[rows], self.values[rows], self.sparse_size, self.dense[rows])

    def times(self, coef: Floats) -> Floats:
        """``X coef``."""
        product = self.dense @ coef[self.sparse_size :]
        if self.sparse_size:
            _add_products(self.columns, self.values, coef, product)
        return product

    def sum_by(self, bins: Rows, weight: Floats, count: int) -> Floats:
        """The sum of ``weight[i] X[i]`` over the rows in each of ``count`` bins."""
        sums = np.zeros((count, self.size))
        if self.sparse_size:
            _add_sparse_rows(self.columns, self.values, bins, weight, sums)
        if self.dense.size:
            add_rows(self.dense, np.arange(len(bins)), bins, weight, sums, self.sparse_size)
        return sums

    def total(self, weight: Floats) -> Floats:
        """``X' weight``."""
        return self.sum_by(np.zeros(len(weight), np.intp), weight, 1)[0]

    def gram(self, weight: Floats) -> Floats:
        """``X' diag(weight) X``, for weights of zero or more."""
        split, gram = self.sparse_size, np.zeros((self.size, self.size))
        if split:
            _add_cross_products(self.columns, self.values, self.dense, weight, gram)
            gram += gram.T
        if self.dense.size:
            rows = np.flatnonzero(weight > 0)
            scaled = self.dense[rows]
            scaled *= np.sqrt(weight[rows, None])
            gram[split:, split:] = scaled.T @ scaled
        return gram


@compiled
def _add_products(columns: Codes, values: Floats, coef: Floats, out: Floats) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in range(columns.shape[1]):
            total += values[i, k] * coef[columns[i, k]]
        out[i] += total


@compiled
def _add_sparse_rows(
    columns: Codes, values: Floats, bins: Rows, weight: Floats, out: Floats
) -> None:
    for i in range(len(bins)):
        if weight[i]:
            row = out[bins[i]]
            for k in range(columns.shape[1]):
                row[columns[i, k]] += weight[i] * values[i, k]


@compiled
def add_rows(
    table: Floats, source: Rows, bins: Rows, weight: Floats, out: Floats, offset: int
) -> None:
    """``out[bins[i], offset:] += weight[i] * table[source[i]]`` for every ``i``."""
    for i in range(len(bins)):
        if weight[i]:
            row, added = out[bins[i], offset:], table[source[i]]
            for k in range(len(added)):
                row[k] += weight[i] * added[k]


@compiled
def _add_cross_products(
    columns: Codes, values: Floats, dense: Floats, weight: Floats, out: Floats
) -> None:
    """A matrix which, added to its transpose, holds every product with a sparse column."""
    entries, split = np.uint64(columns.shape[1]), len(out) - dense.shape[1]
    for i in range(len(weight)):
        for j in range(entries):
            scaled = weight[i] * values[i, j]
            if scaled:
                row = out[columns[i, j]]
                row[columns[i, j]] += scaled * values[i, j] / 2
                for k in range(j + np.uint64(1), entries):
                    row[columns[i, k]] += scaled * values[i, k]
                for d in range(dense.shape[1]):
                    row[np.uint64(split + d)] += scaled * dense[i, d]
