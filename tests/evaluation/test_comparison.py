import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_ipcw
from sksurv.preprocessing import OneHotEncoder
from sksurv.svm import FastSurvivalSVM

import survkern as sk
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.evaluation.comparison import Resampled, Study, named_models, workers
from survkern.evaluation.comparison.differences import paired_differences
from survkern.evaluation.comparison.engine import run_split
from survkern.report.words import verdict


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
        "cox", "recommended", "linear", "clinical", "cox_ensemble", "aft_ensemble"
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
        Study("", "", Resampled(*cohort, [0]), models, sk.SubsetSelector(), crosscheck=True)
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
        sk.compare(*lung, models, repeats=4, jobs=jobs, metrics=["ibs"]) for jobs in (1, 2)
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
        X, y, ["cox", "recommended", "aft"], repeats=30, metrics=["uno_c", "auc", "ibs"]
    )
    assert result.scores[["uno_c", "auc", "ibs"]].gt(0.1).all(axis=None)
    train, test = stratified_split(y["event"], repeat_seeds(0, 1)[0])
    risk = sk.CoxPH().fit(X.iloc[train], y[train]).predict(X.iloc[test])
    last = result.record.studies[0]["times"][-1]
    assert result.scores["uno_c"][0] == pytest.approx(
        concordance_index_ipcw(y[train], y[test], risk, last + 0.5)[0]
    )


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


def test_the_corrected_t_test_by_hand():
    scores = pd.DataFrame({"a": [0.0, 0, 0], "b": [1.0, 2, 3], "c": [0.0, 0, 0]})
    b, c = paired_differences(scores, 0.5, "a", 0.05).itertuples()
    error = (1 / 3 + 1 / 2) ** 0.5  # The differences have variance 1.
    assert (b.difference, b.p_value) == pytest.approx((2, 2 * stats.t.sf(2 / error, 2)))
    assert (b.p_adjusted, b.high) == pytest.approx(
        (2 * b.p_value, 2 + error * stats.t.isf(0.0125, 2))
    )
    assert (c.low, c.high, c.p_value) == (0, 0, 1)
    assert len(paired_differences(scores, 0.5, None, 0.05)) == 3


def test_false_positives_are_near_the_nominal_rate():
    """Two equally good scores. A plain t-test would call most cohorts' difference real."""
    random, p = np.random.default_rng(0), []
    for _ in range(300):
        a, b = random.normal(size=(2, 150))
        y = sk.make_target(random.exponential(np.exp(-(a + b) / 2)), random.random(150) < 0.8)
        tests = [stratified_split(y["event"], seed)[1] for seed in range(20)]
        scores = pd.DataFrame([[sk.concordance(y[k], x[k]) for x in (a, b)] for k in tests])
        p.append(
            [paired_differences(scores, overlap, None, 0.05).p_value[0] for overlap in (0.5, 0)]
        )
    corrected, plain = np.mean(np.array(p) < 0.05, axis=0)
    assert 0.02 < corrected < 0.09 < 0.4 < plain


def test_the_verdict_in_words():
    X, y, _, _ = sk.make_cohort(600, shape="u-shaped", strength=2)
    blind = sk.SurvivalSVM(sk.ClinicalKernel({name: name == "sex" for name in X}))
    models = {"cox": "cox", "recommended": "recommended", "blind": blind, "same": "cox"}
    said = verdict(sk.compare(X, y, models, repeats=10))
    assert "better: recommended (+" in said
    assert "worse: blind (-" in said
    assert said.endswith("No other model is distinguishable from Cox.")
    assert verdict(sk.compare(X, y, {"cox": "cox", "same": "cox"}, repeats=2)).startswith(
        "No model is"
    )
    assert "too few repeats" in verdict(sk.compare(X, y, ["cox", "aft"], repeats=1))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_records_its_run_and_refuses_another(veteran, lung):
    first = sk.compare(*veteran, ["cox"], repeats=2, out="run")
    record = json.loads(Path("run/run.json").read_text())
    assert {"R", "survival", "Python", "numba"} <= set(record["software"])
    assert len(record["studies"][0]["seeds"]) == 2
    assert sk.load_results("run").scores.equals(first.scores)
    saved = snapshot("run")
    assert set(saved) == {
        Path("run", name) for name in ("run.json", "splits.jsonl", "scores.csv", ".lock")
    }
    older = veteran[0].assign(age=veteran[0]["age"] + 1)
    for cohort, settings in (
        (veteran, {"seed": 1}),
        (veteran, {"models": {"cox": sk.AFT()}}),
        ((older, veteran[1]), {}),
    ):
        with pytest.raises(sk.DataError, match="different run"):
            sk.compare(*cohort, **{"models": ["cox"], "repeats": 2, "out": "run"} | settings)
    with filelock.FileLock("run/.lock"), pytest.raises(sk.DataError, match="Another run"):
        sk.compare(*veteran, ["cox"], repeats=2, out="run")
    assert snapshot("run") == saved
    Path("scores.csv").write_text("mine")
    with pytest.raises(sk.DataError, match=r"already holds scores\.csv"):
        sk.compare(*lung, ["cox"], repeats=2, out=".")


