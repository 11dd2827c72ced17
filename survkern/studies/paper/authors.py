"""The steps of the authors' notebooks, where they differ from survkern's own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split

from survkern import r
from survkern.arrays import Flags, Floats, Fold, Rows
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.cohort.target import Target
from survkern.datasets import SOURCES, authors_files
from survkern.kernels import ClinicalKernel, EnsembleKernel
from survkern.models.design import Design
from survkern.models.regression import AFT, CoxPH
from survkern.selection import SubsetSelector
from survkern.svm import SurvivalSVM

ALPHAS = (2.0 ** np.arange(-12, 13, 2)).tolist()
_TUNING_FOLDS = KFold(5, shuffle=True, random_state=36)
_SOURCES = SOURCES | {
    "lung": SOURCES["lung"]._replace(table="lung_mice.csv", event_value=1),
    "melanoma": SOURCES["melanoma"]._replace(event_value=[2, 3]),
}
_PANCREATIC_IN_SCENARIO_I = ("anatomic_neoplasm_subdivision", "surgery_performed_type")


def seeds(download: bool) -> list[int]:
    """The seeds of the 100 splits."""
    path = authors_files.locate("random_state_100.txt", download)
    return [int(seed) for seed in path.read_text().split()]


def cohort(
    dataset: str, scenario: str, download: bool
) -> tuple[pd.DataFrame, Target, dict[Name, Name]]:
    """A cohort in dummy columns, and the variable that each column came from."""
    source = _SOURCES[dataset]
    if (dataset, scenario) == ("pancreatic", "I"):
        source = source._replace(covariates=source.covariates + _PANCREATIC_IN_SCENARIO_I)
    X, y = source.load(download)
    for name in X.select_dtypes("category"):  # The alphabetically first level is the reference.
        X[name] = X[name].cat.reorder_categories(sorted(X[name].cat.categories))
    design = Design(Covariates.learn(X))
    blocks = zip(X.columns, design.spans, strict=True)
    sources: dict[Name, Name] = {term: name for name, at in blocks for term in design.terms[at]}
    return pd.DataFrame(design.matrix, columns=design.terms), y, sources


def authors_split(event: Flags, seed: int, patients: Rows | None = None) -> Fold:
    """The censored and the event rows are split apart, and each part lists the censored first.

    The authors took every row for a patient of its own.
    """
    groups = np.flatnonzero(~event), np.flatnonzero(event)
    parts = [train_test_split(rows, test_size=0.33, random_state=seed) for rows in groups]
    train, test = (np.concatenate(rows) for rows in zip(*parts, strict=True))
    return train, test


class InterceptOnlyAFT(AFT):
    """An AFT model whose family has the lowest AIC without any covariate."""

    def best_fit(self, design: Design, outcome: Outcome) -> r.Fit:
        """The full model in that family."""
        bare = design.fit(outcome, self.families(), column_sets=[design.columns_of([])])
        family = max(bare, key=lambda fit: fit.log_likelihood).family
        return AFT(family).best_fit(design, outcome)


class FixedEnsembleKernel(EnsembleKernel):
    """An ensemble kernel whose weights are not refitted in the folds that tune alpha."""

    def _fold_sizes(
        self, covariates: Covariates, outcome: Outcome, folds: Sequence[Fold]
    ) -> list[Floats]:
        return [self.shares_] * len(folds)


def sksurv_search(kernel: str) -> GridSearchCV:
    """scikit-survival's SVM, tuned with the authors' settings."""
    from sksurv.svm import FastKernelSurvivalSVM

    svm = FastKernelSurvivalSVM(
        kernel=kernel, optimizer="rbtree", max_iter=1000, tol=1e-6, random_state=36
    )
    return GridSearchCV(svm, {"alpha": ALPHAS}, cv=_TUNING_FOLDS)


def models() -> dict[str, BaseEstimator]:
    """The four models."""
    kernels = {
        "clinical": ClinicalKernel(),
        "cox_ensemble": FixedEnsembleKernel(CoxPH(), cap=False),
        "aft_ensemble": FixedEnsembleKernel(InterceptOnlyAFT(), cap=False),
    }
    return {"linear": sksurv_search("linear")} | {
        name: SurvivalSVM(kernel, "cv", alphas=ALPHAS, cv=_TUNING_FOLDS)
        for name, kernel in kernels.items()
    }


def selector(scenario: str, keep: Sequence[Name], search: str, seed: int) -> SubsetSelector:
    """The search over subsets, in three folds that are shuffled anew for each subset."""
    estimator = models()["cox_ensemble" if scenario == "II" else "aft_ensemble"]
    # A generator, unlike a seed, moves on at each use.
    folds = StratifiedKFold(3, shuffle=True, random_state=np.random.RandomState(seed))
    return SubsetSelector(estimator, search=search, cv=folds, keep=keep)
