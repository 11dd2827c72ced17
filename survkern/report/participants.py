"""The section on who was studied: the flow of rows, the follow-up, and the table of patients."""

from typing import Any

import numpy as np
import pandas as pd

from survkern.cohort.outcome import Labels
from survkern.evaluation.description import parameter_count, patient_table, since
from survkern.files.reading import Reading
from survkern.metrics import aalen_johansen, median_follow_up
from survkern.models.fitted import KernelCoxDetails
from survkern.plots.subject import percent
from survkern.report.numbers import once, percents, significant
from survkern.report.page import Section
from survkern.report.study import Study
from survkern.solver.partial_likelihood import are_sampling_weights

_MOST_DESCRIBED = 200


def participants(study: Study) -> Section:
    """The cohort that the model was fitted to."""
    section, cohort = Section("Patients"), study.cohort
    flow(section, study.reading, cohort.rows)
    facts = pd.DataFrame(_facts(study), columns=["statistic", "value", "Value"])
    shown = facts[["statistic", "Value"]].rename(columns={"statistic": ""})
    section.table("outcome", "The outcome and its follow-up.", facts.iloc[:, :2], shown)

    used = {variable.name for variable in study.fitted.schema}
    variables = sorted(study.described, key=lambda v: v.name not in used)
    table = patient_table(variables[:_MOST_DESCRIBED])
    values = [
        "{} ({} to {})".format(*map(significant, (row.median, row.q1, row.q3)))
        if not np.isnan(row.median)
        else f"{row.patients:,.0f} ({percent(row.share)})" * (row.patients > 0)
        for row in table.astype(dict.fromkeys(table.columns[2:], float)).itertuples()
    ]
    shown = pd.DataFrame(
        {"Variable": once(table["variable"]), "": table["level"], "Patients": values}
    )
    caption = "The patients" + ", weighted" * (cohort.outcome.weight is not None) + "."
    if len(variables) > _MOST_DESCRIBED:
        caption += f" It has {_MOST_DESCRIBED} of the {len(variables):,} variables."
    section.table("patients", caption, table, shown)
    return section


def flow(section: Section, reading: Reading | None, rows: int) -> None:
    """What became of a file's rows, and what its columns were taken for."""
    if reading is None or reading.rows < rows:
        section.say(f"{rows:,} rows were given. Any that were left out earlier are not known here.")
        return
    steps = reading.flow
    if reading.rows > rows:
        steps = [*steps[: 1 + len(reading.left_out)]]
        steps += [("Left out after reading", reading.rows - rows), ("Rows analysed", rows)]
    table = pd.DataFrame(steps, columns=["step", "rows"])
    shown = pd.DataFrame({"": table["step"], "Number": table["rows"].map("{:,}".format)})
    section.table("flow", "The flow of rows.", table, shown)
    # A covariate's detail has its extremes and its rare levels, which are single patients'.
    kinds = ("continuous", "ordinal", "nominal")
    columns = pd.DataFrame(reading.columns)
    columns["detail"] = columns["detail"].mask(columns["role"].isin(kinds), "")
    section.data("columns", columns)


def follow_up(median: float, labels: Labels) -> str:
    """The median follow-up, in its unit."""
    return "not reached" if np.isnan(median) else f"{significant(median)} {labels.time_unit}"


def events_of(study: Study) -> float:
    """The events. Whole weights count patients; other weights add no information."""
    weight, event = study.cohort.outcome.weights, study.cohort.outcome.event
    return float((np.sign(weight) if are_sampling_weights(weight) else weight) @ event)


def _facts(study: Study) -> list[tuple[str, float, str]]:
    outcome, labels, events = study.cohort.outcome, study.fitted.labels, events_of(study)
    counts: dict[str, Any] = {"Rows": outcome.rows}
    if outcome.group is not None:
        counts["Independent groups of rows"] = len(np.unique(outcome.group))
    if outcome.weight is not None:
        counts["Sum of the weights"] = outcome.weight.sum()
    of_rows = "Rows with the event" if outcome.weight is not None else "Events"
    counts[of_rows + f" ({labels.event})" * bool(labels.event)] = outcome.event.sum()
    for code, other in zip(labels.competing, outcome.by_cause()[1:], strict=True):
        counts[f"Competing events (cause {code})"] = other.event.sum()
    counts["Censored"] = np.count_nonzero(~outcome.ended)
    counts["Candidate parameters"] = parameters = parameter_count(study.cohort.predictors)
    facts = [(name, float(count), f"{count:,.0f}") for name, count in counts.items()]
    ratios = {"Events per candidate parameter": events / max(parameters, 1)}
    if isinstance(details := study.fitted.causes[0].details, KernelCoxDetails):
        ratios["Effective degrees of freedom"] = freedom = details.degrees_of_freedom.sum()
        ratios["Events per effective degree of freedom"] = events / max(freedom, 1)
    facts += [(name, ratio, significant(ratio)) for name, ratio in ratios.items()]
    median = median_follow_up(outcome)
    facts.append(("Median follow-up (reverse Kaplan-Meier)", median, follow_up(median, labels)))
    risk = aalen_johansen(since(outcome, study.given)[0], study.time).iloc[0]
    return [
        *facts,
        (f"Observed risk {study.when} (95% CI)", risk.iloc[0], percents(*risk.iloc[:3])),
    ]
