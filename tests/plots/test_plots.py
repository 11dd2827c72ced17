import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator

import survkern as sk
from survkern.plots.style import png, svg


@pytest.fixture(scope="module")
def svm(veteran):
    return sk.SurvivalSVM().fit(*veteran)


@pytest.fixture(scope="module")
def cohort():
    """A skewed count, an effect that turns, telling gaps, an interaction and a second cause."""
    random, rows = np.random.default_rng(0), 1500
    X = pd.DataFrame(
        {
            "nodes": random.negative_binomial(0.4, 0.12, rows).astype(float),
            "age": random.uniform(30, 80, rows),
            "marker": random.normal(size=rows),
            "arm": pd.Categorical(random.choice(["a", "b"], rows)),
        }
    )
    gap = random.random(rows) < 0.15
    risk = (
        0.5 * np.log1p(X.nodes) + ((X.age - 52) / 20) ** 2 + gap + 0.5 * X.marker * (X.arm == "b")
    )
    times = random.exponential([40, 15, 20], (rows, 3))
    times[:, 1] /= np.exp(risk.to_numpy() - 1)
    X["marker"] = X["marker"].mask(gap)
    names = {"outcome_name": "relapse", "time_unit": "years"}
    time, status = times.min(axis=1), times.argmin(axis=1)
    causes = sk.make_target(time, status, event_value=1, censored_value=0, **names)
    return X, sk.make_target(time, status == 1, **names), causes


@pytest.fixture(scope="module")
def cox(cohort):
    return sk.KernelCox().fit(*cohort[:2])


@pytest.fixture(scope="module")
def competing(cohort):
    return sk.KernelCox().fit(cohort[0], cohort[2])


@pytest.fixture
def ax():
    return new_axes()


def new_axes():
    return Figure().subplots()


def drawn(ax, gid="effect"):
    return next(line for line in ax.lines if line.get_gid() == gid).get_data()


def band_limits(ax):
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    return heights.min(), heights.max()


def test_an_effect_is_the_hazard_ratio_with_its_band(cox, ax):
    assert sk.plots.effect(cox, "nodes", ax, reference=0) is ax
    x, ratio = drawn(ax)
    table = cox.hazard_ratios("nodes", x, reference=0)
    assert ratio == pytest.approx(table["hazard_ratio"])
    assert band_limits(ax) == pytest.approx((table["lower"].min(), table["upper"].max()))
    assert (ax.get_xscale(), ax.get_yscale()) == ("asinh", "log")
    assert ax.get_ylabel() == "Hazard ratio (relapse)"
    assert sk.plots.effect(cox, "age", new_axes()).get_xscale() == "linear"


def test_a_saved_model_draws_the_same_with_its_gap_and_rug(cox, ax, tmp_path):
    cox.save(tmp_path / "model.json")
    sk.plots.effect(sk.load_model(tmp_path / "model.json"), "marker", ax, reference=0)
    gap = cox.hazard_ratios("marker", [None], reference=0)["hazard_ratio"].item()
    assert drawn(ax, "gap")[1] == pytest.approx([gap])
    assert gap > 2
    assert ax.get_xticklabels()[-1].get_text() == "missing"
    assert np.quantile(drawn(ax, "rug")[0], [0.16, 0.84]) == pytest.approx([-1, 1], abs=0.15)


def test_the_svm_and_aft_keep_their_own_units(svm, veteran, ax):
    sk.plots.effect(svm, "celltype", ax)
    assert set(drawn(ax)[1]) == set(svm.explain(veteran[0])["celltype"])
    aft = sk.AFT().fit(*veteran)
    ax = sk.plots.effect(aft, "karno", new_axes(), reference=60)
    x, ratio = drawn(ax)
    assert ratio == pytest.approx(np.exp(aft.coef_["karno"] * (x - 60)))
    assert ax.get_ylabel() == "Time ratio"


def test_pairs_and_blocks_have_plots_and_the_nomogram_refuses_them(cohort, cox, ax):
    paired = sk.KernelCox(interactions=[("arm", "marker")]).fit(*cohort[:2])
    x, ratio = drawn(sk.plots.interaction(paired, "arm", "marker", ax))
    ends = [paired.hazard_ratios("arm", "b", where={"marker": at}).iloc[0, 0] for at in x[[0, -1]]]
    assert ratio[[0, -1]] == pytest.approx(ends)
    assert ends[0] < 0.7 < 1.4 < ends[1]
    blocked = sk.KernelCox(blocks={"labs": ["nodes", "marker"]}).fit(*cohort[:2])
    bars = sk.plots.leading_columns(blocked, "labs", ax=new_axes()).patches
    assert [bar.get_width() for bar in bars] == blocked.leading_columns("labs").tolist()
    for model in paired, blocked:
        with pytest.raises(sk.DataError, match="interaction or a block"):
            sk.plots.nomogram(model)
    with pytest.raises(sk.DataError, match="do not interact"):
        sk.plots.interaction(cox, "arm", "marker")


