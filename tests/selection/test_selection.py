import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survkern as sk
from survkern.r import session
from tests.cohorts import FEATURES, study
from tests.references import in_r


def test_the_joint_test_is_walds(veteran):
    expected = in_r(
        "fit <- coxph(Surv(time, status) ~ ., veteran); sapply(fit$assign, function(k) "
        "pchisq(coxph.wtest(fit$var[k, k], coef(fit)[k])$test, length(k), lower.tail = FALSE))"
    )
    selector = sk.SignificanceSelector().fit(*veteran)
    assert selector.p_values_[0].to_numpy() == pytest.approx(expected["x"], rel=1e-6)
    assert selector.transform(veteran[0]).equals(veteran[0][["celltype", "karno"]])
    assert selector.get_feature_names_out().tolist() == ["celltype", "karno"]
    assert selector.get_support(indices=True).tolist() == [1, 2]


@pytest.mark.parametrize("regression", [sk.CoxPH(), sk.AFT()])
def test_significance_in_most_folds(lung, regression):
    selector = sk.SignificanceSelector(regression, cv=5, keep=["meal.cal"]).fit(*lung)
    votes = (selector.p_values_ < 0.05).sum(axis="columns")
    assert selector.p_values_.shape == (7, 5)
    assert set(selector.selected_) == {"meal.cal", *votes.index[votes >= 3]} > {"meal.cal", "sex"}


def test_a_separated_variable_is_significant(lung):
    X, y = lung
    assert (
        "cured"
        in sk.SignificanceSelector()
        .fit(X.assign(cured=~y["event"] & (X.index % 2 == 0)), y)
        .selected_
    )


def test_a_regression_that_cannot_support_its_tests_is_refused():
    def kept(columns):
        X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, columns)))
        return sk.SignificanceSelector().fit(X, sk.make_cohort(200)[1]).selected_

    with pytest.raises(sk.DataError, match="140 events cannot support tests of 250"):
        kept(250)
    assert len(kept(20)) <= 4


@pytest.mark.parametrize("selector", [sk.SignificanceSelector(), sk.SubsetSelector()])
def test_selection_honours_the_whole_outcome(selector):
    X, y, options = study(400, *FEATURES)
    model = sk.KernelCox(strata="centre", selector=selector).fit(X, y, **options)
    assert {"a", "centre"} <= set(model.selector_.selected_)
    assert model.predict_incidence(X, 3).notna().all(axis=None)


def test_something_is_always_selected(veteran):
    with pytest.warns(sk.DataWarning, match="nearest, 'karno'"):
        assert sk.SignificanceSelector(level=1e-30).fit(*veteran).selected_ == ["karno"]


def test_batched_fits_score_as_single_ones_do(veteran, monkeypatch):
    X, y = veteran
    calls, call = [], session.Session.call
    monkeypatch.setattr(session.Session, "call", lambda *a: calls.append(a[1]) or call(*a))
    batched = sk.SubsetSelector(sk.CoxPH(), keep=["age", "trt"]).fit(X, y)
    assert (len(batched.scores_), len(calls)) == (15, 5)
    single = sk.SubsetSelector(CoxPHSurvivalAnalysis(ties="efron"), keep=["age", "trt"]).fit(X, y)
    assert batched.scores_.to_numpy() == pytest.approx(single.scores_.to_numpy(), abs=1e-3)
    assert set(batched.selected_) == {"age", "trt", *batched.scores_.idxmax()}


@pytest.mark.parametrize("estimator", [sk.AFT(), sk.SurvivalSVM(alpha=0.01)])
def test_stepwise_ends_where_no_step_helps(estimator):
    X, y, _, _ = sk.make_cohort(300, strength=2)
    selector = sk.SubsetSelector(estimator).fit(X, y)
    scores = {frozenset(subset): score for subset, score in selector.scores_.items()}
    best = frozenset(selector.selected_)
    assert {"age", "marker"} <= best
    assert len(scores) < 64
    assert all(scores[best ^ {name}] <= scores[best] for name in X)


def test_subsets_that_cannot_be_fitted_are_reported(veteran):
    X, y = veteran
    with pytest.warns(sk.DataWarning, match="1 of 3 subsets"):
        selector = sk.SubsetSelector(sk.SurvivalSVM()).fit(X[["karno"]].assign(same=1), y)
    assert selector.selected_ == ["karno"]


def test_refusals(veteran):
    X, y = veteran
    with pytest.raises(sk.DataError, match="nearest names are 'age'"):
        sk.SubsetSelector(keep=["agee"]).fit(X, y)
    with pytest.raises(sk.DataError, match="stepwise"):
        sk.SubsetSelector(search="exhaustive").fit(pd.DataFrame(np.eye(137)), y)
    assert sk.SubsetSelector(keep=list(X)).fit(X, y).selected_ == list(X)
