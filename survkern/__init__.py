"""Exact, fast and readable kernel survival SVMs for clinical data."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from survkern import plots
    from survkern.comparison import Comparison, compare, load_results
    from survkern.datasets import EXAMPLE_FILE, load_dataset
    from survkern.errors import DataError, DataWarning, MissingValueWarning, RError, RWarning
    from survkern.files import read_cohort, read_patients
    from survkern.kernels import (
        AdaptiveKernel,
        ClinicalKernel,
        EnsembleKernel,
        LinearKernel,
        PairwiseKernel,
    )
    from survkern.metrics import concordance
    from survkern.paper import worked_example
    from survkern.regression import AFT, CoxPH
    from survkern.schema import complete_cases
    from survkern.selection import SignificanceSelector, SubsetSelector
    from survkern.simulation import make_cohort
    from survkern.studies import reproduce, simulate
    from survkern.svm import SurvivalSVM, load_model
    from survkern.target import make_target

# Each name is imported at first use, so that `survkern --help` starts at once.
_HOMES = {
    "comparison": "Comparison compare load_results",
    "datasets": "EXAMPLE_FILE load_dataset",
    "errors": "DataError DataWarning MissingValueWarning RError RWarning",
    "files": "read_cohort read_patients",
    "kernels": "AdaptiveKernel ClinicalKernel EnsembleKernel LinearKernel PairwiseKernel",
    "metrics": "concordance",
    "paper": "worked_example",
    "plots": "plots",
    "regression": "AFT CoxPH",
    "schema": "complete_cases",
    "selection": "SignificanceSelector SubsetSelector",
    "simulation": "make_cohort",
    "studies": "reproduce simulate",
    "svm": "SurvivalSVM load_model",
    "target": "make_target",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'survkern' has no attribute {name!r}")
    module = importlib.import_module(f"survkern.{_HOME_OF[name]}")
    return module if name == _HOME_OF[name] else getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
