"""Kernels that mix the variables, such as the RBF and polynomial ones."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from survkern.arrays import Floats, Fold
from survkern.catalogue import KERNELS
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.errors import DataError, UnsupportedError, check_choice
from survkern.kernels.base import Kernel
from survkern.kernels.components import Component, Match, Product, standardised
from survkern.kernels.effect_sizes import EffectSizes
from survkern.kernels.terms import Expansion, Main
from survkern.models.regression import Regression


class PairwiseKernel(Kernel):
    """Any of scikit-learn's kernels, on filled and standardised columns.

    Such a kernel is not additive, so it is fitted with a Gram matrix, and its model
    holds the training rows. It must be positive semi-definite, which ``"sigmoid"`` is not.

    Parameters
    ----------
    metric : str or callable
        A name that ``sklearn.metrics.pairwise_kernels`` knows, such as ``"rbf"`` or
        ``"poly"``, or a function of two patients' rows that returns a number.
    scale_by : CoxPH or AFT, optional
        Give each variable a variance in proportion to its ``|beta|`` times its range.
    gamma : float, optional
        By default, one over the number of variables.
    degree, coef0
        As in scikit-learn.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> PairwiseKernel("rbf", scale_by=sk.CoxPH()).fit(X, y)(X[:3], X).shape
    (3, 137)
    """

    def __init__(
        self,
        metric: str | Callable[[Floats, Floats], float] = "rbf",
        scale_by: Regression | None = None,
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.metric = metric
        self.scale_by = scale_by
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    @property
    def needs_outcome(self) -> bool:  # type: ignore[override]
        """Only the scaling comes from the outcomes."""
        return self.scale_by is not None

    def _component(self, variable: Variable, count: int) -> Component:
        return standardised(variable, variance=count)

    def _sizes(self, covariates: Covariates, outcome: Outcome | None) -> Floats:
        from sklearn.metrics.pairwise import kernel_metrics

        if any(variable.kind == "block" for variable in covariates.schema):
            raise UnsupportedError("This kernel mixes all the variables, so it takes no blocks.")
        if not callable(self.metric):
            check_choice(
                "A kernel that is no object, such as ClinicalKernel(),",
                self.metric,
                [*KERNELS, *sorted(kernel_metrics().keys() - KERNELS.keys())],
            )
        if self.scale_by is None:
            return super()._sizes(covariates, outcome)
        self.regression_, sizes = EffectSizes(covariates, outcome, "range", True).fit(self.scale_by)
        return sizes

    def _fold_sizes(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> list[Floats]:
        if self.scale_by is None:
            return super()._fold_sizes(covariates, outcome, folds)
        family = self.regression_.fit_.family
        return EffectSizes(covariates, outcome, "range", True).refit(family, folds)

    def variance(self, covariates: Covariates) -> float:
        """As found on a hundred of the rows."""
        sample = covariates.take(np.arange(0, covariates.rows, 1 + covariates.rows // 100))
        gram = self.gram(sample, sample)
        return float(abs(gram.diagonal().mean() - gram.mean())) or 1.0

    def _features(self, covariates: Covariates) -> Floats:
        blocks = []
        for k, term in self.active():
            assert isinstance(term, Main)
            x, part, size = term.values(covariates), term.component, self.shares_[k] ** 0.5
            if isinstance(part, Match):
                blocks.append(size * part.gram(x, part.knots(x)) / part.scale**0.5)
            elif isinstance(part, Product):
                blocks.append(size * part.part(x).values)
        return np.column_stack(blocks)

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        from sklearn.metrics import pairwise_kernels

        if not (a.rows and b.rows):
            return np.empty((a.rows, b.rows))
        gamma = 1 / sum(v.varies for v in self.schema_) if self.gamma is None else self.gamma
        settings = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        gram = pairwise_kernels(
            self._features(a),
            None if a is b else self._features(b),
            self.metric,
            filter_params=True,
            **({} if callable(self.metric) else settings),
        )
        if not np.isfinite(gram).all():
            raise DataError(f"The kernel {self.metric!r} gave values that are not finite.")
        return np.asarray((gram + gram.T) / 2 if a is b else gram)

    def expand(self, covariates: Covariates) -> Expansion:
        """The Gram matrix of the training rows, as its scaled eigenvectors."""
        what = f"A Gram matrix of {covariates.rows:,} rows, with its eigenvectors,"
        check_memory(7 * covariates.rows**2, what, "The additive kernels need none.")
        gram = self.gram(covariates, covariates)
        values, vectors = np.linalg.eigh(gram)
        if values[0] < -1e-8 * values[-1] or not values[-1] > 0:
            raise DataError(
                f"The kernel {self.metric!r} is not positive semi-definite on these rows (it has "
                f"an eigenvalue of {values[0]:.3g}), so the fit has no minimum. Use another."
            )
        kept = values > 1e-12 * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        features, to_dual = vectors * np.sqrt(values), vectors / np.sqrt(values)
        training = Covariates(covariates.schema, [x.copy() for x in covariates.columns])

        def effect(coef: Floats) -> MixedEffect:
            spread = float((features @ coef).std())
            return MixedEffect(self, training, gram.mean(axis=0), to_dual, coef, spread)

        return Expansion(features, effect, np.eye(len(values)))


class MixedEffect(msgspec.Struct, frozen=True, eq=False):
    """A weighted sum of the similarities to the training patients, whose rows it holds."""

    kernel: Kernel
    training: Covariates
    mean_similarity: Floats
    to_dual: Floats  # Takes ``coef`` to a weight per training patient.
    coef: Floats
    spread: float
    name: str = "kernel"

    def _times(self, patients: Covariates, dual: Floats) -> Floats:
        batches = np.array_split(np.arange(patients.rows), 1 + patients.rows // 2000)
        grams = (self.kernel.gram(patients.take(rows), self.training) for rows in batches)
        return np.concatenate([(gram - self.mean_similarity) @ dual for gram in grams])

    def contribution(self, patients: Covariates) -> Floats:
        """Each patient's risk."""
        return self._times(patients, self.to_dual @ self.coef)

    def design(self, patients: Covariates) -> Floats:
        """The features that ``coef`` multiplies."""
        return self._times(patients, self.to_dual)
