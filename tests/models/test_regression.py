import os
import pickle
import signal
import sys
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern import r
from survkern.r import session
from survkern.r.backport import Backported
from tests.references import in_python, in_r

VETERAN = "v <- transform(veteran, trt = factor(trt), prior = factor(prior)); "


def test_cox_is_plain_coxph(veteran):
    expected = in_r(VETERAN + "summary(coxph(Surv(time, status) ~ ., v))$coefficients")
    model = sk.CoxPH().fit(*veteran)
    assert list(model.coef_.index) == list(expected.index)
    for ours, theirs in (
        (model.coef_, "coef"),
        (model.se_, "se(coef)"),
        (model.p_values_, "Pr(>|z|)"),
    ):
        assert ours.to_numpy() == pytest.approx(expected[theirs], abs=1e-8)
    assert model.summary()["exp(coef)"].to_numpy() == pytest.approx(expected["exp(coef)"])


@pytest.mark.parametrize("dist", r.AFT_FAMILIES)
def test_aft_is_plain_survreg(veteran, dist):
    fit = VETERAN + f"fit <- survreg(Surv(time, status) ~ ., v, dist = '{dist}'); "
    expected = in_r(fit + "cbind(summary(fit)$table, aic = AIC(fit), "
                    "median = predict(fit, v[1, ], type = 'quantile', p = 0.5), "
                    "s = 1 - psurvreg(100, predict(fit, v[1, ], type = 'lp'), fit$scale, fit$dist))")  # fmt: skip
    X, y = veteran
    model = sk.AFT(dist).fit(X, y)
    ours = model.summary().loc[expected.index, ["coef", "se", "z", "p"]]
    assert ours.to_numpy() == pytest.approx(expected.iloc[:, :4].to_numpy(), abs=1e-8)
    first = [
        model.aic_,
        model.predict_median_survival(X)[0],
        model.predict_survival(X, 100).iloc[0, 0],
    ]
    assert first == pytest.approx(expected.iloc[0, 4:].tolist())
    assert model.score(X, y) > 0.7


def test_auto_takes_the_lowest_aic(lung):
    aic = {dist: sk.AFT(dist).fit(*lung).aic_ for dist in r.AFT_FAMILIES}
    assert sk.AFT().fit(*lung).dist_ == min(aic, key=aic.get)


def test_cox_curves_are_survfits(veteran):
    expected = in_r(VETERAN + "t(summary(survfit(coxph(Surv(time, status) ~ ., v), v[1:3, ]), "
                    "times = c(0, 8, 100, 500))$surv)")  # fmt: skip
    ours = sk.CoxPH().fit(*veteran).predict_survival(veteran[0][:3], [0, 8, 100, 500])
    assert ours.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-8)


def test_gaps_are_filled_and_reported_or_dropped_as_r_does(lung):
    model = "coef(coxph(Surv(time, status) ~ ., d))"
    expected = in_r(
        f"d <- lung[-1]; complete <- {model}; "
        "d[] <- lapply(d, function(x) replace(x, is.na(x), median(x, na.rm = TRUE))); "
        f"cbind(complete, filled = {model})"
    )
    with pytest.warns(sk.MissingValueWarning, match=r"'meal.cal' \(47\).*Plain R drops"):
        assert sk.CoxPH().fit(*lung).coef_.to_numpy() == pytest.approx(expected["filled"], abs=1e-8)
    complete = sk.CoxPH().fit(*sk.complete_cases(*lung))
    assert complete.coef_.to_numpy() == pytest.approx(expected["complete"], abs=1e-8)


def test_an_ordinal_variable_is_its_rank(simulated):
    X, y = simulated
    ranks = X.assign(stage=X["stage"].cat.codes + 1)
    pd.testing.assert_frame_equal(sk.AFT().fit(X, y).summary(), sk.AFT().fit(ranks, y).summary())


