"""How a model was fitted and validated, in sentences that follow its settings."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from survkern import __version__, r
from survkern.cohort.grid import FEW
from survkern.errors import RError, listing
from survkern.evaluation.comparison.wording import SELECTIONS
from survkern.evaluation.validation import InternalValidation, Validation
from survkern.kernel_cox import KernelCox
from survkern.kernels import (
    AdaptiveKernel,
    ClinicalKernel,
    EnsembleKernel,
    LinearKernel,
    PairwiseKernel,
)
from survkern.kernels.estimator import KernelModel
from survkern.models.regression import AFT
from survkern.models.terms import BlockEffect, Effect, PairEffect
from survkern.report.study import Study
from survkern.solver.partial_likelihood import are_sampling_weights
from survkern.svm import SurvivalSVM


def of_model(study: Study) -> str:
    """The paragraph on the fit."""
    return " ".join([*_model(study), *_terms(study), *_preparation(study), *_outcome(study)])


def _preparation(study: Study) -> Iterator[str]:
    if steps := getattr(study.estimator, "steps", [])[:-1]:
        names = listing((type(step).__name__ for _, step in steps), 20)
        yield f"The columns first passed through {names}."
    if hasattr(study.estimator, "best_params_"):
        tuned = listing(study.estimator.best_params_, 20)
        yield f"{type(study.estimator).__name__} chose {tuned}."
    if (selector := getattr(study.model, "selector", None)) is not None:
        kind = selector if isinstance(selector, str) else type(selector).__name__
        how = SELECTIONS.get(kind, f"by {kind}")
        if kind == "SignificanceSelector":
            folds = f", in most of {selector.cv} folds" if selector.cv else ""
            how += f" (p < {selector.level:g}{folds})"
        if len(keep := getattr(selector, "keep", ())):
            how += f", always with {listing(keep, 20)}"
        count = len(study.fitted.schema) - len(study.fitted.strata)
        yield f"Of {len(study.cohort.predictors):,} variables, {count:,} were selected {how}."
    predictors = study.cohort.predictors
    if not any(variable.missing for variable in (*study.described, *predictors)):
        yield "No covariate was missing in the rows analysed."
    if any(variable.missing for variable in predictors if variable.kind != "block"):
        yield (
            f"A missing value had a shrunken effect of its own if {FEW} or more patients lacked "
            "that variable, and was otherwise neutral."
            if study.fitted.gap_effects
            else "Missing values were filled with the median or the most frequent level."
        )
    if any(variable.missing for variable in predictors if variable.kind == "block"):
        yield "A missing value in a block was filled with its column's mean."


def _model(study: Study) -> Iterator[str]:
    model = study.model
    if isinstance(model, KernelCox):
        yield (
            "A Cox model was fitted by penalised partial likelihood, with Efron's method for "
            f"ties, and {_kernel(model)}."
        )
        if model.penalty is not None:
            yield f"The penalty was fixed at {model.penalty:g}."
        else:
            whose = "Each term's" if isinstance(model.kernel_, AdaptiveKernel) else "The"
            yield f"{whose} penalty was chosen by marginal likelihood."
    elif isinstance(model, SurvivalSVM):
        yield from _svm(model)
    elif isinstance(model, AFT):
        chosen = ", which had the lowest AIC of the three families" * (model.dist == "auto")
        yield (
            "An accelerated failure time model with linear effects was fitted by R's survreg, "
            f"with the {model.dist_} distribution{chosen}."
        )
    else:
        bent = {
            term.name: len(term.knots)
            for term in study.fitted.causes[0].terms
            if isinstance(term, Effect) and term.basis.shape == "spline"
        }
        yield "A Cox model was fitted by R's coxph, with Efron's method for ties."
        splines = listing((f"{name} ({knots} knots)" for name, knots in bent.items()), 30)
        yield (
            f"Natural cubic splines were used for {splines}; any other number had a linear effect."
            if bent
            else "Numbers had linear effects."
        )


def _svm(model: SurvivalSVM) -> Iterator[str]:
    mixed = f"mixed ranking and regression on log time (rank_ratio = {model.rank_ratio:g})"
    aim = {1.0: "ranking", 0.0: "regression on log time"}.get(model.rank_ratio, mixed)
    solver = " by scikit-survival" * (model.solver == "sksurv")
    yield f"A survival support vector machine for {aim} was fitted{solver}, with {_kernel(model)}."
    if isinstance(model.cv, Integral):
        folds = f"{model.cv}-fold cross-validation"
    else:
        named = hasattr(model.cv, "split")
        folds = f"cross-validation with {type(model.cv).__name__ if named else 'the given folds'}"
    how = "was fixed"
    if isinstance(model.alpha, str):
        rule = "the best C-index" if model.alpha == "cv" else "clear gains in the C-index"
        how = f"was chosen in {folds}, by {rule}"
    yield f"The weight of the loss (alpha = {model.alpha_:.3g}) {how}."
    yield (
        f"Probabilities come from a Cox model on the out-of-fold scores of {folds}, whose slope "
        "was shrunk by its uncertainty."
    )


def _kernel(model: KernelModel) -> str:
    kernel: Any = model.kernel_
    if isinstance(kernel, AdaptiveKernel):
        weighted = ", weighted by its log-rank statistic" * isinstance(model, SurvivalSVM)
        return (
            "an additive kernel that gives each nominal variable an effect per level, and each "
            f"other a line and a curve in its normal scores{weighted}"
        )
    if isinstance(kernel, EnsembleKernel):
        source = "an accelerated failure time" if isinstance(kernel.regression, AFT) else "a Cox"
        return f"the ensemble kernel, weighted by the effects per {kernel.per} in {source} model"
    if isinstance(kernel, LinearKernel):
        return "a linear kernel on standardised variables"
    if isinstance(kernel, ClinicalKernel):
        return "the clinical kernel" + " with given weights" * (kernel.weights is not None)
    if isinstance(kernel, PairwiseKernel) and isinstance(kernel.metric, str):
        return f"the {kernel.metric} kernel, which mixes all the variables"
    return "a kernel of the user's own"


def _terms(study: Study) -> Iterator[str]:
    terms = study.fitted.causes[0].terms
    pairs = listing((term.name for term in terms if isinstance(term, PairEffect)), 20)
    if getattr(study.model, "interactions", None) == "auto":
        yield f"A screen of the pairs for interactions admitted {pairs or 'none'}."
    elif pairs:
        yield f"The interactions were specified: {pairs}."
    for term in terms:
        if isinstance(term, BlockEffect):
            columns = len(study.fitted.variable(term.name).levels)
            yield f"The {columns:,} columns in {term.name!r} shared one linear kernel."


def _outcome(study: Study) -> Iterator[str]:
    outcome, fitted = study.cohort.outcome, study.fitted
    if codes := fitted.labels.competing:
        yield (
            f"Events coded {listing(codes, 20)} competed with the event of interest. Each cause "
            "had its own model, and their hazards were combined into cumulative incidences."
        )
        if rare := [code for code, c in zip(codes, fitted.causes[1:], strict=True) if not c.terms]:
            yield f"Cause {listing(rare)} had so few events that it had one hazard for everyone."
    if outcome.entry is not None:
        yield "Patients were at risk only from their entry (left truncation)."
    if fitted.strata:
        yield f"Each stratum of {listing(fitted.strata)} had its own baseline hazard."
    if outcome.weight is not None:
        sampling = are_sampling_weights(outcome.weight)
        yield "Rows had sampling weights." if sampling else "Weights counted patients per row."
    if outcome.group is not None:
        yield f"Rows were in {len(np.unique(outcome.group)):,} groups, which folds kept whole."
    if getattr(fitted.causes[0].details, "robust", False):
        yield "Standard errors are robust (sandwich) estimates."
    elif isinstance(study.model, KernelCox) and study.model.penalty is None:
        yield "Intervals come from the normal approximation to the posterior."


def of_validation(result: Validation) -> str:
    """The paragraph on a validation."""
    if not isinstance(result, InternalValidation):
        design = "For external validation, the model was applied unchanged to another cohort."
    elif result.by_centre:
        design = f"The model was validated by leaving out each of {result.folds} centres in turn."
    else:
        design = f"The model was validated by {result.folds}-fold cross-validation"
        design += f", repeated {result.repeats} times." if result.repeats > 1 else "."
    if isinstance(result, InternalValidation):
        design += (
            " Every step of the fit was repeated in each fold, one patient's rows stayed together, "
            "and the intervals were widened for the folds' overlap."
        )
    landmark = f" Only patients still event-free at time {result.given:g} were scored."
    return design + landmark * (result.given > 0)


def of_measures(competing: bool) -> str:
    """The paragraph on what was measured."""
    observed = "Aalen-Johansen" if competing else "Kaplan-Meier"
    return (
        "Discrimination was measured up to the horizon by Harrell's and Uno's C and the "
        "time-dependent AUC; overall accuracy by the Brier score; calibration by observed over "
        "expected risk, the slope and a smooth curve; and usefulness by net benefit. Observed "
        f"risks are {observed} estimates, and censoring was taken to be uninformative."
    )


def of_software(used_r: bool) -> str:
    """The last sentence."""
    try:
        with_r = ", with R {R} and survival {survival}".format(**r.versions()) if used_r else ""
    except RError:  # A saved regression is reported without R.
        with_r = ""
    return f"The software was survkern {__version__}{with_r}."
