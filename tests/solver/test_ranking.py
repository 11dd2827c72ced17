import importlib
import os
import signal
import threading
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM

import survkern as sk
from survkern.solver import event_times_outlived, loss, problem
from survkern.solver.newton import Accuracy
from tests.cohorts import cohorts
from tests.references import dense_solution, in_python, in_r

ALPHAS = st.integers(-12, 12).map(lambda power: 2.0**power)


@numba.njit
def hessian_times(state, vector, out):
    loss.hessian_times(state, vector, out)  # Which only compiled code can call.


def test_three_patients_by_hand():
    """x = 0, 1, 2 die in that order, so by symmetry the risks are d, 0, -d.

    The norm is 2 * d^2 * range / (2 * 1) = 2 d^2. For d over 1/2 the outer pair
    is past the margin, and the objective is d^2 + alpha (1 - d)^2. With alpha = 3
    that is least at d = 3/4, where it is 9/16 + 3/16.
    """
    X, y = pd.DataFrame({"x": [0, 1, 2]}), sk.make_target([1, 2, 3], [1, 1, 1])
    model = sk.SurvivalSVM(sk.ClinicalKernel(), 3).fit(X, y)
    assert model.objective_ == pytest.approx(0.75)
    new = pd.DataFrame({"x": [-5, 0, 0.5, 1, 2, 9]})
    assert model.predict(new) == pytest.approx([0.75, 0.75, 0.375, 0, -0.75, -0.75], abs=1e-9)


@pytest.mark.parametrize(("event", "pairs"), [([1, 1, 0], 2), ([1, 0, 0], 2), ([1, 1, 1], 2)])
def test_ties_by_hand(event, pairs):
    """Two events at one time are no pair; an event and a censoring are. Each pair costs 1/2."""
    time = [1, 1, 1] if 0 in event else [1, 1, 2]
    model = sk.SurvivalSVM(sk.LinearKernel(), 1e-12).fit(
        [[0], [1], [2]], sk.make_target(time, event)
    )
    assert model.objective_ == pytest.approx(1e-12 * pairs / 2, rel=1e-9, abs=0)


@given(cohorts(), ALPHAS, st.sampled_from([1.0, 1.0, 0.5, 0.0]), st.integers(0, 3), st.data())
def test_matches_the_dense_solution(cohort, alpha, rank_ratio, choice, data):
    X, y = cohort
    sizes = st.sampled_from([0, 1e-7, 0.01, 1, 5])
    weights = {name: data.draw(sizes) for name in X} | {X.columns[0]: 1}
    kernel = [sk.ClinicalKernel(weights), sk.ClinicalKernel(), sk.LinearKernel(), None][choice]
    model = sk.SurvivalSVM(kernel, alpha, rank_ratio=rank_ratio).fit(X, y)
    objective, risk = dense_solution(model.kernel_(X), y, alpha, rank_ratio)
    assert model.converged_
    assert model.objective_ == pytest.approx(objective, rel=1e-6, abs=1e-12)
    error = 2e-5 * risk.std() + 1e-7
    assert model.predict(X) == pytest.approx(risk - risk.mean(), abs=error)
    if rank_ratio < 1 and y["event"].sum() > 1:
        assert np.log(model.predict_time(X)) == pytest.approx(-risk, abs=error)


