"""From each cause's fit to the whole model: its baselines and its risk groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort, strata_of
from survkern.cohort.covariates import Covariates
from survkern.cohort.grid import BETWEEN_KNOTS, coarse_stratum
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Schema
from survkern.errors import DataError, warn
from survkern.models import groups
from survkern.models.baseline import Scores, estimate_baselines, round_up
from survkern.models.design_effect import design_effect
from survkern.models.fitted import Cause, FittedModel
from survkern.models.hazards import AcceleratedTime, ProportionalHazards
from survkern.models.terms import BlockEffect, design_of
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood, fit_cox

NO_CURVES = "This model was fitted with curves=False, so it gives risks only."
_MOST_RANKED = 50_000


class CauseFit(NamedTuple):
    """What an estimator found for one cause."""

    cause: Cause
    schema: Schema  # The variables that it uses.
    risk: Floats  # Of the training rows.
    held_out: Floats | None = None  # Their risks from fits that left them out; NaN if none did.
    slope: float | None = None  # If given, the baseline is that of ``slope * held_out``.
    features: Features | None = None  # The terms' design, if they have a covariance.
    design_effect: float = 1.0
    hazards: AcceleratedTime | str | None = None  # In place of a baseline, or why there is none.

    @classmethod
    def without_terms(cls, rows: int) -> "CauseFit":
        """The same hazard for everyone."""
        nothing = Features.of(np.empty((rows, 0)))
        return cls(Cause((), None, np.empty((0, 0))), (), np.zeros(rows), features=nothing)

    def held_out_or_risk(self) -> Floats:
        """Each row's out-of-fold risk, or its own where no fold left it out."""
        if self.held_out is None:
            return self.risk
        return np.where(np.isnan(self.held_out), self.risk, self.held_out)

    def scores(self) -> Scores:
        """The log hazard ratios that the baseline is estimated under."""
        eta = self.risk
        if self.slope is not None and self.held_out is not None:
            eta = self.slope * self.held_out_or_risk()
        return Scores(eta, self.features, self.design_effect)


def assemble(
    cohort: Cohort, fits: Sequence[CauseFit], gap_effects: bool, coarse: bool
) -> FittedModel:
    """The model's terms, as yet with no hazards."""
    used = {v.name: v for fit in fits for v in fit.schema}
    schema = tuple(
        used.get(v.name, coarse_stratum(v) if coarse and v.name in cohort.strata else v)
        for v in cohort.covariates.schema
        if v.name in used or v.name in cohort.strata
    )
    return FittedModel(
        tuple(cohort.covariates.given_names()),
        schema,
        tuple(fit.cause for fit in fits),
        NO_CURVES,
        cohort.outcome.labels,
        cohort.strata,
        gap_effects=gap_effects,
        coarse=coarse,
    )