def test_a_breakdown_sums_to_the_risk_however_many_variables(ax):
    X, y, _, _ = sk.make_cohort(noise=30)
    wide = sk.SurvivalSVM().fit(X, y)
    bars = sk.plots.breakdown(wide, X.iloc[4], ax).patches
    assert len(bars) == 20
    assert sum(bar.get_width() for bar in bars) == pytest.approx(wide.predict(X)[4])
    for refused in (lambda: sk.plots.breakdown(wide, X), lambda: sk.plots.nomogram(wide)):
        with pytest.raises(sk.DataError):
            refused()


def test_a_breakdown_and_a_curve_give_the_incidence(competing, cohort, ax):
    patient = cohort[0].iloc[[3]]
    sk.plots.breakdown(competing, patient, ax, time=10)
    *_, with_every_term, last = (text.get_text() for text in ax.texts)
    risk = competing.predict_incidence(patient, 10).iloc[0, 0]
    low, high = (limit.iloc[0, 0] for limit in competing.incidence_interval(patient, 10))
    assert (with_every_term, last) == (f"{risk:.0%}", f"{risk:.0%} ({low:.0%} to {high:.0%})")
    assert ax.get_xlabel() == "Cause-specific log hazard ratio (relapse)"
    ax = sk.plots.curve(competing, patient, new_axes(), given=2)
    times, curve = ax.lines[0].get_data()
    assert curve == pytest.approx(competing.predict_incidence(patient, times, 2).iloc[0])
    upper = competing.incidence_interval(patient, times, 2)[1]
    assert band_limits(ax)[1] == pytest.approx(upper.max().max())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (years)", "Cumulative incidence (relapse)")


def marks(ax):
    """Each line's name, and its labels' places."""
    names = [label.get_text() for label in ax.get_yticklabels()]
    return {
        name: {t.get_text(): t.get_position()[0] for t in ax.texts if round(t.get_position()[1]) == k}
        for k, name in enumerate(names)
    }  # fmt: skip


def test_reading_the_nomogram_gives_each_stratums_survival(veteran, ax):
    X, y = veteran[0][["celltype", "karno", "trt"]], veteran[1]
    model = sk.KernelCox(strata="trt").fit(X, y)
    lines = marks(sk.plots.nomogram(model, [90], ax))
    totals = lines["Total points"]
    total = next(place for name, place in lines["celltype"].items() if "adeno" in name)
    place = (total + lines["karno"]["60"]) * max(totals.values()) / max(map(float, totals))
    for arm in X["trt"].unique():
        survival = lines[f"Survival at 90\ntrt = {arm}"]
        places, shares = zip(*sorted((p, float(t[:-1])) for t, p in survival.items()), strict=True)
        patient = X[:1].assign(celltype="adeno", karno=60, trt=arm)
        expected = model.predict_survival(patient, 90).iloc[0, 0]
        assert np.interp(place, places, shares) / 100 == pytest.approx(expected, abs=0.01)


def test_the_nomogram_reads_in_order_where_the_patients_are(cox, competing, ax):
    lines = marks(sk.plots.nomogram(cox, [5], ax))
    assert {"0", "1", "2", "5", "10"} <= lines["nodes"].keys()
    assert sum(name.startswith("age, ") for name in lines) == 2
    assert any("missing" in line for line in lines.values())
    for name, line in lines.items():
        if name.startswith(("age", "nodes")):
            values = [float(label.strip("+\u2264")) for label in sorted(line, key=line.get)]
            assert values in (sorted(values), sorted(values, reverse=True))
    assert "Points (cause-specific)" in marks(sk.plots.nomogram(competing, ax=new_axes()))
    with pytest.raises(sk.DataError, match="competing risks"):
        sk.plots.nomogram(competing, [5])


def test_the_nomogram_names_every_level_however_close(veteran, ax):
    X, y = veteran
    ward = pd.Categorical([f"general ward {k % 9}" for k in range(len(X))])
    sk.plots.nomogram(sk.CoxPH().fit(X[["karno"]].assign(ward=ward), y), ax=ax)
    assert set(ward) <= {text.get_text() for text in ax.texts}


def at_risk_at_first(ax, name):
    labels = [text.get_text() for text in ax.texts]
    return int(labels[labels.index(name) + 1].replace(",", ""))


def test_risk_groups_without_patients_use_out_of_fold_scores(svm, veteran, ax):
    high = veteran[1][svm.out_of_fold_risk() > svm.cut_points()[-1]]
    steps, censored = sk.plots.risk_groups(svm, veteran[1], ax=ax).lines[-2:]
    times, survival = kaplan_meier_estimator(high["event"], high["time"])
    assert steps.get_ydata()[1:] == pytest.approx(survival[np.isin(times, steps.get_xdata())])
    assert set(censored.get_xdata()) == set(high["time"][~high["event"]])
    assert at_risk_at_first(ax, "High") == len(high)
    assert len({line.get_color() for line in ax.lines}) == 3


def test_rows_without_an_id_are_separate_patients_in_the_bands(svm, veteran, ax):
    X, y = veteran
    ids = np.arange(137.0)
    for index in ids, np.where(ids < 100, np.nan, ids):
        sk.plots.risk_groups(svm, y, X.set_axis(index).rename_axis("id"), ax=ax)
    bands = [band.get_paths()[0].vertices for band in ax.collections]
    assert np.vstack(bands[3:]) == pytest.approx(np.vstack(bands[:3]))


