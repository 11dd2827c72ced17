"""What is compared, and on which patients."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pandas as pd

from survkern.arrays import Flags, Fold
from survkern.cohort.columns import Name
from survkern.cohort.covariates import kind_of
from survkern.cohort.splits import stratified_split
from survkern.cohort.target import Target
from survkern.models.parameters import describe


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

    def describe(self) -> dict[str, Any]:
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

    def describe(self) -> dict[str, Any]:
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


@dataclass(frozen=True)
class Study:
    """Models, and perhaps a selection of variables, on one source of patients."""

    dataset: str
    scenario: str
    patients: Patients
    models: Mapping[str, Any]
    selector: Any = None
    metrics: Sequence[str] = ()  # Beside Harrell's C.
    times: Sequence[float] = ()  # Where those are evaluated.
    # The variable that a column was coded from, where it is not the column itself.
    sources: Mapping[Name, Name] = field(default_factory=dict)
    # Keep the patients' rows and the fits' details, for r_scripts/crosscheck.R.
    crosscheck: bool = False

    def describe(self) -> dict[str, Any]:
        """Everything that decides the numbers, as plain data."""
        return {
            "dataset": self.dataset,
            "scenario": self.scenario,
            "patients": self.patients.describe(),
            "seeds": list(self.patients.seeds),
            "selector": None if self.selector is None else describe(self.selector),
            "models": {name: describe(model) for name, model in self.models.items()},
            "metrics": list(self.metrics),
            "times": list(self.times),
            "crosscheck": self.crosscheck,
        }