@pytest.mark.parametrize("kernel", [sk.ClinicalKernel(), sk.LinearKernel(), sk.AdaptiveKernel()])
@pytest.mark.parametrize("rank_ratio", [1.0, 0.4, 0.0])
def test_is_never_above_scikit_survival_and_predicts_as_it_does(simulated, kernel, rank_ratio):
    X, y = simulated
    train, new = X[:60], X[60:].assign(site=[*X["site"][60:-1], "unseen"])
    model = sk.SurvivalSVM(kernel, 0.05, rank_ratio=rank_ratio).fit(train, y[:60])
    peer = FastKernelSurvivalSVM(0.05, rank_ratio=rank_ratio, fit_intercept=rank_ratio < 1)
    peer.set_params(kernel="precomputed", max_iter=1000, tol=1e-10).fit(
        model.kernel_(train), y[:60]
    )
    assert model.objective_ <= peer.optimizer_result_.fun * (1 + 1e-10)
    assert model.objective_ == pytest.approx(peer.optimizer_result_.fun, rel=1e-5)
    with pytest.warns(sk.DataWarning, match="unseen"):
        risk, theirs = model.predict(new), peer.predict(model.kernel_(new, train))
    assert np.ptp(risk - (theirs if rank_ratio == 1 else -np.log(theirs))) < 2e-3


def test_the_linear_kernel_is_scikit_survivals_linear_svm(simulated):
    X, y = simulated[0].select_dtypes(float), simulated[1]
    standard = (X - X.mean()) / X.std(ddof=0)
    peer = FastSurvivalSVM(0.1, max_iter=1000, tol=1e-10).fit(standard, y)
    model = sk.SurvivalSVM(sk.LinearKernel(), 0.1).fit(X, y)
    assert model.predict(X) == pytest.approx(peer.predict(standard), abs=1e-6)


@pytest.mark.parametrize("rank_ratio", [1.0, 0.4, 0.0])
def test_the_gradient_and_the_hessian_product_are_the_derivatives(rank_ratio):
    random = np.random.default_rng(0)
    time, event = random.integers(1, 12, 40) * 1.0, random.random(40) < 0.7
    risk, direction = random.normal(size=(2, 40))
    state = loss.new_loss(event_times_outlived(time, event), event, np.log(time), rank_ratio)

    def at(risk):
        return loss.evaluate(state, risk), state.gradient.copy()

    later = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    hinges = np.maximum(1 - (risk[:, None] - risk), 0)[event[:, None] & later]
    errors = np.where(event, np.log(time) + risk, np.maximum(np.log(time) + risk, 0))
    slopes = [(at(risk + h)[0] - at(risk - h)[0]) / 2e-6 for h in 1e-6 * np.eye(40)]
    change = (at(risk + 1e-6 * direction)[1] - at(risk - 1e-6 * direction)[1]) / 2e-6
    (value, gradient), product = at(risk), np.empty(40)
    hessian_times(state, direction, product)
    assert value == pytest.approx(
        (rank_ratio * hinges @ hinges + (1 - rank_ratio) * errors @ errors) / 2
    )
    assert gradient == pytest.approx(slopes, abs=1e-5)
    assert product == pytest.approx(change, abs=1e-5)


def test_folds_equal_separate_fits(veteran):
    """Sharing knots between folds changes nothing, if the ranges are shared too."""
    X, y = veteran
    ranges = {name: (X[name].min(), X[name].max()) for name in X.select_dtypes(float)}
    kernel, alphas = sk.ClinicalKernel(ranges=ranges), [0.01, 0.1, 1.0]
    folds = [(np.flatnonzero(np.arange(137) % 3 != k), np.arange(k, 137, 3)) for k in range(3)]
    tuned = sk.SurvivalSVM(kernel, "cv", alphas=alphas, cv=folds).fit(X, y)
    for alpha in alphas:
        fits = [(sk.SurvivalSVM(kernel, alpha).fit(X.iloc[a], y[a]), b) for a, b in folds]
        expected = np.mean([fit.score(X.iloc[b], y[b]) for fit, b in fits])
        assert tuned.cv_scores_[alpha] == pytest.approx(expected, abs=1e-3)


