"""Format version 2. docs/formats.md describes it field by field. These structs never change."""

from typing import Any, Literal

import msgspec
import numpy as np

from survkern import __version__, r
from survkern.cohort import outcome, schema
from survkern.models import baseline, basis, fitted, hazards, parameters, terms
from survkern.models.saved.checks import to_array

_Name = str | int


class _Settings(msgspec.Struct):
    estimator: str
    parameters: dict[str, Any]


class _Variable(msgspec.Struct):
    name: _Name
    kind: Literal["continuous", "ordinal", "nominal", "block"]
    levels: tuple[str, ...]
    fill: float
    missing: int
    values: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    sds: np.ndarray


class _Basis(msgspec.Struct):
    variable: _Name
    shape: Literal["curve", "line", "spline", "levels"]
    knots: np.ndarray


class _Effect(msgspec.Struct, tag="effect"):
    basis: _Basis
    coef: np.ndarray
    spread: float


class _Pair(msgspec.Struct, tag="pair"):
    first: _Basis
    second: _Basis
    coef: np.ndarray
    spread: float


class _Block(msgspec.Struct, tag="block"):
    name: _Name
    coef: np.ndarray
    spread: float
    variance: float


class _SVM(msgspec.Struct, tag="svm"):
    weights: list[tuple[_Name, float]]
    alpha: float
    alphas_tried: list[float]
    cv_scores: list[float | None]
    objective: float
    converged: bool
    steps: int
    mean_log_time: float | None


class _KernelCox(msgspec.Struct, tag="kernel cox"):
    weights: list[tuple[_Name, float]]
    degrees_of_freedom: list[float]
    log_likelihood: float
    converged: bool
    steps: int
    robust: bool


class _Regression(msgspec.Struct, tag="regression"):
    family: Literal["cox", "weibull", "lognormal", "loglogistic"]
    log_likelihood: float
    columns: tuple[str, ...]
    estimates: np.ndarray
    covariance: np.ndarray
    unstable: tuple[_Name, ...]
    robust: bool


class _Cause(msgspec.Struct):
    terms: list[_Effect | _Pair | _Block]
    covariance: list[float] | None  # Its lower triangle, row by row.
    fit: _SVM | _KernelCox | _Regression | None


class _Baseline(msgspec.Struct):
    stratum: list[float]
    times: np.ndarray
    stepped: list[bool]
    hazard: np.ndarray
    variance: list[list[float]] | None
    drift: list[np.ndarray]
    events: list[float] | None


class _Proportional(msgspec.Struct, tag="proportional"):
    slopes: np.ndarray
    baselines: list[_Baseline]
    thin_until: float


class _Accelerated(msgspec.Struct, tag="accelerated"):
    times: np.ndarray
    family: Literal["weibull", "lognormal", "loglogistic"]
    location: float
    scale: float


class _Model(msgspec.Struct):
    survkern: str
    settings: _Settings
    outcome: str
    competing: tuple[str, ...]
    time_unit: str
    columns: tuple[_Name, ...]
    variables: list[_Variable]
    strata: tuple[_Name, ...]
    causes: list[_Cause]
    hazards: _Proportional | _Accelerated | str
    cut_points: tuple[tuple[float, ...], ...]
    reference_time: float
    gap_effects: bool
    coarse: bool
    counted: bool
    recalibrated: bool


def _copy(kind: Any, source: Any, **others: Any) -> Any:
    """One struct from the fields of the same names in another."""
    fields = (name for name in kind.__struct_fields__ if name not in others)
    return kind(**{name: getattr(source, name) for name in fields}, **others)


def encode(settings: parameters.Settings, model: fitted.FittedModel) -> bytes:
    """The file's ``model`` field."""
    saved = _copy(
        _Model,
        model,
        survkern=__version__,
        settings=_copy(_Settings, settings),
        outcome=model.labels.event,
        competing=model.labels.competing,
        time_unit=model.labels.time_unit,
        variables=[_copy(_Variable, variable) for variable in model.schema],
        causes=[_saved_cause(cause) for cause in model.causes],
        hazards=_saved_hazards(model.hazards),
    )
    return msgspec.json.encode(saved, enc_hook=lambda numbers: numbers.tolist())