@pytest.mark.parametrize("model", [sk.CoxPH(), sk.AFT()])
@pytest.mark.parametrize(
    "extra", [lambda X: 1.0, lambda X: 2 * X["age"], lambda X: "same", lambda X: np.nan]
)
def test_a_useless_column_is_named_and_changes_nothing(veteran, model, extra):
    X, y = veteran
    expected = model.fit(X, y).predict(X)
    with pytest.warns(sk.RWarning, match="No coefficient for 'extra'"):
        model.fit(X.assign(extra=extra), y)
    assert model.predict(X.assign(extra=extra)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", [sk.CoxPH(), sk.AFT("weibull"), sk.AFT("lognormal")])
def test_separation_names_the_column(veteran, model):
    X, y = veteran
    hostile = 'cured"); stop("x'
    with pytest.warns(sk.RWarning, match=r"effect of 'cured.*may be infinite") as caught:
        model.fit(X.assign(**{"constant": 1, hostile: ~y["event"] & (X.index > 15)}), y)
    assert model.unstable_ == [hostile]
    if isinstance(model, sk.CoxPH):
        assert f"before variable '{hostile}TRUE'" in str(caught[0].message)


def test_times_of_zero(veteran):
    X, y = veteran[0], veteran[1].copy()
    y["time"][:5] = 0
    assert np.isfinite(sk.CoxPH().fit(X, y).coef_).all()
    with pytest.warns(sk.DataWarning, match=r"5 time\(s\) of zero moved to 0.5"):
        moved = sk.AFT().fit(X, y).coef_
    y["time"][:5] = 0.5
    assert moved.equals(sk.AFT().fit(X, y).coef_)


def test_rs_errors_arrive_as_ours():
    X, y = pd.DataFrame({"dose": [1, 2, 3.0]}), sk.make_target([5, 5, 5], [1, 0, 0])
    with pytest.raises(sk.RError, match="survreg could not fit 'dose'"):
        sk.AFT().fit(X, y)
    with pytest.raises(sk.RError, match="R stopped"):
        r.read_dataset("survival", "no such data")


def test_threads_take_turns_in_r(veteran):
    X, y = veteran

    def fit(k):
        return sk.AFT().fit(X[k:], y[k:]).coef_.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(12))) == [fit(k) for k in range(12)]


def test_starting_r_leaves_the_library_path_to_child_processes_as_it_was():
    code = "import os, survkern as sk; sk.load_dataset('lung'); print(os.getenv('LD_LIBRARY_PATH'))"
    assert in_python(code, env={**os.environ, "LD_LIBRARY_PATH": "mine"}).stdout == "mine\n"


def test_r_can_start_in_a_thread():
    code = "import survkern as sk, concurrent.futures as f; "
    done = in_python(
        code + "print(f.ThreadPoolExecutor().submit(sk.load_dataset, 'lung').result()[0].shape)"
    )
    assert (done.stdout, done.stderr) == ("(228, 7)\n", "")


def test_ctrl_c_inside_r_is_raised_and_r_still_works(veteran):
    def press_ctrl_c_in_r():
        with session.session() as started:
            started._r.evalr(f"tools::pskill({os.getpid()}, 2); for (i in 1:1e6) i")

    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_in_r()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert sk.CoxPH().fit(*veteran).score(*veteran) > 0.7


def test_a_missing_r_says_what_to_install(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "nowhere")
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(sk.RError, match="Install R"):
        session.Session()


def test_only_regressions_start_r(veteran):
    X, y = veteran
    with warnings.catch_warnings(action="error"):
        models = [sk.CoxPH().fit(X, y), sk.SurvivalSVM(sk.EnsembleKernel(sk.AFT())).fit(X, y)]
    Path("models").write_bytes(pickle.dumps((models, X, y)))
    models[1].save("model.json")
    in_python(
        "import pickle, sys; sys.modules['rpy2'] = None; import survkern as sk; "
        "models, X, y = pickle.load(open('models', 'rb')); "
        "models += [sk.load_model('model.json'), sk.SurvivalSVM().fit(X, y)]; "
        "assert all(m.predict_survival(X, [100]).shape == (137, 1) for m in models)"
    )


def test_the_backports_for_older_r_agree_with_rs_own_functions():
    with session.session() as started:
        from rpy2.rinterface_lib import openrlib

        base = started._r.baseenv
        child = started._r.evalr(
            "local({delayedAssign('x', 6 * 7); environment()}, new.env(parent = baseenv()))"
        )
        backported, environment = Backported(openrlib.rlib), child.__sexp__._cdata
        assert backported.Rf_length(backported.Rf_allocLang(3)) == 3
        assert backported.R_ClosureEnv(base["paste"].__sexp__._cdata) == backported.R_BaseNamespace
        assert backported.R_ParentEnv(environment) == base.__sexp__._cdata
        assert (
            backported.REAL(backported.R_getVar(backported.Rf_install(b"x"), environment, False))[0]
            == 42
        )


def test_the_backports_pass_settings_on_to_r():
    library = types.SimpleNamespace()
    Backported(library).R_CStackLimit = 7
    assert library.R_CStackLimit == 7
