"""A saved model discloses no patient, and predicts nearly as the fitted one does."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import survkern as sk
from survkern.cohort.grid import coarse_knots

MODELS = [
    sk.SurvivalSVM(),
    sk.SurvivalSVM("clinical"),
    sk.KernelCox(),
    sk.CoxPH(splines=True),
    sk.AFT(),
]


def saved(model, **options):
    model.save("model.json", **options)
    return json.loads(Path("model.json").read_text())["model"]


def numbers(value):
    if isinstance(value, dict | list):
        return [
            n
            for item in (value.values() if isinstance(value, dict) else value)
            for n in numbers(item)
        ]
    return [value] if isinstance(value, float) else []


def rebuilt_rows(file, X):
    """The bend of a clinical curve at a patient's value is their dual coefficient, times a constant."""
    knots, bends = [], []
    for term in file["causes"][0]["terms"]:
        x, f = np.array(term["basis"]["knots"]), np.array(term["coef"][:-1])
        bend = np.diff(np.diff(f) / np.diff(x), prepend=0, append=0)
        knots.append(x[np.argsort(bend)])
        bends.append(len(x))
    rows = set(zip(*(x[: min(bends)] for x in knots), strict=True))
    return len(rows & set(X.itertuples(index=False, name=None)))


def test_the_rebuild_works_on_an_exact_file_and_fails_on_the_default():
    X, y, _, _ = sk.make_cohort(400)
    X = X[["age", "marker", "noise_1"]]
    model = sk.SurvivalSVM("clinical", 0.01).fit(X, y)
    assert rebuilt_rows(saved(model, exact=True), X) > 300
    assert rebuilt_rows(saved(model), X) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", MODELS)
def test_no_value_time_or_level_of_a_few_patients_is_saved(model):
    X, y, _, _ = sk.make_cohort(401)
    X["site"] = np.where(np.arange(401) < 3, "a rare tumour", X["site"])
    model = clone(model).fit(X, y)
    found = np.array(numbers(saved(model)))
    private = np.append(X.select_dtypes(float), y["time"])
    assert np.abs(found[:, None] / private - 1).min() > 1e-10
    assert "rare tumour" not in Path("model.json").read_text()
    rare, unseen = (
        sk.load_model("model.json").explain(X[:1].assign(site=s)) for s in ("a rare tumour", "new")
    )
    assert rare.equals(unseen)
    assert abs(rare["site"].item()) < 0.02


@pytest.mark.parametrize("model", MODELS[:4])
def test_the_file_does_not_grow_with_the_rows(model):
    sizes = []
    for rows in (5000, 20_000):
        clone(model).fit(*sk.make_cohort(rows, noise=0)[:2]).save("model.json")
        sizes.append(Path("model.json").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0] < 200_000


def test_save_reports_the_change_that_it_makes(capsys):
    X, y, _, _ = sk.make_cohort(3000)
    model = sk.SurvivalSVM().fit(X, y)
    guessed, measured = model.save("model.json"), model.save("model.json", X=X)
    loaded, times = sk.load_model("model.json"), model.unique_times_[::10]
    changes = (
        (loaded.predict_survival(X, times) - model.predict_survival(X, times)).abs().max(axis=1)
    )
    assert (changes.max(), changes.quantile(0.99)) == pytest.approx(measured, rel=0.02)
    assert guessed == pytest.approx(measured, rel=0.3)
    assert measured.for_99_percent < 0.01
    assert loaded.score(X, y) == pytest.approx(model.score(X, y), abs=0.001)
    assert f"at most {measured.largest:.2g}" in capsys.readouterr().err


@given(
    st.integers(0, 2**32),
    st.integers(30, 600),
    st.sampled_from([0.01, 1, 3, 30, 1e6]),
    st.integers(4, 48),
)
def test_knots_have_ten_patients_between_them_and_are_nobodys_own(seed, rows, resolution, most):
    x = pd.Series(np.round(np.random.default_rng(seed).lognormal(size=rows) * resolution))
    counts = x.value_counts().sort_index()
    knots = coarse_knots(counts.index.to_numpy(), counts.to_numpy(float), most)
    assert 1 <= len(knots) <= most + 1
    assert not counts[counts < 5].index.isin(knots).any()
    clamped = x.clip(knots[0], knots[-1])
    assert all(clamped.between(a, b).sum() >= 10 for a, b in itertools.pairwise(knots))


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.CoxPH()])
@pytest.mark.parametrize("shape", ["plateau", "slow start"])
def test_events_are_not_spread_over_the_quiet_ends_of_follow_up(model, shape):
    random, errors, times = np.random.default_rng(0), [], [2, 3, 4, 5]
    for _ in range(10):
        cured = np.where(random.random(60) < 0.3, random.exponential(size=60), np.inf)
        time = cured if shape == "plateau" else 10 * random.weibull(5, 60)
        end, X = random.uniform(5, 15, 60), random.normal(size=(60, 1))
        y = sk.make_target(np.minimum(time, end), time < end)
        clone(model).fit(X, y).save("model.json")
        mean = sk.load_model("model.json").predict_survival(X, times).mean().to_numpy()
        errors.append(mean - sk.metrics.kaplan_meier(y, times=times)["estimate"].to_numpy())
    assert np.abs(np.mean(errors, axis=0)).max() < 0.04
