import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM

import survkern as sk
from survkern import metrics
from survkern.cli import main
from tests.metrics.cohorts import breast_cancer, simulated

NAMES = "harrell_c uno_c auc brier scaled_brier observed_expected slope ici".split()  # noqa: SIM905
PUBLISHED = ["size", "grade3", "capped", "curved"]


def target(d, **labels):
    return sk.make_target(d.days / 365.25, d.event, **labels)


@pytest.fixture
def breast():
    old, new = breast_cancer()
    return old, new, sk.CoxPH().fit(old[PUBLISHED], sk.make_target(old.time, old.status))


def test_every_kind_of_model_gives_the_published_values(breast):
    old, new, cox = breast
    coded = [pd.get_dummies(d[PUBLISHED], drop_first=True, dtype=float) for d in (old, new)]
    theirs = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(ties="efron"))
    theirs.fit(coded[0], sk.make_target(old.time, old.status))
    ours = make_pipeline(sk.SignificanceSelector(keep=PUBLISHED), sk.CoxPH())
    ours.fit(old[PUBLISHED], sk.make_target(old.time, old.status))
    expected = [0.65240, 0.63537, 1.01739, 1.05620]
    for model, X, gap in [
        (cox, new, 0),
        (ours, new, 0),
        ("risk5", new, 0),
        (theirs, coded[1], 1e-3),
    ]:
        table = sk.validate(model, X, target(new), time=5).metrics
        assert (list(table.index), list(table)) == (NAMES, ["estimate", "lower", "upper"])
        assert (table.lower <= table.estimate).all()
        assert (table.estimate < table.upper).all()
        # scikit-survival's baseline is Breslow's, whatever the ties.
        assert table.estimate.iloc[[0, 1, 5, 6]].tolist() == pytest.approx(expected, abs=5e-6 + gap)


def test_subgroups_a_second_model_and_the_case_mix(breast):
    old, new, cox = breast
    y, other = target(new), new.nodes.clip(1, 19) / 20
    new = new.assign(treated=new.hormon.mask(new.index < 50))
    result = sk.validate(cox, new, y, 5, subgroups=["treated", "grade3"], versus=other)
    chosen = (new.treated == 1).to_numpy()
    alone = sk.validate(cox, new[chosen], y[chosen], 5).metrics
    table = result.subgroups
    pd.testing.assert_frame_equal(table.loc["treated"].loc["1"][list(alone)], alone)
    assert table.loc[("treated", "(missing)", "auc"), "rows"] == 50
    gap = metrics.auc(y, new.risk5, 5) - metrics.auc(y, other, 5)
    assert result.difference.loc["auc"].tolist()[:3] == pytest.approx(
        [gap.estimate, gap.lower, gap.upper]
    )
    assert sk.validate(cox, new, y, 5, versus=cox).difference.p_value.tolist() == [1] * 5
    smd = (new.capped.mean() - old.capped.mean()) / np.sqrt(
        (new.capped.var() + old.capped.var()) / 2
    )
    found = result.case_mix.loc["capped", "mean"].tolist()
    assert found == pytest.approx([old.capped.mean(), new.capped.mean(), smd], rel=1e-3)
    assert result.case_mix.loc[("size", "share of >50"), "new"] == pytest.approx(53 / 686)
    assert result.histogram.rows.sum() == result.patients.iloc[1:5].sum() == 686


def test_competing_risks_weights_clusters_and_a_landmark():
    d, y = simulated(1500, competing=True, entry=True)
    X = pd.DataFrame({"x": np.log(-np.log1p(-d.p.clip(upper=0.999)))}).set_index(d.id)
    model = sk.KernelCox().fit(X, y)
    found = sk.validate(model, X, y, 5, sample_weight=d.w.to_numpy(), given=2).metrics
    late = (d.time > 2).to_numpy()
    p = model.predict_incidence(X[late], [5], given=2)
    for name in NAMES:
        expected = getattr(metrics, name)(y[late], p, 5, d.w[late], d.id[late])
        assert found.loc[name].tolist() == pytest.approx(
            [expected.estimate, expected.lower, expected.upper]
        )
    assert found.loc["observed_expected", "lower"] < 1 < found.loc["observed_expected", "upper"]
    naive = sk.KernelCox().fit(X, sk.make_target(d.time, d.status == 1, entry=d.entry))
    with pytest.warns(sk.DataWarning, match="competing events"):
        assert sk.validate(naive, X, y, 8).metrics.loc["observed_expected", "upper"] < 1


