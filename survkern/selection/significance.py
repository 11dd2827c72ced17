"""Selection by p-values."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survkern import r
from survkern.arrays import Floats, Rows
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import Seed, make_folds
from survkern.errors import DataError, warn
from survkern.models.design import Design
from survkern.models.regression import CoxPH, Regression
from survkern.selection.base import Selector

# With fewer, Wald's test rejects a true null twice as often as it says, and then far more.
EVENTS_PER_COEFFICIENT = 2.5


class SignificanceSelector(Selector):
    """Keep the variables that are significant in a model of all the variables.

    The test is Wald's, jointly over a nominal variable's levels. Where a
    coefficient runs off to infinity Wald's test fails, and the likelihood ratio
    is used. If nothing is significant or kept, the smallest p-value is chosen.
    A regression with under 2.5 events per coefficient cannot support its tests, and is refused.

    Parameters
    ----------
    regression : CoxPH or AFT, default CoxPH()
    level : float
    cv : int, optional
        Require significance in most of this many folds' training rows.
    keep : sequence of columns
        Always included.
    random_state : int, RandomState or None

    Attributes
    ----------
    p_values_ : DataFrame
        One row per variable, and one column per fold.

    Examples
    --------
    >>> SignificanceSelector(keep=["age"]).fit(*sk.load_dataset("veteran")).selected_
    ['celltype', 'karno', 'age']
    """

    def __init__(
        self,
        regression: Regression | None = None,
        *,
        level: float = 0.05,
        cv: int | None = None,
        keep: Sequence[Name] = (),
        random_state: Seed = 0,
    ) -> None:
        self.regression = regression
        self.level = level
        self.cv = cv
        self.keep = keep
        self.random_state = random_state

    def _choose(self, cohort: Cohort, kept: list[int], free: list[int]) -> Iterable[int]:
        if not 0 < self.level <= 1:
            raise DataError(f"level must be above 0 and at most 1, not {self.level!r}.")
        covariates, outcome = cohort.without_strata(), cohort.outcome
        regression, names = (
            CoxPH() if self.regression is None else self.regression,
            covariates.names,
        )
        if not isinstance(regression, Regression):
            raise DataError(f"p-values come from CoxPH() or AFT(), not {regression!r}.")
        design = regression.design(covariates, outcome)
        events, count = np.count_nonzero(outcome.event), len(design.terms)
        if count > max(events / EVENTS_PER_COEFFICIENT, 5):
            raise DataError(
                f"{events:,} events cannot support tests of {count:,} coefficients at once: noise "
                "would pass for significant. Drop columns, or leave selection out, since "
                "KernelCox and SurvivalSVM shrink weak variables by themselves."
            )
        fits, row_sets = [regression.best_fit(design, outcome)], [np.arange(cohort.rows)]
        if self.cv is not None:
            folds = make_folds(self.cv, outcome.event, self.random_state, cohort.patients())
            row_sets = [train for train, _ in folds]
            fits = design.fit(outcome, [fits[0].family], row_sets)
        p = np.transpose([_p_values(design, outcome, *f) for f in zip(fits, row_sets, strict=True)])
        self.p_values_ = pd.DataFrame(p, names)
        chosen = [k for k in free if np.mean(p[k] < self.level) > 0.5]
        if chosen or kept:
            return chosen
        best = int(np.argmin(np.median(p, axis=1)))
        message = f"No variable is significant, so the nearest, {names[best]!r}, is chosen."
        warn(message)
        return [best]


def _p_values(design: Design, outcome: Outcome, fit: r.Fit, rows: Rows) -> Floats:
    count = len(design.spans)
    statistic, freedom = np.zeros(count), np.ones(count)
    if fit.error:
        return np.ones(count)
    for k, span in enumerate(design.spans):
        estimated = span.start + np.flatnonzero(fit.covariance.diagonal()[span] > 0)
        coef, covariance = fit.coef[estimated], fit.covariance[np.ix_(estimated, estimated)]
        if len(coef):
            statistic[k], freedom[k] = coef @ np.linalg.pinv(covariance) @ coef, len(coef)
    if unstable := design.unstable(fit, outcome, rows):
        others = [design.columns_of([j for j in range(count) if j != k]) for k in unstable]
        for k, less in zip(
            unstable, design.fit(outcome, [fit.family], [rows], others), strict=True
        ):
            statistic[k] = 0 if less.error else 2 * (fit.log_likelihood - less.log_likelihood)
    return np.asarray(chdtrc(freedom, np.maximum(statistic, 0)))
