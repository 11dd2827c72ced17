import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import survkern as sk
from tests.cohorts import FEATURES, study
from tests.references import in_python


def shapes(rows, seed=0):
    """A linear, a U-shaped and a null effect, under a unit exponential baseline."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 3)), columns=["line", "u", "noise"])
    risk = 0.8 * X["line"] + 1.2 * X["u"] ** 2
    time, censoring = random.exponential(np.exp(-risk)), random.exponential(2, rows)
    return X, sk.make_target(np.minimum(time, censoring), time < censoring)


def test_a_line_looks_straight_a_u_bends_and_noise_is_flat():
    model, at = sk.KernelCox().fit(*shapes(4000)), np.linspace(-0.9, 0.9, 7)
    for name, truth in (("line", 0.8 * at), ("u", 1.2 * at**2), ("noise", 0 * at)):
        found = np.log(model.hazard_ratios(name, at, 0)["hazard_ratio"])
        assert found.to_numpy() == pytest.approx(truth, abs=0.15)
    freedom = model.degrees_of_freedom_
    assert freedom["u"] > freedom["line"] + 3 > freedom["noise"] + 3
    assert model.summary()["edf"].equals(freedom)


def test_pure_noise_gives_nearly_flat_curves():
    spreads = []
    for seed in range(30):
        X, y, _, _ = sk.make_cohort(200, strength=0, seed=seed)
        models = sk.KernelCox(), sk.CoxPH()
        spreads.append([m.fit(X, y).predict_survival(X, 600).std().item() for m in models])
    ours, coxs = np.median(spreads, axis=0)
    assert ours < coxs / 2


def test_intervals_cover_the_truth():
    ratios, curves = [], []
    for seed in range(40):
        (X, y), new = shapes(300, seed), shapes(50, 99)[0]
        model = sk.KernelCox().fit(X, y)
        table, truth = model.hazard_ratios("u", new["u"], 0), np.exp(1.2 * new["u"].to_numpy() ** 2)
        ratios.append((table["lower"] <= truth) & (truth <= table["upper"]))
        low, high = (limit[0.4] for limit in model.survival_interval(new, 0.4))
        truth = np.exp(-0.4 * np.exp(0.8 * new["line"] + 1.2 * new["u"] ** 2))
        curves.append((low <= truth) & (truth <= high))
    assert 0.88 < np.mean(ratios) < 0.995
    assert 0.9 < np.mean(curves) < 0.995


def test_the_incidences_error_is_the_spread_over_cohorts():
    estimates, errors = [], []
    new = study(30, "competing")[0][:1]
    for seed in range(60):
        model = sk.KernelCox("linear", penalty=0).fit(*study(300, "competing", seed=seed)[:2])
        low, high = (np.log(-np.log1p(-v.iloc[0, 0])) for v in model.incidence_interval(new, 2))
        estimates.append((low + high) / 2)
        errors.append((high - low) / 2 / 1.96)
    assert np.mean(errors) == pytest.approx(np.std(estimates), rel=0.25)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([1e-6, 365.25, -1.0]), st.sampled_from([0, 1e4]))
def test_units_reference_levels_and_the_order_of_rows_change_nothing(seed, unit, origin):
    X, y, _, _ = sk.make_cohort(150, noise=1, seed=seed)
    X.loc[::7, ["age", "site"]] = np.nan
    order = np.random.default_rng(seed).permutation(150)
    other = X.assign(
        age=(X["age"] + origin) * unit,
        site=X["site"].cat.reorder_categories(["skin", "colon", "lung"]),
    )
    first = sk.KernelCox().fit(X, y)
    second = sk.KernelCox().fit(
        other.iloc[order], sk.make_target(y["time"] / 365.25, y["event"])[order]
    )
    assert first.predict(X) == pytest.approx(second.predict(other), abs=1e-7)
    assert first.predict_risk_group(X).tolist() == second.predict_risk_group(other).tolist()
    assert np.ravel(first.survival_interval(X, 365.25)) == pytest.approx(
        np.ravel(second.survival_interval(other, 1)), abs=1e-7
    )


def test_it_loads_identically_and_needs_no_r():
    in_python(
        "import sys; sys.modules['rpy2'] = None; import survkern as sk; "
        "X, y = sk.read_cohort(sk.EXAMPLE_FILE, 'days', 'died', id='patient'); "
        "a = sk.KernelCox().fit(X, y); assert a.save('m.json') == (0, 0); "
        "b = sk.load_model('m.json'); t = a.unique_times_[::50]; "
        "assert a.predict_survival(X, t).equals(b.predict_survival(X, t)); "
        "assert a.survival_interval(X, t)[0].equals(b.survival_interval(X, t)[0]); "
        "assert a.summary().equals(b.summary())"
    )


def test_whole_weights_are_repeated_rows():
    X, y = shapes(150)
    counts = np.random.default_rng(0).integers(0, 4, 150)
    counts[y["event"]] = 1  # Repeating an event would tie it.
    rows = np.repeat(np.arange(150), counts)
    for model in (sk.KernelCox, sk.CoxPH):
        weighted, repeated = (
            model().fit(X, y, sample_weight=counts),
            model().fit(X.iloc[rows], y[rows]),
        )
        assert np.ravel(weighted.survival_interval(X, 0.5)) == pytest.approx(
            np.ravel(repeated.survival_interval(X, 0.5)), abs=1e-8
        )


def test_sampling_weights_have_no_scale():
    X, y, options = study(300, "weights")
    first, second = (sk.KernelCox().fit(X, y, options["sample_weight"] * k) for k in (1, 1000))
    assert np.ravel(first.survival_interval(X, 2)) == pytest.approx(
        np.ravel(second.survival_interval(X, 2))
    )


def test_copies_of_a_patient_add_no_certainty():
    X, y = shapes(200)
    rows = np.repeat(np.arange(200), 4)

    def width(model):
        return np.log(model.summary().eval("upper / lower")).mean()

    once = sk.KernelCox("linear").fit(X, y)
    naive, clustered = (
        sk.KernelCox("linear").fit(X.iloc[rows], y[rows], groups=g) for g in (None, rows)
    )
    assert [width(clustered), 2 * width(naive)] == pytest.approx([width(once)] * 2, rel=0.2)
    freedom = [
        sk.KernelCox().fit(X.iloc[rows], y[rows], groups=g).degrees_of_freedom_.sum()
        for g in (None, rows)
    ]
    assert freedom[1] < 0.7 * freedom[0]


def test_survival_is_unbiased_under_delayed_entry():
    random = np.random.default_rng(0)
    X, entry = pd.DataFrame({"x": random.normal(size=8000)}), random.exponential(0.5, 8000)
    entry[::10] = 0
    time = random.exponential(np.exp(-0.5 * X["x"]))
    seen = time > entry
    model = sk.KernelCox().fit(
        X[seen], sk.make_target(time[seen], np.ones(seen.sum()), entry=entry[seen])
    )
    errors = model.predict_survival(X, 1)[1] - np.exp(-np.exp(0.5 * X["x"]))
    assert abs(errors.mean()) < 0.015


def test_age_as_the_time_scale_asks_for_a_later_start():
    random = np.random.default_rng(0)
    X, entry = pd.DataFrame({"x": random.normal(size=1500)}), random.uniform(50, 70, 1500)
    y = sk.make_target(
        entry + random.exponential(10 * np.exp(-X["x"] / 2)), np.ones(1500), entry=entry
    )
    with pytest.warns(sk.DataWarning, match=r"before time 51.*given=51"):
        model = sk.KernelCox().fit(X, y)
    average = pd.DataFrame({"x": [0.0]})
    assert model.predict_survival(average, 70, given=60).iloc[0, 0] == pytest.approx(
        np.exp(-1), abs=0.04
    )
    assert model.predict_median_survival(average, given=60) == pytest.approx(
        [60 + 10 * np.log(2)], abs=0.8
    )
    assert model.predict_restricted_mean(average, 70, given=60) == pytest.approx(
        [10 * (1 - np.exp(-1))], abs=0.3
    )


@pytest.mark.parametrize("model", [sk.KernelCox(strata="centre"), sk.CoxPH(strata="centre")])
def test_everything_at_once_is_saved_and_sums_to_one(model):
    X, y, options = study(400, *FEATURES)
    model.fit(X, y, **options).save("model.json")
    times = np.linspace(0, 5, 501)
    for each in (model, sk.load_model("model.json")):
        parts = [each.predict_incidence(X, times, cause=cause) for cause in (None, 2)]
        survival = each.predict_survival(X, times)
        assert (survival + sum(parts)).to_numpy() == pytest.approx(1, abs=1e-12)
        assert each.predict_restricted_mean(X, 5) == pytest.approx(
            np.trapezoid(survival, times), abs=0.01
        )
        median = each.predict_median_survival(X[:20])
        assert median == pytest.approx(
            np.where(median < 5, times[(survival[:20] > 0.5).sum(axis=1).clip(upper=500)], median),
            abs=0.011,
        )
        low, high = each.incidence_interval(X, 3)
        assert ((low[3] < parts[0][3]) & (parts[0][3] < high[3])).all()
    ranking = model.predict_ranking(X)
    assert ranking == pytest.approx(
        model.predict_incidence(X, model.fitted_.reference_time).squeeze()
    )
    assert np.bincount(model.predict_risk_group(X))[1:] == pytest.approx([133] * 3, abs=12)
    assert json.loads(Path("model.json").read_text())["model"]["competing"] == ["2"]


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.CoxPH(), sk.SurvivalSVM()])
def test_a_cause_with_three_events_has_one_hazard_for_everyone(model):
    X, y, _ = study(200)
    status = np.where(np.arange(200) < 3, 2, y["event"])
    with pytest.warns(sk.DataWarning, match="Cause '2' has 3 event"):
        model.fit(X, sk.make_target(y["time"], status, 1, 0)).save("model.json")
    rare = sk.load_model("model.json").predict_incidence(X, y["time"].max(), cause=2)
    assert 0.005 < rare.mean().item() < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: sk.make_target([1, 2], [1, 0], entry=[0, 2]), "at or after the time.*1"),
        (lambda X, y: sk.KernelCox().fit(X, y, sample_weight=-np.ones(200)), "negative"),
        (lambda X, y: sk.KernelCox().fit(X, y, groups=[1, 2]), "200 labels"),
        (lambda X, y: sk.KernelCox(penalty=-1).fit(X, y), "penalty must be"),
        (lambda X, y: sk.KernelCox(strata="center").fit(X, y), "nearest names are 'centre'"),
        (lambda X, y: sk.KernelCox(strata="centre").fit(X, y).predict_survival(X.assign(centre="east"), 1), "stratum of 'centre'"),
        (lambda X, y: sk.KernelCox(strata="centre").fit(X, y).predict_survival(X.assign(centre=None), 1), "'centre' is missing"),
        (lambda X, y: sk.KernelCox().fit(X, y).predict_survival(X, 1, given=2), "before given"),
        (lambda X, y: sk.KernelCox().fit(X, y).hazard_ratios("arm", ["z"]), "levels of 'arm' are"),
        (lambda X, y: sk.KernelCox().fit(X, y).predict_incidence(X, 1, cause=2), "cause"),
        (lambda X, y: sk.SurvivalSVM().fit(X, y).survival_interval(X, 1), "KernelCox and CoxPH have"),
        (lambda X, y: sk.SurvivalSVM().fit(X, y, np.arange(200)), "cannot honour case weights. KernelCox"),
        (lambda X, y: sk.SurvivalSVM().fit(*study(99, "entry")[:2]), "cannot honour delayed entry"),
        (lambda X, y: sk.AFT().fit(*study(99, "competing")[:2]), "cannot honour competing risks"),
    ],
)  # fmt: skip
@pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
def test_refusals(call, message):
    with pytest.raises(sk.DataError, match=message):
        call(*study(200, "strata")[:2])


def test_a_changing_effect_fails_the_test_of_proportional_hazards():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"steady": random.normal(size=600), "crossing": random.random(600) < 0.5})
    time = random.exponential(np.exp(-X["steady"] / 2)) ** np.where(X["crossing"], 2, 1)
    y = sk.make_target(time, np.ones(600))
    p = sk.KernelCox().fit(X, y).proportional_hazards_test(X, y)["p"]
    assert p["crossing"] < 1e-6


def test_out_of_fold_risks_are_near_those_of_real_refits():
    X, y, _, _ = sk.make_cohort(200, strength=0.3, noise=30)
    model = sk.KernelCox().fit(X, y)
    new = sk.make_cohort(3000, strength=0.3, noise=30, seed=1)
    held_out = sk.concordance(y, model.out_of_fold_risk())
    assert held_out == pytest.approx(model.score(new.X, new.y), abs=0.06)
    assert held_out < model.score(X, y) - 0.05


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.SurvivalSVM(), sk.AFT()])
def test_recalibration_finds_a_new_baseline_and_slope(model):
    old, new = sk.make_cohort(1500, strength=2), sk.make_cohort(3000, seed=1)
    y = sk.make_target(new.y["time"] / 2, new.y["event"])
    before = model.fit(old.X, old.y).predict_survival(new.X, 200)
    model.recalibrated(new.X, y).save("model.json")
    errors = sk.load_model("model.json").predict_survival(new.X, 200).to_numpy() - new.survival(400)
    assert (
        np.abs(errors).mean() < 0.025 < 0.1 < np.abs(before.to_numpy() - new.survival(400)).mean()
    )
    assert model.predict_survival(new.X, 200).equals(before)


def test_copied_rows_and_scaled_weights_are_no_further_evidence():
    X, y, _, _ = sk.make_cohort(500)
    model, rows = sk.KernelCox().fit(X, y), np.repeat(np.arange(500), 4)

    def evidence(X, y, weight=None):
        lower, upper = model.recalibrated(X, y, weight).survival_interval(X[:1], [365])
        chisq = model.proportional_hazards_test(X, y, weight)["chisq"]["GLOBAL"]
        return chisq, (upper - lower).squeeze()

    plain = pytest.approx(evidence(X, y), rel=0.25)  # Taken as counts, they are 4 and 100 times.
    assert evidence(X.iloc[rows].rename_axis("patient"), y[rows]) == plain
    assert evidence(X, y, np.full(500, 100.5)) == plain


@pytest.mark.filterwarnings("error")
def test_a_ratio_past_the_ends_of_a_curve_is_announced():
    model = sk.KernelCox().fit(*sk.load_dataset("veteran"))
    model.hazard_ratios("age", at=[40, 70, None])
    with pytest.warns(sk.DataWarning, match="nearer end stands in for 120"):
        model.hazard_ratios("age", at=[70, 120])
