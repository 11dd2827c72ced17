"""What a reader must bear in mind about this cohort and this model."""

from collections.abc import Iterator, Sequence

import numpy as np

from survkern.cohort.columns import Name
from survkern.errors import listing, quoted
from survkern.evaluation.description import parameter_count, rows_of
from survkern.evaluation.validation import Validation
from survkern.models.fitted import RegressionDetails
from survkern.models.hazards import ProportionalHazards
from survkern.report.numbers import intervals, significant
from survkern.report.participants import events_of
from survkern.report.study import Study

_ENOUGH_EVENTS, _PER_PARAMETER, _ENOUGH_FOLLOWED = 100, 10, 30


def of_cohort(study: Study) -> Iterator[str]:
    """Cautions about the patients and their columns."""
    outcome, events, predictors = study.cohort.outcome, events_of(study), study.cohort.predictors
    kept = dict.fromkeys(study.cohort.covariates.kept, "")
    kept |= dict(study.reading.kept) if study.reading else {}
    for name, why in kept.items():
        if name in study.fitted.columns:
            yield (
                f"{name!r} was kept on request (--keep), so the checks for a column that gives "
                f"the outcome away did not stop it{f' ({why})' * bool(why)}. Unless it was known "
                "at baseline, every result here is too good."
            )
    parameters = parameter_count(v for v in predictors if v.kind != "block")
    if events < _PER_PARAMETER * parameters:
        yield (
            f"There are {events:,.0f} events for {parameters:,} candidate parameters, which is "
            f"under {_PER_PARAMETER} each. Single effects and predictions will be unstable."
        )
    shares = {v.name: v.missing / rows_of(v) for v in predictors if v.kind != "block"}
    if gaps := [f"{name!r} ({share:.0%})" for name, share in shares.items() if share >= 0.05]:
        risk = (
            "A gap has an effect of its own, which holds only where values go missing for the "
            "same reasons."
            if study.fitted.gap_effects
            else "Each gap was filled with one value, so the intervals are too narrow."
        )
        yield f"Values are often missing in {listing(gaps, 10)}. {risk}"
    hazards = study.fitted.hazards
    if isinstance(hazards, ProportionalHazards) and hazards.thin_until:
        counted = f" Risks here count from time {study.given:g}." * (study.given > 0)
        yield (
            f"Under delayed entry, few patients were at risk before time {hazards.thin_until:g}, "
            f"so survival from any earlier time is poorly known.{counted}"
        )
    if outcome.group is None and study.cohort.patients() is not None:
        yield (
            "Some rows seem to repeat a patient. They were kept together in validation, but the "
            "effects' intervals take them as independent. Give the patients' IDs as groups."
        )
    yield (
        "Columns that copy the outcome are refused, but subtler ones that were recorded after "
        "baseline, such as a later treatment or response, cannot be detected. Check that each "
        "variable was known when follow-up began."
    )


def of_model(study: Study, changing: Sequence[Name]) -> Iterator[str]:
    """Cautions about the fit. ``changing`` are the terms whose hazards are not proportional."""
    fitted, model, details = study.fitted, study.model, study.fitted.causes[0].details
    if not getattr(details, "converged", True):
        yield "The fit stopped short of its optimum."
    if isinstance(details, RegressionDetails) and details.unstable:
        yield f"The effect of {quoted(details.unstable)} may be infinite. Merge levels, or drop it."
    if isinstance(fitted.hazards, ProportionalHazards) and not fitted.hazards.slopes[0]:
        yield "Out of fold, the model did no better than chance, so everyone gets the same curve."
    if changing:
        yield (
            f"The effect of {quoted(changing)} changes with time, so what is shown is an average "
            "over follow-up. Check the calibration at each horizon that will be used."
        )
    chosen = getattr(model, "selector", None) or getattr(model, "interactions", None) == "auto"
    if chosen and fitted.has_errors:
        yield "Terms were chosen from these patients, which the effects' intervals ignore."
    rows = study.cohort.rows
    for block in (variable for variable in fitted.schema if variable.kind == "block"):
        if block.name not in (model.blocks or {}):
            yield (
                f"{len(block.levels):,} columns were too many to have a term each, and share "
                f"{block.name!r}. Declare it as a block to test whether it adds anything."
            )
        if len(block.levels) > rows:
            yield (
                f"{block.name!r} has more columns than patients, so its coefficients are a "
                "weighted sum of the patients' profiles. Someone who holds the saved model and a "
                "person's profile may be able to tell that they took part, and how they fared."
            )


def of_validation(result: Validation, where: str) -> Iterator[str]:
    """Cautions from a validation, which ``where`` names."""
    count, metrics = result.patients, result.metrics
    if count["events"] < _ENOUGH_EVENTS:
        yield (
            f"The {where} has {count['events']:,.0f} events by the horizon. With under "
            f"{_ENOUGH_EVENTS}, calibration is poorly known."
        )
    if count["event_free"] < _ENOUGH_FOLLOWED:
        yield f"In the {where}, only {count['event_free']:,.0f} were followed to the horizon."
    if metrics.loc["harrell_c", "lower"] <= 0.5:
        yield f"In the {where}, the model does not clearly rank patients better than chance."
    faults = {
        "slope": ("too extreme", "too moderate"),
        "observed_expected": ("too high on average", "too low on average"),
    }
    for name, words in faults.items():
        estimate, lower, upper = metrics.loc[name]
        if upper < 1 or lower > 1:
            yield (
                f"In the {where}, predicted risks are {words[bool(lower > 1)]} "
                f"({name.replace('_', ' over ')} {significant(estimate)})."
            )


def added(block: str, result: Validation) -> str:
    """Whether a block adds anything, from a validation against the model without it."""
    assert result.difference is not None
    gain = result.difference.loc[["harrell_c"]]
    lower, upper = gain[["lower", "upper"]].to_numpy()[0]
    if np.isnan(lower):
        return ""
    verdict = "adds to" if lower > 0 else "takes from" if upper < 0 else "adds nothing clear to"
    return (
        f"Out of sample, the block {block!r} {verdict} the other variables: it changes "
        f"Harrell's C by {intervals(gain, least=3)[0]}."
    )