def test_a_model_without_curves_is_only_ranked():
    d, y = simulated()
    X, times = d[["p"]], FastSurvivalSVM(rank_ratio=0, fit_intercept=True)
    for model in sk.SurvivalSVM(curves=False), times:
        with pytest.warns(sk.DataWarning, match="Only discrimination"):
            results = (
                sk.validate(model.fit(X, y), X, y, 4),
                sk.validate_internally(model, X, y, 4, repeats=1),
            )
        for result in results:
            assert result.metrics.estimate.notna().tolist() == [True] * 3 + [False] * 5
            assert result.metrics.estimate["auc"] > 0.7


def test_slips_are_refused_or_named(breast):
    _, new, cox = breast
    y = target(new)
    for arguments, options, message in [
        ((cox, new, y, 6), {}, "followed from 0 to 5"),
        ((cox, new, sk.make_target(new.days, new.event), 5), {}, "Nobody had the event"),
        ((cox, new[1:], y, 5), {}, "685 rows"),
        ((new.risk5[::-1], new, y, 5), {}, "different indexes"),
        (("risk", new, y, 5), {}, "no column 'risk'"),
        ((cox, new, y, 5), {"subgroups": "pgr"}, "Cut it into bands"),
        ((cox, new, y, 5), {"given": 5}, "given must be"),
    ]:
        with pytest.raises(sk.DataError, match=message):
            sk.validate(*arguments, **options)
    with pytest.warns(sk.DataWarning, match="backwards"):
        sk.validate(1 - new.risk5, None, y, 5)
    in_years = sk.KernelCox().fit(new[PUBLISHED], target(new, time_unit="years"))
    assert sk.validate(in_years, new, target(new, time_unit="Year"), 5).metrics.notna().all().all()
    with pytest.raises(sk.DataError, match="Convert"):
        sk.validate(in_years, new, target(new, time_unit="months"), 5)


