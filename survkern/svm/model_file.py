"""The saved-model format. docs/formats.md describes it field by field."""

import hashlib
import os
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from survkern import __version__, kernels
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Variable
from survkern.errors import DataError
from survkern.files.writing import write_atomically
from survkern.kernels.components import Component
from survkern.models.effects import AdditiveRisk, Effect
from survkern.models.parameters import Settings, describe, rebuild
from survkern.models.regression import AFT, CoxPH
from survkern.selection import SignificanceSelector, SubsetSelector
from survkern.svm.calibration import MOST_GROUPS, Calibration
from survkern.svm.tuning import Tuning

VERSION = 1
LARGEST_FILE = 4 * 2**30
_LARGEST = 1e150  # No fit gives a larger number, and the product of two is still finite.

# The only classes that a file can name.
_KERNELS = (
    kernels.AdaptiveKernel,
    kernels.ClinicalKernel,
    kernels.EnsembleKernel,
    kernels.LinearKernel,
)
_CLASSES = (*_KERNELS, AFT, CoxPH, SignificanceSelector, SubsetSelector)


class Header(msgspec.Struct):
    """What every version of the format starts with."""

    format: Literal["survkern-model"]
    version: int


class Envelope(Header):
    """A version 1 file."""

    sha256: str
    model: msgspec.Raw


class SavedVariable(msgspec.Struct):
    """How one variable is read, its part of the kernel, and its effect on the risk."""

    variable: Variable
    weight: float
    kernel: Component | None
    effect: Effect


class SavedModel(msgspec.Struct):
    """All that a fitted model knows."""

    survkern: str
    settings: Settings
    columns: list[Name]
    variables: list[SavedVariable]
    calibration: Calibration
    alpha: float
    alphas_tried: list[float]
    cv_scores: list[float | None]
    objective: float
    converged: bool
    steps: int
    mean_log_time: float | None


def write(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a fitted `SurvivalSVM`."""
    effects, kernel = model.effects_.values(), model.kernel_
    if type(kernel) not in _KERNELS:
        raise DataError(f"A saved model holds no code, so it cannot hold {kernel!r}. Use pickle.")
    parts = zip(model.schema_, kernel.shares_.tolist(), kernel.components_, effects, strict=True)
    tried, scores, _ = model.tuning_ or ([], [], None)
    saved = SavedModel(
        __version__,
        describe(model),
        model.columns_,
        [SavedVariable(*part) for part in parts],
        model.calibration_,
        model.alpha_,
        tried,
        scores,
        model.objective_,
        model.converged_,
        model.n_iter_,
        model.mean_log_time_,
    )
    body = msgspec.json.encode(saved, enc_hook=lambda array: array.tolist())
    envelope = Envelope("survkern-model", VERSION, _checksum(body), msgspec.Raw(body))
    write_atomically(path, msgspec.json.encode(envelope))


def read(path: str | os.PathLike[str], model: Any) -> None:
    """Load a file into a new `SurvivalSVM`."""
    if Path(path).stat().st_size > LARGEST_FILE:
        raise DataError(f"{path} is past the limit of {LARGEST_FILE // 2**30} GB for a model.")
    content = Path(path).read_bytes()
    try:
        if (version := msgspec.json.decode(content, type=Header).version) == VERSION:
            envelope = msgspec.json.decode(content, type=Envelope)
            if _checksum(envelope.model) != envelope.sha256:
                raise ValueError("its checksum does not match")
            saved = msgspec.json.decode(envelope.model, type=SavedModel, dec_hook=_array)
            _check(saved)
            _restore(saved, model)
            return
        if version < VERSION:
            raise ValueError(f"there is no format version {version}")
    except (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise DataError(f"{path} is damaged, or is not a survkern model: {error}.") from None
    raise DataError(
        f"{path} has format version {version}, from a newer survkern. This one reads up to "
        f"version {VERSION}; upgrade survkern."
    )


def _checksum(body: bytes | msgspec.Raw) -> str:
    """Blind to indentation and line endings, which editors and version control change."""
    return hashlib.sha256(msgspec.json.format(body, indent=-1)).hexdigest()


def _array(_type: type, numbers: Any) -> np.ndarray:
    array = np.array(numbers, float)
    if array.ndim != 1 or not array.size or not (np.abs(array) < _LARGEST).all():
        raise ValueError("expected a list of numbers")
    return array


def _check(saved: SavedModel) -> None:
    hazards, cuts = saved.calibration.hazards, saved.calibration.cut_points
    tables = [(part.effect.knots, part.effect.values) for part in saved.variables]
    names = [part.variable.name for part in saved.variables]
    scalars = [x for part in saved.variables for x in (part.effect.slope, part.variable.fill)]
    sound = (
        all(len(x) == len(y) and (np.diff(x) > 0).all() for x, y in tables)
        and len(hazards.times) == len(hazards.baseline)
        and hazards.times[0] == 0
        and np.abs([hazards.slope, *scalars]).max() < _LARGEST
        and (np.diff(hazards.times) > 0).all()
        and (np.diff(hazards.baseline, prepend=0) >= 0).all()
        and [len(points) for points in cuts] == list(range(1, MOST_GROUPS))
        and 0 < len(names) == len(set(names) & set(saved.columns))
        and len(saved.alphas_tried) == len(saved.cv_scores)
    )
    if not sound:
        raise ValueError("its parts do not agree")


def _restore(saved: SavedModel, model: Any) -> None:
    model.set_params(**rebuild(saved.settings.parameters, _CLASSES))
    model.schema_ = tuple(part.variable for part in saved.variables)
    model.risk_ = AdditiveRisk(tuple(part.effect for part in saved.variables))
    model.kernel_ = kernel = model._new_kernel()
    if type(kernel) not in _KERNELS:
        raise ValueError("its kernel is not additive")
    kernel.schema_, kernel.columns_ = model.schema_, [variable.name for variable in model.schema_]
    kernel.shares_ = np.array([part.weight for part in saved.variables])
    kernel.components_ = [part.kernel for part in saved.variables]
    tried = Tuning(np.array(saved.alphas_tried), np.array(saved.cv_scores, float), saved.alpha)
    model.tuning_ = tried if saved.alphas_tried else None
    model.alpha_, model.objective_ = saved.alpha, saved.objective
    model.converged_, model.n_iter_ = saved.converged, saved.steps
    model.mean_log_time_ = np.nan if saved.mean_log_time is None else saved.mean_log_time
    model._calibration, model._out_of_fold = saved.calibration, None
    model.columns_ = saved.columns
