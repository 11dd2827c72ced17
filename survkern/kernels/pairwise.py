"""Kernels that mix the variables, such as the RBF and polynomial ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from survkern.arrays import Floats
from survkern.errors import DataError, check_choice
from survkern.kernels.base import Kernel, shares_of
from survkern.kernels.components import Match, Product, standard_deviation
from survkern.kernels.effect_sizes import EffectSizes
from survkern.regression import Regression
from survkern.schema import Covariates


class PairwiseKernel(Kernel):
    """Any of scikit-learn's kernels, on filled and standardised columns.

    Such a kernel is not additive, so `SurvivalSVM` fits it through
    scikit-survival, with a Gram matrix.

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
    def needs_outcome(self) -> bool:
        """Only the scaling comes from the outcomes."""
        return self.scale_by is not None

    def _learn(self, covariates: Covariates, outcome: Any, varies: Any) -> None:
        from sklearn.metrics.pairwise import kernel_metrics

        if not callable(self.metric):
            check_choice("The kernel", self.metric, sorted(kernel_metrics()))
        sizes = np.ones(len(varies))
        if self.scale_by is not None:
            effect_sizes = EffectSizes(covariates, outcome, per="range", cap=True)
            self.regression_, sizes = effect_sizes.fit(self.scale_by)
        self.shares_ = shares_of(sizes, varies)
        self.scalers_: dict[int, Match | Product] = {}
        for k in np.flatnonzero(self.shares_).tolist():
            x, variance = covariates.columns[k], float(self.shares_[k] * varies.sum())
            if covariates.schema[k].kind == "nominal":
                self.scalers_[k] = Match.standardised(x, variance)
            else:
                self.scalers_[k] = Product(float(x.mean()), standard_deviation(x) / variance**0.5)
        sample = covariates.take(np.arange(0, covariates.rows, 1 + covariates.rows // 100))
        gram = self.gram(sample, sample)
        self.variance_ = float(abs(gram.diagonal().mean() - gram.mean())) or 1.0

    def _features(self, covariates: Covariates) -> Floats:
        blocks = []
        for k, scaler in self.scalers_.items():
            x = covariates.columns[k]
            if isinstance(scaler, Match):
                blocks.append(scaler.gram(x, scaler.knots(x)) / scaler.scale**0.5)
            else:
                blocks.append(scaler.term(x).values)
        return np.column_stack(blocks)

    def gram(self, a: Covariates, b: Covariates) -> Floats:
        """The Gram matrix of covariates that have been checked."""
        from sklearn.metrics import pairwise_kernels

        if not (a.rows and b.rows):
            return np.empty((a.rows, b.rows))
        gamma = 1 / len(self.scalers_) if self.gamma is None else self.gamma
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
