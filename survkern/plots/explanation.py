"""What a model has learned about each variable."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survkern.arrays import Floats
from survkern.cohort.columns import Name, check_names
from survkern.cohort.covariates import Variable
from survkern.errors import DataError
from survkern.models.terms import Effect
from survkern.plots.style import BLUE, GREY, MOST_BARS, RED, axes, label_rows, text, thinned


def outline(variable: Variable, effect: Effect) -> tuple[Floats, Floats]:
    """The values worth drawing, which are the levels or the knots, and the effect at each."""
    if variable.kind == "continuous":
        x = variable.values[thinned(len(variable.values))]
    else:
        x = np.arange(float(len(variable.levels))) + (variable.kind == "ordinal")
    return x, effect(x)


def is_scale(variable: Variable, effect: Effect) -> bool:
    """Whether a variable is drawn along a scale, rather than as its few values."""
    return variable.kind == "continuous" and (
        len(effect.knots) > 5 or effect.basis.shape != "curve"
    )


def effect(model: Any, variable: Name, ax: Axes | None = None) -> Axes:
    """One variable's contribution to the risk, across its training values.

    Examples
    --------
    >>> model = sk.SurvivalSVM().fit(*sk.load_dataset("veteran"))
    >>> effect(model, "karno").get_xlabel()
    'karno'
    """
    effects = model.effects_
    check_names([variable], list(effects))
    described = next(known for known in model.schema_ if known.name == variable)
    x, contribution = outline(described, effects[variable])
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=0.6)
    if is_scale(described, effects[variable]):
        ax.plot(x, contribution, color=BLUE)
    else:
        ax.plot(x, contribution, "o" if described.kind == "nominal" else "o-", color=BLUE)
        shown = x[thinned(len(x), MOST_BARS)]
        labels = [text(described.show(value), 16) for value in shown]
        crowded = sum(map(len, labels)) > 28
        ax.set_xticks(shown, labels, rotation=40 * crowded, ha="right" if crowded else "center")
        ax.margins(x=0.2)
    ax.set(xlabel=text(variable), ylabel="Contribution to risk")
    return ax


def _bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    """The largest values first, and the rest in one bar."""
    values = values.iloc[np.argsort(-values.abs().to_numpy(), stable=True)]
    if len(values) > MOST_BARS:
        rest = values.iloc[MOST_BARS - 1 :]
        values = pd.concat(
            [values.iloc[: MOST_BARS - 1], pd.Series({f"{len(rest)} others": rest.sum()})]
        )
    ax = axes(ax, (6.0, 1.2 + 0.3 * len(values)))
    ax.barh(range(len(values)), values, color=BLUE)
    label_rows(ax, values.index)
    ax.set_xlabel(label)
    return ax


def weights(kernel: Any, ax: Axes | None = None) -> Axes:
    """The weights of a fitted kernel, or of a fitted model's kernel.

    Examples
    --------
    >>> len(weights(sk.EnsembleKernel().fit(*sk.load_dataset("veteran"))).patches)
    6
    """
    return _bars(getattr(kernel, "kernel_", kernel).weights_, "Kernel weight", ax)


def importance(model: Any, ax: Axes | None = None) -> Axes:
    """Each variable's share of the spread of the contributions.

    Examples
    --------
    >>> len(importance(sk.SurvivalSVM().fit(*sk.load_dataset("veteran"))).patches)
    6
    """
    return _bars(model.importance_, "Importance", ax)


def breakdown(model: Any, patient: pd.DataFrame | pd.Series, ax: Axes | None = None) -> Axes:
    """What raises and lowers one patient's risk, against the training rows' average.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> len(breakdown(sk.SurvivalSVM().fit(X, y), X.iloc[0]).patches)
    6
    """
    row = patient.to_frame().T if isinstance(patient, pd.Series) else patient
    if len(row) != 1:
        raise DataError(f"A breakdown is of one patient, not {len(row):,}.")
    contributions = model.explain(row).iloc[0]
    values = zip(model.schema_, model.read(row).columns, strict=True)
    names = [f"{str(v.name)[:24]} = {v.show(x[0])}" for v, x in values]
    label = f"Contribution to a risk of {contributions.sum():+.3g}"
    ax = _bars(contributions.set_axis(names), label, ax)
    for bar in ax.containers[-1]:
        bar.set_color(RED if bar.get_width() > 0 else BLUE)
    ax.axvline(0, color=GREY, linewidth=0.6)
    return ax
