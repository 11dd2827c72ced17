"""A fitted model on the grid of a saved file, from which no patient can be rebuilt.

An exact SVM's curve bends at each patient's value, by that patient's dual coefficient.
A coarse one is its least-squares fit on knots with ten or more patients between them.
"""

import sys
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from survkern.arrays import Floats, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.grid import coarse_stratum, coarsened
from survkern.cohort.schema import UNSEEN, Variable
from survkern.errors import quietly, warn
from survkern.models.baseline import Baseline, coarse_baseline, round_up
from survkern.models.basis import Basis
from survkern.models.fitted import Cause, FittedModel, RegressionDetails
from survkern.models.hazards import AcceleratedTime, Hazards
from survkern.models.terms import Effect, PairEffect, Term, require_additive, sparse_design

INTERVALS = 48
_MOST_MADE_UP = 10_000


class Rounding(NamedTuple):
    """How far saving moved the patients' predicted survival, each at their worst time."""

    largest: float = 0.0
    for_99_percent: float = 0.0

    def __str__(self) -> str:
        return (
            f"On the saved file's coarse grid, predicted survival changes by at most "
            f"{self.largest:.2g}, and by at most {self.for_99_percent:.2g} for 99% of patients."
        )

    def tell(self) -> None:
        """Print the change on standard error, if there is any."""
        if self.largest:
            print(f"survkern: {self}", file=sys.stderr)


def coarse_model(model: FittedModel) -> FittedModel:
    """The model without any value, time, level or effect that only a few patients have."""
    for cause in model.causes:
        require_additive(cause.terms)
    if not model.counted:
        warn(
            "This model came from a version 1 file, which lacks what a coarse grid needs, so it "
            "keeps its exact curves, from which patients can be rebuilt. Refit it to share it."
        )
        return model
    if model.coarse:
        schema, causes, hazards = model.schema, model.causes, model.hazards
    else:
        schema = tuple(
            coarse_stratum(v) if v.name in model.strata else coarsened(v, INTERVALS)
            for v in model.schema
        )
        coarse = replace(model, schema=schema)
        causes, kept = zip(*(_coarse_cause(c, model, coarse) for c in model.causes), strict=True)
        hazards = (
            model.hazards
            if isinstance(model.hazards, str)
            else _coarse_hazards(model.hazards, kept)
        )
    return _without_rare_names(
        replace(model, schema=schema, causes=causes, hazards=hazards, coarse=True)
    )


def _coarse_cause(cause: Cause, fine: FittedModel, coarse: FittedModel) -> tuple[Cause, Rows]:
    """The cause, and which columns of its design are left."""
    terms: list[Term] = []
    kept: list[bool] = []
    for term in cause.terms:
        left = np.ones(len(term.coef), bool)
        if isinstance(term, Effect):
            before, after = fine.variable(term.name), coarse.variable(term.name)
            if term.basis.shape == "curve" and cause.covariance is None:  # Else it is coarse.
                term = _on_knots(term, before, after.values)
            elif term.basis.shape == "levels" and len(after.values) < len(before.values):
                left[1:-1] = np.isin(term.knots[1:], after.values)
                coef = np.append(0.0, term.coef[left][1:])
                term = Effect(Basis(term.name, "levels", term.knots[left[:-1]]), coef, term.spread)
            if fine.gap_effects and before.missing and not after.missing:
                term = replace(term, coef=np.append(term.values, 0.0))
        terms.append(term)
        kept += left.tolist() if isinstance(term, Effect | PairEffect) else []
    columns, details = np.flatnonzero(kept), cause.details
    if isinstance(details, RegressionDetails):
        details = _without_rare_coefficients(details, fine, coarse)
    covariance = None if cause.covariance is None else cause.covariance[np.ix_(columns, columns)]
    return Cause(tuple(terms), details, covariance), columns


def _on_knots(effect: Effect, variable: Variable, knots: Floats) -> Effect:
    """Least squares over the training patients: ``(B' B)^-1 B' f``."""
    basis = Basis(effect.name, "curve", knots)
    design = sparse_design([basis], Covariates((variable,), [variable.values]))
    # A knot with hardly anyone near it stays at the curve's own value.
    own = np.append(effect(knots), effect.gap)
    errors = effect(variable.values) - design.times(own)
    gram = design.gram(variable.counts) + 0.1 * np.eye(basis.size)
    coef = own + np.linalg.solve(gram, design.total(variable.counts * errors))
    return Effect(basis, coef, effect.spread)


