"""What is compared, and on which patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from sklearn.base import BaseEstimator

from survkern.cohort.columns import Name
from survkern.evaluation.comparison.patients import Patients
from survkern.evaluation.comparison.records import StudyRecord
from survkern.kernels import EnsembleKernel
from survkern.models.parameters import describe
from survkern.models.regression import Regression
from survkern.selection import Selector


@dataclass(frozen=True)
class Study:
    """Models, and perhaps a selection of variables, on one source of patients."""

    dataset: str
    scenario: str
    patients: Patients
    models: Mapping[str, BaseEstimator]
    selector: BaseEstimator | None = None
    metrics: Sequence[str] = ()  # Beside Harrell's C.
    times: Sequence[float] = ()  # Where those are evaluated.
    halvings: int = 0  # How many of the first repeats also score two halves, for `differences`.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Default models, and why.
    # The variable that a column was coded from, where it is not the column itself.
    sources: Mapping[Name, Name] = field(default_factory=dict)
    # Keep the patients' rows and the fits' details, for r_scripts/crosscheck.R.
    crosscheck: bool = False

    def describe(self) -> StudyRecord:
        """Everything that decides the numbers, as it reads back from JSON."""
        settings = {
            "dataset": self.dataset,
            "scenario": self.scenario,
            "patients": self.patients.describe(),
            "seeds": self.patients.seeds,
            "halvings": self.halvings,
            "selector": None if self.selector is None else describe(self.selector),
            "models": {name: describe(model) for name, model in self.models.items()},
            "left_out": self.left_out,
            "metrics": self.metrics,
            "times": self.times,
            "crosscheck": self.crosscheck,
        }
        return msgspec.json.decode(msgspec.json.encode(settings), type=StudyRecord)

    def uses_r(self) -> bool:
        """Whether any of the estimators, or of those inside them, is fitted in R."""
        outer = [e for e in (*self.models.values(), self.selector) if e is not None]
        parts = (part for e in outer for part in (e, *e.get_params().values()))
        return any(isinstance(part, Regression | EnsembleKernel | Selector) for part in parts)
