"""The named terms of a fitted risk. Each owns its columns, its basis and its effect.

A risk is the sum of its terms, and each term averages zero over the training rows.
Where a model knows its uncertainty, a term's part of it is in ``design(patients) @ coef``.
"""

import itertools
from collections.abc import Sequence
from typing import Protocol

import msgspec
import numpy as np

from survkern.arrays import Floats
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.schema import Variable, column_chunks
from survkern.errors import DataError
from survkern.models.basis import Basis
from survkern.solver.features import Features


class Term(Protocol):
    """One part of a risk."""

    @property
    def name(self) -> Name:
        """What explanations call it."""

    @property
    def coef(self) -> Floats:
        """Its coefficients."""

    @property
    def spread(self) -> float:
        """Its standard deviation over the training rows."""

    def contribution(self, patients: Covariates) -> Floats:
        """What it adds to each patient's risk."""

    def design(self, patients: Covariates) -> Floats:
        """A row per patient, and a column per coefficient that has a covariance."""


class Effect(msgspec.Struct, frozen=True, eq=False):
    """One variable's effect, that of its gaps included."""

    basis: Basis
    coef: Floats
    spread: float

    @classmethod
    def centred(
        cls, basis: Basis, coef: Floats, variable: Variable, neutral_gap: bool = False
    ) -> "Effect":
        """The effect with this shape, less its mean over the training rows."""
        on_knots = basis.shape != "levels" and basis.knots is variable.values
        fitted = coef[:-1] if on_knots else basis.evaluate(coef, variable.values)
        if neutral_gap:
            coef = np.append(coef[:-1], variable.counts @ fitted / variable.counts.sum())
        total = variable.counts.sum() + variable.missing
        mean = (variable.counts @ fitted + variable.missing * coef[-1]) / total
        squares = variable.counts @ (fitted - mean) ** 2 + variable.missing * (coef[-1] - mean) ** 2
        mean = coef[-1] if neutral_gap else mean  # The same, but exactly zero for a gap.
        return cls(basis, coef - mean, float(np.sqrt(squares / total)))

    @property
    def name(self) -> Name:
        """The variable's name."""
        return self.basis.variable

    @property
    def knots(self) -> Floats:
        """The values or level codes that the effect is given at."""
        return self.basis.knots

    @property
    def values(self) -> Floats:
        """The effect at each knot."""
        return self.coef[:-1]

    @property
    def gap(self) -> float:
        """The effect of a missing value."""
        return float(self.coef[-1])

    def __call__(self, x: Floats) -> Floats:
        """The contribution to the risk at each value, rank or level code."""
        return self.basis.evaluate(self.coef, np.asarray(x, float))

    def contribution(self, patients: Covariates) -> Floats:
        """What it adds to each patient's risk."""
        return self(patients[self.name])

    def design(self, patients: Covariates) -> Floats:
        """The basis at each patient's value."""
        return self.basis.design(patients[self.name])


class PairEffect(msgspec.Struct, frozen=True, eq=False):
    """An interaction: ``B_a(a) C B_b(b)'``, for two variables' bases and a matrix ``C``."""

    first: Basis
    second: Basis
    coef: Floats  # C, row by row.
    spread: float

    @property
    def name(self) -> str:
        """``first:second``, as in R."""
        return f"{self.first.variable}:{self.second.variable}"

    def __call__(self, a: Floats, b: Floats) -> Floats:
        """The contribution to the risk at each pair of values."""
        by_second = self.first.evaluate(self.coef.reshape(self.first.size, -1), a)
        return np.asarray((by_second * self.second.design(b)).sum(axis=1))

    def contribution(self, patients: Covariates) -> Floats:
        """What it adds to each patient's risk."""
        return self(patients[self.first.variable], patients[self.second.variable])

    def design(self, patients: Covariates) -> Floats:
        """Every product of the two bases."""
        a, b = (basis.design(patients[basis.variable]) for basis in (self.first, self.second))
        return row_products(a, b)


class BlockEffect(msgspec.Struct, frozen=True, eq=False):
    """``sum_j coef_j (x_j - mean_j)`` over a block's columns. A gap adds nothing."""

    name: Name
    coef: Floats
    spread: float
    # Too many coefficients have a covariance each, so a new patient's contribution has this.
    variance: float = 0.0

    def contribution(self, patients: Covariates) -> Floats:
        """What it adds to each patient's risk."""
        matrix, means = patients[self.name], patients.variable(self.name).means
        total = np.zeros(len(matrix))
        for chunk in column_chunks(matrix):
            centred = matrix[:, chunk] - means[chunk]
            centred[np.isnan(centred)] = 0.0
            total += np.einsum("ij,j->i", centred, self.coef[chunk])
        return total

    def design(self, patients: Covariates) -> Floats:
        """No columns."""
        return np.empty((patients.rows, 0))


def require_additive(terms: Sequence[Term]) -> Sequence[Term]:
    """The terms, if each is a function of one or two variables or of a block."""
    if not all(isinstance(term, Effect | PairEffect | BlockEffect) for term in terms):
        raise DataError(
            "This model's kernel mixes the variables, so its risk is not additive: it cannot be "
            "split by variable, or saved without its patients. A pickle holds them."
        )
    return terms


def row_products(a: Floats, b: Floats) -> Floats:
    """Each column of ``a`` times each column of ``b``, the second varying fastest."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])


def total_risk(terms: Sequence[Term], patients: Covariates) -> Floats:
    """The sum of the terms."""
    risk = np.zeros(patients.rows)
    for term in terms:
        risk += term.contribution(patients)
    return risk


def joint_design(terms: Sequence[Term], patients: Covariates) -> Floats:
    """The terms' designs side by side, in the order of a model's covariance."""
    return np.hstack([np.empty((patients.rows, 0)), *(term.design(patients) for term in terms)])


def design_of(terms: Sequence[Term], patients: Covariates) -> Features:
    """`joint_design` in the form that the Cox solver reads: sparse, as far as it can be."""
    plain = itertools.takewhile(
        lambda t: isinstance(t, Effect) and t.basis.shape != "spline", terms
    )
    bases = [term.basis for term in plain if isinstance(term, Effect)]
    return sparse_design(bases, patients)._replace(
        dense=joint_design(terms[len(bases) :], patients)
    )


def sparse_design(bases: Sequence[Basis], patients: Covariates) -> Features:
    """These bases' designs side by side, in the form that the Cox solver reads."""
    widths = [1 if b.shape == "levels" or len(b.knots) == 1 else 2 for b in bases]
    columns = np.empty((patients.rows, sum(widths)), np.uint32)
    values, start, k = np.empty(columns.shape), 0, 0
    for basis in bases:
        for place, weight in zip(*basis.entries(patients[basis.variable]), strict=True):
            columns[:, k], values[:, k], k = place + start, weight, k + 1
        start += basis.size
    return Features(columns, values, start, np.empty((patients.rows, 0)))