def _without_rare_coefficients(
    details: RegressionDetails, fine: FittedModel, coarse: FittedModel
) -> RegressionDetails:
    rare = {
        f"{v.name}{v.levels[int(code)]}"
        for v, saved in zip(fine.schema, coarse.schema, strict=True)
        if v.kind == "nominal"
        for code in np.setdiff1d(v.values, saved.values)
    }
    kept = np.flatnonzero([name not in rare for name in (*details.columns, "", "")])
    fit = details.fit._replace(
        estimates=details.fit.estimates[kept], covariance=details.fit.covariance[np.ix_(kept, kept)]
    )
    return replace(details, fit=fit, columns=tuple(n for n in details.columns if n not in rare))


def _coarse_hazards(hazards: Hazards, kept: tuple[Rows, ...]) -> Hazards:
    if isinstance(hazards, AcceleratedTime):
        return replace(hazards, times=np.linspace(0, round_up(hazards.times[-1]), 201))

    def narrowed(baseline: Baseline) -> Baseline:
        pairs = zip(baseline.drift, kept, strict=False)
        return replace(baseline, drift=tuple(drift[:, columns] for drift, columns in pairs))

    baselines = (coarse_baseline(narrowed(b), bool(hazards.thin_until)) for b in hazards.baselines)
    return replace(hazards, baselines=tuple(baselines))


def _without_rare_names(model: FittedModel) -> FittedModel:
    """A rare level's name says that somebody had it, so it becomes one more unseen level."""
    codes, schema = {}, []
    for v in model.schema:
        if v.kind == "nominal" and len(v.values) < len(v.levels):
            codes[v.name] = np.full(len(v.levels) + 1, float(UNSEEN))
            codes[v.name][v.values.astype(np.intp)] = values = np.arange(float(len(v.values)))
            levels = tuple(v.levels[int(code)] for code in v.values)
            v = replace(v, levels=levels, values=values, fill=float(codes[v.name][int(v.fill)]))
        schema.append(v)
    if not codes:
        return model

    def recoded(basis: Basis) -> Basis:
        if basis.variable not in codes or basis.shape != "levels":
            return basis
        return replace(basis, knots=codes[basis.variable][basis.knots.astype(np.intp)])

    def renamed(term: Term) -> Term:
        if isinstance(term, PairEffect):
            return replace(term, first=recoded(term.first), second=recoded(term.second))
        return replace(term, basis=recoded(term.basis)) if isinstance(term, Effect) else term

    causes = tuple(replace(c, terms=tuple(map(renamed, c.terms))) for c in model.causes)
    return replace(model, schema=tuple(schema), causes=causes)


def rounding(model: FittedModel, saved: FittedModel, patients: Covariates | None) -> Rounding:
    """The change in survival, on these patients or on made-up ones."""
    if model.coarse or saved is model or isinstance(model.hazards, str):
        return Rounding()
    patients = _made_up(model) if patients is None else patients
    patients = patients.take(np.arange(0, patients.rows, 1 + patients.rows // (10 * _MOST_MADE_UP)))
    times = model.curve_times()
    times = times[:: 1 + len(times) // 100]
    with quietly():
        before, after = (
            each.over(
                patients.under(each.schema),
                times,
                0.0,
                lambda g, _: np.exp(-g.cumulative_hazard(times)),
            )
            for each in (model, saved)
        )
    changes = np.abs(before - after).max(axis=1, initial=0.0).round(12)
    return Rounding(float(changes.max()), float(np.quantile(changes, 0.99)))


def _made_up(model: FittedModel) -> Covariates:
    """Patients who have each variable's training values between them, paired at random."""
    random = np.random.default_rng(0)
    rows = int(min(model.schema[0].counts.sum() + model.schema[0].missing, _MOST_MADE_UP))
    shares = (np.arange(rows) + 0.5) / rows
    columns = [
        np.broadcast_to(v.means, (rows, len(v.means)))
        if v.kind == "block"
        else random.permutation(v.quantile(shares))
        for v in model.schema
    ]
    patients, hazards = Covariates(model.schema, columns), model.known_hazards()
    if not isinstance(hazards, AcceleratedTime):
        for name, values in zip(model.strata, hazards.keys.T, strict=True):
            patients[name][:] = np.resize(values, rows)
    return patients
