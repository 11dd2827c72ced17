"""scikit-learn's own checks, on thin subclasses that make a survival target of their y."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import survkern as sk


class AnyTarget:
    def fit(self, X, y=None):
        return super().fit(X, y if y is None else survival(y))


class Scored(AnyTarget):
    def score(self, X, y):
        return super().score(X, survival(y))


def survival(y):
    y = np.asarray(y)
    if y.dtype.names:
        return y
    time = np.unique(y.ravel(), return_inverse=True)[1] + 1 + np.arange(y.size) % 7 / 10
    return sk.make_target(time, np.ones(y.size))


class SVM(Scored, sk.SurvivalSVM): ...


class KernelCox(Scored, sk.KernelCox): ...


class Cox(Scored, sk.CoxPH): ...


class AFT(Scored, sk.AFT): ...


class Clinical(AnyTarget, sk.ClinicalKernel): ...


class Linear(AnyTarget, sk.LinearKernel): ...


class Ensemble(AnyTarget, sk.EnsembleKernel): ...


class Significance(AnyTarget, sk.SignificanceSelector): ...


class Subsets(AnyTarget, sk.SubsetSelector): ...


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        SVM(),
        KernelCox(),
        Cox(),
        AFT(),
        Clinical(),
        Linear(),
        Ensemble(),
        Significance(),
        Subsets(cv=2),
    ]
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    check(estimator)
