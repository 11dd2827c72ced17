"""What a comparison found, and how a model was fitted, in sentences."""

from typing import Any

from survkern import __version__
from survkern.errors import listing
from survkern.evaluation.comparison import Comparison
from survkern.kernels import AdaptiveKernel, ClinicalKernel, EnsembleKernel, LinearKernel

_SELECTIONS = {
    "SignificanceSelector": "by their significance in a regression model",
    "SubsetSelector": "by the cross-validated C-index of subsets",
}


def verdict(result: Comparison) -> str:
    """Whether any model can be told from Cox."""
    models = set(result.scores["model"])
    if "cox" not in models or len(models) < 2:
        return ""
    table = result.differences("cox")
    if table["p_adjusted"].isna().all():
        return "There are too few repeats to tell any model from Cox."
    clear, sentences = table[table["p_adjusted"] < 0.05], []
    for word, rows in (("better", clear["difference"] > 0), ("worse", clear["difference"] < 0)):
        if rows.any():
            found = (f"{row.model} ({row.difference:+.3f})" for row in clear[rows].itertuples())
            sentences.append(f"Distinguishable from Cox, and {word}: {listing(found, 20)}.")
    if not sentences:
        return (
            "No model is distinguishable from Cox: every difference in test C-index is within "
            "what chance gives a cohort of this size."
        )
    others = " No other model is distinguishable from Cox." if len(clear) < len(table) else ""
    return " ".join(sentences) + others


def comparison_methods(result: Comparison) -> str:
    """A methods paragraph for a comparison."""
    study = result.record.studies[0]
    sentences = [
        f"The cohort was split {len(study['seeds'])} times into training and test rows, 2:1 and "
        "stratified by the event, and all models shared the splits.",
        "Fill values, kernel weights and the penalty were learned from the training rows alone.",
    ]
    if study["selector"]:
        how = _SELECTIONS.get(study["selector"]["estimator"], "anew")
        sentences.append(f"In each split, variables were selected {how}, in the training rows.")
    sentences.append(
        "Discrimination is Harrell's C. Paired differences use the corrected resampled t-test of "
        "Nadeau and Bengio, with Bonferroni's adjustment."
    )
    if study["times"]:
        first, last = study["times"][0], study["times"][-1]
        sentences.append(f"The time-dependent metrics cover times {first:g} to {last:g}.")
    return " ".join(sentences)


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
        sentences.append(f"Variables were selected {_SELECTIONS[type(model.selector).__name__]}.")
    sentences.append(
        "Survival probabilities come from a Cox model on five-fold out-of-fold scores, which the "
        "Kaplan-Meier and calibration plots also use."
    )
    software = f"survkern {__version__}"
    if r_versions:
        software += f", with R {r_versions['R']} and survival {r_versions['survival']}"
    return " ".join([*sentences, f"The software was {software}. It builds on Lee et al. (2024)."])
