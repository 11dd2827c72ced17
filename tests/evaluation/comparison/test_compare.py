import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import cumulative_dynamic_auc, integrated_brier_score
from sksurv.preprocessing import OneHotEncoder
from sksurv.svm import FastSurvivalSVM

import survkern as sk
from survkern import metrics
from survkern.cohort.cohort import Cohort
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.evaluation.comparison.engine import run_split
from survkern.evaluation.comparison.lineup import named_models
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study


def test_splits_are_two_to_one_among_events_and_censored(lung):
    event = lung[1]["event"]
    train, test = stratified_split(event, 1)
    assert sorted([*train, *test]) == list(range(228))
    assert (event[test].sum(), (~event[test]).sum()) == (55, 21)
    assert set(test) != set(stratified_split(event, 2)[1])


def test_scores_are_those_of_a_plain_loop(lung):
    X, y = lung
    selector = sk.SubsetSelector(keep=["age"])
    result = sk.compare(X, y, repeats=2, selector=selector, seed=7)
    assert list(result.scores)[:6] == [
        "dataset",
        "scenario",
        "model",
        "repeat",
        "train_c",
        "test_c",
    ]
    assert result.summary()["model"].tolist() == [
        "cox", "cox_splines", "cox_ridge", "kernel_cox", "recommended",
        "linear", "clinical", "cox_ensemble", "aft_ensemble",
    ]  # fmt: skip
    train, test = stratified_split(y["event"], repeat_seeds(7, 2)[1])
    model = make_pipeline(selector, sk.SurvivalSVM(sk.EnsembleKernel(), "cv")).fit(
        X.iloc[train], y[train]
    )
    row = result.scores.query("model == 'cox_ensemble' and repeat == 1").squeeze()
    assert (row.train_c, row.test_c) == tuple(model.score(X.iloc[k], y[k]) for k in (train, test))
    assert result.selected.query("repeat == 1")["variable"].tolist() == selector.selected_
    assert "recommended" in repr(result)


def test_changing_the_test_rows_changes_nothing_learned(lung):
    X, y = lung
    test = stratified_split(y["event"], 0)[1]
    other_X, other_y = X.copy(), y.copy()
    other_X.iloc[test, 2:] *= 50
    other_y["time"][test] = other_y["time"][test[::-1]]
    models = named_models(["cox", "recommended", "linear", "aft_ensemble"])
    studies = (
        Study(
            "",
            "",
            Resampled.of(Cohort.read(*cohort), [0]),
            models,
            sk.SubsetSelector(),
            crosscheck=True,
        )
        for cohort in ((X, y), (other_X, other_y))
    )
    first, second = (run_split(study, 0) for study in studies)
    assert first.selected == second.selected
    for a, b in zip(first.fits, second.fits, strict=True):
        assert a.scores.pop("test_c") != b.scores.pop("test_c")
        assert (a.scores, a.trace.weights, a.trace.coefficients) == (
            b.scores,
            b.trace.weights,
            b.trace.coefficients,
        )