def test_risk_groups_are_predicts_with_aalen_johansen(competing, cohort, ax):
    X, _, y = cohort
    high = y[competing.predict_risk_group(X) == 3]
    sk.plots.risk_groups(competing, y, X, ax=ax)
    status = high["event"] + 2 * high["competing"].astype(int)
    incidence = cumulative_incidence_competing_risks(status, high["time"])[1][1]
    assert ax.lines[-2].get_ydata()[-1] == pytest.approx(incidence[-1])
    assert at_risk_at_first(ax, "High") == len(high)
    with pytest.raises(sk.DataError, match="competing causes"):
        sk.plots.risk_groups(competing, cohort[1], X)


def test_risk_groups_honour_entry_and_weights_and_say_when_ties_leave_fewer(cohort, ax):
    X, y, _ = cohort
    X, y = X[["arm"]][:300], y[:300]
    late = sk.make_target(y["time"], y["event"], entry=y["time"] * (np.arange(300) % 3) / 3)
    weight = 1 + np.arange(300) % 2
    model = sk.CoxPH().fit(X, late, weight)
    with pytest.warns(sk.DataWarning, match="only 2 group"):
        sk.plots.risk_groups(model, late, X, ax=ax, sample_weight=weight)
    assert "ties allow 2, not 3" in ax.get_legend().get_title().get_text()
    high = late.repeat(weight * (model.predict(X) > 0))
    times, survival = kaplan_meier_estimator(high["event"], high["time"], high["entry"])
    x, steps = ax.lines[-2].get_data()
    assert steps == pytest.approx(survival[times.searchsorted(x)])


def test_calibration_on_new_patients(ax):
    X, y, _, _ = sk.make_cohort(5000)
    model = sk.SurvivalSVM().fit(X[:2000], y[:2000])
    predicted, observed = (
        sk.plots.calibration(model, y[2000:], 500, X[2000:], ax=ax).lines[1].get_data()
    )
    assert len(predicted) == 5
    assert np.array(predicted) == pytest.approx(np.array(observed), abs=0.06)
    assert np.mean(predicted) == pytest.approx(model.predict_survival(X[2000:], 500).mean().item())


def test_a_validations_plots_draw_its_tables(cox, cohort):
    X, y, _ = cohort
    result = sk.validate_internally(cox, X, y, 5, centre=np.arange(len(X)) % 3)
    ax = sk.plots.calibration_curve(result, new_axes())
    assert ax.lines[0].get_ydata() == pytest.approx(result.calibration["observed"])
    assert ax.get_xlabel() == "Predicted risk at 5 years (relapse)"
    benefit = sk.plots.decision_curve(result, new_axes()).lines[0].get_ydata()
    np.testing.assert_array_equal(benefit, result.net_benefit["model"])
    points = sk.plots.subgroups(result, "auc", new_axes()).collections[-1].get_offsets()
    aucs = result.subgroups.xs("auc", level="metric")["estimate"]
    assert points[:, 0].tolist() == [*aucs, result.metrics.loc["auc", "estimate"]]
    ranges = sk.plots.instability(result, new_axes()).collections[0].get_segments()
    riskiest = result.instability.sort_values("predicted").iloc[-1]
    assert ranges[-1][:, 1].tolist() == riskiest[["lower", "upper"]].tolist()
    with pytest.raises(sk.DataError, match="validate_internally"):
        sk.plots.instability(sk.validate(cox, X, y, 5))


def test_plots_take_a_pipeline(veteran):
    X, y = veteran
    halved = FunctionTransformer(lambda X: X[["karno", "age"]] / 2)
    pipeline = make_pipeline(halved, sk.KernelCox()).fit(X, y)
    assert drawn(sk.plots.effect(pipeline, "karno", new_axes()))[0].max() < 60  # Not near 100.
    bars = sk.plots.breakdown(pipeline, X.iloc[0], new_axes()).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(pipeline.predict(X)[0])
    low = np.sum(pipeline[-1].predict_risk_group(halved.transform(X)) == 1)
    assert at_risk_at_first(sk.plots.risk_groups(pipeline, y, X, ax=new_axes()), "Low") == low
    assert len(sk.plots.weights(pipeline, new_axes()).patches) == 2


def test_names_stay_text(veteran, ax):
    name = "$\\broken{$ 具\x1b"
    y = sk.make_target(veteran[1]["time"], veteran[1]["event"], outcome_name=name, time_unit=name)
    model = sk.KernelCox().fit(veteran[0].rename(columns={"karno": name}), y)
    figure = Figure()
    first, second, third = figure.subplots(3)
    sk.plots.effect(model, name, first)
    sk.plots.nomogram(model, [90], second)
    sk.plots.risk_groups(model, y, ax=third)
    assert png(figure).startswith(b"\x89PNG")
    assert r"$\broken{$ 具\x1b" in svg(figure).decode()
