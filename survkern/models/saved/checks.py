"""Whether the parts of a model that came from a file agree, so that it can only predict soundly."""

from typing import Any

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.schema import Variable
from survkern.models.baseline import Baseline
from survkern.models.basis import Basis
from survkern.models.fitted import Cause, FittedModel, RegressionDetails
from survkern.models.groups import MOST_GROUPS
from survkern.models.hazards import AcceleratedTime
from survkern.models.terms import BlockEffect, Effect, PairEffect

_LARGEST = 1e220  # No fit gives a larger number.


def to_array(_type: type, numbers: Any) -> Floats:
    """JSON's lists of numbers as an array."""
    array = np.array(numbers, float)
    _require(array.ndim > 0 and (np.abs(array) < _LARGEST).all(), "numbers")
    return array


def check(model: FittedModel) -> None:
    """Raise ``ValueError`` if they do not."""
    names = [variable.name for variable in model.schema]
    given = set(map(str, model.columns))
    _require(0 < len(names) == len(set(names)) and set(model.strata) <= set(names), "variables")
    for variable in model.schema:
        _check_variable(variable, given)
    _require(len(model.causes) == 1 + len(model.labels.competing), "causes")
    _require(model.causes[0].details is not None, "causes")
    sizes = [_check_cause(cause, model) for cause in model.causes]
    hazards = model.hazards
    if isinstance(hazards, str):
        return
    cuts = [np.array(points) for points in model.cut_points]
    _require(len(cuts) == MOST_GROUPS - 1, "risk groups")
    _require(
        all(len(c) <= k and (np.diff(c) >= 0).all() for k, c in enumerate(cuts, 1)), "risk groups"
    )
    if isinstance(hazards, AcceleratedTime):
        _require(_rising(hazards.times) and hazards.times[0] == 0 and len(sizes) == 1, "times")
        _require(1e-100 < hazards.scale < 1e100 and abs(hazards.location) < 1e100, "parameters")
        return
    _require(
        hazards.slopes.shape == (len(sizes),) and np.abs(hazards.slopes).max() < 1e150, "slopes"
    )
    _require(0 < len(hazards.baselines) == len(hazards.keys), "strata")
    for baseline in hazards.baselines:
        _check_baseline(baseline, sizes, model.has_errors)
    _require(0 <= model.reference_time <= model.ends().max(), "times")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not agree")


def _rising(x: Floats) -> bool:
    return x.ndim == 1 and len(x) > 0 and bool((np.diff(x) > 0).all()) and np.abs(x).max() < 1e150


def _check_variable(v: Variable, columns: set[str]) -> None:
    _require(_rising(v.values) and v.counts.shape == v.values.shape, "variables")
    _require(v.counts.min() >= 0 and v.counts.sum() > 0 and abs(v.fill) < 1e150, "variables")
    _require(columns.issuperset(v.levels if v.kind == "block" else [str(v.name)]), "columns")
    if v.kind == "block":
        _require(v.means.shape == v.sds.shape == (len(v.levels),), "blocks")
    elif v.kind != "continuous":
        codes = np.append(v.values, v.fill) - (v.kind == "ordinal")
        _require(codes.min() >= 0 and codes.max() <= len(v.levels) - 1, "levels")


def _check_basis(basis: Basis, model: FittedModel) -> int:
    variable, knots = model.variable(basis.variable), basis.knots
    _require(_rising(knots) and variable.kind != "block", "knots")
    _require(basis.shape != "spline" or len(knots) > 2, "knots")
    if basis.shape == "levels":
        _require(variable.kind == "nominal" and knots[0] == -1, "levels")
        _require(knots[-1] < len(variable.levels) and not (knots % 1).any(), "levels")
    return basis.size


def _check_cause(cause: Cause, model: FittedModel) -> int:
    """Returns the number of coefficients that have a covariance."""
    total = 0
    for term in cause.terms:
        if isinstance(term, BlockEffect):
            size = len(model.variable(term.name).means)
            _require(size and 0 <= term.variance < 1e100, "blocks")
        else:
            assert isinstance(term, Effect | PairEffect)
            bases = [term.basis] if isinstance(term, Effect) else [term.first, term.second]
            size = int(np.prod([_check_basis(basis, model) for basis in bases]))
            total += size
        _require(term.coef.shape == (size,) and np.abs(term.coef).max() < 1e150, "effects")
        _require(0 <= term.spread < 1e150, "effects")
    _require(cause.covariance is None or cause.covariance.shape == (total, total), "covariances")
    if isinstance(cause.details, RegressionDetails):
        fit, size = cause.details.fit, len(cause.details.columns) + 2
        _require(
            fit.estimates.shape == (size,) and fit.covariance.shape == (size, size), "estimates"
        )
    return total


def _check_baseline(baseline: Baseline, sizes: list[int], has_errors: bool) -> None:
    times, shape = baseline.times, (len(sizes), len(baseline.times))
    _require(times.ndim == 1 and len(times) and (np.diff(times, prepend=0) >= 0).all(), "times")
    _require(baseline.stepped.shape == times.shape and baseline.hazard.shape == shape, "hazards")
    _require(baseline.hazard.min() >= 0 and baseline.hazard.max() < 1e150, "hazards")
    _require(baseline.events is None or baseline.events.shape == times.shape, "hazards")
    if has_errors:
        _require(baseline.variance is not None and baseline.variance.shape == shape, "variances")
        _require([d.shape for d in baseline.drift] == [(len(times), n) for n in sizes], "variances")
