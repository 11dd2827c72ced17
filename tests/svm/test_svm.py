import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sksurv.functions import StepFunction

import survkern as sk
from survkern.cohort.splits import make_folds

KERNELS = [
    None,
    sk.LinearKernel(),
    sk.ClinicalKernel(),
    sk.EnsembleKernel(),
    sk.EnsembleKernel(sk.AFT()),
]
MODELS = [sk.CoxPH(), sk.AFT(), *(sk.SurvivalSVM(kernel, "cv") for kernel in KERNELS)]


@pytest.mark.parametrize("model", MODELS)
def test_a_prediction_depends_on_its_own_row_alone(lung, model):
    X, y = lung
    model = clone(model).fit(X[:150], y[:150])
    learned, new = pickle.dumps(model), X[150:]
    expected = model.predict(new)
    assert [model.predict(new[k : k + 1])[0] for k in range(20)] == expected[:20].tolist()
    extreme = pd.concat([new, new.assign(age=1e6)]).assign(extra="x").iloc[:, ::-1]
    assert model.predict(extreme)[: len(new)].tolist() == expected.tolist()
    assert (
        model.predict(new.astype({"sex": str}).rename(columns=str.upper)).tolist()
        == expected.tolist()
    )
    assert model.predict(new.assign(sex=None, age=np.nan))[0] == model.predict(
        new[:1].assign(sex=np.nan, age=None)
    )
    assert model.predict(new.iloc[0]) == model.predict(dict(new.iloc[0])) == expected[0]
    assert pickle.dumps(model) == learned


@pytest.mark.parametrize("model", MODELS)
def test_explanations_sum_to_the_risk(lung, model):
    X, y = lung
    model = clone(model).fit(X, y)
    parts = model.explain(X[5:])
    assert (list(parts), parts.index[0]) == (list(X), 5)
    assert parts.sum(axis=1).to_numpy() == pytest.approx(model.predict(X[5:]), abs=1e-12)
    spread = model.explain(X).std(ddof=0)
    assert model.importance_[list(X)].to_numpy() == pytest.approx(spread / spread.sum())
    older = model.explain(X[5:].assign(age=80)) - parts
    assert not older.drop(columns="age").any(axis=None)


DEGENERATE = {
    "constant": lambda X, y: (X.assign(same=1, text="a"), y),
    "collinear": lambda X, y: (X.assign(twice=2 * X["age"], again=X["celltype"]), y),
    "wide": lambda X, y: (pd.DataFrame(np.random.default_rng(0).normal(size=(20, 50))), y[:20]),
    "zero times": lambda X, y: (X, sk.make_target(np.maximum(y["time"] - 20, 0), y["event"])),
    "heavy ties": lambda X, y: (X, sk.make_target(1 + (y["time"] > 80), y["event"])),
    "three events": lambda X, y: (X, sk.make_target(y["time"], np.arange(137) < 3)),
    "perfect": lambda X, y: (X.assign(leak=y["time"]), y),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("kernel", KERNELS)
def test_degenerate_data_give_a_sound_model(veteran, case, kernel):
    X, y = DEGENERATE[case](*veteran)
    model = sk.SurvivalSVM(kernel, "cv").fit(X, y)
    assert model.converged_
    assert model.kernel_.weights_.sum() == pytest.approx(1)
    assert model.score(X, y) > 0.6
    assert np.isfinite(model.predict_survival_function(X, return_array=True)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, sk.make_target(y["time"], 0 * y["time"])), "no events"),
        (lambda X, y: (X, sk.make_target(0 * y["time"], y["time"] > 0)), "no comparable pairs"),
        (lambda X, y: (X, sk.make_target(y["time"], np.arange(137) == 0)), "at least 2 events"),
        (lambda X, y: (X.assign(a=1)[["a"]], y), "No column varies"),
        (lambda X, y: (X, y[:5]), "137 rows, but y has 5"),
        (lambda X, y: (X, y["time"]), "make_target"),
        (lambda X, y: (X[["age", "age"]], y), "Duplicate"),
        (lambda X, y: (X.assign(futime=y["time"]), y), "'futime' is the time in y"),
        (lambda X, y: (X[[]], y), "0 columns"),
    ],
)
def test_hopeless_data_give_a_clear_error(veteran, change, message):
    model = sk.SurvivalSVM().fit(*veteran)
    with pytest.raises(sk.DataError, match=message):
        model.fit(*change(*veteran))
    with pytest.raises(NotFittedError):
        model.predict(veteran[0])


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 0}, {"alpha": "best"}, {"alphas": []}, {"rank_ratio": 2}, {"solver": "x"}, {"cv": 1},
     {"kernel": "clinical"}, {"kernel": sk.ClinicalKernel}, {"kernel": sk.EnsembleKernel("cox")},
     {"kernel": sk.EnsembleKernel(per="sd")}, {"kernel": sk.EnsembleKernel(sk.AFT("gamma"))}],
)  # fmt: skip
def test_bad_settings(veteran, settings):
    with pytest.raises(sk.DataError):
        sk.SurvivalSVM(**settings).fit(*veteran)


