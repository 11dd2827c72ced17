"""Comparisons on cohorts with more than a time and an event."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import VarianceThreshold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

import survkern as sk
from survkern import metrics
from survkern.cohort.cohort import Cohort
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.evaluation.comparison import comparison_methods
from survkern.evaluation.comparison.patients import Resampled

X, Y, _, _ = sk.make_cohort(300, seed=1)
RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.uniform(0.5, 2, 300)
CAUSE = Y["event"] * RANDOM.choice([1, 1, 2], 300)
ENTRY = Y["time"] * RANDOM.uniform(0, 0.5, 300)
GENES = pd.DataFrame(RANDOM.normal(size=(300, 400))).add_prefix("g")


def test_every_feature_at_once_is_a_plain_loop():
    y = sk.make_target(Y["time"], CAUSE, 1, 0, ENTRY)
    settings = {"sample_weight": WEIGHT, "strata": "sex", "metrics": ["uno_c", "auc", "ibs"]}
    with pytest.warns(sk.DataWarning, match="Left out .*recommended.*cannot honour"):
        result = sk.compare(X, y, repeats=1, **settings)
    scores = result.scores.set_index("model")
    assert list(scores.index) == ["cox", "cox_splines", "cox_ridge", "kernel_cox"]
    assert scores[result.metrics].notna().all(axis=None)
    assert "Left out" in comparison_methods(result)
    train, test = stratified_split(y["event"], repeat_seeds(0, 1)[0])
    times = result.record.studies[0]["times"]
    for name, model in (
        ("cox", sk.CoxPH(strata="sex")),
        ("kernel_cox", sk.KernelCox(strata="sex")),
    ):
        model.fit(X.iloc[train], y[train], WEIGHT[train])
        incidence = model.predict_incidence(X.iloc[test], times)
        ibs = metrics.integrated_brier(y[test], incidence, times, WEIGHT[test])
        expected = model.score(X.iloc[test], y[test], WEIGHT[test]), float(ibs)
        assert scores.loc[name, ["test_c", "ibs"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "y", "settings", "reason"),
    [
        ("aft", sk.make_target(Y["time"], CAUSE, 1, 0), {}, "competing risks"),
        ("recommended", sk.make_target(Y["time"], Y["event"], entry=ENTRY), {}, "delayed entry"),
        (RandomSurvivalForest(), sk.make_target(Y["time"], CAUSE, 1, 0), {}, "competing risks"),
        (RandomSurvivalForest(), Y, {"strata": "sex"}, "strata"),
        (CoxPHSurvivalAnalysis(), Y, {"sample_weight": WEIGHT}, "case weights"),
    ],
)
def test_a_named_model_that_would_ignore_a_feature_is_refused(model, y, settings, reason):
    with pytest.raises(sk.DataError, match=f"Model 'mine'.*cannot honour {reason}"):
        sk.compare(X, y, {"mine": model}, repeats=1, **settings)
    assert sk.compare(X, y, "cox", repeats=1, **settings).failures.empty


@pytest.mark.parametrize("given", ["groups", "index", "nothing"])
def test_one_patients_rows_stay_together(given):
    patient = np.repeat(np.arange(100), 3)
    frame = X.iloc[patient] if given == "index" else X.iloc[patient].reset_index(drop=True)
    cohort = Cohort.read(frame, Y[patient], groups=patient if given == "groups" else None)
    patients = Resampled.of(cohort, [0])
    first, second = patients.halves(0)
    for a, b in (patients.rows(0), *first, *second, (first[0][0], second[0][0])):
        assert not set(patient[a]) & set(patient[b])


def test_groups_stop_a_forest_from_recognising_its_patients():
    patient = np.repeat(np.arange(60), 4)
    noise = RANDOM.normal(size=(60, 5))[patient] + RANDOM.normal(0, 0.01, (240, 5))
    y = sk.make_target(RANDOM.exponential(size=60)[patient] + RANDOM.random(240) / 100, [1] * 240)
    forest = {"forest": RandomSurvivalForest(10)}
    leaky, sound = (sk.compare(noise, y, forest, repeats=3, groups=g) for g in (None, patient))
    assert sound.scores["test_c"].mean() < 0.6 < 0.75 < leaky.scores["test_c"].mean()


@pytest.mark.parametrize("blocks", [{"genes": list(GENES)}, None])
def test_wide_data_leaves_out_the_unpenalised_regressions(blocks):
    wide = X.join(GENES)
    with pytest.warns(sk.DataWarning, match="Left out cox, cox_splines"):
        result = sk.compare(wide, Y, repeats=1, blocks=blocks)
    assert result.failures.empty
    scores = result.scores.set_index("model")["test_c"]
    assert scores[["cox_ridge", "kernel_cox", "recommended"]].gt(0.57).all()
    with pytest.raises(sk.DataError, match=r"Model 'cox'.*KernelCox can"):
        sk.compare(wide, Y, "cox", repeats=1, blocks=blocks)
    coxnet = {"coxnet": CoxnetSurvivalAnalysis(alphas=[0.1])}
    assert sk.compare(wide, Y, coxnet, repeats=1, blocks=blocks).failures.empty


def test_a_leak_stops_the_run_unless_it_is_kept():
    leaky = X.assign(months=(Y["time"] / 30.4375).round(2))
    with pytest.raises(sk.DataError, match="'months'"):
        sk.compare(leaky, Y, "linear", repeats=1)
    assert sk.compare(leaky, Y, "linear", repeats=1, keep="months").scores["test_c"][0] > 0.9
    assert not leaky.attrs


def test_any_selector_and_any_kind_of_seed():
    frame, selector = X[["age", "marker"]].assign(flat=1.0), VarianceThreshold()
    first, second, third = (
        sk.compare(frame, Y, "cox", repeats=1, selector=selector, seed=seed)
        for seed in (np.random.RandomState(1), np.random.RandomState(1), None)
    )
    assert first.selected["variable"].tolist() == ["age", "marker"]
    assert first.scores.equals(second.scores)
    assert first.record.studies[0]["seeds"] != third.record.studies[0]["seeds"]


def test_the_cross_check_refuses_what_it_would_ignore():
    with pytest.raises(sk.DataError, match=r"crosscheck\.R cannot honour case weights"):
        sk.compare(X, Y, "cox", sample_weight=WEIGHT, crosscheck=True)
