"""What a comparison found, and how it was made, in sentences."""

import pandas as pd

from survkern.cohort.outcome import FEATURES
from survkern.errors import listing
from survkern.evaluation.comparison.records import Json
from survkern.evaluation.comparison.results import Comparison

LEVEL = 0.05
_COX = ("CoxPH", "CoxPHSurvivalAnalysis", "CoxnetSurvivalAnalysis")
_LINEAR = ("linear", "LinearKernel")
SELECTIONS = {
    "SignificanceSelector": "by their significance in a regression model",
    "SubsetSelector": "by the cross-validated C-index of subsets",
}


def cox_models(result: Comparison) -> list[str]:
    """The conventional Cox models that have a score, from the highest mean test C-index down."""
    settings = result.record.studies[0]["models"]
    means = result.scores.groupby("model", sort=False)["test_c"].mean().dropna()
    ranked = means.sort_values(ascending=False, kind="stable").index
    return [name for name in ranked if _is_cox(settings[name])]


def comparator(result: Comparison) -> str | None:
    """The Cox model with the highest mean test C-index, if any ran."""
    return next(iter(cox_models(result)), None)


def _is_cox(settings: Json) -> bool:
    """Ours or scikit-survival's, also in a pipeline or a search. `KernelCox` only if linear."""
    match settings:
        case {"parameters": {"steps": [*_, [_, dict(inner)]]}} | {
            "parameters": {"estimator": dict(inner)}
        }:
            return _is_cox(inner)
        case {"estimator": "KernelCox", "parameters": {"kernel": kernel}}:
            return (kernel["estimator"] if isinstance(kernel, dict) else kernel) in _LINEAR
    return settings.get("estimator") in _COX


def verdict(result: Comparison) -> str:
    """Whether any model beats every Cox model that ran. It is empty if there is no such contest."""
    comparators = cox_models(result)
    others = [name for name in result.scores["model"].unique() if name not in comparators]
    if not comparators or not others:
        return ""
    best = comparators[0]
    tables = {name: result.differences(name).set_index("model").loc[others] for name in comparators}
    gain, tested = tables[best]["difference"], tables[best]["p_adjusted"].notna()
    beats = pd.DataFrame(
        {name: (t["p_adjusted"] < LEVEL) & (t["difference"] > 0) for name, t in tables.items()}
    )
    better, worse = beats.all(axis=1), (tables[best]["p_adjusted"] < LEVEL) & (gain < 0)
    kind = "only Cox model" if len(comparators) == 1 else f"best of {listing(comparators, 20)}"
    sentences = [f"The comparator is {best}, the {kind}."]
    if not tested.any():
        return f"{sentences[0]} There are too few repeats, or successful fits, to test against it."
    if not (better | worse).any():
        sentences.append(
            f"No model is distinguishable from {best if len(comparators) == 1 else 'Cox'}: the "
            "differences in test C-index are within what chance gives a cohort of this size."
        )
    each = best if len(comparators) == 1 else f"each of them, by this much over {best}"
    for claim, found in ((f"Better than {each}", better), (f"Worse than {best}", worse)):
        if found.any():
            named = (f"{name} ({gap:+.3f})" for name, gap in gain[found].items())
            sentences.append(f"{claim}: {listing(named, 20)}.")
    if (better | worse).any() and (rest := tested & ~better & ~worse).any():
        sentences.append(f"No clear difference: {listing(gain.index[rest], 20)}.")
    if not tested.all():
        sentences.append(f"Too few fits succeeded to test {listing(gain.index[~tested], 20)}.")
    return " ".join(sentences)


def left_out(reasons: dict[str, str]) -> list[str]:
    """A sentence for each reason that default models did not run."""
    return [
        f"Left out {listing((name for name in reasons if reasons[name] == why), 20)}: {why}"
        for why in dict.fromkeys(reasons.values())
    ]


def comparison_methods(result: Comparison) -> str:
    """A methods paragraph for a comparison."""
    study = result.record.studies[0]
    patients = study["patients"]
    sentences = [
        f"The cohort was split {len(study['seeds'])} times into training and test rows, 2:1 and "
        "stratified by the event, and all models shared the splits.",
        "Fill values, kernel weights and penalties were learned from the training rows alone.",
    ]
    if patients.get("grouped"):
        sentences.append("The rows of one patient or group were kept on one side of each split.")
    if features := [FEATURES[part] for part in patients.get("features", ())]:
        sentences.append(f"Every model allowed for {listing(features)}.")
    if study["selector"]:
        how = SELECTIONS.get(name := study["selector"]["estimator"], f"by {name}")
        sentences.append(f"In each split, variables were selected {how}, in the training rows.")
    sentences.append("Discrimination is Harrell's C.")
    if study["halvings"]:
        sentences.append(
            "The variance of a paired difference combines Nadeau and Bengio's two estimates, from "
            f"the splits and from {study['halvings']} division(s) of the cohort into disjoint "
            "halves. Tests and intervals have Bonferroni's adjustment."
        )
    elif min(len(study["seeds"]), len(study["models"])) > 1:
        sentences.append(
            "Paired differences use the corrected resampled t-test of Nadeau and Bengio, with "
            "Bonferroni's adjustment."
        )
    if study["times"]:
        first, last = study["times"][0], study["times"][-1]
        sentences.append(f"The time-dependent metrics cover times {first:g} to {last:g}.")
    return " ".join([*sentences, *left_out(study["left_out"])])
