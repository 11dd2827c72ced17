"""Kernel weights from a regression's coefficients."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from survkern import r
from survkern.arrays import Floats, Fold, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, check_choice, quietly, quoted, warn
from survkern.models.design import Design
from survkern.models.regression import Regression


class EffectSizes:
    """``|beta|`` per unit or per range, with runaway coefficients capped on request."""

    def __init__(
        self, covariates: Covariates, outcome: Outcome | None, per: str, cap: bool
    ) -> None:
        check_choice("per", per, ("unit", "range"))
        assert outcome is not None
        self._design, self._outcome, self._cap = Design(covariates), outcome, cap
        self._units = self._design.ranges() if per == "range" else 1.0

    def fit(self, regression: Regression) -> tuple[Regression, Floats]:
        """A copy of the regression fitted to all the rows, and its effect sizes."""
        if not isinstance(regression, Regression) or getattr(regression, "splines", False):
            raise DataError(f"Effect sizes come from CoxPH() or AFT(), not {regression!r}.")
        fitted = clone(regression).fit_design(self._design, self._outcome)
        if self._cap and fitted.unstable_:
            warn(
                f"The kernel weight of {quoted(fitted.unstable_)} is capped at the largest "
                "well-behaved weight, because its coefficient runs off to infinity."
            )
        return fitted, self._of(fitted.fit_, slice(None))

    def refit(self, family: str, folds: Sequence[Fold]) -> list[Floats]:
        """The effect sizes in each fold's training rows; equal where R cannot fit so few."""
        rows = [train for train, _ in folds]
        with quietly():  # Said by `fit`.
            fits = self._design.fit(self._outcome, [family], rows)
        equal = np.ones(len(self._design.spans))
        return [equal if f.error else self._of(f, at) for f, at in zip(fits, rows, strict=True)]

    def _of(self, fit: r.Fit, rows: Rows | slice) -> Floats:
        sizes = self._design.effect_sizes(fit) * self._units
        if self._cap and (unstable := self._design.unstable(fit, self._outcome, rows)):
            largest = np.delete(sizes, unstable).max(initial=0.0)
            for k in unstable:
                # Where R stops a level's coefficient depends on the reference, so it is not used.
                nominal = self._design.covariates.schema[k].kind == "nominal"
                sizes[k] = (largest if nominal else min(sizes[k], largest)) if largest else 1.0
        return sizes