def test_any_scikit_survival_estimator_and_any_number_of_jobs(lung):
    models = {
        "ours": "cox",
        "theirs": CoxPHSurvivalAnalysis(ties="efron"),
        "forest": RandomSurvivalForest(n_estimators=5),
        "times": make_pipeline(StandardScaler(), FastSurvivalSVM(rank_ratio=0, fit_intercept=True)),
        "tuned": GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [0.1, 1]}, cv=2),
        "svm": "aft_ensemble",
    }
    serial, parallel = (
        sk.compare(*lung, models, repeats=2, jobs=jobs, metrics=["ibs"]) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(serial.scores, parallel.scores, check_exact=True)
    means = serial.summary().set_index("model")
    assert means.loc["ours", "test_c_mean"] == pytest.approx(means.loc["theirs", "test_c_mean"])
    assert means.loc["ours", "ibs_mean"] == pytest.approx(means.loc["theirs", "ibs_mean"], abs=1e-3)
    assert (means["train_c_mean"] > 0.6).all()
    assert means["ibs_mean"].isna().tolist() == [name == "times" for name in models]


def test_a_pipeline_that_reads_frames_gets_them(veteran):
    models = {
        "own": make_pipeline(OneHotEncoder(), CoxPHSurvivalAnalysis(ties="efron")),
        "cox": "cox",
    }
    own, cox = sk.compare(*veteran, models, repeats=1).scores["test_c"]
    assert own == pytest.approx(cox)


def test_our_selector_can_lead_their_estimator(veteran):
    ends = {"theirs": CoxPHSurvivalAnalysis(ties="efron"), "ours": sk.CoxPH()}
    models = {name: make_pipeline(sk.SignificanceSelector(), end) for name, end in ends.items()}
    theirs, ours = sk.compare(*veteran, models, repeats=1).scores["test_c"]
    assert theirs == pytest.approx(ours)


def test_functions_that_capture_other_values_are_another_run(veteran):
    def only(k):
        return {
            "one": make_pipeline(FunctionTransformer(lambda A: A[:, [k]]), CoxPHSurvivalAnalysis())
        }

    for _ in "12":
        sk.compare(*veteran, only(0), repeats=1, out="run")
    with pytest.raises(sk.DataError, match="different run"):
        sk.compare(*veteran, only(4), repeats=1, out="run")


def test_timed_metrics(lung):
    X, y = lung
    result = sk.compare(
        X, y, ["cox", "recommended", "aft"], repeats=10, metrics=["uno_c", "auc", "ibs"]
    )
    assert result.scores[["uno_c", "auc", "ibs"]].gt(0.1).all(axis=None)
    train, test = stratified_split(y["event"], repeat_seeds(0, 1)[0])
    risk = sk.CoxPH().fit(X.iloc[train], y[train]).predict(X.iloc[test])
    last = result.record.studies[0]["times"][-1]
    assert result.scores["uno_c"][0] == pytest.approx(float(metrics.uno_c(y[test], risk, last)))


def test_timed_metrics_are_scikit_survivals_where_no_times_tie(simulated):
    X, y = simulated
    result = sk.compare(X, y, ["cox"], repeats=1, metrics=["auc", "ibs"])
    train, test = stratified_split(y["event"], repeat_seeds(0, 1)[0])
    model, times = sk.CoxPH().fit(X.iloc[train], y[train]), result.record.studies[0]["times"]
    auc = cumulative_dynamic_auc(y[test], y[test], model.predict(X.iloc[test]), times)[1]
    ibs = integrated_brier_score(
        y[test], y[test], model.predict_survival(X.iloc[test], times), times
    )
    assert result.scores.loc[0, ["auc", "ibs"]].tolist() == pytest.approx([auc, ibs])


def test_failures_are_counted_and_never_replaced(veteran):
    models = {"cox": "cox", "broken": sk.SurvivalSVM(alpha=-1)}
    with pytest.warns(sk.DataWarning, match="3 of 6 fits failed.*broken: alpha must be"):
        result = sk.compare(*veteran, models, repeats=3)
    assert result.summary()["failed"].tolist() == [0, 3]
    assert result.scores["test_c"].isna().tolist() == [False, True] * 3
    assert result.differences()["repeats"].tolist() == [0]
    with pytest.warns(sk.DataWarning, match="Selection failed"):
        sk.compare(*veteran, "cox", repeats=1, selector=sk.SubsetSelector(keep=["nothing"]))


@pytest.mark.parametrize(
    "settings",
    [{"repeats": 0}, {"seed": -1}, {"jobs": 0}, {"models": ["coxx"]}, {"models": [sk.CoxPH()]},
     {"models": {}}, {"metrics": ["brier"]}],
)  # fmt: skip
def test_bad_settings(veteran, settings):
    with pytest.raises(sk.DataError):
        sk.compare(*veteran, **settings)
