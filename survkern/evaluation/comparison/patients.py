"""Where each repeat's training and test rows come from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from survkern.arrays import Flags, Fold, Rows
from survkern.cohort.cohort import Cohort
from survkern.cohort.outcome import FEATURES
from survkern.cohort.splits import count_events, make_folds, stratified_split
from survkern.evaluation.comparison.records import Json

Splitter = Callable[[Flags, int, Rows | None], Fold]


class Split(NamedTuple):
    """The patients of one repeat."""

    cohort: Cohort
    rows: Fold
    # Test rows per training row if the repeats share patients, and 0 if they do not.
    overlap: float


class Patients(Protocol):
    """A source of one split per seed."""

    @property
    def seeds(self) -> Sequence[int]:
        """One per repeat."""

    def draw(self, repeat: int) -> Split:
        """The patients of a repeat."""

    def describe(self) -> Json:
        """Whatever, beside the seeds, decides the patients."""


@dataclass(frozen=True)
class Resampled:
    """One cohort, split again for each seed."""

    cohort: Cohort
    seeds: Sequence[int]
    together: Rows | None  # Rows that share a number are never parted.
    split: Splitter

    @classmethod
    def of(cls, cohort: Cohort, seeds: Sequence[int], split: Splitter = stratified_split) -> Self:
        """Find, once, the rows that must stay together."""
        return cls(cohort, seeds, cohort.patients(), split)

    @property
    def events(self) -> int:
        """How many patients or groups have an event."""
        return count_events(self.cohort.outcome.event, self.together)

    def rows(self, repeat: int) -> Fold:
        """The training and the test rows of a repeat."""
        return self.split(self.cohort.outcome.event, self.seeds[repeat], self.together)

    def draw(self, repeat: int) -> Split:
        """The patients of a repeat."""
        train, test = self.rows(repeat)
        return Split(self.cohort, (train, test), len(test) / len(train))

    def halves(self, repeat: int) -> list[list[Fold]]:
        """Three folds in each of two disjoint halves; nothing if there are under six events."""
        if self.events < 6:
            return []
        folds = make_folds(6, self.cohort.outcome.event, self.seeds[repeat] + 1, self.together)
        sixths = [test for _, test in folds]
        return [
            [(np.setdiff1d(np.concatenate(half), test), test) for test in half]
            for half in (sixths[::2], sixths[1::2])
        ]

    def describe(self) -> Json:
        """The cohort's shape and hash, and the way it is split."""
        covariates, outcome = self.cohort.covariates, self.cohort.outcome
        digest = hashlib.sha256(repr([v.levels for v in covariates.schema]).encode())
        for part in (*covariates.columns, *outcome, self.together):
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else b"-")
        return {
            "rows": outcome.rows,
            "events": int(outcome.event.sum()),
            "columns": {str(variable.name): variable.kind for variable in covariates.schema},
            "features": [part for part in FEATURES if getattr(outcome, part) is not None],
            "grouped": self.together is not None,
            "sha256": digest.hexdigest(),
            "split": self.split.__name__,
        }
