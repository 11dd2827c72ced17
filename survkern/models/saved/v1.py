"""Format version 1, which held only `SurvivalSVM`, and its migration.

These structs never change.
"""

from typing import Any, Literal

import msgspec
import numpy as np

from survkern.cohort import schema
from survkern.models import parameters
from survkern.models.baseline import Baseline
from survkern.models.basis import Basis, Shape
from survkern.models.fitted import Cause, FittedModel, KernelPart, SVMDetails
from survkern.models.hazards import ProportionalHazards
from survkern.models.saved.checks import to_array
from survkern.models.terms import Effect


class _Settings(msgspec.Struct):
    estimator: str
    parameters: dict[str, Any]


class _Variable(msgspec.Struct):
    name: str | int
    kind: Literal["continuous", "ordinal", "nominal"]
    levels: tuple[str, ...]
    fill: float
    missing: int


class _Effect(msgspec.Struct):
    knots: np.ndarray
    values: np.ndarray
    slope: float = 0.0
    spread: float = 0.0


class _Part(msgspec.Struct):
    variable: _Variable
    weight: float
    kernel: dict[str, Any] | None
    effect: _Effect


class _Hazards(msgspec.Struct):
    times: np.ndarray
    baseline: np.ndarray
    slope: float


class _Calibration(msgspec.Struct):
    hazards: _Hazards
    cut_points: tuple[tuple[float, ...], ...]


class _Model(msgspec.Struct):
    survkern: str
    settings: _Settings
    columns: tuple[str | int, ...]
    variables: list[_Part]
    calibration: _Calibration
    alpha: float
    alphas_tried: list[float]
    cv_scores: list[float | None]
    objective: float
    converged: bool
    steps: int
    mean_log_time: float | None


def read(body: msgspec.Raw) -> tuple[parameters.Settings, FittedModel]:
    """The model as today's value, which predicts as version 1 did."""
    saved = msgspec.json.decode(body, type=_Model, dec_hook=to_array)
    if len(saved.alphas_tried) != len(saved.cv_scores):
        raise ValueError("its tuning does not agree")
    details = SVMDetails(
        tuple(KernelPart(p.variable.name, p.weight, p.kernel or {}) for p in saved.variables),
        saved.alpha,
        np.array(saved.alphas_tried),
        np.array(saved.cv_scores, float),
        saved.objective,
        saved.converged,
        saved.steps,
        np.nan if saved.mean_log_time is None else saved.mean_log_time,
    )
    old = saved.calibration.hazards
    steps = np.diff(old.baseline, prepend=0.0)
    baseline = Baseline(
        old.times, np.ones(len(old.times), bool), steps[None], events=(steps > 0).astype(float)
    )
    model = FittedModel(
        saved.columns,
        tuple(map(_variable, saved.variables)),
        (Cause(tuple(map(_effect, saved.variables)), details),),
        ProportionalHazards((baseline,), np.array([old.slope]), np.empty((1, 0))),
        cut_points=saved.calibration.cut_points,
        counted=False,
    )
    return parameters.Settings(saved.settings.estimator, saved.settings.parameters), model


def _variable(part: _Part) -> schema.Variable:
    """Version 1 has each variable's distinct values or its range, but no counts."""
    old, values = part.variable, part.effect.knots
    if old.kind == "nominal":
        values = np.arange(float(len(old.levels)))
    counts = np.ones(len(values))
    return schema.Variable(old.name, old.kind, old.levels, old.fill, old.missing, values, counts)


def _effect(part: _Part) -> Effect:
    old = part.effect
    is_levels = part.variable.kind == "nominal" and old.knots[0] == -1
    shape: Shape = "levels" if is_levels else "line" if old.slope else "curve"
    gap = np.interp(part.variable.fill, old.knots, old.values)
    return Effect(
        Basis(part.variable.name, shape, old.knots), np.append(old.values, gap), old.spread
    )
