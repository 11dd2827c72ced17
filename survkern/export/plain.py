"""A fitted model as plain lists and numbers, which score.R and calculator.js both read."""

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.plausibility import usual_range
from survkern.cohort.schema import EMPTY, Variable
from survkern.models.basis import Basis
from survkern.models.fitted import Cause, FittedModel
from survkern.models.hazards import AcceleratedTime
from survkern.models.terms import BlockEffect, Effect, PairEffect, Term

# Matrices are flat, row by row. Places among the variables count from 0.
Plain = None | bool | float | str | Floats | list["Plain"] | dict[str, "Plain"]


def describe(model: FittedModel) -> dict[str, Plain]:
    """All that a prediction needs, and nothing else of the saved file."""
    places = {variable.name: k for k, variable in enumerate(model.schema)}

    def basis(own: Basis) -> Plain:
        second = own.second_derivatives().ravel() if own.shape == "spline" else None
        place = places[own.variable]
        return {"variable": place, "shape": own.shape, "knots": own.knots, "second": second}

    def term(own: Term) -> Plain:
        found: dict[str, Plain] = {"name": str(own.name), "coef": own.coef}
        if isinstance(own, BlockEffect):
            return found | {"block": places[own.name], "variance": own.variance}
        assert isinstance(own, Effect | PairEffect)
        bases = [own.basis] if isinstance(own, Effect) else [own.first, own.second]
        return found | {"bases": [basis(each) for each in bases]}

    def cause(own: Cause) -> Plain:
        matrix = own.covariance if model.has_errors else None
        triangle = None if matrix is None else matrix[np.tril_indices(len(matrix))]
        return {"terms": [term(each) for each in own.terms], "covariance": triangle}

    return {
        "outcome": model.labels.event,
        "competing": [*model.labels.competing],
        "time_unit": model.labels.time_unit,
        "gap_effects": model.gap_effects,
        "has_errors": model.has_errors,
        "variables": [_variable(variable) for variable in model.schema],
        "strata": [places[name] for name in model.strata],
        "causes": [cause(each) for each in model.causes],
        "cut_points": [np.array(cuts) for cuts in model.cut_points],
        "reference_time": model.reference_time,
        "ends": model.ends(),
        **_hazards(model),
    }


def _variable(variable: Variable) -> Plain:
    found: dict[str, Plain] = {
        "name": str(variable.name),
        "kind": "empty" if variable.levels == EMPTY else variable.kind,
        "levels": [*variable.levels],
        "fill": variable.fill,
        "range": variable.values[[0, -1]],
    }
    if variable.kind == "block":
        found |= {"means": variable.means, "sds": variable.sds}
    elif variable.kind == "continuous" and variable.varies:
        found["usual"] = np.array(usual_range(variable))
    return found


def _hazards(model: FittedModel) -> dict[str, Plain]:
    hazards = model.known_hazards()
    if isinstance(hazards, AcceleratedTime):
        aft: Plain = {
            "family": hazards.family,
            "location": hazards.location,
            "scale": hazards.scale,
        }
        return {"aft": aft, "slopes": np.ones(1), "thin_until": 0.0}
    baselines: list[Plain] = [
        {
            "key": key,
            "times": baseline.times,
            "stepped": baseline.stepped.astype(float),
            "hazard": [*baseline.hazard],
            "variance": None if baseline.variance is None else [*baseline.variance],
            "drift": [drift.ravel() for drift in baseline.drift],
        }
        for baseline, key in zip(hazards.baselines, hazards.keys, strict=True)
    ]
    return {"baselines": baselines, "slopes": hazards.slopes, "thin_until": hazards.thin_until}
