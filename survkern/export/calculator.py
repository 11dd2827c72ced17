"""One HTML page that predicts for a patient, with no network."""

import json
from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np

from survkern import __version__
from survkern.cohort.labels import label
from survkern.cohort.schema import EMPTY, UNSEEN, Variable
from survkern.errors import DataError, printable, quoted
from survkern.export.plain import describe
from survkern.export.wording import event_name
from survkern.models.fitted import FittedModel
from survkern.models.hazards import ProportionalHazards
from survkern.models.points import is_scale


class Field(NamedTuple):
    """How the page asks for one variable."""

    place: int
    name: str
    hint: str
    choices: list[tuple[float, str]]  # Codes and their labels; none for a number.
    required: bool = False
    low: float = 0.0  # The range of a number, as the hint gives it.
    high: float = 0.0


def render(model: FittedModel, time: float) -> str:
    """The page, which opens at this horizon."""
    if blocks := [variable.name for variable in model.schema if variable.kind == "block"]:
        raise DataError(
            f"A calculator cannot show a block, which has too many columns to type in: "
            f"{quoted(blocks)}. Export an .R file instead, or fit a model without it."
        )
    source = files("survkern.export") / "web"
    numbers = json.dumps(describe(model), default=np.ndarray.tolist, separators=(",", ":"))
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    return pages.from_string((source / "calculator.html").read_text("utf-8")).render(
        version=__version__,
        event=printable(event_name(model)),
        unit=printable(model.labels.time_unit),
        competing=len(model.causes) > 1,
        fields=[_field(model, k, v) for k, v in enumerate(model.schema) if v.levels != EMPTY],
        time=label(time),
        # As JSON's own escape, so that no name can close the element.
        numbers=numbers.replace("<", r"\u003c"),
        style=(source / "calculator.css").read_text("utf-8"),
        scripts=[(source / name).read_text("utf-8") for name in ("predict.js", "page.js")],
    )


def _field(model: FittedModel, place: int, variable: Variable) -> Field:
    def choices(codes: np.ndarray) -> list[tuple[float, str]]:
        show = label if variable.kind == "continuous" else variable.show
        return [(code, printable(show(code))) for code in codes.tolist()]

    name = printable(str(variable.name))
    if variable.name in model.strata:
        assert isinstance(model.hazards, ProportionalHazards)
        codes = np.unique(model.hazards.keys[:, model.strata.index(variable.name)])
        return Field(place, name, "Required", choices(codes), required=True)
    if variable.kind != "continuous":
        listed = choices(np.arange(len(variable.levels)) + (variable.kind == "ordinal"))
        return Field(
            place, name, "", listed + [(UNSEEN, "Another level")] * (variable.kind == "nominal")
        )
    ends, hint = (
        variable.values[[0, -1]],
        "Values " + ", ".join(map(variable.show, variable.values)),
    )
    if is_scale(variable):  # Its ends are means of a few patients, so two digits say enough.
        sizes = np.minimum(np.ptp(ends), np.where(ends, abs(ends), np.inf))
        ends = np.array(
            [round(x, 1 - int(np.floor(np.log10(s)))) for x, s in zip(ends, sizes, strict=True)]
        )
        hint = f"Range {label(ends[0])} to {label(ends[1])}"
    return Field(place, name, hint, [], low=float(ends[0]), high=float(ends[1]))
