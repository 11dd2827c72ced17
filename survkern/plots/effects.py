"""How a model's risk changes with one variable, and with two that interact."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from survkern.arrays import Floats
from survkern.cohort.columns import Name, spelt_as
from survkern.cohort.schema import Variable
from survkern.errors import DataError, quoted
from survkern.metrics.estimate import Z
from survkern.models import ratios
from survkern.models.fitted import Cause, FittedModel
from survkern.models.points import is_scale
from survkern.models.terms import Effect, PairEffect, require_additive
from survkern.plots.scales import ratio_axis, variable_axis
from survkern.plots.style import BLUE, COLOURS, GREY, axes, band, text
from survkern.plots.subject import about, final_model, ratio_name, risk_name, unit_of

_WIDEST = np.log(30)  # An interval is drawn no further than this past the estimates.


def effect(
    model: Any,
    variable: Name,
    ax: Axes | None = None,
    *,
    reference: Any = None,
    cause: object = None,
) -> Axes:
    """One variable's effect, across the values that all but 2% of the patients have.

    `KernelCox` and `CoxPH` give hazard ratios with a pointwise 95% band, and `AFT` gives
    time ratios. `SurvivalSVM` gives the contribution to its score, as in ``explain``.
    The rug marks the percentiles. A gap's own effect, if it has one, is on the right.

    Parameters
    ----------
    reference : value, optional
        Where the ratio is 1. By default a number column's median, or the first level.
    cause : optional
        The code of a competing cause, in place of the event of interest.

    Examples
    --------
    >>> model = sk.KernelCox().fit(*sk.load_dataset("veteran"))
    >>> effect(model, "karno").get_xlabel()
    'karno'
    """
    fitted, found = _fit_of(model, cause)
    own, unit = _variable(fitted, variable), unit_of(fitted)
    if unit == "score" and reference is not None:
        raise DataError("This model's effects are no ratios, so they have no reference.")
    ax = axes(ax)
    values, places = variable_axis(ax, fitted, own)
    if unit == "score":
        terms = [t for t in require_additive(found.terms) if isinstance(t, Effect)]
        estimate = sum((t(values) for t in terms if t.name == own.name), np.zeros(len(values)))
        _draw(ax, fitted, own, values, places, estimate, np.nan * estimate, BLUE)
        ax.set_ylabel(about(risk_name(fitted).capitalize(), fitted.labels, cause))
        held = "Without its interaction" if _partners(found, own.name) else ""
    else:
        base = _reference(own) if reference is None else ratios.code_of(own, [reference])[0]
        change = ratios.contrast(fitted, found, own.name, values, base, {})
        _draw(ax, fitted, own, values, places, *change, BLUE)
        at = [base] if is_scale(own) else places[values == base]
        ax.plot(at, [1] * len(at), "D", color="black", markerfacecolor="white", markersize=5)
        ax.set_ylabel(about(ratio_name(fitted), fitted.labels, cause))
        partners = map(fitted.variable, _partners(found, own.name))
        held = f"Reference: {own.show(base)}"
        held += "".join(f"; at {v.name} = {v.show(v.fill)}" for v in partners)
    ax.set_title(text(held, 44), loc="left", fontsize=8, color=GREY, y=1, pad=3)
    return ax


def interaction(
    model: Any, variable: Name, by: Name, ax: Axes | None = None, *, cause: object = None
) -> Axes:
    """The effect of ``variable``, such as a treatment, at each value of ``by``, such as a marker.

    The effect is that of each level against the first, or of a number column's upper
    quartile against its lower one. It is flat where the two do not interact.

    Examples
    --------
    >>> model = sk.KernelCox(interactions=[("trt", "karno")]).fit(*sk.load_dataset("veteran"))
    >>> interaction(model, "trt", by="karno").get_xlabel()
    'karno'
    """
    fitted, found = _fit_of(model, cause)
    own, other = _variable(fitted, variable), _variable(fitted, by)
    if other.name not in _partners(found, own.name):
        pairs = quoted(t.name for t in found.terms if isinstance(t, PairEffect)) or "none"
        raise DataError(f"{variable!r} and {by!r} do not interact. The model's pairs are: {pairs}.")
    at, base = ratios.usual_contrast(own)
    if len(at) > len(COLOURS):
        raise DataError(f"{variable!r} has too many levels to draw. Pass it as by instead.")
    ax = axes(ax)
    values, places = variable_axis(ax, fitted, other, 60)
    changes = np.array(
        [ratios.contrast(fitted, found, own.name, at, base, {other.name: x}) for x in values]
    )
    for k, value in enumerate(at):
        estimate, error = changes[:, :, k].T
        shift = 0.0 if is_scale(other) else 0.5 * ((k + 0.5) / len(at) - 0.5)
        label = text(f"{own.name}: {own.show(value)} vs {own.show(base)}")
        _draw(ax, fitted, other, values, places + shift, estimate, error, COLOURS[k], label)
    ax.set_ylabel(about(ratio_name(fitted), fitted.labels, cause))
    handles = [line for line in ax.lines if line.get_gid() == "effect"]
    labels = [str(line.get_label()) for line in handles]
    ax.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9)
    return ax


def _fit_of(model: Any, cause: object) -> tuple[FittedModel, Cause]:
    fitted = final_model(model)[0].fitted_
    return fitted, fitted.causes[fitted.cause_number(cause)]


def _variable(model: FittedModel, name: Name) -> Variable:
    variable = model.variable(spelt_as([name], [v.name for v in model.schema])[0])
    if variable.kind == "block":
        raise DataError(f"{name!r} is a block, which has no one axis. See leading_columns.")
    if variable.name in model.strata:
        raise DataError(f"{name!r} gives the strata, which have a baseline each and no effect.")
    return variable


def _reference(variable: Variable) -> float:
    """The first value, or the median to as many digits as its label has."""
    if not is_scale(variable):
        return float(variable.values[0])
    return round(variable.fill, 1 - int(np.floor(np.log10(variable.sd))))


def _partners(cause: Cause, name: Name) -> list[Name]:
    pairs = [
        (t.first.variable, t.second.variable) for t in cause.terms if isinstance(t, PairEffect)
    ]
    return [b if a == name else a for a, b in pairs if name in (a, b)]


def _draw(
    ax: Axes,
    model: FittedModel,
    variable: Variable,
    values: Floats,
    places: Floats,
    estimate: Floats,
    error: Floats,
    colour: str,
    label: str = "",
) -> None:
    """A line with its band, or points with their intervals. A gap is always a point."""
    drawn = estimate + np.outer([0, -Z, Z], error)
    drawn = drawn.clip(estimate.min() - _WIDEST, estimate.max() + _WIDEST)
    drawn[0] = estimate
    if (unit := unit_of(model)) == "score":
        ax.axhline(0, color=GREY, linewidth=0.6)
    else:
        ratio_axis(ax)
        drawn = np.exp(drawn.clip(-20, 20) * (1 if unit == "hazard" else -1))
    along = ~np.isnan(values) & is_scale(variable)
    main: dict[str, Any] = {"color": colour, "label": label, "gid": "effect"}
    if along.any():
        band(ax, places[along], drawn[1, along], drawn[2, along], colour)
        ax.plot(places[along], drawn[0, along], **main)
        main = {"color": colour, "gid": "gap"}
    ax.vlines(places[~along], *drawn[1:, ~along], color=colour)
    ax.plot(places[~along], drawn[0, ~along], "o", markersize=5, **main)
