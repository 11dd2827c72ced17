import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sksurv.kernels import clinical_kernel
from sksurv.svm import FastKernelSurvivalSVM, HingeLossSurvivalSVM, MinlipSurvivalAnalysis

import survkern as sk
from tests.references import in_r

UNIT_FREE = [
    sk.AdaptiveKernel(),
    sk.LinearKernel(),
    sk.ClinicalKernel(),
    sk.EnsembleKernel(sk.CoxPH(), per="range"),
    sk.EnsembleKernel(sk.AFT(), per="range"),
]


def test_the_clinical_kernel_is_scikit_survivals(veteran):
    X, _ = veteran
    assert sk.ClinicalKernel().fit(X)(X) == pytest.approx(clinical_kernel(X))


def test_conventions_by_hand():
    grade = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    X = pd.DataFrame({"age": [40, 60], "grade": ["low", "high"], "arm": ["a", "b"], "same": 1})
    kernel = sk.ClinicalKernel({"age": 2, "grade": 1, "arm": 1, "same": 9}).fit(
        X.astype({"grade": grade})
    )
    assert kernel.weights_.tolist() == [0.5, 0.25, 0.25, 0]
    new = pd.DataFrame({"same": 5, "arm": ["c"], "grade": "mid", "age": 99})
    with pytest.warns(sk.DataWarning, match="'arm'.*'c'"):
        assert kernel(new, X).tolist() == [[0.125, 0.625]]
    with pytest.raises(sk.DataError, match="no rank"):
        kernel(X.assign(grade="other"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": {"age": 1}}, "no entry for 'arm'"),
        ({"weights": {"age": -1, "arm": 2}}, "zero or more"),
        ({"weights": {"age": 0, "arm": 0}}, "not all zero"),
        ({"ranges": {"agee": 30}}, "nearest names are 'age'"),
        ({"ranges": {"age": 5}}, "covers its training values"),
        ({"ranges": {"age": (9, 1)}}, "range of 'age'"),
        ({"ranges": {"arm": 5}}, "range of 'arm'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(sk.DataError, match=message):
        sk.ClinicalKernel(**settings).fit(pd.DataFrame({"age": [40, 60], "arm": ["a", "b"]}))


def test_ensemble_weights_are_absolute_coefficients(veteran):
    X, y = veteran
    coef = sk.CoxPH().fit(X, y).coef_
    cells = [0, *coef.filter(like="celltype")]
    sizes = np.abs([coef["trt2"], np.ptp(cells), *coef.iloc[-4:]])
    assert sk.EnsembleKernel(sk.CoxPH()).fit(X, y).weights_.to_numpy() == pytest.approx(
        sizes / sizes.sum()
    )
    sizes *= [1, 1, 89, 86, 47, 1]
    assert sk.EnsembleKernel(per="range").fit(X, y).weights_.to_numpy() == pytest.approx(
        sizes / sizes.sum()
    )


@given(
    st.sampled_from(UNIT_FREE),
    st.integers(0, 1000),
    st.sampled_from([1e-6, 0.1, 365.25, 1e9, -1.0]),
    st.sampled_from([0, -32, 1e4]),
    st.permutations(["colon", "lung", "skin"]),
)
def test_units_origin_and_reference_level_change_no_prediction(kernel, seed, unit, origin, levels):
    X, y, _, _ = sk.make_cohort(110, noise=1, seed=seed)
    X.loc[::7, ["age", "site"]] = np.nan
    other = X.assign(age=(X["age"] + origin) * unit, site=X["site"].cat.reorder_categories(levels))
    first, second = (sk.SurvivalSVM(kernel).fit(Z[:80], y[:80]).predict(Z[80:]) for Z in (X, other))
    assert first == pytest.approx(second, abs=1e-6)


@pytest.mark.parametrize(
    "regression", [sk.CoxPH(), *map(sk.AFT, ["weibull", "lognormal", "loglogistic"])]
)
@pytest.mark.parametrize("per", ["unit", "range"])
def test_a_separated_variable_is_capped_whatever_its_reference(lung, regression, per):
    X, y = lung
    centre = np.where(
        ~y["event"] & (np.arange(len(y)) % 5 == 0), "none died", np.resize(["a", "b"], len(y))
    )
    weights = []
    for levels in (["a", "b", "none died"], ["none died", "b", "a"]):
        Z = X.assign(centre=pd.Categorical(centre, levels))
        with pytest.warns(sk.RWarning), pytest.warns(sk.DataWarning, match="'centre' is capped"):
            weights.append(sk.EnsembleKernel(regression, per).fit(Z, y).weights_)
    assert weights[0]["centre"] == weights[0].drop("centre").max()
    assert weights[0].to_numpy() == pytest.approx(weights[1].to_numpy(), abs=1e-5)


def test_a_separated_number_is_capped_unless_asked_not_to(lung):
    X, y = lung
    X = X.assign(cured=1.0 * (~y["event"] & (np.arange(len(y)) % 5 == 0)))
    with warnings.catch_warnings(action="ignore"):
        capped, free = (
            sk.EnsembleKernel(cap=cap).fit(X, y).weights_["cured"] for cap in (True, False)
        )
    assert capped < 0.5 < 0.9 < free


def test_adaptive_weights_are_rs_score_tests(simulated):
    X, y = simulated[0][["age", "marker"]], simulated[1]
    scores = in_r(
        "sapply(d[1:2], function(x) { z <- qnorm((rank(x) - 0.5) / length(x)); "
        "coxph(Surv(d$time, d$event) ~ z + I(z^2))$score })",
        d=X.assign(time=y["time"], event=1 * y["event"]),
    )["x"]
    sizes = np.sqrt(4 + np.maximum(scores - 2, 0))
    # R's variance is within each risk set; ours pools them, which is a little more cautious.
    assert sk.AdaptiveKernel().fit(X, y).weights_.to_numpy() == pytest.approx(
        sizes / sizes.sum(), abs=0.03
    )


def test_a_ten_level_noise_variable_gets_less_than_an_equal_share():
    shrunk, raw = [], []
    for seed in range(30):
        X, y, _, _ = sk.make_cohort(150, noise=0, seed=seed)
        X["noise"] = np.random.default_rng(seed).choice(list("abcdefghij"), 150)
        shrunk.append(sk.SurvivalSVM().fit(X, y).kernel_.weights_["noise"])
        with warnings.catch_warnings(action="ignore"):
            raw.append(sk.EnsembleKernel().fit(X, y).weights_["noise"])
    assert np.mean(shrunk) < 1 / 6 < 0.4 < np.mean(raw)
    assert max(shrunk) < 0.25


def test_the_recommended_model_ignores_a_log_transform(veteran):
    X, y = veteran
    logged = X.assign(diagtime=np.log(X["diagtime"]))
    assert sk.SurvivalSVM().fit(X, y).predict(X) == pytest.approx(
        sk.SurvivalSVM().fit(logged, y).predict(logged)
    )


@pytest.mark.parametrize(
    "svm", [FastKernelSurvivalSVM, HingeLossSurvivalSVM, MinlipSurvivalAnalysis]
)
@pytest.mark.parametrize("kernel", [sk.LinearKernel(), sk.ClinicalKernel(), sk.EnsembleKernel()])
def test_gram_matrices_serve_scikit_survivals_svms(veteran, svm, kernel):
    X, y = veteran
    train, test = X[::3], X[1::3]
    kernel.fit(train, y[::3])
    settings = {"pairs": "all"} if svm is MinlipSurvivalAnalysis else {}
    model = svm(alpha=0.1, kernel="precomputed", max_iter=500, **settings).fit(
        kernel(train), y[::3]
    )
    assert sk.concordance(y[1::3], model.predict(kernel(test, train))) > 0.6


def test_pairwise_kernels_see_standardised_and_scaled_columns(simulated):
    X, y = simulated[0].select_dtypes(float), simulated[1]
    standard = (X - X.mean()) / X.std(ddof=0)
    assert sk.PairwiseKernel().fit(X)(X) == pytest.approx(rbf_kernel(standard))
    weights = sk.EnsembleKernel(per="range").fit(X, y).weights_
    scaled = sk.PairwiseKernel(scale_by=sk.CoxPH()).fit(X, y)
    assert scaled(X[:5], X) == pytest.approx(rbf_kernel(standard * weights**0.5, gamma=1)[:5])
    assert sk.PairwiseKernel(np.dot).fit(X)(X[:9]) == pytest.approx(sk.LinearKernel().fit(X)(X[:9]))
