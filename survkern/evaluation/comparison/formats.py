"""The stored forms of a run, which docs/formats.md describes. A released one never changes."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from survkern.evaluation.comparison.records import RunRecord, SplitRecord

VERSION = 2


class Header(Struct):
    """What run.json starts with in every version."""

    format: Literal["survkern-run"]
    version: int


class Trace1(Struct, omit_defaults=True):
    """The details of a fit, for the cross-check in R."""

    ranks: list[int]
    kernel: str = ""
    weights: list[float] = []
    gram: list[float] = []
    family: str = ""
    terms: list[str] = []
    coefficients: list[float | None] = []
    per: str = ""
    cap: bool = False


class Fit1(Struct, omit_defaults=True):
    """One model on one split."""

    model: str
    scores: dict[str, float | None] = {}
    error: str = ""
    warnings: list[str] = []
    trace: Trace1 | None = None


class Split1(Struct, omit_defaults=True):
    """A line of splits.jsonl."""

    dataset: str
    scenario: str
    repeat: int
    n_train: int
    n_test: int
    overlap: float
    fits: list[Fit1]
    columns: list[int] = []
    selected: list[str] | None = None


class Study1(Struct):
    """One study's settings."""

    dataset: str
    scenario: str
    patients: dict[str, Any]
    seeds: list[int]
    selector: dict[str, Any] | None
    models: dict[str, dict[str, Any]]
    metrics: list[str]
    times: list[float]
    crosscheck: bool


class Run1(Header):
    """run.json."""

    studies: list[Study1]
    software: dict[str, str]


class Fit2(Fit1):
    """Adds the scores in the folds of two disjoint halves of the cohort."""

    halves: list[list[dict[str, float | None]]] = []


class Split2(Split1):
    """A line of splits.jsonl."""

    fits: list[Fit2]  # type: ignore[assignment]


class Study2(Study1):
    """Adds how many repeats halve the cohort, and why any default model did not run."""

    halvings: int
    left_out: dict[str, str]


class Run2(Header):
    """run.json."""

    studies: list[Study2]
    software: dict[str, str]


def _migrated(run: Run1) -> Run2:
    """A version 1 run has no halves, and ran every model."""
    studies = [
        Study2(**msgspec.structs.asdict(study), halvings=0, left_out={}) for study in run.studies
    ]
    return Run2(run.format, run.version, studies, run.software)


def decode_run(content: bytes, version: int) -> RunRecord:
    """The record in a run.json."""
    if version == 1:
        stored = _migrated(msgspec.json.decode(content, type=Run1))
    else:
        stored = msgspec.json.decode(content, type=Run2)
    return msgspec.convert(msgspec.to_builtins(stored), RunRecord)


def decode_split(line: bytes, version: int) -> SplitRecord:
    """The split in a line of splits.jsonl."""
    stored = msgspec.json.decode(line, type=Split1 if version == 1 else Split2)
    return msgspec.convert(stored, SplitRecord, from_attributes=True)


def encode_run(record: RunRecord) -> bytes:
    """A run.json of the present version."""
    studies = msgspec.convert(record.studies, list[Study2])
    stored = Run2("survkern-run", VERSION, studies, record.software)
    return msgspec.json.format(msgspec.json.encode(stored))


def encode_split(split: SplitRecord) -> bytes:
    """A line of splits.jsonl, of the present version."""
    return msgspec.json.encode(msgspec.convert(split, Split2, from_attributes=True)) + b"\n"
