"""Awkward cohorts give a finite result or our own error. HYPOTHESIS_PROFILE=fuzz tries more."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import survkern as sk
from survkern.catalogue import KERNELS, MODELS
from tests.cohorts import COLUMNS, cohorts

AWKWARD = COLUMNS | {
    "huge": lambda r, n: r.normal(size=n) * 1e90,
    "tiny": lambda r, n: r.normal(size=n) * 10.0 ** -r.choice([90, 99, 320]),
    "far": lambda r, n: 1e15 + r.integers(0, 3, n),
    "outlier": lambda r, n: np.append(1e30, r.normal(size=n - 1)),
    "in order": lambda r, n: np.arange(n),
    "empty": lambda r, n: [None] * n,
    "mixed": lambda r, n: r.choice(np.array([1, "1", "a", 2.5, None, True], object), n),
    "many levels": lambda r, n: pd.Categorical(r.integers(0, n, n)),
}
ESTIMATORS = [
    *(MODELS[name]() for name in ("cox", *KERNELS, "aft")),
    sk.SurvivalSVM("rbf", 0.1),
    sk.SurvivalSVM(rank_ratio=0),
    sk.SurvivalSVM(sk.ClinicalKernel(), 1e12, rank_ratio=0.5),
    sk.SurvivalSVM(selector=sk.SignificanceSelector(sk.AFT(), cv=5)),
    sk.SurvivalSVM(selector=sk.SubsetSelector(search="stepwise")),
]
TIMES = [lambda t: t, lambda t: t - 1, lambda t: t * 1e-200, lambda t: t * 1e90, np.sort]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    cohorts((2, 25), AWKWARD), st.sampled_from(ESTIMATORS), st.sampled_from(TIMES), st.booleans()
)
def test_a_finite_result_or_our_own_error(cohort, estimator, retime, drop_first):
    X, y = cohort
    y["time"] = retime(y["time"])
    try:
        model = clone(estimator).fit(X.iloc[:-1, int(drop_first) :], y[:-1])
        risk = model.predict(X)
        curves = model.predict_survival_function(X, return_array=True)
    except (sk.DataError, sk.RError):
        return
    assert np.isfinite(risk).all()
    assert ((curves >= 0) & (curves <= 1)).all()
    assert not np.isnan(model.predict_median_survival(X)).any()
