"""What a run has done, as it is held in memory. formats.py has what is stored."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

Scores = dict[str, float | None]
Json = dict[str, Any]


@dataclass
class Trace:
    """The details of one fit that R can recompute."""

    ranks: list[int]  # Of the risks of the training rows and then the test rows, ties equal.
    kernel: str = ""  # "linear", "clinical" or "ensemble"; empty for any other model.
    weights: list[float] = field(default_factory=list)
    gram: list[float] = field(default_factory=list)
    family: str = ""
    terms: list[str] = field(default_factory=list)
    coefficients: list[float | None] = field(default_factory=list)
    per: str = ""
    cap: bool = False


@dataclass
class FitRecord:
    """One model on one split."""

    model: str
    scores: Scores = field(default_factory=dict)
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    trace: Trace | None = None
    # If the repeat also halved the cohort: for each half, the scores in each of its folds.
    halves: list[list[Scores]] = field(default_factory=list)


@dataclass
class SplitRecord:
    """Every model on one split."""

    dataset: str
    scenario: str
    repeat: int
    n_train: int
    n_test: int
    overlap: float
    fits: list[FitRecord]
    columns: list[int]  # The positions of the variables that the models were given.
    selected: list[str] | None


class StudyRecord(TypedDict):
    """Everything that decides a study's numbers, as plain data."""

    dataset: str
    scenario: str
    patients: Json
    seeds: list[int]
    halvings: int
    selector: Json | None
    models: dict[str, Json]
    left_out: dict[str, str]
    metrics: list[str]
    times: list[float]
    crosscheck: bool


@dataclass
class RunRecord:
    """What was run, and with which software."""

    version: int  # Of the format that the run was saved in.
    studies: list[StudyRecord]
    software: dict[str, str]

    @property
    def total_splits(self) -> int:
        """How many splits the finished run has."""
        return sum(len(study["seeds"]) for study in self.studies)
