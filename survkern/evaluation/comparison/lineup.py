"""Which models take part in a comparison."""

from collections.abc import Iterable, Mapping

from sklearn.base import BaseEstimator

from survkern.catalogue import MODELS
from survkern.cohort.labels import one_or_more
from survkern.errors import DataError, check_choice

Models = Mapping[str, BaseEstimator | str] | Iterable[str]

PAPER_MODELS: tuple[str, ...] = ("linear", "clinical", "cox_ensemble", "aft_ensemble")
DEFAULT_MODELS: tuple[str, ...] = ("cox", "recommended", *PAPER_MODELS)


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
