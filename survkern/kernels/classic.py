"""The kernels that Lee et al. (2024) compare."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from survkern.arrays import Floats, Fold
from survkern.cohort.columns import Name, check_names
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.errors import DataError, quoted
from survkern.kernels.base import AdditiveKernel
from survkern.kernels.components import Closeness, Component, Match, standardised
from survkern.kernels.effect_sizes import EffectSizes
from survkern.models.regression import CoxPH, Regression


class LinearKernel(AdditiveKernel):
    """``K(a, b) = sum_l a_l b_l``, on columns standardised to variance one.

    A nominal variable has a 0/1 column for every level, scaled together to variance one.

    Examples
    --------
    >>> LinearKernel().fit(pd.DataFrame({"age": [40, 60]}))(pd.DataFrame({"age": [40, 70]}))
    array([[ 1., -2.],
           [-2.,  4.]])
    """

    def _component(self, variable: Variable, count: int) -> Component:
        # The weights are 1 / count, and the kernel is a plain sum.
        return standardised(variable, variance=count)

    def variance(self, covariates: Covariates) -> float:
        """One for each variable."""
        return float(sum(variable.varies for variable in covariates.schema))


class _RangeKernel(AdditiveKernel):
    """``k_l(a, b)`` is ``(range - |a - b|) / range``, or for a nominal variable ``a == b``."""

    def _component(self, variable: Variable, count: int) -> Component:
        if variable.kind == "nominal":
            return Match(len(variable.levels))
        low, high = float(variable.values[0]), float(variable.values[-1])
        return Closeness(low, high, high - low)

    def variance(self, covariates: Covariates) -> float:
        """That of a uniform variable."""
        return 1 / 3


class ClinicalKernel(_RangeKernel):
    """The clinical kernel of Daemen and De Moor: ``K = (1 / p) sum_l k_l``.

    ``k_l(a, b)`` is ``(range - |a - b|) / range`` for a continuous or ordinal
    variable, and ``a == b`` for a nominal one.

    Parameters
    ----------
    weights : mapping from column to number, optional
        In place of equal weights. They are scaled to sum to 1.
    ranges : mapping from column to ``(low, high)`` or a width, optional
        In place of the training rows' range.

    Examples
    --------
    >>> X = pd.DataFrame({"sex": ["m", "f"], "size": [4.6, 5.0]})
    >>> ClinicalKernel(ranges={"size": 10}).fit(X)(X)
    array([[1.  , 0.48],
           [0.48, 1.  ]])
    """

    def __init__(
        self, weights: Mapping[Name, float] | None = None, ranges: Mapping[Name, Any] | None = None
    ) -> None:
        self.weights = weights
        self.ranges = ranges

    def _component(self, variable: Variable, count: int) -> Component:
        observed = super()._component(variable, count)
        if self.ranges is None or (given := self.ranges.get(variable.name)) is None:
            return observed
        if isinstance(observed, Closeness):
            if isinstance(given, Real):
                if observed.range <= float(given) * (1 + 1e-12) < np.inf:
                    return Closeness(observed.low, observed.high, float(given))
            elif np.shape(given) == (2,) and -np.inf < given[0] < given[1] < np.inf:
                return Closeness(float(given[0]), float(given[1]), float(given[1] - given[0]))
        raise DataError(
            f"The range of {variable.name!r} cannot be {given!r}. A number column takes "
            "(low, high), or a width that covers its training values."
        )

    def _sizes(self, covariates: Covariates, outcome: Outcome | None) -> Floats:
        check_names(() if self.ranges is None else self.ranges.keys(), covariates.names)
        if self.weights is None:
            return super()._sizes(covariates, outcome)
        if absent := [name for name in covariates.names if name not in self.weights]:
            raise DataError(f"weights has no entry for {quoted(absent)}. Give 0 to leave one out.")
        sizes = np.array([self.weights[name] for name in covariates.names], float)
        if not (
            np.isfinite(sizes).all()
            and sizes.min() >= 0
            and sizes @ [v.varies for v in covariates.schema] > 0
        ):
            raise DataError("weights must be finite, zero or more, and not all zero.")
        return sizes


class EnsembleKernel(_RangeKernel):
    """The ensemble kernel of Lee et al.: ``K = sum_l |beta_l| k_l / sum_l |beta_l|``.

    ``k_l`` is the clinical kernel of one variable. A nominal variable's
    ``|beta|`` is the spread of its level effects.

    Parameters
    ----------
    regression : CoxPH or AFT, default CoxPH()
    per : {"unit", "range"}
        ``"unit"`` is the paper's ``|beta|``, which depends on the columns' units.
        ``"range"`` multiplies it by the training range, and does not.
    cap : bool
        Hold the weight of a variable whose coefficient runs off to infinity
        down to the largest well-behaved weight.

    Attributes
    ----------
    regression_ : CoxPH or AFT
        The fit that gave the weights.

    Examples
    --------
    >>> kernel = EnsembleKernel(sk.CoxPH(), per="range").fit(*sk.load_dataset("veteran"))
    >>> kernel.weights_.idxmax()
    'karno'
    """

    needs_outcome = True

    def __init__(
        self, regression: Regression | None = None, per: str = "unit", cap: bool = True
    ) -> None:
        self.regression = regression
        self.per = per
        self.cap = cap

    def _sizes(self, covariates: Covariates, outcome: Outcome | None) -> Floats:
        sizes = EffectSizes(covariates, outcome, self.per, self.cap)
        self.regression_, result = sizes.fit(
            CoxPH() if self.regression is None else self.regression
        )
        return result

    def _fold_sizes(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> list[Floats]:
        sizes = EffectSizes(covariates, outcome, self.per, self.cap)
        return sizes.refit(self.regression_.fit_.family, folds)
