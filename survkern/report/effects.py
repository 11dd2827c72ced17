"""The sections on what the model has learned, and on whether its hazards are proportional."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from survkern import plots
from survkern.cohort.columns import Name
from survkern.errors import listing
from survkern.evaluation.description import parameter_count
from survkern.metrics.estimate import Z
from survkern.models import ratios
from survkern.models.fitted import KernelCoxDetails, SVMDetails
from survkern.models.points import is_scale
from survkern.models.terms import BlockEffect, Effect, PairEffect, require_additive
from survkern.plots import nomograms
from survkern.plots.subject import ratio_name, unit_of
from survkern.report.numbers import intervals, once, p_value
from survkern.report.page import Section
from survkern.report.study import Study

MOST_PANELS = 12
_WIDE, _HIGH = 2.7, 1.8  # A panel, in inches.
_MOST_TESTED = 300  # The test inverts a matrix with a row per level.
_MEANINGS = {
    "hazard": "Above 1 means a higher hazard. Intervals and bands are 95%, and pointwise.",
    "time": "Above 1 means a longer time to the event. The intervals are with the coefficients.",
    "score": "A higher score means an earlier event. The score has no unit, is no log hazard "
    "ratio, and has no intervals; KernelCox gives hazard ratios with intervals.",
}


def effects(study: Study) -> Section:
    """Each term's effect, as a table and as figures, and the nomogram."""
    section, fitted = Section(f"Effects in {study.name}"), study.fitted
    section.say(f"These are associations, not causes. {_MEANINGS[unit_of(fitted)]}")
    if hasattr(study.estimator, "steps"):
        section.say("Values are as the pipeline hands them to the model.")
    if study.model.is_competing_:
        section.say(
            "Effects are cause-specific: they act on the rate among those who are still free of "
            "every event. The cumulative incidence also depends on the other causes' effects."
        )
    with section.noting():
        terms = sorted(require_additive(fitted.causes[0].terms), key=lambda term: -term.spread)
        for number, cause in enumerate(fitted.causes):
            if cause.terms:
                _table(section, study, number)
        _panels(section, study, [term.name for term in terms if isinstance(term, Effect)])
        pairs = [term for term in terms if isinstance(term, PairEffect)]
        for k, pair in enumerate(pairs[:MOST_PANELS], 1):
            _pair(section, study, pair, k)
        for k, block in enumerate((term for term in terms if isinstance(term, BlockEffect)), 1):
            _block(section, study, str(block.name), k)
        _nomogram(section, study)
    return section


def _table(section: Section, study: Study, number: int) -> None:
    fitted, cause, unit = study.fitted, study.fitted.causes[number], unit_of(study.fitted)
    table = pd.DataFrame({"term": pd.Series([term.name for term in cause.terms], dtype=object)})
    spreads = np.array([term.spread for term in cause.terms])
    table["importance"] = spreads / (spreads.sum() or 1)
    if isinstance(cause.details, KernelCoxDetails):
        table["edf"] = cause.details.degrees_of_freedom
    elif isinstance(cause.details, SVMDetails):
        table["kernel_weight"] = table["term"].map({p.name: p.weight for p in cause.details.kernel})
    found = ratios.summary(fitted, cause, Z).astype({"term": object})
    estimate = {"hazard": "hazard_ratio", "time": "time_ratio", "score": "score_difference"}[unit]
    ratio = found.pop("hazard_ratio").astype(float)
    found.insert(2, estimate, {"hazard": ratio, "time": 1 / ratio, "score": np.log(ratio)}[unit])
    table = table.sort_values("importance", ascending=False, kind="stable")
    table = table.merge(found, "left", "term").fillna({"contrast": ""})
    first = ~table["term"].duplicated()
    heading = ratio_name(fitted) + " (95% CI)" * fitted.has_errors
    shown = pd.DataFrame({"Term": once(table["term"]), "Contrast": table["contrast"]})
    shown[heading] = intervals(table, estimate)
    shown["Importance"] = table["importance"].map("{:.0%}".format).where(first, "")
    if "edf" in table:
        shown["Effective df"] = table["edf"].map("{:z.1f}".format).where(first, "")
    of = f" on the competing cause {fitted.labels.competing[number - 1]}" if number else ""
    caption = (
        f"Effects{of} in {study.name}, each adjusted for the rest. A number column's upper "
        "quartile is set against its lower one, both rounded. Importance is the share of the "
        "spread in risk."
    )
    if any(isinstance(term, PairEffect) for term in cause.terms):
        caption += " A variable that interacts has its partner at the median or commonest level."
    table = table if fitted.has_errors else table.drop(columns=["lower", "upper"])
    section.table(f"effects-cause-{number}" if number else "effects", caption, table, shown)


