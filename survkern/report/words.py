"""How a model was fitted, in sentences."""

from typing import Any

from survkern import __version__
from survkern.evaluation.comparison.wording import SELECTIONS
from survkern.kernels import AdaptiveKernel, ClinicalKernel, EnsembleKernel, LinearKernel


def _kernel(kernel: Any) -> str:
    if isinstance(kernel, AdaptiveKernel):
        return (
            "an additive kernel that has a linear and a clinical term on each variable's normal "
            "scores, weighted by its log-rank statistic"
        )
    if isinstance(kernel, EnsembleKernel):
        family = kernel.regression_.fit_.family
        source = "a Cox model" if family == "cox" else f"a {family} accelerated failure time model"
        return f"the ensemble kernel, weighted by the effects per {kernel.per} in {source}"
    if isinstance(kernel, LinearKernel):
        return "a linear kernel on standardised variables"
    return "the clinical kernel" if isinstance(kernel, ClinicalKernel) else "a pairwise kernel"


def model_methods(model: Any, r_versions: dict[str, str] | None) -> str:
    """A methods paragraph for a fitted `SurvivalSVM`."""
    tuned = "given" if model.tuning_ is None else "chosen by five-fold cross-validation"
    sentences = [
        f"A ranking survival support vector machine was fitted to all the patients with "
        f"{_kernel(model.kernel_)}. Its penalty (alpha = {model.alpha_:.3g}) was {tuned}.",
        "Missing covariates, if any, were filled with the median or the most frequent level.",
    ]
    if model.selector is not None:
        sentences.append(f"Variables were selected {SELECTIONS[type(model.selector).__name__]}.")
    sentences.append(
        "Survival probabilities come from a Cox model on five-fold out-of-fold scores, which the "
        "Kaplan-Meier and calibration plots also use."
    )
    software = f"survkern {__version__}"
    if r_versions:
        software += f", with R {r_versions['R']} and survival {r_versions['survival']}"
    return " ".join([*sentences, f"The software was {software}. It builds on Lee et al. (2024)."])
