"""Tables 1 to 4, beside the published figures."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd

from survkern.datasets.authors_files import MissingFileError
from survkern.evaluation.comparison import Comparison
from survkern.evaluation.comparison.differences import count_halvings
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.studies.paper.example import worked_example
from survkern.studies.paper.protocol import Protocol
from survkern.studies.paper.published import PUBLISHED

_STATISTICS = ("train_c_mean", "train_c_sd", "test_c_mean", "test_c_sd")

# By cohort, or None for all of them.
_SOUND_NOTES = {
    "melanoma": "Melanoma differs from the paper because the event here is death from melanoma "
    "(57 patients). The paper's code has it inverted (148), so its C-index of about 0.88 mostly "
    "predicts the end of follow-up from the year of operation.",
    "lung": "Lung's gaps are filled from each split's training rows. Plain R would drop 60 rows.",
    None: "The linear kernel is standardised and solved exactly. In the paper, the solver stopped "
    "early on unscaled columns. --as-published follows the authors' own steps.",
}
_PUBLISHED_NOTES = {
    "melanoma": "Melanoma's event is inverted, as in the authors' code: 148 patients who did not "
    "die of melanoma count as events. That raises the C-index from about 0.76 to 0.88.",
    None: "The linear rows are scikit-survival's solver stopping after about one iteration on "
    "unscaled columns. That lowers lung from about 0.63 to 0.53, and pancreatic from 0.68 to 0.62. "
    "Two steps are not the authors'. Their subset search was unseeded and this one is seeded, so "
    "selection frequencies differ from theirs by chance (a standard deviation of up to 7 points). "
    "Their test kernel took its ranges from the test rows too; without that leak, "
    "Scenario I's test means are still within 0.005 of theirs.",
}
_PANCREATIC_NOTE = (
    "Pancreatic's cancer status and treatments were recorded after diagnosis, so its C-index is "
    "not that of a prediction at diagnosis."
)


class Reproduction(Comparison):
    """A `Comparison` of the paper's kernels, with the paper's tables.

    The tables test no difference, so the cohorts' halves are scored only at the first call of
    `differences`. That takes about a third as long as a run of 100 repeats.
    """

    def __init__(
        self,
        comparison: Comparison,
        protocol: Protocol,
        studies: Sequence[Study],
        options: RunOptions,
    ) -> None:
        super().__init__(comparison.record, comparison.splits, comparison.folder)
        self.protocol, self._studies, self._options = protocol, studies, options

    @cached_property
    def _halved(self) -> Comparison:
        if not (count := count_halvings(self.protocol.repeats, len(self._studies[0].models))):
            return self
        studies = []
        for study in self._studies:
            assert isinstance(study.patients, Resampled)
            patients = replace(study.patients, seeds=study.patients.seeds[:count])
            studies.append(replace(study, patients=patients, halvings=count, crosscheck=False))
        return run(studies, replace(self._options, out=None))

    @cached_property
    def table1(self) -> dict[str, pd.DataFrame]:
        """The worked example's kernels and, with the authors' files, the weights behind them."""
        example = worked_example()
        tables = {"kernels": example.kernels()}
        with contextlib.suppress(MissingFileError):
            tables["coefficients"] = example.coefficients()
        return tables

    def table2(self) -> pd.DataFrame:
        """The C-index by cohort, scenario and kernel, beside the paper's figure."""
        table = self.summary(ddof=0 if self.protocol.as_published else 1)
        keys = table[["dataset", "scenario", "model"]].to_numpy()
        printed = [PUBLISHED["scores"][d][s].get(m, [None] * 4) for d, s, m in keys]
        paper = pd.DataFrame(printed, columns=_STATISTICS, dtype=float)
        for part in ("train_c", "test_c"):
            place = table.columns.get_loc(f"{part}_sd") + 1
            mean = paper[f"{part}_mean"]
            table.insert(place, f"{part}_paper", mean)
            table.insert(place + 1, f"{part}_paper_sd", paper[f"{part}_sd"])
            table.insert(place + 2, f"{part}_difference", table[f"{part}_mean"] - mean)
        return table

    def selection(self, scenario: str) -> pd.DataFrame:
        """The percentage of repeats that chose each variable: Table 3 (II) or Table 4 (III)."""
        rows = []
        for study in self.record.studies:
            if study["scenario"] == scenario and study["selector"]:
                dataset = study["dataset"]
                splits = (s for s in self.splits if (s.dataset, s.scenario) == (dataset, scenario))
                choices = [split.selected for split in splits if split.selected is not None]
                for variable, printed in PUBLISHED["selected"][dataset][scenario].items():
                    share = 100 * pd.Series([variable in chosen for chosen in choices]).mean()
                    rows.append((dataset, variable, share, printed, share - printed))
        return pd.DataFrame(rows, columns=["dataset", "variable", "percent", "paper", "difference"])

    def notes(self) -> dict[str | None, str]:
        """What a reader of the tables needs to know, by cohort; None is for all of them."""
        notes = _PUBLISHED_NOTES if self.protocol.as_published else _SOUND_NOTES
        shown = {None, *self.scores["dataset"]}
        return {k: v for k, v in {"pancreatic": _PANCREATIC_NOTE, **notes}.items() if k in shown}