def _panels(section: Section, study: Study, names: list[Name]) -> None:
    names = [name for name in names if study.fitted.variable(name).varies]
    shown, across = names[:MOST_PANELS], min(3, len(names))
    if not shown:
        return

    def draw(figure: Figure) -> None:
        first, top, (width, _) = None, 0.0, figure.get_size_inches()
        figure.set_layout_engine("none")  # It would take longer than all of the drawing.
        places = []
        for k, name in enumerate(shown):
            ax = figure.add_axes((0, 0, _WIDE / width, 1), sharey=first)
            first = first or ax
            label = plots.effect(study.model, name, ax).get_ylabel()
            ax.set_ylabel("")
            ax.tick_params(left=k % across == 0, labelleft=k % across == 0)
            places.append((0.95 + (_WIDE + 0.25) * (k % across), top + 0.25 + _HIGH))
            if k % across == across - 1 or k == len(shown) - 1:
                top = places[-1][1] + max(map(_room_below, figure.axes[k - k % across :]))
        figure.set_figheight(top)
        for ax, (left, depth) in zip(figure.axes, places, strict=True):
            ax.set_position((left / width, 1 - depth / top, _WIDE / width, _HIGH / top))
        figure.supylabel(label, x=0.1 / width, fontsize=11 if len(shown) > across else 8)

    which = f"the {len(shown)} most important of {len(names):,}" if shown != names else "the"
    caption = f"The effects of {which} variables in {study.name}, on one scale."
    caption += " The rugs mark the percentiles of the patients' values."
    section.figure("effects", caption, (0.85 + (_WIDE + 0.25) * across, _HIGH), draw)


def _room_below(ax: Axes) -> float:
    """The inches that the x axis's labels need, which is more if they are slanted."""
    slanted = [len(label.get_text()) for label in ax.get_xticklabels() if label.get_rotation()]
    return 0.55 + 0.055 * max(slanted, default=0)


def _pair(section: Section, study: Study, pair: PairEffect, number: int) -> None:
    both = map(study.fitted.variable, (pair.first.variable, pair.second.variable))
    own, by = sorted(both, key=lambda v: (is_scale(v), len(v.values)))
    section.figure(
        f"interaction-{number}",
        f"The effect of {own.name} at each value of {by.name}, in {study.name}.",
        (6, 3.8),
        lambda figure: plots.interaction(study.model, own.name, by.name, figure.subplots()),
    )


def _block(section: Section, study: Study, name: str, number: int) -> None:
    leading = study.model.leading_columns(name, 15)
    section.data(f"block-{number}", leading.rename_axis("column").reset_index())
    section.figure(
        f"block-{number}",
        f"The leading columns of {name} in {study.name}. They are shrunken, and are no tests.",
        (6.5, 1.1 + 0.24 * len(leading)),
        lambda figure: plots.leading_columns(study.model, name, ax=figure.subplots()),
    )


def _nomogram(section: Section, study: Study) -> None:
    if study.model.is_competing_ or study.given:
        reason = "competing risks" if study.model.is_competing_ else "a later start"
        section.say(f"There is no nomogram, since one cannot allow for {reason}.")
        return
    with section.noting("There is no nomogram."):
        height = nomograms.height_of(nomograms.rulers(study.model, [study.time]))
        section.figure(
            "nomogram",
            f"The nomogram of {study.name}: add each variable's points, and read survival off "
            "under the total. An effect that turns back goes on along a further line.",
            (9.7, height),
            lambda figure: plots.nomogram(study.model, [study.time], figure.subplots()),
        )


def proportionality(study: Study) -> tuple[Section, list[Name]]:
    """The test of proportional hazards, and the terms that fail it."""
    section, failing = Section("Proportional hazards"), []
    nominal = (variable for variable in study.fitted.schema if variable.kind == "nominal")
    if unit_of(study.fitted) == "time":
        section.say("An accelerated failure time model does not assume them, so there is no test.")
    elif parameter_count(nominal) + len(study.fitted.causes[0].terms) > _MOST_TESTED:
        section.say("There are too many terms to test quickly. See proportional_hazards_test.")
    else:
        with section.noting("They could not be tested."):
            table = study.model.proportional_hazards_test(study.patients, study.cohort.outcome)
            table = table.rename_axis("term").reset_index()
            terms = table[table["term"] != "GLOBAL"]
            failing = terms["term"][terms["p"] * len(terms) < 0.05].tolist()
            section.say(
                f"After Bonferroni's adjustment, these change with time: {listing(failing)}."
                if failing
                else "After Bonferroni's adjustment, no term's effect clearly changes with time."
            )
            shown = pd.DataFrame({"Term": table["term"].replace("GLOBAL", "All together")})
            shown["Chi-square"] = table["chisq"].map(lambda x: f"{x:z.2f}")
            shown["df"], shown["p"] = table["df"].astype(int), table["p"].map(p_value)
            caption = (
                f"Tests in {study.name} of an effect that changes with time, as in R's cox.zph."
            )
            if study.cohort.outcome.group is not None or study.cohort.outcome.weight is not None:
                caption += (
                    " They take rows as independent, and weights as counts."
                    if study.model.follows_r
                    else " They are divided by the design effect of the clusters or weights."
                )
            section.table("proportional-hazards", caption, table, shown)
    return section, failing
