import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import survkern as sk

MODELS = [sk.SurvivalSVM(), sk.KernelCox(), sk.CoxPH(), sk.AFT()]


@pytest.mark.parametrize("model", MODELS)
def test_tied_scores_are_cut_between_and_fewer_groups_are_announced(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"mutated": np.arange(600) < 445})
    model = clone(model).fit(
        X, sk.make_target(random.exponential(1 / (1 + 2 * X["mutated"])), np.ones(600))
    )
    model.save("model.json")
    for each in (model, sk.load_model("model.json")):
        with pytest.warns(sk.DataWarning, match=r"only 2 group\(s\), not 3"):
            assert each.predict_risk_group(X).tolist() == [2] * 445 + [1] * 155


@pytest.mark.parametrize("model", MODELS[:2])
def test_folds_do_not_part_identical_patients(model):
    X, y = sk.read_cohort(sk.EXAMPLE_FILE, "days", "died", use=["sex", "stage"], show=False)
    model = clone(model).fit(X, y)
    by_folds = np.searchsorted(model.cut_points(), model.out_of_fold_risk(ranking=True)) + 1
    assert by_folds.tolist() == model.predict_risk_group(X).tolist()


def test_a_large_tie_leaves_room_for_the_other_groups():
    X = pd.DataFrame({"stage": [1] * 140 + [2] * 40 + [3] * 20})
    time = np.random.default_rng(0).exponential(1 / X["stage"] ** 2)
    assert (
        sk.CoxPH().fit(X, sk.make_target(time, np.ones(200))).predict_risk_group(X).tolist()
        == X["stage"].tolist()
    )


@pytest.mark.parametrize("kernel", [None, "clinical"])
def test_an_overfitted_model_still_splits_new_patients_evenly(kernel):
    X, y, _, _ = sk.make_cohort(1200, noise=495)
    with warnings.catch_warnings(action="ignore"):
        groups = sk.SurvivalSVM(kernel).fit(X[:200], y[:200]).predict_risk_group(X[200:])
    assert np.bincount(groups)[1:] / 1000 == pytest.approx(1 / 3, abs=0.1)


def albumin(rows=3000):
    """The sickest patients were not measured."""
    random = np.random.default_rng(0)
    value, gap = random.normal(40, 5, rows).round(), random.random(rows) < 0.25
    time = random.exponential(1000 * np.exp(np.where(gap, -1.5, 0.08 * (value - 40))))
    X = pd.DataFrame({"albumin": np.where(gap, np.nan, value), "age": random.normal(60, 9, rows)})
    return X, sk.make_target(time, np.ones(rows))


@pytest.mark.parametrize("model", MODELS[:2])
def test_an_informative_gap_has_its_own_effect_and_leaves_no_spike(model):
    model = clone(model).fit(*albumin())
    new = pd.DataFrame({"albumin": [39, 40, 41, np.nan], "age": 60.0})
    assert model.predict_median_survival(new) == pytest.approx([640, 693, 751, 155], rel=0.12)
    assert model.explain(new)["albumin"][3] == model.effects_["albumin"].gap > 0
    assert model.explain(new.assign(age=np.nan))["age"].tolist() == [0] * 4


@pytest.mark.parametrize("model", [sk.SurvivalSVM("clinical"), sk.CoxPH()])
def test_a_model_that_fills_names_the_informative_gap(model):
    X, y = albumin(500)
    X.loc[::5, "age"] = np.nan
    with pytest.warns(sk.DataWarning, match="Being missing in 'albumin' predicts"):
        model.fit(X, y)
    new = pd.DataFrame({"albumin": [X["albumin"].median(), np.nan], "age": 60.0})
    assert np.ptp(model.predict(new)) == pytest.approx(0, abs=1e-12)


@pytest.mark.filterwarnings("ignore:1 of the strata have no events")
@pytest.mark.parametrize("kind", [sk.KernelCox, sk.CoxPH])
def test_a_briefly_followed_stratum_leaves_the_others_ranked(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=300), "site": ["new"] * 3 + ["old"] * 297})
    old = X["site"] == "old"
    y = sk.make_target(np.where(old, random.exponential(np.exp(-X["x"])), 1e-6), old)
    kind(strata="site").fit(X, y).save("model.json")
    model = sk.load_model("model.json")
    assert model.score(X, y) == pytest.approx(sk.concordance(y, X["x"]), abs=0.005)
    assert np.bincount(model.predict_risk_group(X))[1:] == pytest.approx([100] * 3, abs=10)
    model.export("points.csv")