def test_tuning(veteran):
    X, y = veteran
    model = sk.SurvivalSVM(sk.ClinicalKernel(), "cv").fit(X, y)
    assert (len(model.cv_scores_), model.cv_scores_.idxmax()) == (13, model.alpha_)
    larger = clone(model).fit(pd.concat([X] * 10), np.tile(y, 10))
    assert larger.cv_scores_.index.to_numpy() == pytest.approx(model.cv_scores_.index / 10)
    with pytest.warns(sk.DataWarning, match="3 folds are used"):
        clone(model).fit(*DEGENERATE["three events"](X, y))


def test_auto_is_stiff_on_noise_and_supple_on_a_clear_bend():
    def place(**recipe):
        model = sk.SurvivalSVM().fit(*sk.make_cohort(**recipe)[:2])
        return model.cv_scores_.index.get_loc(model.alpha_)

    assert np.median([place(rows=150, strength=0.2, seed=seed) for seed in range(9)]) == 0
    assert place(rows=1000, strength=3, shape="u-shaped") >= 2


def test_works_in_scikit_learns_tools(veteran):
    X, y = veteran
    pipeline = make_pipeline(sk.SignificanceSelector(), sk.SurvivalSVM(sk.EnsembleKernel(sk.AFT())))
    grid = {"survivalsvm__alpha": [0.01, 1], "survivalsvm__kernel__regression__dist": ["weibull"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_estimator_[-1].kernel_.regression_.dist_ == "weibull"
    assert pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.predict(X).tolist()


def test_threads_give_the_same_models(veteran):
    def fit(kernel):
        return sk.SurvivalSVM(kernel).fit(*veteran).predict(veteran[0]).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, KERNELS * 2)) == [fit(kernel) for kernel in KERNELS] * 2


@pytest.mark.parametrize("kernel", KERNELS[:4])
@pytest.mark.parametrize("rank_ratio", [1, 0.5])
def test_the_sksurv_solver_fits_the_same_model(simulated, kernel, rank_ratio):
    X, y = simulated[0].assign(same=1), simulated[1]
    exact = sk.SurvivalSVM(kernel, "cv", alphas=[0.001, 0.01], cv=2, rank_ratio=rank_ratio)
    with warnings.catch_warnings(action="ignore", category=sk.RWarning):
        peer = clone(exact).set_params(solver="sksurv").fit(X[:60], y[:60])
        exact.set_params(alpha=peer.alpha_).fit(X[:60], y[:60])
    assert peer.converged_
    assert peer.objective_ == pytest.approx(exact.objective_, rel=1e-6)
    assert peer.explain(X).to_numpy() == pytest.approx(exact.explain(X).to_numpy(), abs=1e-3)
    if rank_ratio < 1:
        assert peer.predict_time(X) == pytest.approx(exact.predict_time(X), rel=1e-2)


@pytest.mark.parametrize("kernel", [sk.EnsembleKernel(), sk.PairwiseKernel("linear", sk.CoxPH())])
def test_the_sksurv_solver_tunes_on_weights_that_saw_no_held_out_outcome(kernel):
    X, y, _, _ = sk.make_cohort(60, strength=0, units="standard")
    X, settings = X.select_dtypes(float), {"alpha": "cv", "alphas": [0.001], "cv": 3}
    theirs = sk.SurvivalSVM(kernel, solver="sksurv", **settings).fit(X, y).cv_scores_.item()
    if isinstance(kernel, sk.EnsembleKernel):
        assert theirs == pytest.approx(
            sk.SurvivalSVM(kernel, **settings).fit(X, y).cv_scores_.item(), abs=0.005
        )
    else:
        folds, refit = make_folds(3, y["event"], 0), sk.SurvivalSVM(kernel, 0.001)
        assert theirs == pytest.approx(cross_val_score(refit, X, y, cv=folds).mean(), abs=0.02)


def test_flat_curves_come_with_a_warning():
    noise = (sk.make_cohort(100, strength=0, seed=seed)[:2] for seed in range(10))
    fits = ((sk.SurvivalSVM().fit(X, y), X, y) for X, y in noise)
    model, X, _ = min(fits, key=lambda fit: sk.concordance(fit[2], fit[0].out_of_fold_risk()))
    with pytest.warns(sk.DataWarning, match="no better than chance"):
        assert model.predict_survival(X, 500).nunique().item() == 1


def test_predict_is_always_a_risk(veteran):
    X, y = veteran
    for ratio in (0, 0.5):
        model = sk.SurvivalSVM(rank_ratio=ratio).fit(X, y)
        assert model.score(X, y) == sk.concordance(y, -model.predict_time(X)) > 0.7
    with pytest.raises(sk.DataError, match="only ranks"):
        sk.SurvivalSVM().fit(X, y).predict_time(X)