def with_curves(
    model: FittedModel, cohort: Cohort, fits: Sequence[CauseFit], coarse_times: bool
) -> FittedModel:
    """The model with hazards and risk groups, both from this cohort."""
    outcome, hazards = cohort.outcome, next((f.hazards for f in fits if f.hazards), None)
    if isinstance(hazards, str):
        return replace(model, hazards=hazards)
    model = replace(
        model, hazards=hazards or _proportional(cohort, fits, coarse_times, model.coarse)
    )
    if len(fits) > 1 or cohort.strata:
        middle = float(f"{np.median(outcome.time[outcome.event]):.2g}")
        model = replace(model, reference_time=min(middle, float(model.ends().max())))
    drawn_in = [1.0 if f.held_out is None else groups.shrinkage(f.risk, f.held_out) for f in fits]
    risks, patients = np.column_stack([fit.risk for fit in fits]) * drawn_in, cohort.covariates
    weight = outcome.weight
    if model.reference_time and outcome.rows > _MOST_RANKED:
        rows = np.argsort(risks[:, 0])[:: outcome.rows // _MOST_RANKED]
        risks, patients, weight = risks[rows], patients.take(rows), outcome.take(rows).weight
    return replace(model, cut_points=groups.cut_points(model.ranking_of(risks, patients), weight))


def _proportional(
    cohort: Cohort, fits: Sequence[CauseFit], coarse: bool, hidden: bool
) -> ProportionalHazards:
    outcome, scores = cohort.outcome, [fit.scores() for fit in fits]
    if any(score.features is None for score in scores):
        scores = [Scores(score.eta) for score in scores]
    baselines = estimate_baselines(outcome, scores, coarse, hidden)
    keys = strata_of(cohort.covariates, cohort.strata)[0] if cohort.strata else np.empty((1, 0))
    if empty := sum(not baseline.hazard[0].any() for baseline in baselines):
        warn(f"{empty} of the strata have no events, so their predicted risk is zero. Merge them.")
    slopes = np.array([1.0 if fit.slope is None else fit.slope for fit in fits])
    hazards = ProportionalHazards(tuple(baselines), slopes, keys, _thin_until(outcome))
    hazards.warn_if_thin(0.0)
    return hazards


def _thin_until(outcome: Outcome) -> float:
    """When ten patients were first at risk, if that is late or an event came before it."""
    if outcome.entry is None:
        return 0.0
    entries, exits = np.sort(outcome.entry), np.sort(outcome.time)
    at_risk = np.arange(1, outcome.rows + 1) - exits.searchsorted(entries, "right")
    enough = float(entries[np.argmax(at_risk >= min(BETWEEN_KNOTS, int(at_risk.max())))])
    matters = enough > 0.01 * exits[-1] or enough >= outcome.time[outcome.ended].min()
    return round_up(enough) if matters and enough else 0.0


def recalibrated(model: FittedModel, cohort: Cohort, slope: bool) -> FittedModel:
    """The same terms with this cohort's baselines and, on request, its slope."""
    outcome, hazards = cohort.outcome, model.known_hazards()
    if isinstance(hazards, AcceleratedTime):
        hazards = ProportionalHazards((), np.array([1 / hazards.scale]), np.empty(0))
    if outcome.labels.competing != model.labels.competing:
        raise DataError(
            f"The model's competing causes are {list(model.labels.competing)}, and this "
            f"cohort's are {list(outcome.labels.competing)}. They must be coded alike."
        )
    new = {name: coarse_stratum(cohort.covariates.variable(name)) for name in model.strata}
    schema = tuple(new.get(variable.name, variable) for variable in model.schema)
    patients = Covariates.read(cohort.covariates.as_given(), schema)
    fits = []
    for cause, risk, old, part in zip(
        model.causes, model.risks(patients).T, hazards.slopes, outcome.by_cause(), strict=True
    ):
        factor, variance = float(old), 0.0
        if slope and cause.terms:
            fit = fit_cox(
                risk[:, None],
                part.time,
                part.event,
                part.entry,
                part.stratum,
                part.weight,
                part.group,
            )
            factor, variance = max(float(fit.coef[0]), 0.0), float(fit.covariance[0, 0])
        if cause.covariance is None:
            fits.append(CauseFit(cause, (), risk, risk, factor))
        else:
            scaled = rescaled(cause, factor, variance)
            here = Likelihood.at(part.risk_sets(), factor * risk)
            effect = design_effect(here, Features.of(risk[:, None]), part.group)
            features = design_of(cause.terms, patients)
            fits.append(
                CauseFit(scaled, (), factor * risk, features=features, design_effect=effect)
            )
    labels = outcome.labels._replace(
        event=outcome.labels.event or model.labels.event,
        time_unit=outcome.labels.time_unit or model.labels.time_unit,
    )
    causes = tuple(fit.cause for fit in fits)
    model = replace(model, schema=schema, causes=causes, labels=labels, recalibrated=True)
    return with_curves(model, cohort._replace(covariates=patients), fits, coarse_times=True)


def rescaled(cause: Cause, factor: float, variance: float = 0.0) -> Cause:
    """Log hazard ratios times a factor ``c``: ``V' = c^2 V + var(c) b b'``."""
    terms = []
    for term in cause.terms:
        changes = {"coef": factor * term.coef, "spread": factor * term.spread}
        if isinstance(term, BlockEffect):
            changes["variance"] = factor**2 * term.variance
        terms.append(replace(term, **changes))  # type: ignore[type-var]
    if cause.covariance is None:
        return replace(cause, terms=tuple(terms))
    coef = np.concatenate([[], *(t.coef for t in cause.terms if not isinstance(t, BlockEffect))])
    return Cause(
        tuple(terms), cause.details, factor**2 * cause.covariance + variance * np.outer(coef, coef)
    )
