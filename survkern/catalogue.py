"""The models that have a name, in `compare` and on the command line.

Each is built through the package's lazy namespace, so listing the names imports nothing.
"""

from collections.abc import Callable
from typing import Any

import survkern as sk

KERNELS: dict[str, Callable[[], Any]] = {
    "recommended": lambda: sk.AdaptiveKernel(),
    "linear": lambda: sk.LinearKernel(),
    "clinical": lambda: sk.ClinicalKernel(),
    "cox_ensemble": lambda: sk.EnsembleKernel(sk.CoxPH()),
    "aft_ensemble": lambda: sk.EnsembleKernel(sk.AFT()),
    "cox_range": lambda: sk.EnsembleKernel(sk.CoxPH(), per="range"),
    "aft_range": lambda: sk.EnsembleKernel(sk.AFT(), per="range"),
}


def _paper_svm(kernel: str) -> Callable[[], Any]:
    return lambda: sk.SurvivalSVM(KERNELS[kernel](), "cv")


MODELS: dict[str, Callable[[], Any]] = {
    "cox": lambda: sk.CoxPH(),
    "cox_splines": lambda: sk.CoxPH(splines=True),
    "cox_ridge": lambda: sk.KernelCox(sk.LinearKernel()),
    "kernel_cox": lambda: sk.KernelCox(),
    "recommended": lambda: sk.SurvivalSVM(),
    **{name: _paper_svm(name) for name in KERNELS if name != "recommended"},
    "rbf": lambda: sk.SurvivalSVM("rbf"),
    "aft": lambda: sk.AFT(),
}


def saved_classes() -> list[type]:
    """The only classes that a saved model can name."""
    kernels = sk.AdaptiveKernel, sk.ClinicalKernel, sk.EnsembleKernel, sk.LinearKernel
    models = sk.SurvivalSVM, sk.KernelCox, sk.CoxPH, sk.AFT
    return [*models, *kernels, sk.SignificanceSelector, sk.SubsetSelector]
