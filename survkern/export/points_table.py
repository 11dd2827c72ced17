"""A table of points to add by hand, and the probability that each total stands for."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from msgspec.structs import replace

from survkern.arrays import Floats
from survkern.errors import DataError
from survkern.export.wording import event_name, in_units
from survkern.files.writing import csv_text
from survkern.models.fitted import FittedModel
from survkern.models.points import Points, is_scale, round_numbers

COLUMNS = ["outcome", "variable", "value", "points", "probability"]
Row = tuple[str, str, str, str, str]
_MOST_VALUES = 100
_MOST_TOTALS = 20
# A row is left out if interpolation between the others gives it to within these.
_RISK_TOLERANCE = 0.04
_PROBABILITY_TOLERANCE = 0.01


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
        kept = (
            _needed(values, each, _RISK_TOLERANCE * points.per_risk)
            if is_scale(variable)
            else slice(None)
        )
        pairs = [
            *zip(values[kept], each[kept], strict=True),
            *([] if gap is None else [(np.nan, gap)]),
        ]
        if not any(round(amount) for _, amount in pairs):
            yield outcome, str(variable.name), "any", "0", ""
            continue
        for value, amount in pairs:
            yield outcome, str(variable.name), variable.show(value), f"{amount:.0f}", ""


def _needed(values: Floats, table: Floats, tolerance: float) -> list[int]:
    """The ends, and then the worst value in turn, until they give the table's last axis."""
    kept, lines = sorted({0, len(values) - 1}), table.reshape(-1, len(values))
    while True:
        errors = np.max([abs(np.interp(values, values[kept], y[kept]) - y) for y in lines], axis=0)
        if errors.max() <= tolerance:
            return kept
        kept = sorted([*kept, int(errors.argmax())])


def _totals(
    model: FittedModel, scored: dict[int, Points], names: list[str], time: float
) -> Iterator[Row]:
    """The incidence at round totals, in each stratum that was followed for so long."""
    outcome, strata = f"{names[0]} by {in_units(model, time)}", scored[0].strata()
    followed, other = np.flatnonzero(model.ends() >= time), max(scored)
    totals = round_numbers(0, scored[0].most, _MOST_TOTALS)
    others = round_numbers(0, scored[other].most, _MOST_TOTALS) if other else np.zeros(1)
    stratum, *grids = np.meshgrid(followed, others, totals, indexing="ij")
    risks = np.zeros((stratum.size, len(model.causes)))
    for k, grid in zip((other, 0), grids, strict=True):
        risks[:, k] = scored[k].least + grid.ravel() / scored[k].per_risk
    incidence = np.empty(stratum.shape)
    for rows, group in model.grouped(risks, stratum.ravel(), 0.0):
        incidence.flat[rows] = group.incidence(np.array([time]))[:, 0]
    tolerance = _PROBABILITY_TOLERANCE * (incidence.size > _MOST_TOTALS)  # Else it is short.
    for k, j, i in itertools.product(
        range(len(followed)),
        _needed(others, incidence.swapaxes(1, 2), tolerance),
        _needed(totals, incidence, tolerance),
    ):
        where = strata[followed[k]], f"{others[j]:g} points for {names[other]}" if other else ""
        value = ", ".join(filter(None, where))
        yield outcome, "total points", value, f"{totals[i]:g}", f"{incidence[k, j, i]:.3f}"
    for number in np.flatnonzero(model.ends() < time):
        yield outcome, "total points", strata[number], "", "not followed for so long"


def _notes(model: FittedModel, points: Points) -> Iterator[str]:
    yield "Add the points of each variable, and look up the total. For research only."
    if any(is_scale(scale.variable) for scale in points.scales):
        yield "Between two values or totals, interpolate. Past the ends, use the calculator."
    usual = "the median or the commonest level"
    typical = "the training patients' average" if model.gap_effects else usual
    yield f"A missing value with no row of its own counts as {typical}."
    if thin_until := getattr(model.hazards, "thin_until", 0):
        yield f"Few patients had entered before {in_units(model, thin_until)}: use the calculator."
