import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sksurv.functions import StepFunction

import survkern as sk
from survkern.catalogue import MODELS
from survkern.cohort.splits import make_folds
from tests.references import dense_solution, in_r

KERNELS = [
    None,
    sk.LinearKernel(),
    sk.ClinicalKernel(),
    sk.EnsembleKernel(),
    sk.EnsembleKernel(sk.AFT()),
]
EVERY = [
    sk.CoxPH(),
    sk.CoxPH(splines=True),
    sk.AFT(),
    sk.KernelCox(),
    *(sk.SurvivalSVM(kernel, "cv") for kernel in KERNELS),
]


@pytest.mark.parametrize("model", EVERY)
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


@pytest.mark.parametrize("model", EVERY)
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
    "perfect": lambda X, y: (X.assign(leak=1000 + np.log1p(y["time"])), y),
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
     {"kernel": "clinicle"}, {"kernel": "sigmoid"}, {"interactions": "all"}, {"interactions": [("age", "age")]}, {"kernel": sk.ClinicalKernel}, {"kernel": sk.EnsembleKernel("cox")},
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
    folds = make_folds(3, y["event"], 0)
    X, settings = X.select_dtypes(float), {"alpha": "cv", "alphas": [0.001], "cv": folds}
    theirs = sk.SurvivalSVM(kernel, solver="sksurv", **settings).fit(X, y).cv_scores_.item()
    if isinstance(kernel, sk.EnsembleKernel):
        assert theirs == pytest.approx(
            sk.SurvivalSVM(kernel, **settings).fit(X, y).cv_scores_.item(), abs=0.005
        )
    else:
        refit = sk.SurvivalSVM(kernel, 0.001)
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
    (X, y), kernel = simulated, sk.PairwiseKernel("poly", gamma=30)
    with pytest.warns(ConvergenceWarning, match="above the optimum"):
        model = sk.SurvivalSVM(kernel, 10, solver="sksurv", curves=False).fit(X[:60], y[:60])
    assert not model.converged_
    assert (
        sk.SurvivalSVM(kernel, 10, curves=False).fit(X[:60], y[:60]).objective_ < model.objective_
    )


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
    assert (curves.shape, isinstance(curves[0], StepFunction), curves[0](0)) == ((137,), True, 1)
    assert curves[3]([0.5, 90, 999]) == pytest.approx(
        model.predict_survival(X, [0.5, 90, 999]).iloc[3]
    )
    assert curves[3](90) == pytest.approx(np.exp(-hazards[3](90)))
    median = model.predict_median_survival(X)[3]
    assert curves[3](median) - 1e-12 <= 0.5 < curves[3](median - 0.5)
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


def test_calibration_is_coxph_on_the_out_of_fold_scores_shrunk_by_its_error(veteran):
    X, y = veteran
    model = sk.SurvivalSVM().fit(X, y)
    held_out, (slope,) = model.out_of_fold_risk(), model.calibration_.slopes
    cox = sk.CoxPH().fit(held_out[:, None], y).summary().squeeze()
    assert slope == pytest.approx(cox["coef"] * (1 - 2 / cox["z"] ** 2))
    times = model.calibration_.baselines[0].times[2:5]  # Between them, the hazard is even.
    expected = in_r(
        "fit <- coxph(Surv(time, event) ~ x, d, init = 1, iter.max = 0); "
        f"summary(survfit(fit, data.frame(x = 0)), times = c({', '.join(map(str, times))}))$surv",
        d=pd.DataFrame({"time": y["time"], "event": 1 * y["event"], "x": slope * held_out}),
    )
    assert model.survival_of_risk(np.zeros(1), times)[0] == pytest.approx(expected["x"], abs=1e-8)


def test_pure_noise_gives_nearly_flat_curves():
    spreads = []
    for seed in range(100):
        X, y, _, _ = sk.make_cohort(150, strength=0, seed=seed)
        with warnings.catch_warnings(action="ignore"):
            spreads.append(sk.SurvivalSVM().fit(X, y).predict_survival(X, 600).std().item())
    assert np.mean(np.array(spreads) < 1e-12) > 0.7
    assert np.mean(spreads) < 0.015


