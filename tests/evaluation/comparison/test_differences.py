import numpy as np
import pandas as pd
import pytest
from scipy import stats

import survkern as sk
from survkern.cohort.cohort import Cohort
from survkern.evaluation.comparison import verdict
from survkern.evaluation.comparison.differences import paired_differences
from survkern.evaluation.comparison.patients import Resampled


def test_the_variance_by_hand():
    scores = pd.DataFrame({"a": [0.0, 0, 0], "b": [1.0, 2, 3], "c": [0.0, 0, 0]})
    index = pd.MultiIndex.from_product([range(2)] * 3, names=["repeat", "half", "fold"])
    # The halves' means are 1 and 3, then 0 and 4, so V(n / 2) = (2 + 8) / 2.
    halves = pd.DataFrame({"a": 0.0, "b": [0, 2, 3, np.nan, 0, 0, 5, 3], "c": 0.0}, index)
    b, c = paired_differences(scores, halves, 0.5, "a", 0.05).itertuples()
    of_halves, of_splits = 5 / 4, 1 / 3 + 1 / 4  # The splits' differences have variance 1.
    error = (of_halves + of_splits) ** 0.5
    df = error**4 / (of_halves**2 / 2 + of_splits**2 / 2)
    assert (b.difference, b.p_value) == pytest.approx((2, 2 * stats.t.sf(2 / error, df)))
    assert b.p_adjusted == pytest.approx(2 * b.p_value)
    assert b.high == pytest.approx(2 + error * stats.t.isf(0.0125, df))
    assert (c.low, c.high, c.p_value) == (0, 0, 1)
    assert len(paired_differences(scores, halves, 0.5, None, 0.05)) == 3


def test_the_halves_share_no_patient(lung):
    first, second = Resampled.of(Cohort.read(*lung), [0]).halves(0)
    tested = [np.concatenate([test for _, test in half]) for half in (first, second)]
    assert sorted(np.concatenate(tested)) == list(range(228))
    for half, rows in zip((first, second), tested, strict=True):
        assert len(rows) == 114
        assert all(sorted([*train, *test]) == sorted(rows) for train, test in half)


def test_false_positives_for_learners_that_overfit():
    """Two equally good learners: each predicts by the mean log time in 12 bins of its variable."""
    random, p = np.random.default_rng(0), []
    index = pd.MultiIndex.from_product(
        [range(5), range(2), range(3)], names=["repeat", "half", "fold"]
    )
    for _ in range(300):
        bins = random.integers(12, size=(2, 120))
        y = sk.make_target(random.exponential(np.exp(-0.1 * bins.sum(axis=0))), np.ones(120))
        patients = Resampled.of(Cohort.read(bins.T, y), range(15))
        time = y["time"]
        centred = np.log(time) - np.log(time).mean()

        def scores(train, test, bins=bins, time=time, centred=centred):
            means = (np.bincount(x[train], centred[train], 12)[x[test]] for x in bins)
            later = np.sign(time[test] - time[test, None])
            return [np.mean(np.sign(mean - mean[:, None]) * later) for mean in means]

        whole = pd.DataFrame([scores(*patients.rows(k)) for k in range(15)])
        folds = [fold for k in range(5) for half in patients.halves(k) for fold in half]
        halves = pd.DataFrame([scores(*fold) for fold in folds], index)
        p.append([paired_differences(whole, h, 0.5, None, 0.05).p_value[0] for h in (halves, None)])
    with_halves, without = np.mean(np.array(p) < 0.05, axis=0)
    assert 0.02 <= with_halves <= 0.065 < without


@pytest.mark.filterwarnings("error::survkern.DataWarning")
def test_a_reproduction_scores_its_halves_when_asked(veteran):
    result = sk.reproduce("veteran", "I", repeats=2, jobs=1)
    assert not result.splits[0].fits[0].halves
    models = list(result.scores["model"].unique())
    expected = sk.compare(*veteran, models, repeats=2, name="veteran").differences()
    pd.testing.assert_frame_equal(result.differences(), expected)


def test_too_few_events_to_halve_give_no_test(veteran):
    X, y = veteran[0][["karno"]], veteran[1].copy()
    y["event"][5:] = False
    result = sk.compare(X, y, ["cox", "linear"], repeats=3)
    assert result.differences()["p_value"].isna().all()
    assert "too few" in verdict(result)


def test_the_verdict_in_words():
    X, y, _, _ = sk.make_cohort(1500, shape="u-shaped", strength=2)
    blind = sk.SurvivalSVM(sk.ClinicalKernel({name: name == "sex" for name in X}), 0.01)
    models = {"cox": "cox", "recommended": "recommended", "blind": blind, "aft": "aft"}
    said = verdict(sk.compare(X, y, models, repeats=9))
    assert said.startswith("The comparator is cox, the only Cox model. Better than cox: recomm")
    assert "Worse than cox: blind (-" in said
    assert said.endswith("No clear difference: aft.")
    assert "No model is distinguishable" in verdict(sk.compare(X, y, ["cox", "aft"], repeats=2))
    assert "too few repeats" in verdict(sk.compare(X, y, ["cox", "aft"], repeats=1))


def test_beating_the_linear_cox_model_alone_is_no_win():
    X, y, _, _ = sk.make_cohort(1500, shape="u-shaped", strength=2)
    result = sk.compare(X, y, ["cox", "cox_ridge", "cox_splines", "kernel_cox"], repeats=9)
    over_linear = result.differences("cox").set_index("model").loc["kernel_cox"]
    assert over_linear.difference > 0
    assert over_linear.p_adjusted < 0.05
    said = verdict(result)
    assert said.startswith("The comparator is cox_splines, the best of cox_splines, cox")
    assert "Better" not in said
