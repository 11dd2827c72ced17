"""The files from which r_scripts/crosscheck.R recomputes a run."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from survkern.arrays import Floats, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.labels import level_order
from survkern.cohort.outcome import FEATURES
from survkern.errors import DataError
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.records import Json, SplitRecord, Trace
from survkern.kernels import ClinicalKernel, EnsembleKernel, LinearKernel
from survkern.models.adapters import Model
from survkern.models.regression import Regression
from survkern.svm import SurvivalSVM

GRAM_ROWS = 10  # The Gram matrix is kept for this many test rows by this many training rows.


def refuse_unchecked(cohort: Cohort) -> None:
    """Stop if the R script would ignore a part of the cohort."""
    cohort.outcome.refuse("crosscheck.R", *FEATURES, instead="A run without crosscheck")
    if any(variable.kind == "block" for variable in cohort.covariates.schema):
        raise DataError("crosscheck.R cannot check blocks. Run without crosscheck.")


def trace(model: Model, X: Covariates, rows: Fold, risk: Floats, with_gram: bool) -> Trace:
    """The details of a fitted model that R can recompute."""
    train, test = rows
    details = Trace(np.unique(risk[np.append(train, test)], return_inverse=True)[1].tolist())
    if getattr(model, "selector", None) is not None:
        return details  # Its columns are its own.
    kernel = model.kernel_ if isinstance(model, SurvivalSVM) else None
    regression: object = model
    if isinstance(kernel, EnsembleKernel):
        details.kernel, details.per, details.cap = "ensemble", kernel.per, kernel.cap
        regression = kernel.regression_
    elif isinstance(kernel, ClinicalKernel) and kernel.weights is kernel.ranges is None:
        details.kernel = "clinical"
    elif isinstance(kernel, LinearKernel):
        details.kernel = "linear"
    if kernel is not None and details.kernel:
        details.weights = kernel.shares_.tolist()
        if with_gram:
            gram = kernel(X.take(test[:GRAM_ROWS]), X.take(train[:GRAM_ROWS]))
            details.gram = gram.ravel(order="F").tolist()
    if isinstance(regression, Regression) and not getattr(regression, "splines", False):
        details.family, details.terms = regression.fit_.family, regression.terms_
        details.coefficients = regression.coef_.tolist()
    return details


def tables(
    studies: Sequence[Study], splits: Sequence[SplitRecord]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The files' names and contents. Rows, columns and levels are numbered from 1, for R."""
    lists: dict[str, list[Json]] = {
        name: [] for name in ("variables", "splits", "fits", "coefficients", "weights")
    }
    for number, study in enumerate(studies, 1):
        patients = study.patients
        if not (study.crosscheck and isinstance(patients, Resampled)):
            continue
        cohort, variables = _cohort(patients.cohort)
        yield f"cohort-{number}", cohort
        key = {"dataset": study.dataset, "scenario": study.scenario}
        lists["variables"] += [{"cohort": number, **variable} for variable in variables]
        for split in splits:
            if (split.dataset, split.scenario) != (study.dataset, study.scenario):
                continue
            train, test = patients.rows(split.repeat)
            where = {**key, "repeat": split.repeat}
            used = {"train": train, "test": test, "columns": np.array(split.columns)}
            numbered = {name: _spaced((values + 1).tolist()) for name, values in used.items()}
            lists["splits"].append({**where, "cohort": number, **numbered})
            names = [patients.cohort.covariates.schema[k].name for k in split.columns]
            for fit in split.fits:
                if fit.trace is not None:
                    _add_fit(lists, {**where, "model": fit.model}, fit.trace, names)
    yield from ((name, pd.DataFrame(rows)) for name, rows in lists.items() if rows)


def _add_fit(lists: dict[str, list[Json]], key: Json, fit: Trace, names: list[Name]) -> None:
    how = {"kernel": fit.kernel, "family": fit.family, "per": fit.per, "cap": int(fit.cap)}
    lists["fits"].append({**key, **how, "ranks": _spaced(fit.ranks), "gram": _spaced(fit.gram)})
    terms = zip(fit.terms, fit.coefficients, strict=True)
    lists["coefficients"] += [{**key, "term": term, "coef": coef} for term, coef in terms]
    weights = zip(names, fit.weights, strict=False)
    lists["weights"] += [{**key, "variable": name, "weight": weight} for name, weight in weights]


def _cohort(cohort: Cohort) -> tuple[pd.DataFrame, list[Json]]:
    covariates, outcome, variables = cohort.covariates, cohort.outcome, []
    columns = {"time": outcome.time, "event": outcome.event.astype(int)}
    for k, (variable, x) in enumerate(zip(covariates.schema, covariates.columns, strict=True), 1):
        columns[f"v{k}"] = x + (variable.kind == "nominal")
        # Where two levels are equally frequent, the first in this order fills the gaps.
        order = sorted(
            range(len(variable.levels)), key=[*map(level_order, variable.levels)].__getitem__
        )
        fill_order = _spaced(level + 1 for level in order)
        variables.append({"name": variable.name, "kind": variable.kind, "fill_order": fill_order})
    return pd.DataFrame(columns), variables


def _spaced(numbers: Iterable[object]) -> str:
    # In brackets, so that a spreadsheet does not take a leading minus for a formula.
    return f"[{' '.join(map(str, numbers))}]"