def test_the_fit_is_all_done_in_fit(veteran, monkeypatch):
    X, y = veteran
    model = sk.SurvivalSVM().fit(X, y)
    expected, filters = model.predict_survival(X, 100), list(warnings.filters)
    monkeypatch.setattr("survkern.solver.problem.follow_path", None)
    model.set_params(alpha=1e6, kernel="linear", random_state=5)
    with ThreadPoolExecutor(4) as pool:
        curves = list(pool.map(lambda m: m.predict_survival(X, 100), [copy.copy(model)] * 8))
    assert all(each.equals(expected) for each in curves)
    assert warnings.filters == filters
    model.save("model.json")
    assert sk.load_model("model.json").alpha == "auto"


@pytest.mark.parametrize("selector", [None, sk.SignificanceSelector(level=1)])
def test_calibration_uses_the_users_folds(veteran, selector):
    X, y = veteran
    folds = [(np.arange(90), np.arange(90, 137))]
    model = sk.SurvivalSVM("linear", 0.001, cv=folds, selector=selector).fit(X, y)
    held_out = model.out_of_fold_risk()
    assert np.isnan(held_out[:90]).all()
    alone = sk.SurvivalSVM("linear", 0.001).fit(X[:90], y[:90]).predict(X[90:])
    assert np.corrcoef(held_out[90:], alone)[0, 1] > (0.999999 if selector else 0.99)


def test_without_curves_the_risks_are_the_same(veteran):
    X, y = veteran
    model = sk.SurvivalSVM(curves=False).fit(X, y)
    assert model.predict(X).tolist() == sk.SurvivalSVM().fit(X, y).predict(X).tolist()
    for refused in (lambda: model.predict_survival(X, 9), lambda: model.predict_risk_group(X)):
        with pytest.raises(sk.DataError, match="curves=False"):
            refused()


@pytest.mark.parametrize("name", ["linear", "clinical", "cox_range"])
def test_a_kernels_name_means_what_it_does_in_compare(veteran, name):
    named, listed = sk.SurvivalSVM(name, "cv").fit(*veteran), MODELS[name]().fit(*veteran)
    assert named.predict(veteran[0]).tolist() == listed.predict(veteran[0]).tolist()


def test_scikit_learns_habits(veteran):
    X, y = veteran
    for seed in (None, np.random.RandomState(0)):
        assert sk.SurvivalSVM(random_state=seed).fit(X, y).score(X, y) > 0.7
    model = sk.SurvivalSVM(selector=VarianceThreshold(50)).fit(X, y)
    assert list(model.effects_) == ["karno", "diagtime", "age"]


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"solver": "sksurv", "alpha": 0.01}])
def test_tied_events_are_not_ranked_by_the_order_of_the_rows(veteran, settings):
    X, y = veteran[0], sk.make_target(np.ceil(veteran[1]["time"] / 91), veteran[1]["event"])
    up = np.argsort(X["age"].to_numpy(), stable=True)
    first, second = (
        sk.SurvivalSVM(curves=False, **settings).fit(X.iloc[k], y[k]).predict(X)
        for k in (up, up[::-1])
    )
    assert first == pytest.approx(second, abs=1e-9)


def test_any_gram_matrix_is_solved_on_harrells_pairs(veteran):
    X, y = (
        veteran[0][:60],
        sk.make_target(np.ceil(veteran[1]["time"] / 91), veteran[1]["event"])[:60],
    )
    model = sk.SurvivalSVM("rbf", 0.1).fit(X, y)
    objective, risk = dense_solution(model.kernel_(X), y, 0.1)
    assert model.objective_ == pytest.approx(objective, rel=1e-9)
    assert model.predict(X) == pytest.approx(risk - risk.mean(), abs=1e-6)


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


def test_one_time_can_be_ranked_but_not_regressed():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = sk.make_target(np.full(60, 2.0), X.sum(axis=1) > 0)
    assert sk.SurvivalSVM(rank_ratio=0.5).fit(X, y).score(X, y) > 0.9
    with pytest.raises(sk.DataError, match="nothing to regress"):
        sk.SurvivalSVM(rank_ratio=0).fit(X, y)
