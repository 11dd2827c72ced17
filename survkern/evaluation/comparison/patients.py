"""Where each repeat's training and test rows come from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Fold
from survkern.cohort.covariates import kind_of
from survkern.cohort.splits import make_folds, stratified_split
from survkern.cohort.target import Target
from survkern.evaluation.comparison.records import Json


class Split(NamedTuple):
    """The patients of one repeat."""

    X: pd.DataFrame
    y: Target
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

    X: pd.DataFrame
    y: Target
    seeds: Sequence[int]
    split: Callable[[Flags, int], Fold] = stratified_split

    def rows(self, repeat: int) -> Fold:
        """The training and the test rows of a repeat."""
        return self.split(self.y["event"], self.seeds[repeat])

    def draw(self, repeat: int) -> Split:
        """The patients of a repeat."""
        train, test = self.rows(repeat)
        return Split(self.X, self.y, (train, test), len(test) / len(train))

    def halves(self, repeat: int) -> list[list[Fold]]:
        """Three folds in each of two disjoint halves; nothing if there are under six events."""
        if self.y["event"].sum() < 6:
            return []
        sixths = [test for _, test in make_folds(6, self.y["event"], self.seeds[repeat] + 1)]
        return [
            [(np.setdiff1d(np.concatenate(half), test), test) for test in half]
            for half in (sixths[::2], sixths[1::2])
        ]

    def describe(self) -> Json:
        """The cohort's shape and hash, and the way it is split."""
        digest = hashlib.sha256(self.y.tobytes())
        digest.update(pd.util.hash_pandas_object(self.X, index=False).to_numpy().tobytes())
        for dtype in self.X.dtypes:
            digest.update(repr(list(getattr(dtype, "categories", []))).encode())
        return {
            "rows": len(self.y),
            "events": int(self.y["event"].sum()),
            "columns": {str(name): kind_of(column) for name, column in self.X.items()},
            "sha256": digest.hexdigest(),
            "split": getattr(self.split, "__name__", None),
        }
