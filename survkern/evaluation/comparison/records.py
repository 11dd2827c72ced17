"""The stored form of a run. docs/formats.md describes it."""

from typing import Any, Literal

import msgspec

VERSION = 1


class Trace(msgspec.Struct, omit_defaults=True):
    """The details of one fit that R can recompute."""

    ranks: list[int]  # Of the risks of the training rows and then the test rows, ties equal.
    kernel: str = ""  # "linear", "clinical" or "ensemble"; empty for any other model.
    weights: list[float] = []
    gram: list[float] = []
    family: str = ""
    terms: list[str] = []
    coefficients: list[float | None] = []
    per: str = ""
    cap: bool = False


class FitRecord(msgspec.Struct, omit_defaults=True):
    """One model on one split."""

    model: str
    scores: dict[str, float | None] = {}
    error: str = ""
    warnings: list[str] = []
    trace: Trace | None = None


class SplitRecord(msgspec.Struct, omit_defaults=True):
    """Every model on one split."""

    dataset: str
    scenario: str
    repeat: int
    n_train: int
    n_test: int
    overlap: float
    fits: list[FitRecord]
    columns: list[int] = []  # The positions of the columns that the models were given.
    selected: list[str] | None = None


class RunRecord(msgspec.Struct):
    """What was run, and with which software."""

    format: Literal["survkern-run"]
    version: int
    studies: list[dict[str, Any]]
    software: dict[str, str]

    @property
    def total_splits(self) -> int:
        """How many splits the finished run has."""
        return sum(len(study["seeds"]) for study in self.studies)