def noise(rows, columns, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return X, sk.make_target(random.exponential(size=rows), random.random(rows) < 0.7)


@pytest.mark.parametrize("selector", [None, sk.SubsetSelector()])
def test_noise_scores_one_half(selector):
    model = sk.KernelCox() if selector is None else make_pipeline(selector, sk.CoxPH())
    results = [
        sk.validate_internally(model, *noise(150, 5, seed), 1, repeats=1, cv=3)
        for seed in range(12)
    ]
    c = pd.DataFrame([result.metrics.loc["harrell_c"] for result in results])
    assert c.estimate.mean() == pytest.approx(0.5, abs=0.025)
    assert ((c.lower <= 0.5) & (c.upper >= 0.5)).sum() >= 10


def test_a_patients_copies_neither_leak_nor_narrow_the_interval():
    X, y = noise(120, 40, 0)
    rows, model = np.arange(120).repeat(3), CoxPHSurvivalAnalysis()
    once = sk.validate_internally(model, X, y, 1, repeats=1).metrics.loc["harrell_c"]
    copied = sk.validate_internally(
        model, X.iloc[rows].reset_index(drop=True), y[rows], 1, repeats=1
    )
    c = copied.metrics.loc["harrell_c"]
    assert c.estimate < 0.55 < model.fit(X, y).score(X, y) - 0.05
    assert c.upper - c.lower > 0.8 * (once.upper - once.lower)  # As separate patients, 0.58.


def test_rotterdam_internally():
    old, _ = breast_cancer()
    X = old[["size", "grade", "nodes", "age", "pgr", "er", "hormon"]]
    result = sk.validate_internally(sk.KernelCox(), X, target(old), time=5, repeats=1)
    assert list(result.metrics.index) == NAMES
    assert result.metrics.estimate["harrell_c"] == pytest.approx(0.68, abs=0.015)
    assert result.metrics.upper["ici"] > 1.96 * metrics.aalen_johansen(target(old), 5).se.item()
    few = sk.validate_internally(sk.KernelCox(), X[::10], target(old)[::10], time=5, repeats=1)
    assert few.instability.index.equals(X.index[::10])
    small, large = ((r.instability.upper - r.instability.lower).mean() for r in (few, result))
    assert 2 < small / large < 5  # Ten times the patients.


def test_each_centre_is_scored_by_a_model_of_the_others():
    d, y = simulated(600)
    X, model = d[["p", "q"]].assign(site=d.id.mod(3).map("site {}".format)), sk.KernelCox()
    result = sk.validate_internally(model, X, y, 4, centre="site")
    here = (X.site == "site 1").to_numpy()
    alone = sk.validate(model.fit(d[["p", "q"]][~here], y[~here]), X[here], y[here], 4).metrics
    assert (result.folds, result.repeats) == (3, 1)
    np.testing.assert_allclose(
        result.subgroups.xs(("site", "site 1"))[list(alone)], alone, atol=1e-6
    )
    with pytest.raises(sk.DataError, match="baseline for each centre"):
        sk.validate_internally(sk.KernelCox(strata="site"), X, y, 4, centre="site")
    with pytest.raises(sk.DataError, match="only one centre"):
        sk.validate_internally(model, X[here], y[here], 4, centre="site")


def test_only_a_block_with_signal_adds_value():
    d, y = simulated(400)
    random = np.random.default_rng(0)
    genes = pd.DataFrame(random.normal(size=(400, 30))).add_prefix("g")
    model = sk.KernelCox(blocks={"genes": list(genes)})
    useless = sk.added_value(model, genes.assign(p=d.p), y, 4, "genes", repeats=1)
    useful = sk.added_value(
        model, genes.add(4 * d.p, axis=0).assign(w=d.w), y, 4, "genes", repeats=1
    )
    assert (
        useless.difference.loc["harrell_c", "lower"]
        <= 0
        < useful.difference.loc["harrell_c", "lower"]
    )
    assert useful.versus.metrics.loc["harrell_c", "lower"] < 0.5


def test_a_column_leaves_with_its_interactions():
    d, y = simulated()
    model = sk.KernelCox(interactions=[("p", "q")])
    without = sk.added_value(model, d[["p", "q"]], y, 4, "p", repeats=1).versus
    alone = sk.validate_internally(sk.KernelCox(), d[["q"]], y, 4, repeats=1)
    pd.testing.assert_frame_equal(without.metrics, alone.metrics)


def test_the_command(breast, tmp_path, capsys):
    _, new, cox = breast
    cox.save("model.json", exact=True)
    new.assign(treated=np.where(new.hormon, "=yes\x1b[0m", "no")).to_csv("new.csv", index=False)
    common = ["new.csv", "--time", "time", "--event", "status", "--at", "5"]
    more = ["--probability", "risk5", "--subgroup", "treated", "--recalibrate", "again.json"]
    main(["validate", "model.json", *common, *more, "--out", "tables"])
    shown = capsys.readouterr().out
    assert "0.652" in shown
    assert "\x1b" not in shown
    expected = sk.validate(cox, new, target(new), 5).metrics
    for name in "metrics", "versus_metrics":
        pd.testing.assert_frame_equal(
            pd.read_csv(f"tables/{name}.csv", index_col=0), expected, atol=1e-5
        )
    assert pd.read_csv("tables/subgroups.csv").level[0].startswith("'=yes")
    again = sk.validate(sk.load_model("again.json"), new, target(new), 5).metrics
    assert again.estimate[["observed_expected", "slope"]].tolist() == pytest.approx(
        [1, 1], abs=0.03
    )
    main(["validate", *common, "--probability", "risk5"])
    assert "0.652" in capsys.readouterr().out

    (tmp_path / "metrics.csv").write_text("mine\n")
    for wrong in ["--out", "."], ["--recalibrate", "metrics.csv"], ["--recalibrate", "model.json"]:
        with pytest.raises(SystemExit):
            main(["validate", "model.json", *common, *wrong])
    assert (tmp_path / "metrics.csv").read_text() == "mine\n"
    assert not sk.load_model("model.json").fitted_.recalibrated
