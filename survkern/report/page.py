"""One self-contained HTML report on a user's cohort. It lists no patient."""

import base64
import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from survkern import plots, r
from survkern.errors import SurvkernError, collecting_warnings
from survkern.evaluation import comparison
from survkern.evaluation.comparison import Comparison
from survkern.files import CohortFile
from survkern.metrics import concordance
from survkern.models.regression import AFT, CoxPH
from survkern.plots.style import MOST_BARS, new_figure, png
from survkern.report import words
from survkern.report.tables import mean_and_sd, rounded
from survkern.svm import SurvivalSVM

MOST_EFFECTS = 12


@dataclass
class Section:
    """A heading, and under it paragraphs, notes, tables and images."""

    title: str
    blocks: list[tuple[str, Any]] = field(default_factory=list)

    def say(self, text: str, kind: str = "text") -> None:
        """Add a paragraph, a ``"note"`` or a ``"finding"``."""
        if text:
            self.blocks.append((kind, text))

    def table(self, table: pd.DataFrame) -> None:
        """Add a table."""
        numeric = [dtype.kind in "if" for dtype in table.dtypes]
        rows = [list(table.columns), *rounded(table).to_numpy()]
        self.blocks.append(("table", [list(zip(row, numeric, strict=True)) for row in rows]))

    def figure(
        self, caption: str, size: tuple[float, float], draw: Callable[[Figure], Any]
    ) -> None:
        """Add a figure, or the reason that it cannot be drawn."""
        with self.noting():
            figure = new_figure(*size)
            draw(figure)
            self.blocks.append(("image", (base64.b64encode(png(figure)).decode(), caption)))

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        """Put a step's warnings and its error on the page."""
        said: list[str] = []
        with collecting_warnings(said):
            try:
                yield
            except SurvkernError as error:
                self.say(str(error), "note")
        for message in said:
            self.say(message, "note")


def render(
    title: str, cohort: CohortFile, model: SurvivalSVM, result: Comparison | None = None
) -> str:
    """The report on a model fitted to the whole cohort, and on a comparison if there was one."""
    regressions, versions = _regressions(cohort)
    methods = Section("Methods")
    methods.say(comparison.comparison_methods(result) if result else "")
    methods.say(words.model_methods(model, versions))
    sections = [
        _cohort(cohort),
        *([_comparison(result)] if result else []),
        _predictions(cohort, model),
        _explanation(cohort, model),
        regressions,
        methods,
    ]
    pages = jinja2.Environment(loader=jinja2.PackageLoader("survkern.report", "."), autoescape=True)
    return pages.get_template("page.html").render(title=title, sections=sections)


def _horizon(cohort: CohortFile) -> float:
    """The median event time, to two digits."""
    middle = np.median(cohort.y["time"][cohort.y["event"]])
    return min(float(f"{middle:.2g}"), float(cohort.y["time"].max()))


def _cohort(cohort: CohortFile) -> Section:
    section = Section("The cohort")
    rows, events = len(cohort.y), cohort.y["event"].sum()
    section.say(f"{rows:,} patients, {events:,} events and {cohort.X.shape[1]} covariates.")
    section.table(
        pd.DataFrame(cohort.reading.columns).rename(columns={"role": "read as", "detail": "values"})
    )
    if incomplete := cohort.X.isna().any(axis="columns").sum():
        section.say(
            f"{incomplete:,} row(s) have a missing covariate, which is filled with the training "
            "rows' median or most frequent level. Plain R would drop them, and so give other "
            "coefficients; --complete-cases does the same.",
            "note",
        )
    return section


def _comparison(result: Comparison) -> Section:
    section, summary = Section("Which model predicts best?"), result.summary()
    verdict = comparison.verdict(result)
    section.say(verdict, "finding")
    section.say("Means over the splits, with standard deviations in brackets.")
    section.table(mean_and_sd(summary.drop(columns=["dataset", "scenario"])))
    section.figure(
        "Test C-index over the splits. The dot is the mean.",
        (8, 1 + 0.4 * len(summary)),
        lambda figure: plots.scores(result, ax=figure.subplots()),
    )
    if verdict:
        section.say("Differences in test C-index, with simultaneous 95% intervals.")
        differences = result.differences(comparison.comparator(result))
        section.table(differences.drop(columns=["dataset", "scenario"]))
    if len(result.selected):
        counts = result.selected["variable"].value_counts()
        section.table(counts.rename("repeats that selected it").reset_index())
    for error, count in result.failures["error"].value_counts().head(5).items():
        section.say(f"{count:,} fits failed: {error}", "note")
    for warning, count in result.warnings.head(5).items():
        section.say(f"{count:,} fits warned: {warning}", "note")
    return section


def _predictions(cohort: CohortFile, model: SurvivalSVM) -> Section:
    section, (X, y, *_) = Section("Does the model hold up?"), cohort
    with section.noting():
        section.say(
            f"This is the support vector machine described under Methods. Its C-index is "
            f"{concordance(y, model.out_of_fold_risk()):.3f} on out-of-fold scores, and "
            f"{model.score(X, y):.3f} on the patients that it was fitted to."
        )

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        plots.risk_groups(model, y, ax=left)
        plots.calibration(model, y, _horizon(cohort), ax=right)

    caption = "Survival by risk group, and calibration by fifths, from out-of-fold scores."
    section.figure(caption, (10, 4.8), draw)
    return section


def _explanation(cohort: CohortFile, model: SurvivalSVM) -> Section:
    section = Section("What drives the risk?")
    ranked = model.importance_.index
    shown = ranked[:MOST_EFFECTS]

    def bars(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        plots.importance(model, left)
        plots.weights(model, right)

    def effects(figure: Figure) -> None:
        grid = figure.subplots(math.ceil(len(shown) / 3), 3, sharey=True, squeeze=False).ravel()
        for k, ax in enumerate(grid):
            if k >= len(shown):
                ax.remove()
            elif plots.effect(model, shown[k], ax) and k % 3:
                ax.set_ylabel("")

    section.say(
        "A patient's risk is exactly the sum of these effects. They are associations, not causes."
    )
    section.figure(
        "Each variable's share of the spread in risk, and its weight in the kernel.",
        (10, 1.2 + 0.3 * min(len(ranked), MOST_BARS)),
        bars,
    )
    section.figure(
        f"The effects of {len(shown)} of {len(ranked)} variables, the most important first.",
        (10, 2.7 * math.ceil(len(shown) / 3)),
        effects,
    )
    section.figure(
        "Nomogram: add each variable's points, and read survival off under the total. "
        "Where an effect turns back, the values before the turn are under its line.",
        (10, 2.4 + 0.55 * len(ranked)),
        lambda figure: plots.nomogram(model, [_horizon(cohort)], figure.subplots()),
    )
    return section


def _regressions(cohort: CohortFile) -> tuple[Section, dict[str, str] | None]:
    section, versions = Section("R's coefficients"), None
    for regression in (CoxPH(), AFT()):
        with section.noting():
            table = regression.fit(cohort.X, cohort.y).summary()
            versions = r.versions()
            if isinstance(regression, AFT):
                section.say(f"survreg, {regression.dist_}, by AIC. Positive means longer survival.")
            else:
                section.say("coxph, with Efron's ties. Positive means a higher hazard.")
            section.table(table.reset_index(names="term"))
    return section, versions