def read(body: msgspec.Raw) -> tuple[parameters.Settings, fitted.FittedModel]:
    """The model in a file's ``model`` field."""
    saved = msgspec.json.decode(body, type=_Model, dec_hook=to_array)
    model = _copy(
        fitted.FittedModel,
        saved,
        schema=tuple(_copy(schema.Variable, variable) for variable in saved.variables),
        causes=tuple(map(_read_cause, saved.causes)),
        hazards=_read_hazards(saved.hazards, len(saved.strata)),
        labels=outcome.Labels(saved.outcome, saved.competing, saved.time_unit),
    )
    return _copy(parameters.Settings, saved.settings), model


_TERMS: dict[type, type] = {
    terms.Effect: _Effect,
    terms.PairEffect: _Pair,
    terms.BlockEffect: _Block,
}


def _term(source: Any, kind: Any, basis_kind: Any) -> Any:
    bases = {"basis", "first", "second"}.intersection(kind.__struct_fields__)
    return _copy(kind, source, **{name: _copy(basis_kind, getattr(source, name)) for name in bases})


def _saved_cause(cause: fitted.Cause) -> _Cause:
    details, matrix, fit = cause.details, cause.covariance, None
    if isinstance(details, fitted.RegressionDetails):
        fit = _copy(
            _Regression,
            details.fit,
            columns=details.columns,
            unstable=details.unstable,
            robust=details.robust,
        )
    elif details is not None:
        kind = _SVM if isinstance(details, fitted.SVMDetails) else _KernelCox
        fit = _copy(kind, details, weights=[part[:2] for part in details.kernel])
    return _Cause(
        [_term(term, _TERMS[type(term)], _Basis) for term in cause.terms],
        None if matrix is None else matrix[np.tril_indices(len(matrix))].tolist(),
        fit,
    )


def _read_cause(saved: _Cause) -> fitted.Cause:
    kinds = {stored: kind for kind, stored in _TERMS.items()}
    found = tuple(_term(term, kinds[type(term)], basis.Basis) for term in saved.terms)
    covariance = None
    if saved.covariance is not None:
        covariance = np.zeros((int((2 * len(saved.covariance)) ** 0.5),) * 2)
        lower = np.tril_indices(len(covariance))
        covariance[lower] = covariance.T[lower] = to_array(np.ndarray, saved.covariance)
    return fitted.Cause(found, _read_details(saved.fit), covariance)


def _read_details(fit: _SVM | _KernelCox | _Regression | None) -> fitted.Details | None:
    if fit is None:
        return None
    if isinstance(fit, _Regression):
        in_r = r.Fit(fit.family, fit.log_likelihood, fit.estimates, fit.covariance, "", "")
        return _copy(fitted.RegressionDetails, fit, fit=in_r)
    kernel = tuple(fitted.KernelPart(*part) for part in fit.weights)
    if isinstance(fit, _KernelCox):
        freedom = np.array(fit.degrees_of_freedom)
        return _copy(fitted.KernelCoxDetails, fit, kernel=kernel, degrees_of_freedom=freedom)
    tuning = np.array([fit.alphas_tried, fit.cv_scores], float)
    log_time = np.nan if fit.mean_log_time is None else fit.mean_log_time
    return _copy(
        fitted.SVMDetails,
        fit,
        kernel=kernel,
        alphas_tried=tuning[0],
        cv_scores=tuning[1],
        mean_log_time=log_time,
    )


def _saved_hazards(found: hazards.Hazards | str) -> _Proportional | _Accelerated | str:
    if not isinstance(found, hazards.ProportionalHazards):
        return found if isinstance(found, str) else _copy(_Accelerated, found)
    pairs = zip(found.baselines, found.keys, strict=True)
    return _copy(
        _Proportional, found, baselines=[_copy(_Baseline, b, stratum=key) for b, key in pairs]
    )


def _read_hazards(saved: _Proportional | _Accelerated | str, strata: int) -> hazards.Hazards | str:
    if not isinstance(saved, _Proportional):
        return saved if isinstance(saved, str) else _copy(hazards.AcceleratedTime, saved)

    def array(numbers: Any) -> Any:
        return None if numbers is None else to_array(np.ndarray, numbers)

    baselines = tuple(
        baseline.Baseline(
            b.times,
            np.array(b.stepped, bool),
            b.hazard,
            array(b.variance),
            tuple(b.drift),
            events=array(b.events),
        )
        for b in saved.baselines
    )
    keys = np.array([b.stratum for b in saved.baselines]).reshape(len(baselines), strata)
    return hazards.ProportionalHazards(baselines, saved.slopes, keys, saved.thin_until)
