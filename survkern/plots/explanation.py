"""Which terms matter: to the model as a whole, and to one patient."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survkern.cohort.covariates import Covariates
from survkern.errors import DataError, quietly
from survkern.models.adapters import unwrapped
from survkern.models.estimator import SurvivalModel
from survkern.models.terms import Effect, Term
from survkern.plots.style import BLUE, GREY, MOST_BARS, RED, axes, label_rows, text
from survkern.plots.subject import about, final_model, percent, risk_name, when


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows by the size of their first column, with the smallest summed into one."""
    table = table.iloc[np.argsort(-table.iloc[:, 0].abs().to_numpy(), stable=True)]
    if len(table) <= MOST_BARS:
        return table
    rest = table.iloc[MOST_BARS - 1 :]
    return pd.concat([table.iloc[: MOST_BARS - 1], rest.sum().to_frame(f"{len(rest):,} others").T])


def _bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    values = _largest_first(values.to_frame()).iloc[:, 0]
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
    last = unwrapped(kernel, None)[0]
    if isinstance(last, SurvivalModel) and not hasattr(final_model(last)[0], "kernel_"):
        raise DataError(f"{type(last).__name__} has no kernel. See importance.")
    return _bars(getattr(last, "kernel_", last).weights_, "Kernel weight", ax)


def importance(model: Any, ax: Axes | None = None) -> Axes:
    """Each term's share of the spread of the contributions.

    Examples
    --------
    >>> len(importance(sk.SurvivalSVM().fit(*sk.load_dataset("veteran"))).patches)
    6
    """
    model = final_model(model)[0]
    label = about(f"Share of the spread in {risk_name(model.fitted_)}", model.labels_)
    return _bars(model.importance_, label, ax)


def leading_columns(
    model: Any, block: str, count: int = 15, ax: Axes | None = None, *, cause: object = None
) -> Axes:
    """A block's columns with the largest effects. They are shrunken, and are no tests.

    Examples
    --------
    >>> model = sk.KernelCox(blocks={"b": ["karno", "age"]}).fit(*sk.load_dataset("veteran"))
    >>> leading_columns(model, "b").get_yticklabels()[0].get_text()
    'karno'
    """
    model = final_model(model)[0]
    effects = model.leading_columns(block, count, cause)
    ax = axes(ax, (6.0, 1.4 + 0.3 * len(effects)))
    ax.barh(range(len(effects)), effects, color=np.where(effects > 0, RED, BLUE))
    ax.axvline(0, color=GREY, linewidth=0.6)
    label_rows(ax, effects.index)
    name = risk_name(model.fitted_).capitalize()
    ax.set_xlabel(about(f"{name} per SD", model.labels_, cause))
    columns = len(model.fitted_.variable(block).levels)
    ax.set_title(f"{text(block)}: {len(effects)} of {columns:,} columns", loc="left", fontsize=10)
    ax.locator_params("x", nbins=5)
    return ax


def breakdown(
    model: Any,
    patient: pd.DataFrame | pd.Series,
    ax: Axes | None = None,
    *,
    time: float | None = None,
    given: float = 0.0,
) -> Axes:
    """From the average patient to this one, term by term, ending in a probability.

    Each bar is a term's exact contribution, as in ``explain``. On the right is the
    probability of the event by ``time``, with the terms so far. With competing risks it is
    the cumulative incidence, so it also follows the term's effects on the other causes.

    Parameters
    ----------
    time : float, optional
        By default, a round time about halfway through follow-up.
    given : float
        A time that the patient has reached free of every event.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> len(breakdown(sk.KernelCox().fit(X, y), X.iloc[0], time=90).patches)
    6
    """
    model, row = final_model(model, patient)
    patients, fitted = model.read(row), model.fitted_
    if patients.rows != 1:
        raise DataError(f"A breakdown is of one patient, not {patients.rows:,}.")
    steps = pd.DataFrame(
        {
            k: model.explain(patients, code).iloc[0] if cause.terms else pd.Series(dtype=float)
            for k, (code, cause) in enumerate(
                zip((None, *fitted.labels.competing), fitted.causes, strict=True)
            )
        }
    ).fillna(0.0)
    names = {t.name: _with_value(t, patients) for cause in fitted.causes for t in cause.terms}
    steps = _largest_first(steps.rename(index=names))
    own, reached = steps[0].to_numpy(), steps.cumsum().to_numpy()
    rows = np.arange(1, len(own) + 1)
    ax = axes(ax, (7.0, 1.6 + 0.3 * len(own)))
    ax.use_sticky_edges = False
    ax.barh(rows, own, 0.7, reached[:, 0] - own, color=np.where(own > 0, RED, BLUE))
    ax.vlines([0, *reached[:, 0]], [0, *rows], [1, *rows + 1], color=GREY, linewidth=0.6)
    ax.plot([0, own.sum()], [0, len(own) + 1], "D", color="black", markersize=5)
    label_rows(ax, ["Average patient", *steps.index, "This patient"])
    ax.set_xlabel(about(risk_name(fitted).capitalize(), fitted.labels))
    if time is not None or not isinstance(fitted.hazards, str):
        _write_probabilities(ax, model, patients, np.vstack([0 * reached[0], reached]), time, given)
    return ax


def _with_value(term: Term, patients: Covariates) -> str:
    if not isinstance(term, Effect):
        return str(term.name)
    return f"{str(term.name)[:24]} = {patients.variable(term.name).show(patients[term.name][0])}"


def _write_probabilities(
    ax: Axes,
    model: SurvivalModel,
    patient: Covariates,
    risks: np.ndarray,
    time: float | None,
    given: float,
) -> None:
    fitted, stratum = model.fitted_, model.fitted_.stratum_of(patient)
    if time is None:
        middle = (given + fitted.ends()[stratum[0]]) / 2
        time = round(middle, -int(np.floor(np.log10(max(middle - given, 1e-300)))))
    last = percent(model.predict_incidence(patient, [time], given).iloc[0, 0])
    if fitted.has_errors:
        with quietly():
            limits = model.incidence_interval(patient, [time], given)
        last += " ({} to {})".format(*(percent(limit.iloc[0, 0]) for limit in limits))
    groups = fitted.grouped(risks, stratum.repeat(len(risks)), given)
    so_far = np.concatenate([group.incidence(np.array([time], float))[:, 0] for _, group in groups])
    heading = text(f"Risk {when(time, fitted.labels, given)}")
    for row, words in enumerate([heading, *map(percent, so_far), last], -1):
        weight = "normal" if 0 <= row < len(so_far) else "bold"
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, words, transform=place, va="center", fontsize=9, weight=weight)
