"""The named terms of a kernel: a variable, its gaps, a pair of variables, or a block.

Each owns its columns and its kernel, and turns what a solver found into its effect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.grid import coarsened
from survkern.cohort.limits import check_memory, check_size
from survkern.cohort.schema import Variable, column_chunks
from survkern.errors import DataError
from survkern.kernels.components import Component, Match, Product, Roots, unit_free
from survkern.models.basis import Basis
from survkern.models.terms import BlockEffect, PairEffect, Term, row_products

MOST_DIRECTIONS = 1500  # Of a block: the leading eigenvectors of its kernel that are fitted.
_PAIR_INTERVALS = 4
_PAIR_CURVES = 0.2  # The share of each side's variance that is not straight.


class Expansion(NamedTuple):
    """A term's kernel on the training rows, as ``features @ features'``."""

    features: Floats
    effect: Callable[[Floats], Term]  # From the features' coefficients.
    to_design: Floats  # Takes those to the coefficients of the effect's design.


class Main(NamedTuple):
    """One variable, with its gaps filled. A constant one has no component."""

    name: Name
    component: Component | None
    fill: float

    def values(self, patients: Covariates) -> Floats:
        """What the component sees."""
        x = patients[self.name]
        return np.where(gaps, self.fill, x) if (gaps := np.isnan(x)).any() else x

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        assert self.component is not None
        return self.component.gram(self.values(a), self.values(b))

    def on_grid(self, variable: Variable, neutral_gaps: bool) -> tuple[Basis, Roots]:
        """The basis on the variable's own values, and the kernel's roots in it.

        The roots are centred, so a level that has no count, or a neutral gap, is average.
        """
        if variable.kind == "nominal":
            basis = Basis.levels(variable)
        elif isinstance(self.component, Product):
            basis = Basis.line(variable)
        else:
            basis = Basis(self.name, "curve", variable.values)
        if self.component is None or not variable.varies:
            return basis, {}
        own = slice(basis.shape == "levels", -1)
        knots = basis.knots[own.start :]
        counts = np.ones(2) if basis.shape == "line" else variable.counts
        roots = {}
        for family, at_knots in self.component.roots(knots, counts).items():
            roots[family] = root = np.zeros((basis.size, at_knots.shape[1]))
            root[own] = at_knots - counts @ at_knots / counts.sum()
            if not neutral_gaps:
                root[-1] = basis.evaluate(root, np.array([self.fill]))[0]
        return basis, roots


class Gap(NamedTuple):
    """Whether a variable is missing.

    It has the scale of a balanced yes or no, so that a few gaps are shrunk hard.
    """

    name: Name
    component: Match = Match(2, 2.0)

    def values(self, patients: Covariates) -> Floats:
        """1 for a gap, and 0 otherwise."""
        return np.isnan(patients[self.name]).astype(float)

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return self.component.gram(self.values(a), self.values(b))


class Pair(NamedTuple):
    """The product of two variables' centred kernels, which leaves their own effects alone."""

    bases: tuple[Basis, Basis]
    roots: tuple[Floats, Floats]

    @classmethod
    def of(cls, first: Variable, second: Variable, curves: float = _PAIR_CURVES) -> "Pair":
        """Each side is mostly a line, and is neutral where it is missing."""
        bases, roots = [], []
        for variable in (first, second):
            if (
                variable.kind == "block"
                or not (coarse := coarsened(variable, _PAIR_INTERVALS)).varies
            ):
                raise DataError(
                    f"{variable.name!r} is a block, or hardly varies, so it cannot interact."
                )
            nominal, component = variable.kind == "nominal", unit_free(variable)
            basis, found = Main(variable.name, component, 0.0).on_grid(coarse, neutral_gaps=True)
            root = found["line"]
            if "curve" in found:
                root = np.hstack([root * (1 - curves) ** 0.5, found["curve"] * curves**0.5])
            vectors, sizes, _ = np.linalg.svd(root, full_matrices=False)
            bases.append(basis)
            roots.append(
                (vectors * sizes)[:, sizes > (1e-8 if curves or nominal else 0.5) * sizes[0]]
            )
        check_size("regression terms", bases[0].size * bases[1].size, f"{first.name}:{second.name}")
        return cls((bases[0], bases[1]), (roots[0], roots[1]))

    @property
    def name(self) -> str:
        """``first:second``, as in R."""
        return ":".join(str(basis.variable) for basis in self.bases)

    def features(self, patients: Covariates) -> Floats:
        """Every product of the two sides' features."""
        sides = zip(self.bases, self.roots, strict=True)
        return row_products(*(b.evaluate(root, patients[b.variable]) for b, root in sides))

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        return self.features(a) @ self.features(b).T

    def expand(self, patients: Covariates) -> Expansion:
        """Its features."""
        features, root = self.features(patients), np.kron(*self.roots).astype(float)

        def effect(coef: Floats) -> Term:
            fitted = features @ coef  # Each basis sums to one, so this takes the mean off.
            return PairEffect(*self.bases, root @ coef - fitted.mean(), float(fitted.std()))

        return Expansion(features, effect, root)


