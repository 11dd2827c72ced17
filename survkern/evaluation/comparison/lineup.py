"""Which models take part in a comparison."""

import contextlib
from collections.abc import Iterable, Mapping

from sklearn.base import BaseEstimator

from survkern.catalogue import MODELS
from survkern.cohort.cohort import Cohort
from survkern.cohort.labels import one_or_more
from survkern.cohort.outcome import FEATURES
from survkern.cohort.wide import is_wide
from survkern.errors import DataError, UnsupportedError, check_choice, collecting_warnings
from survkern.kernels import EnsembleKernel
from survkern.models.adapters import fresh_model
from survkern.models.regression import Regression

Models = Mapping[str, BaseEstimator | str] | Iterable[str]

COX_MODELS = ("cox", "cox_splines", "cox_ridge")
PAPER_MODELS: tuple[str, ...] = ("linear", "clinical", "cox_ensemble", "aft_ensemble")
DEFAULT_MODELS: tuple[str, ...] = (*COX_MODELS, "kernel_cox", "recommended", *PAPER_MODELS)


def named_models(models: Models) -> dict[str, BaseEstimator]:
    """Estimators by name, from names or from a mapping whose values may be names."""
    given = models.items() if isinstance(models, Mapping) else [(m, m) for m in one_or_more(models)]
    named = {}
    for name, model in given:
        is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
        if is_estimator and not isinstance(name, str):
            raise DataError('Give estimators as a mapping from their names: {"mine": estimator}.')
        if not is_estimator:
            check_choice("A model that is not an estimator", model, MODELS)
        named[name] = model if is_estimator else MODELS[model]()
    if not named:
        raise DataError("There are no models to compare.")
    return named


def refusals(
    models: Mapping[str, BaseEstimator], cohort: Cohort, selecting: bool
) -> dict[str, str]:
    """The models that cannot honour this cohort, each with its reason."""
    outcome, schema, found = cohort.outcome, cohort.covariates.schema, {}
    blocks = [k for k, variable in enumerate(schema) if variable.kind == "block"]
    if not selecting and is_wide(columns := len(schema) - len(blocks), outcome):
        why = (
            f"An unpenalised regression cannot fit {columns:,} columns to "
            f"{outcome.event.sum():,} events. KernelCox can."
        )
        found = {name: why for name, model in models.items() if _is_unpenalised(model)}
    if blocks or any(getattr(outcome, part) is not None for part in FEATURES):
        # A model knows best what it refuses, so each is tried on one variable and any block.
        trial = cohort.select([cohort.covariates.position[cohort.predictors[0].name], *blocks[:1]])
        for name, model in models.items():
            # Any other fault is recorded with the splits that it spoils.
            with collecting_warnings([]), contextlib.suppress(Exception):
                try:
                    fresh_model(model, curves=False).fit(trial, None)
                except UnsupportedError as error:
                    found[name] = str(error)
    return found


def _is_unpenalised(model: BaseEstimator) -> bool:
    """Whether it fits a regression to all the columns, if only for its kernel's weights."""
    ensemble = isinstance(getattr(model, "kernel", None), EnsembleKernel)
    return isinstance(model, Regression) or (ensemble and model.selector is None)
