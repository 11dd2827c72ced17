"""Writing a report. It lists no patient."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.errors import DataError
from survkern.evaluation.comparison import Comparison, comparison_methods
from survkern.evaluation.description import parameter_count
from survkern.evaluation.validation import (
    InternalValidation,
    Validation,
    added_value,
    validate_internally,
)
from survkern.files.reading import Reading
from survkern.plots.subject import MEASURES
from survkern.report import cautions, effects, folder, methods, performance
from survkern.report.coefficients import coefficients
from survkern.report.numbers import intervals, p_value
from survkern.report.page import Section
from survkern.report.participants import flow, participants
from survkern.report.study import Study

# Half of so large a cohort fits almost as well as all of it, at a quarter of the folds' cost.
_LARGE = 50_000
_MANY = 200  # With more parameters than this, each fit is slow even on few rows.
_MOST_BLOCKS_TESTED = 5
_FOR_THE_AUTHORS = (
    "TRIPOD+AI also asks for what only the authors know: the source, setting and dates of the "
    "data; who was eligible; how the outcome and the predictors were defined and measured; the "
    "treatments given; how the sample size was arrived at; fairness between groups of patients; "
    "the intended use; and ethics, funding, registration and the sharing of data and code."
)


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    time: float | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    given: float | None = None,
    internal: InternalValidation | None = None,
    external: Validation | None = None,
    comparison: Comparison | None = None,
    title: str | None = None,
) -> None:
    """Report a model's development and validation, as TRIPOD+AI asks, in one HTML page.

    For ``report.html``, the figures are also saved as SVG and the tables as CSV, in
    ``report_files``. Only an earlier report's files are ever replaced.

    Parameters
    ----------
    model : KernelCox, SurvivalSVM, CoxPH, AFT, or a pipeline that ends in one
        Fitted to ``X`` and ``y``, with these ``sample_weight`` and ``groups``.
    time : float, optional
        The horizon. By default that of ``internal`` or ``external``, or the median event time.
    given : float, optional
        Count risks from this time. By default 0 or, under delayed entry, the first time at
        which ten patients were at risk.
    internal : InternalValidation, optional
        In place of the report's own cross-validation, such as one by centre.
    external : Validation, optional
        From `validate`, with this model on another cohort.
    comparison : Comparison, optional
    title : str, optional

    Examples
    --------
    >>> import pathlib, tempfile
    >>> X, y = sk.load_dataset("veteran")
    >>> with tempfile.TemporaryDirectory() as place:
    ...     write_report(sk.KernelCox().fit(X, y), X, y, f"{place}/report.html", time=90)
    ...     pathlib.Path(place, "report_files", "effects.svg").exists()
    True
    """
    folder.check_free(path)
    _check_kind("internal", internal, InternalValidation, "validate_internally")
    _check_kind("external", external, Validation, "validate")
    _check_kind("comparison", comparison, Comparison, "compare")
    if time is None and (known := internal or external):
        time, given = known.time, known.given if given is None else given
    study = Study.of(model, X, y, time, given, sample_weight, groups)
    summary, inside = Section("Summary"), Section("Internal validation")
    options = {"sample_weight": sample_weight, "groups": groups, "given": study.given}
    internal, blocks = _validated(inside, study, X, y, options, internal)
    outside, (tests, changing) = Section("External validation"), effects.proportionality(study)
    validations = {"internal validation": internal, "external validation": external}
    if external is not None:
        performance.validation(outside, external, study.name, "external")

    outcome, event = study.cohort.outcome, study.fitted.labels.event
    summary.say(
        f"{study.name} was fitted to {outcome.rows:,} rows with {np.sum(outcome.event):,} events"
        f"{f' ({event})' * bool(event)}. Every table and figure is from that model, unless its "
        "caption names another."
    )
    doubts = [*cautions.of_cohort(study), *cautions.of_model(study, changing), *blocks]
    paragraphs = [methods.of_model(study)]
    for where, result in validations.items():
        if result is not None:
            summary.say(f"{where.capitalize()} {performance.headline(result)}", "finding")
            doubts += cautions.of_validation(result, where)
            paragraphs.append(methods.of_validation(result))
    if external is None:
        doubts.append("The model has not been validated on patients from another time or place.")
    if internal or external:
        paragraphs.append(methods.of_measures(study.model.is_competing_))
    if comparison is not None:
        paragraphs.append(comparison_methods(comparison))
    from_r = coefficients(study)
    sections = [
        summary,
        _listed("Cautions", doubts, "item"),
        participants(study),
        *([] if comparison is None else [performance.compared(comparison)]),
        inside,
        outside,
        effects.effects(study),
        tests,
        performance.risk_groups(study),
        from_r,
        _listed("Methods", [*paragraphs, methods.of_software(bool(from_r.blocks))]),
        _listed("Still to report", [_FOR_THE_AUTHORS]),
    ]
    source = f": {study.reading.file}" if study.reading and study.reading.file else ""
    folder.write(path, title or f"Prediction model{source}", sections)


def write_validation_report(
    result: Validation,
    path: str | os.PathLike[str],
    reading: Reading | None = None,
    name: str = "the model",
) -> None:
    """Report a validation alone, as `write_report` does, where the training rows are not at hand.

    Parameters
    ----------
    reading : optional
        From ``reading_of(X)``, for the flow of the file's rows.
    name : str
        What the report calls the model.

    Examples
    --------
    >>> import tempfile
    >>> X, y = sk.load_dataset("veteran")
    >>> result = sk.validate(1.1 - X["karno"] / 100, X, y, time=90)
    >>> with tempfile.TemporaryDirectory() as place:
    ...     write_validation_report(result, f"{place}/karno.html", name="Karnofsky's score")
    """
    folder.check_free(path)
    _check_kind("result", result or False, Validation, "validate")
    summary, patients, section = Section("Summary"), Section("Patients"), Section("Validation")
    summary.say(f"Validation {performance.headline(result)}", "finding")
    if reading is not None:
        flow(patients, reading, reading.rows if result.given else int(result.patients["rows"]))
    performance.validation(section, result, name, "validation")
    measures = methods.of_measures(bool(result.labels.competing))
    paragraph = f"{methods.of_validation(result)} {measures}"
    sections = [
        summary,
        _listed("Cautions", [*cautions.of_validation(result, "validation")], "item"),
        patients,
        section,
        _listed("Methods", [paragraph, methods.of_software(used_r=False)]),
        _listed("Still to report", [_FOR_THE_AUTHORS]),
    ]
    source = f" on {reading.file}" if reading and reading.file else ""
    folder.write(path, f"Validation of {name}{source}", sections)


def _check_kind(argument: str, value: object, kind: type, source: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise DataError(f"{argument} must be the result of {source}, not {type(value).__name__}.")


def _listed(title: str, paragraphs: list[str], kind: Any = "text") -> Section:
    section = Section(title)
    for paragraph in paragraphs:
        section.say(paragraph, kind)
    return section


def _validated(
    section: Section,
    study: Study,
    X: Any,
    y: Any,
    options: dict[str, Any],
    result: InternalValidation | None,
) -> tuple[InternalValidation | None, list[str]]:
    """The internal validation, and a sentence on what each block adds."""
    rows, gains = study.cohort.rows, {}
    many = parameter_count(v for v in study.cohort.predictors if v.kind != "block") > _MANY
    options = options | {"cv": 2 if rows > (_LARGE / 10 if many else _LARGE) else 5}
    options["repeats"] = 1 if many or len(study.fitted.columns) > 10 * _MANY else None
    testable = study.model is study.estimator and len(study.cohort.predictors) > 1
    with section.noting("The model could not be validated."):
        for block in list(study.model.blocks or {})[: _MOST_BLOCKS_TESTED * testable]:
            gains[block] = added_value(study.model, X, y, study.time, block, **options)
            result = result or replace(gains[block], versus=None, difference=None)
        result = result or validate_internally(study.estimator, X, y, study.time, **options)
    if result is not None:
        if result.folds == 2:
            section.say("Each fit had only half of the rows, so these are a little pessimistic.")
        performance.validation(section, result, f"{study.name} (out of fold)", "internal")
    if gains:
        differences = {block: gain.difference for block, gain in gains.items()}
        table = pd.concat(differences, names=["block"]).reset_index()
        shown = pd.DataFrame({"Block": table["block"], "Measure": table["metric"].map(MEASURES)})
        shown["With it minus without it (95% CI)"] = intervals(table, least=3)
        shown["p"] = table["p_value"].map(p_value)
        caption = f"What each block adds to {study.name}, in the same folds."
        section.table("added-value", caption, table, shown)
    return result, [cautions.added(block, gain) for block, gain in gains.items()]