class Block(NamedTuple):
    """``Z Z'``, with ``Z`` a block's standardised columns over the root of their number."""

    name: Name
    means: Floats
    scales: Floats

    @classmethod
    def of(cls, block: Variable) -> "Block":
        """A constant column counts for nothing."""
        scales = 1 / np.where(block.sds > 0, block.sds, np.inf)
        return cls(block.name, block.means, scales / np.sqrt(np.count_nonzero(scales)))

    def _standardised(self, matrix: Floats, chunk: slice | Rows) -> Floats:
        part = matrix[:, chunk] - self.means[chunk]
        part *= self.scales[chunk]
        part[np.isnan(part)] = 0.0
        return part

    def correlate(self, patients: Covariates, values: Floats) -> Floats:
        """``Z' values``."""
        matrix = patients[self.name]
        return np.concatenate(
            [values @ self._standardised(matrix, c) for c in column_chunks(matrix)]
        )

    def columns(self, patients: Covariates, chosen: Rows) -> Floats:
        """Some of its columns, each with variance one."""
        return (
            self._standardised(patients[self.name], chosen) * np.count_nonzero(self.scales) ** 0.5
        )

    def with_columns(self, patients: Covariates, whole: Expansion, chosen: Rows) -> Expansion:
        """Its expansion, and then these columns again, to have a prior of their own."""
        features = np.hstack([whole.features, self.columns(patients, chosen)])

        def effect(coef: Floats) -> Term:
            by_column = whole.effect(coef[: -len(chosen)]).coef
            by_column[chosen] += coef[-len(chosen) :] / patients.variable(self.name).sds[chosen]
            return BlockEffect(self.name, by_column, float((features @ coef).std()))

        return Expansion(features, effect, np.empty((0, features.shape[1])))

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The kernel between every ``a`` and every ``b``."""
        total, width = np.zeros((a.rows, b.rows)), max(2000, 2**21 // max(a.rows, 1))
        for chunk in (slice(k, k + width) for k in range(0, len(self.means), width)):
            left = self._standardised(a[self.name], chunk)
            total += left @ (left if a is b else self._standardised(b[self.name], chunk)).T
        return total

    def expand(self, patients: Covariates) -> Expansion:
        """Its principal components, found on the smaller of its two sides."""
        matrix = patients[self.name]
        rows, columns = matrix.shape
        needed = 4 * min(rows, columns) ** 2 + (rows * columns if columns <= rows else 0)
        check_memory(needed, f"Block {self.name!r}", "Use fewer of its columns.")
        if columns <= rows:
            whole = self._standardised(matrix, slice(None))
            _, vectors = leading_eigenvectors(whole.T @ whole, MOST_DIRECTIONS)
            features = whole @ vectors
        else:
            values, vectors = leading_eigenvectors(self.gram(patients, patients), MOST_DIRECTIONS)
            features, vectors = vectors * np.sqrt(values), vectors / np.sqrt(values)

        def effect(coef: Floats) -> Term:
            by_column = vectors @ coef
            if columns > rows:  # Those are one per patient: Z' takes them to the columns.
                by_column = self.correlate(patients, by_column)
            return BlockEffect(self.name, by_column * self.scales, float((features @ coef).std()))

        return Expansion(features, effect, np.empty((0, features.shape[1])))


def leading_eigenvectors(gram: Floats, most: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues that are more than rounding, and their vectors."""
    if len(gram) > 2 * most:
        values, vectors = eigh(gram, subset_by_index=(len(gram) - most, len(gram) - 1))
    else:
        values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > 1e-12 * values[-1])[-most:]
    return values[kept], vectors[:, kept]


KernelTerm = Main | Gap | Pair | Block
