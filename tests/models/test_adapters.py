import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.meta import MeanEstimator, Stacking
from sksurv.metrics import as_concordance_index_ipcw_scorer
from sksurv.svm import FastSurvivalSVM

import survkern as sk
from survkern.cohort.cohort import Cohort
from survkern.models.adapters import DummyCoder, fresh_model

TIMES = make_pipeline(StandardScaler(), FastSurvivalSVM(rank_ratio=0, fit_intercept=True))
COX = CoxPHSurvivalAnalysis()


@pytest.mark.parametrize(
    "estimator",
    [
        TIMES,
        as_concordance_index_ipcw_scorer(TIMES),
        GridSearchCV(TIMES, {"fastsurvivalsvm__alpha": [1]}, cv=2),
        Stacking(TIMES[-1], [("cox", COX)]),
        Stacking(COX, [("times", TIMES)]),
        Stacking(MeanEstimator(), [("a", TIMES), ("b", TIMES)]),
        Stacking(MeanEstimator(), [("a", COX), ("b", COX)]),
    ],
)
def test_a_model_of_times_is_never_scored_upside_down(veteran, estimator):
    cohort = Cohort.read(*veteran)
    risk = fresh_model(estimator).fit(cohort).predict_ranking(cohort.covariates)
    assert sk.concordance(veteran[1], risk) > 0.7


def test_an_average_of_risks_and_times_is_refused(veteran):
    model = fresh_model(Stacking(MeanEstimator(), [("a", TIMES), ("b", COX)])).fit(*veteran)
    with pytest.raises(sk.DataError, match="averages risks with times"):
        model.predict(veteran[0])


def test_a_default_coxnet_has_every_score(veteran):
    net = CoxnetSurvivalAnalysis()
    models = {"cox": "cox", "net": net, "piped": make_pipeline(StandardScaler(), net)}
    models["wrapped"] = as_concordance_index_ipcw_scorer(net)
    scores = sk.compare(*veteran, models, repeats=1, metrics=["ibs"]).scores
    assert scores["ibs"].tolist() == pytest.approx([scores["ibs"][0]] * 4, abs=0.01)
    assert not net.fit_baseline_model


def test_weights_reach_an_estimator_that_takes_them(veteran):
    X, y = veteran
    weight, boosting = 1.0 + np.arange(137) % 3, GradientBoostingSurvivalAnalysis(n_estimators=5)
    risk = fresh_model(boosting).fit(X, y, weight).predict(X)
    coded = DummyCoder().fit(X).transform(X)
    assert risk == pytest.approx(
        boosting.set_params(random_state=0).fit(coded, y, weight).predict(coded)
    )


def test_a_search_keeps_groups_together(veteran):
    groups = np.arange(137) // 3
    search = fresh_model(GridSearchCV(COX, {"alpha": [1]}, cv=3)).fit(*veteran, groups=groups)
    assert len(folds := search.estimator_.cv) == 3
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_a_pipeline_that_ends_in_our_model_keeps_its_competing_risks(veteran):
    X, y = veteran
    y = sk.make_target(y["time"], y["event"] * (1 + (np.arange(137) % 4 == 0)), 1, 0)
    piped, plain = fresh_model(make_pipeline(sk.CoxPH())).fit(X, y), sk.CoxPH().fit(X, y)
    assert piped.predict_incidence(X, [90]).equals(plain.predict_incidence(X, [90]))
    assert piped.predict_ranking(X) == pytest.approx(plain.predict_ranking(X))
