"""What ``survkern fit`` prints of a fitted model."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from survkern.cli.reading import Training
from survkern.cohort.cohort import Cohort
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import blocks_of
from survkern.cohort.splits import make_folds
from survkern.errors import SurvkernError, printable, quietly
from survkern.kernel_cox.estimator import FOLDS
from survkern.metrics import concordance
from survkern.models import ratios
from survkern.models.estimator import SurvivalModel
from survkern.models.fitted import KernelCoxDetails, SVMDetails
from survkern.models.intervals import normal_quantile
from survkern.report.tables import as_text

_MOST_ROWS = 60


def summary(model: SurvivalModel, cohort: Training) -> str:
    """The model's effects, and how well it ranks patients whom it has not seen."""
    fitted, details = model.fitted_, model.fitted_.causes[0].details
    table = model.importance_.rename_axis("term").to_frame()
    if isinstance(details, KernelCoxDetails):
        names = [term.name for term in fitted.causes[0].terms]
        table["edf"] = pd.Series(details.degrees_of_freedom, names)
    title = type(model).__name__
    if isinstance(details, SVMDetails):
        table["weight"] = pd.Series({part.name: part.weight for part in details.kernel})
        title += f", with alpha {details.alpha:.3g}"
    if fitted.has_errors:
        found = ratios.summary(fitted, fitted.causes[0], normal_quantile(0.95))
        table = table.join(found.set_index("term")).fillna({"contrast": ""})
        table.loc[table.index.duplicated(), table.columns.isin(["importance", "edf"])] = None
        title += f": {'cause-specific ' * model.is_competing_}hazard ratios, with 95% intervals"
    elif model.is_competing_:
        title += ": cause-specific effects"
    shown = table.head(_MOST_ROWS).reset_index()
    shown = shown.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    lines = [title, "", as_text(shown, digits=3)]
    if len(table) > _MOST_ROWS:
        lines.append(f"And {len(table) - _MOST_ROWS:,} more rows, of less importance.")
    try:
        within = " within strata" if fitted.strata else ""
        lines += ["", f"Out-of-fold C-index {_c_index(model, cohort):.3f}{within}"]
    except SurvkernError as error:
        lines += ["", f"There is no out-of-fold C-index. {error}"]
    return "\n".join(lines)


def _c_index(model: SurvivalModel, cohort: Training) -> float:
    """From the fit's own folds, unless it has none, or chose its terms before it made them.

    Strata are not compared with each other: a small one's baseline gives away its outcomes.
    """
    X, y, weight, strata = cohort.X, cohort.y, cohort.sample_weight, model.fitted_.strata
    blocks = blocks_of(model.schema_)
    grouped = len(blocks) > len(cohort.blocks or {})
    outcome = Outcome.read(y, len(X), weight)
    with quietly():  # The fit to all the rows has said it all.
        if strata:
            outcome = outcome._replace(stratum=model.fitted_.stratum_of(model.read(X)))
        if (
            hasattr(model, "held_out_")
            and not grouped
            and getattr(model, "interactions", None) != "auto"
        ):
            risk = model.out_of_fold_risk(ranking=not strata)
            return concordance(outcome, np.where(outcome.weights > 0, risk, 0.0))
        patients, found = Cohort.read(X, y, weight, blocks=blocks).patients(), []
        for train, test in make_folds(FOLDS, outcome.event, 0, patients):
            part = clone(model).fit(
                X.iloc[train], y[train], None if weight is None else weight[train]
            )
            ranking = (part.predict if strata else part.predict_ranking)(X.iloc[test])
            found.append(concordance(outcome.take(test), ranking))
    return sum(found) / len(found)
