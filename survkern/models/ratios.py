"""Hazard ratios between values of a variable, with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.encoding import encode
from survkern.cohort.schema import UNSEEN, Variable
from survkern.errors import DataError, listing, quietly, quoted, warn
from survkern.models.fitted import Cause, FittedModel
from survkern.models.hazards import bounded_exp
from survkern.models.terms import BlockEffect, Effect, PairEffect, Term, total_risk

COLUMNS = ["hazard_ratio", "lower", "upper"]


def code_of(variable: Variable, values: Sequence[object]) -> Floats:
    """Values as a user writes them, as the model holds them. None is a gap."""
    with quietly():
        codes = encode(
            variable.name, variable.kind, variable.levels, pd.Series(values, dtype=object)
        )
    if variable.kind == "nominal" and (codes == UNSEEN).any():
        raise DataError(f"The levels of {variable.name!r} are {quoted(variable.levels, 20)}.")
    return codes


def usual_contrast(variable: Variable) -> tuple[Floats, float]:
    """The values that a summary compares, and their reference: the quartiles, or the levels."""
    if variable.kind == "continuous" and len(variable.values) > 2:
        low, high = variable.quantile([0.25, 0.75])
        if low == high:
            low, high = variable.quantile([0.02, 0.98])
        # Three digits, or more where the values are large beside their difference.
        digits = (
            3 + int(np.log10(max(abs(low), abs(high)) / (high - low) + 1)) if high > low else 15
        )
        return np.array([float(f"{high:.{digits}g}")]), float(f"{low:.{digits}g}")
    return variable.values[1:], float(variable.values[0])


def reference_code(variable: Variable, reference: object) -> float:
    """The reference as the model holds it: by default the median, or the first level."""
    if reference is not None:
        return float(code_of(variable, [reference])[0])
    return variable.fill if variable.kind == "continuous" else float(variable.values[0])


def warn_if_clamped(cause: Cause, variable: Variable, values: Floats) -> None:
    """A curve is flat past its ends, so a ratio there is not that of the value asked for."""
    effects = (t for t in cause.terms if isinstance(t, Effect) and t.name == variable.name)
    if variable.kind == "continuous" and any(t.basis.shape == "curve" for t in effects):
        low, high = variable.values[[0, -1]]
        if len(outside := values[(values < low) | (values > high)]):
            warn(
                f"The effect of {variable.name!r} is known from {low:.4g} to {high:.4g}, so the "
                f"nearer end stands in for {listing(f'{x:g}' for x in outside)}."
            )


def contrast(
    model: FittedModel,
    cause: Cause,
    name: Name,
    at: Floats,
    reference: float,
    where: Mapping[Name, float],
) -> tuple[Floats, Floats]:
    """`log_ratios` of each value to the reference.

    The other variable of an interaction is held at ``where``, or else at its fill value.
    For a model with no covariance, it is the difference in risk, and the error is NaN.
    """
    schema = tuple(variable for variable in model.schema if variable.kind != "block")
    columns = [np.full(len(at), where.get(v.name, v.fill)) for v in schema]
    patients = Covariates(schema, columns)
    patients[name][:] = at
    return log_ratios(cause, patients, name, reference)


def log_ratios(
    cause: Cause, patients: Covariates, name: Name, reference: float
) -> tuple[Floats, Floats]:
    """Each patient's log hazard ratio ``d' b``, and its error ``sqrt(d' V d)``.

    It is to the same patient with one variable at the reference.
    """
    rows, columns = patients.rows, list(patients.columns)
    columns[patients.position[name]] = np.full(rows, reference)
    twins = Covariates(patients.schema, columns)
    if cause.covariance is None:
        terms = [term for term in cause.terms if _may_depend(term, name)]
        return total_risk(terms, patients) - total_risk(terms, twins), np.full(rows, np.nan)
    nobody, start = patients.take(np.empty(0, np.intp)), 0
    estimate, places, changes = np.zeros(rows), [np.empty(0, int)], [np.empty((rows, 0))]
    for term in cause.terms:
        size = term.design(nobody).shape[1]
        if size and _may_depend(term, name):
            changes.append(term.design(patients) - term.design(twins))
            estimate += changes[-1] @ term.coef
            places.append(np.arange(start, start + size))
        start += size
    change, used = np.hstack(changes), np.concatenate(places)
    variance = (change @ cause.covariance[np.ix_(used, used)] * change).sum(axis=1)
    return estimate, np.sqrt(np.maximum(variance, 0))


def _may_depend(term: Term, name: Name) -> bool:
    if isinstance(term, PairEffect):
        return name in (term.first.variable, term.second.variable)
    return term.name == name or not isinstance(term, Effect | BlockEffect)


def ratio_table(estimate: Floats, error: Floats, z: float) -> Floats:
    """The ratios and their limits, in the order of `COLUMNS`."""
    return bounded_exp(np.column_stack([estimate, estimate - z * error, estimate + z * error]))


def summary(model: FittedModel, cause: Cause, z: float) -> pd.DataFrame:
    """A row for each variable's usual contrast, and for its gaps if they have an effect."""
    rows = []
    for variable in model.schema:
        if variable.kind == "block" or variable.name in model.strata or not variable.varies:
            continue
        at, reference = usual_contrast(variable)
        if model.gap_effects and variable.missing:
            at = np.append(at, np.nan)
        ratios = ratio_table(*contrast(model, cause, variable.name, at, reference, {}), z)
        for value, ratio in zip(at, ratios, strict=True):
            rows.append(
                (variable.name, f"{variable.show(value)} vs {variable.show(reference)}", *ratio)
            )
    return pd.DataFrame(rows, columns=["term", "contrast", *COLUMNS])
