"""The section with R's coefficients: the model's own, or those of a conventional one."""

import numpy as np
import pandas as pd

from survkern.errors import RError, quietly
from survkern.evaluation.description import parameter_count
from survkern.models.regression import CoxPH, Regression
from survkern.report.numbers import intervals, p_value, significant
from survkern.report.page import Block, Section
from survkern.report.participants import events_of
from survkern.report.study import Study

# A conventional model is fitted beside the report's only if it is quick, and can be trusted.
_MOST_PARAMETERS, _MOST_ROWS, _EVENTS_PER_PARAMETER = 50, 20_000, 5


def coefficients(study: Study) -> Section:
    """The section. It is empty if R is not at hand, or no regression would be sensible."""
    if isinstance(study.model, Regression):
        section = Section(f"Coefficients of {study.name}")
        _table(section, "coefficients", study.model, f"R's coefficients of {study.name}.")
        return section
    section = Section("Other models, for reference")
    if (behind := getattr(getattr(study.model, "kernel_", None), "regression_", None)) is not None:
        caption = f"The {type(behind).__name__} regression that gave the kernel its weights."
        _table(section, "kernel-regression", behind, caption)
    elif (conventional := _conventional(study)) is not None:
        caption = "A conventional Cox model, CoxPH: straight lines, no penalty, and gaps filled."
        _table(section, "conventional-cox", conventional, caption)
    if section.blocks:
        note = (
            f"This table is not from {study.name}, and nothing else on this page uses its "
            "predictions. Where the two differ, it is by the curves, the penalty, or the contrast."
        )
        section.blocks.insert(0, Block("note", note))
    return section


def _conventional(study: Study) -> Regression | None:
    cohort = study.cohort
    used = {variable.name for variable in study.fitted.schema}
    cohort = cohort.select(k for k, name in enumerate(cohort.covariates.names) if name in used)
    most = min(_MOST_PARAMETERS, events_of(study) / _EVENTS_PER_PARAMETER)
    plain = all(variable.kind != "block" for variable in cohort.predictors)
    if not (plain and 0 < parameter_count(cohort.predictors) <= most and cohort.rows <= _MOST_ROWS):
        return None
    try:
        with quietly():
            model = CoxPH(curves=False).fit(cohort)
    except RError:
        return None
    return None if model.unstable_ else model


def _table(section: Section, name: str, model: Regression, caption: str) -> None:
    table = model.summary().rename(columns={"lower 95%": "lower", "upper 95%": "upper"})
    table = table.rename_axis("term").reset_index()
    ratio = "Hazard ratio" if model.fit_.family == "cox" else "Time ratio"
    shown = pd.DataFrame({"Term": table["term"], "Coefficient": table["coef"].map(significant)})
    shown["Standard error"] = table["se"].map(lambda se: significant(se, 2))
    is_effect = ~table["term"].isin(["(Intercept)", "Log(scale)"])
    shown[f"{ratio} per unit (95% CI)"] = np.where(is_effect, intervals(table, "exp(coef)"), "")
    shown["p"] = table["p"].map(p_value)
    if getattr(model, "splines", False):
        caption += " A spline's coefficients have no meaning one by one."
    if model.is_competing_:
        caption += " They are cause-specific."
    section.table(name, caption, table, shown)