def test_a_torn_line_is_run_again_but_not_with_other_software(veteran):
    whole = sk.compare(*veteran, ["cox"], repeats=3, out="run").scores
    journal, record = Path("run/splits.jsonl"), Path("run/run.json")
    journal.write_bytes(journal.read_bytes()[:-20])
    with pytest.warns(sk.DataWarning, match="2 of 3 splits"):
        sk.load_results("run")
    text = record.read_text()
    for old, new, message in (
        ('"R": "', '"R": "0', "begun with R 0"),
        ('"version": 1', '"version": 2', "newer survkern"),
        ("{", "", "damaged"),
    ):
        record.write_text(text.replace(old, new))
        with pytest.raises(sk.DataError, match=message):
            sk.compare(*veteran, ["cox"], repeats=3, out="run")
    record.write_text(text)
    assert sk.compare(*veteran, ["cox"], repeats=3, out="run").scores.equals(whole)
    assert sk.load_results("run").scores.equals(whole)


def test_a_version_1_run_still_opens():
    folder = Path(__file__).parents[1] / "fixtures/run-v1"
    result, expected = sk.load_results(folder), pd.read_csv(folder / "scores.csv")
    assert result.scores["test_c"].tolist() == pytest.approx(expected["test_c"].tolist(), rel=1e-12)
    assert (
        result.selected.to_csv(index=False, lineterminator="\n")
        == (folder / "selected.csv").read_text()
    )


def wait_for_splits(folder, count):
    journal, deadline = Path(folder, "splits.jsonl"), time.monotonic() + 120
    while not (journal.exists() and journal.read_bytes().count(b"\n") >= count):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("stop", "jobs"), [(signal.SIGKILL, 2), (signal.SIGINT, 1), (signal.SIGINT, 2)]
)
def test_a_stopped_run_resumes_to_the_same_numbers(stop, jobs):
    command = (
        f"reproduce --dataset melanoma --scenario II --repeats 40 --jobs {jobs} --out run".split()
    )
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-m", "survkern", *command], **options) as process:
        wait_for_splits("run", 2)
        # Ctrl-C reaches the workers too. After a kill, they must end and close the pipe.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        said = process.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert "Traceback" not in said
    assert not Path("run/scores.csv").exists()
    resumed, whole = (
        sk.reproduce("melanoma", "II", repeats=40, jobs=1, out=out) for out in ("run", None)
    )
    assert resumed.scores.equals(whole.scores)
    assert resumed.selected.equals(whole.selected)


def test_ctrl_c_is_never_saved_as_a_failed_fit(veteran):
    class Swallowing(sk.CoxPH):
        def fit(self, X, y):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise SystemError("returned a result with an exception set") from None

    with pytest.raises(KeyboardInterrupt):
        sk.compare(*veteran, {"model": Swallowing()}, repeats=3, out="run")
    assert not Path("run/splits.jsonl").exists()


def test_a_dask_cluster_gives_the_same_scores_though_a_worker_dies(veteran):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **settings) as cluster,
        Client(cluster) as client,
    ):
        victim, killed = min(client.run(os.getpid).values()), []

        def kill():
            wait_for_splits("run", 3)
            os.kill(victim, signal.SIGKILL)
            killed.append(len(Path("run/splits.jsonl").read_bytes().splitlines()))

        threading.Thread(target=kill, daemon=True).start()
        remote = sk.compare(*veteran, repeats=40, scheduler=cluster.scheduler_address, out="run")
    assert killed[0] < 40
    assert remote.scores.equals(sk.compare(*veteran, repeats=40).scores)


def test_a_log_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(workers, "_SECONDS_BETWEEN_LINES", -1)
    with workers.progress(10, 4, shown=True) as advance:
        advance()
        advance()
    said = capsys.readouterr().err
    assert "4 of 10 splits are already saved" in said
    assert "6 of 10 splits, 0:00:0" in said
