"""The sections on how well the model predicts: validations, risk groups and a comparison."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from survkern import plots
from survkern.errors import quietly
from survkern.evaluation import comparison
from survkern.evaluation.description import observed_by_group
from survkern.evaluation.validation import InternalValidation, Validation
from survkern.plots.subject import MEASURES, percent, when
from survkern.plots.survival import group_names
from survkern.report.numbers import intervals, once, p_value, percents, significant
from survkern.report.page import Section
from survkern.report.participants import follow_up
from survkern.report.study import Study
from survkern.report.tables import mean_and_sd, rounded

_IDEALS = {"brier": "0", "ici": "0"}


def headline(result: Validation) -> str:
    """The main measures, in a few words."""
    names = {"harrell_c": "Harrell's C", "slope": "calibration slope"}
    names["observed_expected"] = "observed over expected"
    table = result.metrics.loc[list(names)].dropna()
    found = zip(table.index, intervals(table), strict=True)
    measures = "; ".join(f"{names[name]} {value}" for name, value in found)
    return f"{when(result.time, result.labels, result.given)}: {measures}."


def validation(section: Section, result: Validation, name: str, stem: str) -> None:
    """A validation's tables and figures, for the model with this name, in files with this stem."""
    count, at = result.patients, when(result.time, result.labels, result.given)
    competing = f"{count['competing']:,.0f} had a competing event, " * bool(result.labels.competing)
    predicted = (
        "" if np.isnan(mean := count["predicted"]) else f", against {percent(mean)} predicted"
    )
    section.say(
        f"Of {count['rows']:,.0f} rows, {count['events']:,.0f} had the event by the horizon, "
        f"{competing}and {count['censored']:,.0f} were censored before it. The observed risk "
        f"{at} is {percent(count['observed'])}{predicted}. Median follow-up is "
        f"{follow_up(count['median_follow_up'], result.labels).strip()}."
    )
    tables = result.tables()
    shown = pd.DataFrame({"Measure": result.metrics.index.map(MEASURES)})
    shown["Estimate (95% CI)"] = intervals(result.metrics, least=3)
    if result.versus is not None and result.difference is not None:
        shown["Second model"] = intervals(result.versus.metrics, least=3)
        difference = result.difference.reindex(result.metrics.index)
        shown["First minus second"] = intervals(difference, least=3)
        shown["p"] = difference["p_value"].map(p_value).to_numpy()
    shown["Ideal"] = [_IDEALS.get(measure, "1") for measure in result.metrics.index]
    section.table(f"{stem}-metrics", f"Performance of {name} {at}.", tables["metrics"], shown)
    # The table of instability is left out, since it has a row for each patient.
    for table in "calibration", "histogram", "net_benefit", "difference", "versus_metrics":
        if table in tables:
            section.data(f"{stem}-{table.replace('_', '-')}", tables[table])
    if result.calibration is not None:
        _curves(section, result, name, stem)
    if result.subgroups is not None:
        _subgroups(section, result, tables["subgroups"], name, stem)
    if result.case_mix is not None:
        table = tables["case_mix"]
        shown = pd.DataFrame({"Variable": once(table["variable"]), "": table["statistic"]})
        shown[["Development", "Validation"]] = table[["training", "new"]].map(significant)
        shown["Standardised difference"] = [f"{d:+z.2f}" * (d == d) for d in table["smd"]]
        caption = "How the two cohorts differ. A standardised difference over 0.2 is notable."
        section.table(f"{stem}-case-mix", caption, table, shown)


def _curves(section: Section, result: Validation, name: str, stem: str) -> None:
    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        plots.calibration_curve(result, left)
        plots.decision_curve(result, right)

    caption = (
        f"Left: the calibration of {name}, with its 95% band and a histogram of the predictions. "
        "Right: the net benefit of treating those whose predicted risk reaches a threshold."
    )
    section.figure(f"{stem}-calibration", caption, (9.7, 4.3), draw)
    if isinstance(result, InternalValidation) and result.instability is not None:
        width = (result.instability["upper"] - result.instability["lower"]).median()
        section.figure(
            f"{stem}-instability",
            f"The instability of {name}: the range of predictions that models from 95% of "
            f"cohorts of this size would give. Its median width is {100 * width:.1f} "
            "percentage points.",
            (4.9, 4.2),
            lambda figure: plots.instability(result, figure.subplots()),
        )