def test_compiled_code_agrees_with_its_python_source(simulated, monkeypatch):
    """Interpreted, every index is checked against its array's bounds."""
    X, y = simulated[0][:40], simulated[1][:40]

    def fit():
        ranked = sk.SurvivalSVM(alphas=[0.01, 100], cv=2, rank_ratio=0.7).fit(X, y)
        hard = sk.SurvivalSVM(sk.LinearKernel(), 1e4).fit(X[:12], y[:12])
        return [ranked.objective_, ranked.score(X, y), hard.objective_]

    compiled = fit()
    for name in ("tree", "pairs", "loss", "terms", "preconditioner", "newton", "problem"):
        module = importlib.import_module(f"survkern.solver.{name}")
        for attribute, value in list(vars(module).items()):
            if hasattr(value, "py_func"):
                monkeypatch.setattr(module, attribute, value.py_func)

    def add_past(tree, node, child, value):
        assert node + 8 <= len(tree)
        tree[node + child + 1 : node + 8] += value

    monkeypatch.setattr("survkern.solver.tree._add_past", add_past)
    assert fit() == pytest.approx(compiled, rel=1e-8)


def test_says_when_it_has_not_converged(veteran, monkeypatch):
    monkeypatch.setattr(problem, "FINAL", Accuracy(decrement=1e-11, gap=-1.0))
    with pytest.warns(ConvergenceWarning, match="short of the optimum"):
        assert not sk.SurvivalSVM(alpha=1).fit(*veteran).converged_


def test_many_rows_need_no_gram_matrix():
    X, y, risk, _ = sk.make_cohort(30_000)
    sk.SurvivalSVM().fit(X[:50], y[:50])
    tracemalloc.start()
    model = sk.SurvivalSVM().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # The Gram matrix would be 7,200e6.
    assert model.converged_
    assert np.corrcoef(model.predict(X), risk)[0, 1] > 0.99


def test_ctrl_c_stops_the_solver(monkeypatch):
    X, y, _, _ = sk.make_cohort(20_000)
    real, finished = problem.follow_path, []

    def interrupted(*arguments):
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
        finished.append(real(*arguments))
        return finished[-1]

    monkeypatch.setattr(problem, "follow_path", interrupted)
    model = sk.SurvivalSVM(sk.ClinicalKernel(), 1e9)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    (_, converged, steps), *_ = finished
    assert not converged
    assert steps < 100
    assert not hasattr(model, "columns_")


def test_compiles_once_with_a_message_and_without_a_writable_cache(tmp_path):
    score = "import survkern as sk; print(sk.concordance(sk.make_target([1, 2], [1, 1]), [2, 1]))"
    cached = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert in_python(score, env=cached).stderr.count("compiling") == 1
    assert in_python(score, env=cached).stderr == ""
    (tmp_path / "a file").touch()
    nowhere = {
        "NUMBA_CACHE_DIR": "a file/x",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert in_python(score, env={**os.environ, **nowhere}).stdout == "1.0\n"


def test_the_c_index_is_rs():
    random, cases = np.random.default_rng(0), []
    for case in range(30):
        n = random.integers(10, 300)
        time = random.integers(0, random.choice([3, 30, 3000]), n) / 10 + random.choice([0, 0.1], n)
        risk = random.integers(0, random.choice([2, 20, 10**6]), n) / 4
        cases.append(
            pd.DataFrame({"case": case, "t": time, "e": random.random(n) < 0.6, "r": risk})
        )
    expected = in_r(
        "sapply(split(d, d$case), function(p) "
        "concordance(Surv(t, e) ~ r, p, reverse = TRUE)$concordance)",
        d=pd.concat(cases).astype({"e": int}),
    )
    ours = [sk.concordance(sk.make_target(case.t, case.e), case.r) for case in cases]
    assert ours == pytest.approx(expected["x"].tolist(), abs=1e-12)


@pytest.mark.parametrize(
    ("event", "risk"), [([0, 0], [1, 2]), ([0, 1], [1, 2]), ([1, 1], [1, np.nan])]
)
def test_an_undefined_c_index_is_an_error(event, risk):
    with pytest.raises(sk.DataError):
        sk.concordance(sk.make_target([1, 2], event), risk)
