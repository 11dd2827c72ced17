"""Selection by the cross-validated C-index of subsets."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.splits import Seed, make_folds
from survkern.errors import DataError, SurvkernError, check_choice, quietly, warn
from survkern.metrics import concordance
from survkern.metrics.c_index import concordances
from survkern.models.adapters import fresh_model
from survkern.models.regression import CoxPH, Regression
from survkern.selection.base import Selector

Subset = tuple[int, ...]
# From subsets to their C-index, one row per fold; NaN where a fit failed or nothing is comparable.
Scorer = Callable[[list[Subset]], Floats]

MOST_AUTOMATIC = 64
MOST_EXHAUSTIVE = 2**16


class SubsetSelector(Selector):
    """Keep the non-empty subset of variables with the best cross-validated C-index.

    Parameters
    ----------
    estimator : survival estimator, default CoxPH()
        `CoxPH` and `AFT` are fitted many at a time in R, and ``AFT("auto")``
        chooses its family once, with all the variables.
    search : {"auto", "exhaustive", "stepwise"}
        Stepwise adds or removes one variable at a time while that helps.
        ``"auto"`` is exhaustive up to 64 subsets.
    cv : int or scikit-learn splitter
    keep : sequence of columns
        Always included.
    random_state : int, RandomState or None

    Attributes
    ----------
    scores_ : Series
        The C-index of every subset that was tried, by its variables other than ``keep``.

    Examples
    --------
    >>> "karno" in SubsetSelector(keep=["age"]).fit(*sk.load_dataset("veteran")).selected_
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        search: str = "auto",
        cv: Any = 5,
        keep: Sequence[Name] = (),
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.cv = cv
        self.keep = keep
        self.random_state = random_state

    def _choose(self, cohort: Cohort, kept: list[int], free: list[int]) -> Iterable[int]:
        check_choice("search", self.search, ("auto", "exhaustive", "stepwise"))
        count = 2 ** len(free) - 1
        if self.search == "exhaustive" and count > MOST_EXHAUSTIVE:
            raise DataError(
                f"{len(free)} variables have more than {MOST_EXHAUSTIVE:,} subsets, the limit of "
                "an exhaustive search. Use search='stepwise'."
            )
        estimator = CoxPH() if self.estimator is None else self.estimator
        make_scorer = self._in_r if isinstance(estimator, Regression) else self._one_by_one
        scorer = make_scorer(estimator, cohort)
        tried: dict[Subset, float] = {}

        def best_of(subsets: list[Subset]) -> Subset:
            if new := [subset for subset in subsets if subset not in tried]:
                with quietly():  # About fits that are not kept.
                    scores = scorer([tuple(sorted((*kept, *subset))) for subset in new])
                tried.update(zip(new, _mean_over_folds(scores).tolist(), strict=True))
            return max(subsets, key=tried.__getitem__, default=())

        if self.search == "exhaustive" or (self.search == "auto" and count <= MOST_AUTOMATIC):
            sizes = range(1, len(free) + 1)
            best = best_of([s for size in sizes for s in itertools.combinations(free, size)])
        else:
            best = _stepwise(free, best_of)
        names = [variable.name for variable in cohort.predictors]
        subsets = pd.Index([tuple(names[k] for k in s) for s in tried], tupleize_cols=False)
        self.scores_ = pd.Series(list(tried.values()), subsets, float).replace(-np.inf, np.nan)
        if failed := int(self.scores_.isna().sum()):
            if failed == len(tried):
                raise DataError("No subset could be fitted and scored: there are too few events.")
            message = f"{failed} of {len(tried)} subsets could not be fitted, and were passed over."
            warn(message)
        return best

    def _in_r(self, regression: Regression, cohort: Cohort) -> Scorer:
        outcome = cohort.outcome._replace(group=None)  # Only the coefficients are needed.
        design = regression.design(cohort.without_strata(), outcome)
        families = regression.families()
        if len(families) > 1:
            families = [regression.best_fit(design, outcome).family]
        folds = make_folds(self.cv, outcome.event, self.random_state, cohort.patients())

        def score(subsets: list[Subset]) -> Floats:
            columns = [design.columns_of(subset) for subset in subsets]
            rows = []
            for train, test in folds:
                fits = design.fit(outcome, families, [train], columns)
                held_out = design.matrix[test]
                failed = np.array([bool(fit.error) for fit in fits])
                risks = np.zeros((len(fits), len(test)))
                for k in np.flatnonzero(~failed):
                    # Not a matrix product, whose rounding could part two identical patients.
                    risks[k] = (held_out[:, columns[k]] * fits[k].risk_coef).sum(axis=1)
                rows.append(np.where(failed, np.nan, concordances(risks, outcome.take(test))))
            return np.array(rows)

        return score

    def _one_by_one(self, estimator: Any, cohort: Cohort) -> Scorer:
        event, patients = cohort.outcome.event, cohort.patients()
        position = [cohort.covariates.position[variable.name] for variable in cohort.predictors]

        def score_one(subset: Subset) -> list[float]:
            part, scores = cohort.select(position[k] for k in subset), []
            for train, test in make_folds(self.cv, event, self.random_state, patients):
                try:
                    model = fresh_model(estimator, curves=False).fit(part.take(train))
                    held_out = part.take(test)
                    scores.append(
                        concordance(held_out.outcome, model.predict_ranking(held_out.covariates))
                    )
                except (SurvkernError, ArithmeticError, np.linalg.LinAlgError):
                    scores.append(np.nan)
            return scores

        return lambda subsets: np.transpose([score_one(subset) for subset in subsets])


def _mean_over_folds(scores: Floats) -> Floats:
    """Folds that no subset can be scored on are left out; a failure elsewhere loses."""
    usable = scores[~np.isnan(scores).all(axis=1)]
    if not len(usable):
        return np.full(scores.shape[1], -np.inf)
    return np.asarray(np.nan_to_num(usable.mean(axis=0).round(12), nan=-np.inf))


def _stepwise(free: list[int], best_of: Callable[[list[Subset]], Subset]) -> Subset:
    current: Subset = ()
    while True:
        neighbours = [tuple(sorted({*current} ^ {k})) for k in free]
        best = best_of([subset for subset in (current, *neighbours) if subset])
        if best == current:
            return current
        current = best
