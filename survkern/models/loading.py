"""Opening a saved model."""

import os

from survkern.catalogue import saved_classes
from survkern.models.estimator import SurvivalModel
from survkern.models.parameters import rebuild
from survkern.models.saved import file


def load_model(path: str | os.PathLike[str]) -> SurvivalModel:
    """Read a model that ``save`` wrote, in this release or an earlier one. It needs no R.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> _ = sk.KernelCox().fit(X, y).save("model.json")
    >>> load_model("model.json").predict(X).shape
    (137,)
    """
    with file.reporting_damage(path):
        settings, model = file.read(path)
        classes = saved_classes()
        kinds = {kind.__name__: kind for kind in classes if issubclass(kind, SurvivalModel)}
        if settings.estimator not in kinds:
            raise ValueError(f"there is no model {settings.estimator!r}")
        return kinds[settings.estimator].of(model, rebuild(settings.parameters, classes))
