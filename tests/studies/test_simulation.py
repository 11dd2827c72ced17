import numpy as np
import pandas as pd
import pytest
from scipy import stats

import survkern as sk
from survkern.studies.simulation.generator import SHAPES


@pytest.mark.parametrize("censoring", [0, 0.3, 0.95])
def test_the_censoring_rate_is_the_one_asked_for(censoring):
    first, second = (sk.make_cohort(200, censoring=censoring, seed=5) for _ in "12")
    assert 1 - first.y["event"].mean() == pytest.approx(censoring)
    assert first.X.equals(second.X)
    assert (first.y == second.y).all()


@pytest.mark.parametrize("truth", ["cox", "aft"])
@pytest.mark.parametrize("shape", SHAPES)
def test_times_follow_the_true_curves(truth, shape):
    cohort = sk.make_cohort(1500, censoring=0, truth=truth, shape=shape)
    assert stats.kstest(cohort.survival(cohort.y["time"]).diagonal(), "uniform").pvalue > 0.001


def test_cox_recovers_the_truth():
    X, y, _, _ = sk.make_cohort(20_000, units="standard", correlation=0.5)
    expected = [0.35, 0.5, 0.25, 0.3, 0.4, -0.3, 0, 0, 0, 0, 0]
    assert sk.CoxPH().fit(X, y).coef_.tolist() == pytest.approx(expected, abs=0.07)
    assert X["age"].corr(X["marker"]) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "recipe", [{"censoring": 1}, {"rows": 0}, {"shape": "round"}, {"rows": 10**9}]
)
def test_bad_recipes(recipe):
    with pytest.raises(sk.DataError):
        sk.make_cohort(**recipe)


def test_the_study():
    result = sk.simulate(
        ["units", "shape"], ["cox", "recommended", "cox_ensemble"], repeats=6, jobs=1, out="run"
    )
    table = pd.read_csv("run/summary.csv").set_index(["value", "model"])
    gap = table["shortfall"]
    assert gap["standard", "recommended"] == pytest.approx(gap["clinical", "recommended"], abs=1e-5)
    assert gap["standard", "cox_ensemble"] < gap["clinical", "cox_ensemble"]
    assert 0 < gap["u-shaped", "recommended"] < gap["u-shaped", "cox"]
    wide = result.scores.query("dataset == 'base'").pivot(
        index="repeat", columns="model", values="test_c"
    )
    gaps = wide["true_risk"] - wide["cox"]
    assert table.loc[("linear", "cox"), "mc_error"] == pytest.approx(gaps.std() / np.sqrt(6))
    # New cohorts share no patients, so the plain paired test is the right one.
    plain = result.differences("cox").query("dataset == 'base' and model == 'true_risk'")
    assert plain["p_value"].item() == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)
