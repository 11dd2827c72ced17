"""Awkward cohorts give a finite result or our own error. HYPOTHESIS_PROFILE=fuzz tries more."""

import collections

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
    *[sk.KernelCox(), sk.KernelCox(interactions="auto"), sk.KernelCox("clinical", penalty=1)] * 2,
    sk.SurvivalSVM(sk.ClinicalKernel(), 1e12, rank_ratio=0.5),
    sk.SurvivalSVM(selector=sk.SignificanceSelector(sk.AFT(), cv=5)),
    sk.SurvivalSVM(selector=sk.SubsetSelector(search="stepwise")),
]
TIMES = [lambda t: t, lambda t: t - 1, lambda t: t * 1e-200, lambda t: t * 1e90, np.sort]


def outcome_of(cohort, estimator, retime, drop_first, feature):
    X, y = cohort
    random, options = np.random.default_rng(len(y)), {}
    time, status, entry = retime(y["time"]), 1 * y["event"], None
    if feature == "competing":
        status = np.where(status, 1, random.choice([0, 2], len(y)))
    elif feature == "entry" and time.min() > 0:
        entry = time * random.choice([0, 0.5, 0.99], len(y))
    elif feature in ("sample_weight", "groups"):
        options[feature] = random.choice([0, 0.5, 1, 7], len(y) - 1)
    elif feature == "strata" and "strata" in estimator.get_params():
        X = X.assign(centre=random.choice(["a", "b"], len(y)))
        estimator = clone(estimator).set_params(strata="centre")
    try:
        y = sk.make_target(time, status, 1, 0, entry)
        model = clone(estimator).fit(X.iloc[:-1, int(drop_first) :], y[:-1], **options)
        risk, times = model.predict(X), model.unique_times_[::200]
        model.predict_survival(X, times)
    except (sk.DataError, sk.RError):
        return "refused"
    assert np.isfinite(risk).all()
    models = [model]
    if getattr(estimator, "kernel", None) != "rbf":
        model.save("model.json")
        models.append(sk.load_model("model.json"))
    for each in models:
        found = [each.predict_survival(X, times), each.predict_incidence(X, times)]
        found += each.incidence_interval(X, times) if each.fitted_.has_errors else []
        assert all(((table >= 0) & (table <= 1)).all(axis=None) for table in found)
        assert not np.isnan(each.predict_median_survival(X)).any()
        assert each.predict_risk_group(X).min() >= 1
    return "fitted"


@pytest.mark.hypothesis
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_finite_result_or_our_own_error():
    endings = collections.Counter()
    cases = st.tuples(
        cohorts((2, 60), AWKWARD),
        st.sampled_from(ESTIMATORS),
        st.sampled_from(TIMES),
        st.booleans(),
        st.sampled_from([None, None, "competing", "entry", "sample_weight", "groups", "strata"]),
    )
    given(cases)(lambda case: endings.update([outcome_of(*case)]))()
    assert endings["fitted"] > 0.2 * endings.total()
