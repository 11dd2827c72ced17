"""Which studies make up a reproduction."""

from collections.abc import Sequence
from dataclasses import dataclass

from survkern.cohort.cohort import Cohort
from survkern.cohort.splits import repeat_seeds
from survkern.datasets import SOURCES, load_dataset
from survkern.datasets.authors_files import MissingFileError
from survkern.errors import DataError, check_choice, warn
from survkern.evaluation.comparison.lineup import PAPER_MODELS, named_models
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study
from survkern.models.regression import AFT, CoxPH
from survkern.selection import Selector, SignificanceSelector, SubsetSelector
from survkern.studies.paper import authors

SCENARIOS = ("I", "II", "III")
AGE_AND_SEX = {"age", "sex", "age_at_initial_pathologic_diagnosis", "gender"}


@dataclass(frozen=True)
class Protocol:
    """The settings of a reproduction. `survkern.reproduce` describes each."""

    datasets: Sequence[str] = ()
    scenarios: Sequence[str] = ()
    repeats: int = 100
    as_published: bool = False
    select: str = "subsets"
    search: str = "auto"
    baselines: bool = False
    seed: int = 0
    download: bool = False

    def __post_init__(self) -> None:
        for dataset in self.datasets:
            check_choice("A dataset", dataset, SOURCES)
        for scenario in self.scenarios:
            check_choice("A scenario", scenario, SCENARIOS)
        check_choice("select", self.select, ("subsets", "significance"))
        check_choice("search", self.search, ("auto", "exhaustive", "stepwise"))
        repeat_seeds(self.seed, self.repeats)
        if self.as_published and self.select != "subsets":
            raise DataError(
                "The authors searched subsets, so as published there is no other selection."
            )
        if self.as_published and self.repeats > 100:
            raise DataError(
                "The authors have 100 seeds, so as published there are at most 100 repeats."
            )

    def studies(self) -> list[Study]:
        """One study per cohort and scenario. Pancreatic is passed over if its file is missing."""
        make = self._as_published if self.as_published else self._sound
        scenarios = [s for s in SCENARIOS if s in self.scenarios or not self.scenarios]
        studies = []
        for dataset in (d for d in SOURCES if d in self.datasets or not self.datasets):
            try:
                studies += [make(dataset, scenario) for scenario in scenarios]
            except MissingFileError as missing:
                if self.datasets or self.as_published:
                    raise
                warn(f"Skipping {dataset}. {missing}")
        return studies

    @property
    def _baselines(self) -> list[str]:
        return ["cox", "recommended"] if self.baselines else []

    def _sound(self, dataset: str, scenario: str) -> Study:
        X, y = load_dataset(dataset, self.download)
        selector: Selector | None = None
        if scenario != "I":
            regression = CoxPH() if scenario == "II" else AFT()
            keep = [name for name in X if name in AGE_AND_SEX]
            if self.select == "significance":
                selector = SignificanceSelector(regression, cv=5, keep=keep)
            else:
                selector = SubsetSelector(regression, search=self.search, keep=keep)
        patients = Resampled.of(Cohort.read(X, y), repeat_seeds(self.seed, self.repeats))
        models = named_models([*PAPER_MODELS, *self._baselines])
        return Study(dataset, scenario, patients, models, selector, crosscheck=True)

    def _as_published(self, dataset: str, scenario: str) -> Study:
        X, y, sources = authors.cohort(dataset, scenario, self.download)
        selector = None
        if scenario != "I":
            keep = [column for column in X if sources[column] in AGE_AND_SEX]
            search = "exhaustive" if self.search == "auto" else self.search
            selector = authors.selector(scenario, keep, search, self.seed)
        seeds = authors.seeds(self.download)[: self.repeats]
        patients = Resampled.of(Cohort.read(X, y), seeds, authors.authors_split)
        models = named_models(authors.models() | {name: name for name in self._baselines})
        return Study(
            dataset, scenario, patients, models, selector, sources=sources, crosscheck=True
        )
