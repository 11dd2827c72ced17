"""An estimator's settings as plain data, for saved models and the records of runs."""

import hashlib
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

import cloudpickle
import msgspec
import numpy as np
import pandas as pd


class Settings(msgspec.Struct):
    """An estimator's class, by its name alone, and its parameters."""

    estimator: str
    parameters: dict[str, Any]


def describe(estimator: Any) -> Settings:
    """The settings of an estimator, and of the estimators inside it."""
    parameters = {name: _plain(value) for name, value in estimator.get_params(deep=False).items()}
    return Settings(type(estimator).__name__, parameters)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "get_params") and not isinstance(value, type):
        return msgspec.to_builtins(describe(value))
    if isinstance(value, Mapping | pd.Series):
        return {"mapping": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | range):
        names = set(map(type, value)) <= {str, int}  # As a block's many columns are.
        return list(value) if names else [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    if inspect.isfunction(value):  # Two lambdas have one name, and may differ in what they capture.
        text += " " + hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    return {"other": text}


def rebuild(parameters: dict[str, Any], classes: Sequence[type]) -> dict[str, Any]:
    """Parameters from their description. Only ``classes`` are built; the rest become text."""
    known = {kind.__name__: kind for kind in classes}

    def build(value: Any) -> Any:
        match value:
            case {"estimator": str(name), "parameters": dict(inner)} if name in known:
                return known[name](**rebuild(inner, classes))
            case {"mapping": list(pairs)}:
                return {key: build(item) for key, item in pairs}
            case {"other": str(text)} | {"estimator": str(text)}:
                return text
            case list(items):
                return [build(item) for item in items]
        return value

    return {name: build(value) for name, value in parameters.items()}