def _subgroups(
    section: Section, result: Validation, table: pd.DataFrame, name: str, stem: str
) -> None:
    section.data(f"{stem}-subgroups", table)

    def draw(figure: Figure) -> None:
        measures = ["harrell_c", "observed_expected"][: 1 + (result.calibration is not None)]
        for k, measure in enumerate(measures):
            plots.subgroups(result, measure, figure.add_subplot(len(measures), 1, k + 1))

    height = 2 * (1.2 + 0.25 * np.count_nonzero(table["metric"] == "harrell_c"))
    section.figure(f"{stem}-subgroups", f"Performance of {name} in subgroups.", (8, height), draw)


def risk_groups(study: Study) -> Section:
    """The groups that ``predict_risk_group`` gives the model's own patients."""
    section, model, outcome = Section("Risk groups"), study.model, study.cohort.outcome
    section.say(
        f"These are the groups that {study.name} predicts for the patients that it was fitted to, "
        "so they lie further apart than they will in new patients."
    )
    with section.noting():
        group = model.predict_risk_group(study.patients)
        with quietly():
            cuts = model.cut_points()
            risk = model.predict_incidence(study.patients, [study.time], study.given).to_numpy()
        table = observed_by_group(outcome, group, risk[:, 0], study.time, study.given)
        table = table.rename(columns={"estimate": "observed"}).rename_axis("group").reset_index()
        names = group_names(len(cuts) + 1)
        shown = pd.DataFrame({"Group": [f"{k} ({names[k - 1].lower()})" for k in table["group"]]})
        shown["Rows"] = table["rows"].map("{:,.0f}".format)
        shown["Mean predicted risk"] = table["predicted"].map(percent)
        observed = table[["observed", "lower", "upper"]].to_numpy()
        shown["Observed risk (95% CI)"] = [percents(*row) for row in observed]
        section.table("risk-groups", f"Risk {study.when}, by group.", table, shown)
    method = "Aalen-Johansen" if model.is_competing_ else "Kaplan-Meier"
    section.figure(
        "risk-groups",
        f"{method} curves by {study.name}'s risk group, with 95% bands. Ticks mark censoring.",
        (7.5, 4.9),
        lambda figure: plots.risk_groups(
            model, outcome, study.patients, ax=figure.subplots(), given=study.given
        ),
    )
    return section


def compared(result: comparison.Comparison) -> Section:
    """Which of several models ranked patients best, over shared splits."""
    section, keys = Section("Comparison of models"), ["dataset", "scenario"]
    section.say(comparison.verdict(result), "finding")
    summary = result.summary().drop(columns=keys)
    caption = "Means over the splits, with standard deviations in brackets."
    section.table("comparison", caption, summary, rounded(mean_and_sd(summary), 3))
    section.figure(
        "comparison",
        "Test C-index over the splits. The dot is the mean.",
        (8, 1 + 0.4 * len(summary)),
        lambda figure: plots.scores(result, ax=figure.subplots()),
    )
    if (best := comparison.comparator(result)) and len(table := result.differences(best)):
        table = table.drop(columns=[*keys, "versus"])
        caption = f"Differences in test C-index from {best}, with simultaneous 95% intervals."
        section.table("comparison-differences", caption, table, rounded(table))
    if len(result.selected):
        counts = result.selected["variable"].value_counts().rename("repeats").reset_index()
        section.table("selection", "How often each variable was selected.", counts, counts)
    for error, count in result.failures["error"].value_counts().head(5).items():
        section.say(f"{count:,} fits failed: {error}", "note")
    if warned := result.warnings.sum():  # Their words can name a patient.
        section.say(f"The fits gave {warned:,} warning(s), which the comparison holds.", "note")
    return section
