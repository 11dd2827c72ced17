"""A table of points to add by hand, and the probability that each total stands for."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from msgspec.structs import replace

from survkern.errors import DataError
from survkern.export.wording import event_name, in_units
from survkern.files.writing import csv_text
from survkern.models.fitted import FittedModel
from survkern.models.points import Points, is_scale, round_numbers

COLUMNS = ["outcome", "variable", "value", "points", "probability"]
Row = tuple[str, str, str, str, str]
_MOST_VALUES = 8
_MOST_TOTALS = 16
_MOST_OTHER_TOTALS = 5


def render(model: FittedModel, time: float) -> str:
    """The table as CSV. A competing cause has points too, since it changes the probability."""
    names = [event_name(model), *(f"competing cause {code}" for code in model.labels.competing)]
    scored = {
        k: Points.of(replace(model, causes=(cause,)), _MOST_VALUES)
        for k, cause in enumerate(model.causes)
        if k == 0 or any(term.spread for term in cause.terms)
    }
    if len(scored) > 2:
        raise DataError(
            "With several competing causes, the probability depends on more totals of points "
            "than a table can show. Export the calculator, or merge the competing causes."
        )
    rows = [row for k, points in scored.items() for row in _scales(names[k], points)]
    rows += _totals(model, scored, names, time)
    rows += [("note", "", note, "", "") for note in _notes(model, scored[0])]
    return csv_text(pd.DataFrame(rows, columns=COLUMNS))


def _scales(outcome: str, points: Points) -> Iterator[Row]:
    for variable, values, each, gap in points.scales:
        pairs = [*zip(values, each, strict=True), *([] if gap is None else [(np.nan, gap)])]
        if not any(round(amount) for _, amount in pairs):
            yield outcome, str(variable.name), "any", "0", ""
            continue
        for value, amount in pairs:
            yield outcome, str(variable.name), variable.show(value), f"{amount:.0f}", ""


def _totals(
    model: FittedModel, scored: dict[int, Points], names: list[str], time: float
) -> Iterator[Row]:
    """The incidence at each round total, in each stratum that was followed for so long."""
    # The second cause's totals vary slowest.
    causes = sorted(scored, reverse=True)
    most = {k: _MOST_OTHER_TOTALS if k else _MOST_TOTALS // len(scored) + 1 for k in causes}
    axes = [round_numbers(0, scored[k].most, most[k]) for k in causes]
    totals = np.array(list(itertools.product(*axes)))
    risks = np.zeros((len(totals), len(model.causes)))
    for k, column in zip(causes, totals.T, strict=True):
        risks[:, k] = scored[k].least + column / scored[k].per_risk
    outcome = f"{names[0]} by {in_units(model, time)}"
    for number, stratum in enumerate(scored[0].strata()):
        if model.ends()[number] < time:
            yield outcome, "total points", stratum, "", "not followed for so long"
            continue
        for rows, group in model.grouped(risks, np.full(len(risks), number), 0.0):
            incidence = group.incidence(np.array([time]))[:, 0]
            for (*other, total), probability in zip(totals[rows], incidence, strict=True):
                where = [stratum, *(f"{t:g} points for {names[causes[0]]}" for t in other)]
                value = ", ".join(filter(None, where))
                yield outcome, "total points", value, f"{total:g}", f"{probability:.3f}"


def _notes(model: FittedModel, points: Points) -> Iterator[str]:
    yield "Add the points of each variable, and look up the total. For research only."
    if any(is_scale(scale.variable) for scale in points.scales):
        yield "Between two values or totals, interpolate. Past the ends, use the calculator."
    usual = "the median or the commonest level"
    typical = "the training patients' average" if model.gap_effects else usual
    yield f"A missing value with no row of its own counts as {typical}."
    if thin_until := getattr(model.hazards, "thin_until", 0):
        yield f"Few patients had entered before {in_units(model, thin_until)}: use the calculator."
