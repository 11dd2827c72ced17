"""The results of a comparison, as tidy tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from survkern.errors import check_choice, warn
from survkern.evaluation.comparison.differences import paired_differences
from survkern.evaluation.comparison.records import RunRecord, SplitRecord

KEYS = ["dataset", "scenario", "model"]


class Comparison:
    """Every model's scores on every split.

    Attributes
    ----------
    scores : DataFrame
        One row per dataset, scenario, model and repeat. A fit that failed has
        its ``error``, and no scores.
    selected : DataFrame
        One row per repeat and selected variable.
    record : RunRecord
        The settings, seeds, data hashes and software versions.
    folder : Path or None
        Where the run is saved.

    Examples
    --------
    >>> result = sk.compare(*sk.load_dataset("veteran"), ["cox"], repeats=3)
    >>> result.scores[["model", "repeat", "n_train", "n_test"]].tail(1)
      model  repeat  n_train  n_test
    2   cox       2       92      45
    """

    def __init__(
        self, record: RunRecord, splits: Sequence[SplitRecord], folder: Path | None = None
    ) -> None:
        place = {(s["dataset"], s["scenario"]): k for k, s in enumerate(record.studies)}
        self.record, self.folder = record, folder
        self.splits = sorted(splits, key=lambda s: (place[s.dataset, s.scenario], s.repeat))
        self.metrics = ["train_c", "test_c", *record.studies[0]["metrics"]]
        numbers = [*self.metrics, "alpha"]
        self.scores = pd.DataFrame(
            [
                (
                    *(split.dataset, split.scenario, fit.model, split.repeat),
                    *map(fit.scores.get, numbers),
                    *(split.n_train, split.n_test, fit.error, " | ".join(fit.warnings)),
                )
                for split in self.splits
                for fit in split.fits
            ],
            columns=[*KEYS, "repeat", *numbers, "n_train", "n_test", "error", "warnings"],
        ).astype(dict.fromkeys(numbers, float))
        self.selected = pd.DataFrame(
            [(s.dataset, s.scenario, s.repeat, v) for s in self.splits for v in s.selected or ()],
            columns=["dataset", "scenario", "repeat", "variable"],
        )

    @property
    def failures(self) -> pd.DataFrame:
        """The fits that failed, and why."""
        return self.scores.loc[self.scores["error"] != "", [*KEYS, "repeat", "error"]]

    @property
    def warnings(self) -> pd.Series:
        """How many fits gave each warning."""
        said = [text for split in self.splits for fit in split.fits for text in fit.warnings]
        return pd.Series(said, dtype=object, name="warning").value_counts()

    def summary(self, ddof: int = 1) -> pd.DataFrame:
        """Per model, each metric's mean and standard deviation, and the count of failed fits."""
        groups = self.scores.assign(failed=self.scores["error"] != "").groupby(KEYS, sort=False)
        columns = {}
        for metric in self.metrics:
            columns[f"{metric}_mean"] = groups[metric].mean()
            columns[f"{metric}_sd"] = groups[metric].std(ddof=ddof)
        counts = {"repeats": groups.size(), "failed": groups["failed"].sum()}
        return pd.DataFrame(columns | counts).reset_index()

    def differences(
        self, reference: str | None = None, metric: str = "test_c", level: float = 0.05
    ) -> pd.DataFrame:
        """Paired differences between models, within each dataset and scenario.

        Splits of one cohort share patients, so a plain paired t-test finds
        differences that are not there. The variance comes from the splits and
        from disjoint halves of the cohort, after Nadeau and Bengio. The intervals
        and ``p_adjusted`` have Bonferroni's adjustment, for the number of
        differences in the dataset and scenario.

        Parameters
        ----------
        reference : str, optional
            Compare each model with this one. By default, every pair is compared.
        metric : str
        level : float
            The intervals cover ``1 - level``.
        """
        check_choice("metric", metric, self.metrics)
        if reference is not None:
            check_choice("reference", reference, list(self.scores["model"].unique()))
        overlap = {(split.dataset, split.scenario): split.overlap for split in self.splits}
        halves, tables = self._halved._in_halves(metric), {}
        for key, scores in self.scores.groupby(KEYS[:2], sort=False):
            wide = scores.pivot(index="repeat", columns="model", values=metric)
            wide = wide[scores["model"].unique()]
            if key not in halves and overlap[key] and min(wide.shape) > 1:
                warn(
                    "This run was saved without scores on halves of the cohort, so its differences "
                    "use the corrected resampled t-test, which rejects up to 10% of true nulls for "
                    "flexible models. Run it again, and call differences on the result."
                )
            tables[key] = paired_differences(wide, halves.get(key), overlap[key], reference, level)
        return pd.concat(tables, names=KEYS[:2]).reset_index(KEYS[:2]).reset_index(drop=True)

    @property
    def _halved(self) -> "Comparison":
        """The run that holds the scores on halves of the cohorts."""
        return self

    def _in_halves(self, metric: str) -> dict[tuple[str, str], pd.DataFrame]:
        """Per study that was halved: a column per model, and a row per repeat, half and fold."""
        rows = [
            (split.dataset, split.scenario, fit.model, split.repeat, half, fold, scores.get(metric))
            for split in self.splits
            for fit in split.fits
            for half, folds in enumerate(fit.halves)
            for fold, scores in enumerate(folds)
        ]
        index, tables = ["repeat", "half", "fold"], {}
        table = pd.DataFrame(rows, columns=[*KEYS, *index, "score"]).astype({"score": float})
        for study in (study for study in self.record.studies if study["halvings"]):
            key = study["dataset"], study["scenario"]
            part = table[(table["dataset"] == key[0]) & (table["scenario"] == key[1])]
            wide = part.pivot(index=index, columns="model", values="score")
            tables[key] = wide.reindex(columns=list(study["models"]))
        return tables

    def __repr__(self) -> str:
        return str(self.summary().to_string(index=False, float_format="{:.4f}".format))