def test_a_kernel_that_mixes_variables():
    X, y, _, _ = sk.make_cohort(400, shape="interaction", strength=3, noise=0)
    X = X[["marker", "sex"]]
    model = sk.SurvivalSVM("rbf", 0.01).fit(X[:100], y[:100])
    assert (
        model.score(X[100:], y[100:])
        > sk.SurvivalSVM().fit(X[:100], y[:100]).score(X[100:], y[100:]) + 0.05
    )
    assert (
        pickle.loads(pickle.dumps(model))
        .predict_survival(X, 100)
        .equals(model.predict_survival(X, 100))
    )
    for refused in (lambda: model.explain(X), lambda: model.save("model.json")):
        with pytest.raises(sk.DataError, match="not additive"):
            refused()


def test_warns_when_scikit_survival_stops_short(simulated):
    X, y = simulated
    with pytest.warns(ConvergenceWarning, match="above the optimum"):
        model = sk.SurvivalSVM(sk.PairwiseKernel("poly", gamma=30), 10).fit(X[:60], y[:60])
    assert not model.converged_


def test_refuses_a_gram_matrix_that_would_not_fit():
    X, y, _, _ = sk.make_cohort(400_000, noise=0)
    for refused in (lambda: sk.SurvivalSVM("rbf").fit(X, y), lambda: sk.ClinicalKernel().fit(X)(X)):
        with pytest.raises(sk.DataError, match="GB of memory"):
            refused()


@pytest.mark.parametrize(
    "model", [sk.CoxPH(), sk.SurvivalSVM(), sk.SurvivalSVM(sk.EnsembleKernel(), 0.1)]
)
def test_the_forms_of_a_curve_agree(veteran, model):
    X, y = veteran
    model = clone(model).fit(X, y)
    curves, hazards = (
        model.predict_survival_function(X),
        model.predict_cumulative_hazard_function(X),
    )
    assert (curves.shape, type(curves[0]), curves[0](0)) == ((137,), StepFunction, 1)
    assert curves[3]([0.5, 90, 999]) == pytest.approx(
        model.predict_survival(X, [0.5, 90, 999]).iloc[3]
    )
    assert curves[3](90) == pytest.approx(np.exp(-hazards[3](90)))
    median = model.predict_median_survival(X)[3]
    assert curves[3](median) <= 0.5 < curves[3](median - 0.5)
    assert (np.diff(model.predict_survival_function(X, return_array=True)) <= 0).all()
    with pytest.raises(sk.DataError, match="followed from 0 to 999"):
        model.predict_survival(X, [1000])


# The curves assume proportional hazards in the score, which a log-normal truth does not have.
@pytest.mark.parametrize(("truth", "error"), [("cox", 0.04), ("aft", 0.07)])
def test_curves_are_near_the_truth(truth, error):
    train, test = (
        sk.make_cohort(2000, truth=truth, shape="u-shaped", seed=seed) for seed in (0, 1)
    )
    predicted = (
        sk.SurvivalSVM().fit(train.X, train.y).predict_survival(test.X, [300, 900]).to_numpy()
    )
    errors = predicted - test.survival([300, 900])
    assert np.abs(errors).mean() < error
    fifths = np.array_split(errors[np.argsort(predicted[:, 0])], 5)
    assert max(np.abs(fifth.mean(axis=0)).max() for fifth in fifths) < 1.2 * error


def test_an_overfitted_model_has_cautious_curves():
    X, y, _, _ = sk.make_cohort(200, strength=0, noise=20)
    model = sk.SurvivalSVM(sk.EnsembleKernel(per="range"), 10).fit(X, y)
    assert sk.concordance(y, model.out_of_fold_risk()) < 0.58 < 0.85 < model.score(X, y)
    assert model.predict_survival(X, [600]).std().item() < 0.06


def test_calibration_is_coxph_on_the_out_of_fold_scores(veteran):
    X, y = veteran
    model = sk.SurvivalSVM().fit(X, y)
    cox = sk.CoxPH().fit(model.out_of_fold_risk()[:, None], y)
    expected = cox.predict_survival(model.predict(X)[:, None], [30, 200])
    assert model.predict_survival(X, [30, 200]).to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-6
    )


def test_later_changes_to_the_training_rows_do_not_reach_the_curves(simulated):
    X, y = simulated[0].copy(), simulated[1].copy()
    model = sk.SurvivalSVM().fit(X, y)
    X.loc[:, "age"], y["time"] = 0.0, 1
    expected = sk.SurvivalSVM().fit(*simulated).predict_survival(simulated[0], 300)
    assert model.predict_survival(simulated[0], 300).equals(expected)


def test_risk_groups(simulated):
    X, y = simulated
    model = sk.SurvivalSVM().fit(X, y)
    assert np.bincount(model.predict_risk_group(X, 4)).tolist() == [0, 30, 30, 30, 30]
    assert model.predict_risk_group(X.iloc[[model.predict(X).argmax()]]) == [3]
    with pytest.raises(sk.DataError, match="from 2 to 10"):
        model.predict_risk_group(X, 11)


def test_one_event_predicts_risks_but_no_curves(veteran):
    X, y = veteran[0], sk.make_target(veteran[1]["time"], np.arange(137) == 0)
    model = pickle.loads(pickle.dumps(sk.SurvivalSVM(alpha=1).fit(X, y)))
    assert model.score(X, y) > 0.5
    with pytest.raises(sk.DataError, match="cannot be calibrated"):
        model.predict_survival(X, 10)
