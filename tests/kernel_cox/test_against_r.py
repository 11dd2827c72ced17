"""CoxPH, and KernelCox with a vanishing penalty, are coxph, survfit and cox.zph."""

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern import r
from tests.cohorts import FEATURES, study
from tests.references import in_r

CASES = [(), *((feature,) for feature in FEATURES), FEATURES[1:], FEATURES]
TIMES = [0.52, 2, 4]


def models(features):
    strata = "centre" if "strata" in features else None
    return sk.CoxPH(strata=strata), sk.KernelCox("linear", strata, penalty=0)


def case(features):
    """Times are tied, except where survfit is multi-state: its ties are not Efron's steps."""
    return study(200, *features, tick=1e-6 if "competing" in features else 0.05)


def code(features):
    """R's numbers for one case, named by what they are."""
    has = {name: int(name in features) for name in FEATURES}
    robust = ", cluster = group" if has["groups"] else ", cluster = id" * has["weights"]

    def coxph(status, more=""):
        return (
            f"coxph(Surv({'entry, ' * has['entry']}time, {status}) ~ a + b + arm"
            f"{' + strata(centre)' * has['strata']}, d, ties = 'efron'{robust}"
            f"{', weights = weight' * has['weights']}{more})"
        )

    at = f"times = c({', '.join(map(str, TIMES))})"
    lines = [f"d <- d{CASES.index(features)}", f"fit <- {coxph('status == 1')}"]
    parts = "coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), "
    parts += "zph = unname(cox.zph(fit)$table[, 1]), "
    if has["competing"]:
        lines += [f"both <- {coxph('factor(status)', ', id = id')}"]
        lines += [f"s <- summary(survfit(both, d[1, c('a', 'b', 'arm')]), {at})"]
        rows = "as.integer(s$strata) == as.integer(d$centre[1])" if has["strata"] else "TRUE"
        parts += f"state = c(s$pstate[{rows}, 1, ])"
    else:
        for kind in ("log", "log-log"):
            lines += [f"`{kind}` <- summary(survfit(fit, d[1, ], conf.type = '{kind}'), {at})"]
        parts += (
            "state = log$surv, limits = c(log$lower, log$upper, `log-log`$lower, `log-log`$upper)"
        )
    return f"local({{{'; '.join(lines)}; c({parts})}})"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    frames = {}
    for k, features in enumerate(CASES):
        X, y, options = case(features)
        names = y.dtype.names
        frames[f"d{k}"] = X.assign(
            time=y["time"],
            status=y["event"] + 2 * (y["competing"] if "competing" in names else 0),
            entry=y["entry"] if "entry" in names else 0,
            weight=options.get("sample_weight", 1),
            group=options.get("groups", 0),
            id=range(200),
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("r"))
        cases = ", ".join(f"case{k} = {code(features)}" for k, features in enumerate(CASES))
        return in_r(f"c({cases})", **frames)["x"]


@pytest.mark.parametrize("features", CASES, ids="+".join)
def test_each_feature_and_all_at_once(expected, features):
    X, y, options = case(features)

    def theirs(what):
        return pytest.approx(expected.filter(like=f"case{CASES.index(features)}.{what}"), abs=1e-6)

    for model in models(features):
        model.fit(X, y, **options)
        ratios = np.log(
            pd.concat(
                [
                    model.hazard_ratios("a", 1, 0),
                    model.hazard_ratios("b", 1, 0),
                    model.hazard_ratios("arm", ["q", "r"]),
                ]
            )
        )
        assert ratios["hazard_ratio"].to_numpy() == theirs("coef")
        assert (ratios["upper"] - ratios["lower"]).to_numpy() / 2 / 1.959963984540054 == theirs(
            "se"
        )
        test = model.proportional_hazards_test(X, y, options.get("sample_weight"))
        assert (test["chisq"].to_numpy(), test["df"].tolist()) == (theirs("zph"), [1, 1, 2, 4])
        states = [model.predict_survival(X[:1], TIMES)]
        if "competing" in features:
            states += [model.predict_incidence(X[:1], TIMES, cause=cause) for cause in (None, 2)]
            assert sum(states).to_numpy() == pytest.approx(1, abs=1e-14)
        else:
            limits = [
                model.survival_interval(X[:1], TIMES, conf_type=k) for k in ("log", "log-log")
            ]
            assert np.ravel(limits) == theirs("limits")
        assert np.ravel(states) == theirs("state")


@pytest.mark.parametrize("model", models(()))
def test_six_patients_by_hand(model):
    """Therneau and Grambsch's first test case, with Efron's ties.

    The hazard ratio r solves r^3 - 23 r - 30 = 0. At x = 0 the hazard steps by 1 / (3r + 3),
    then by 1 / (r + 3) + 2 / (r + 5) for the tie, and then by 1.
    """
    X, y = (
        pd.DataFrame({"x": [1, 1, 1, 0, 0, 0]}),
        sk.make_target([1, 1, 6, 6, 8, 9], [1, 0, 1, 1, 0, 1]),
    )
    ratio = np.roots([1, 0, -23, -30]).max()
    steps = [1 / (3 * ratio + 3), 1 / (ratio + 3) + 2 / (ratio + 5), 1]
    assert model.fit(X, y).hazard_ratios("x", 1, 0)["hazard_ratio"].item() == pytest.approx(ratio)
    assert model.predict_survival(X[3:4], [1, 6, 9]).iloc[0].tolist() == pytest.approx(
        np.exp(-np.cumsum(steps))
    )


@pytest.mark.filterwarnings("ignore:Few patients had entered")
@pytest.mark.parametrize("model", models(()))
def test_delayed_entry_and_weights_by_hand(model):
    """Their second and third test cases, whose Efron estimates are -0.0211 and 0.87260425."""
    entry, time = [1, 2, 5, 2, 1, 7, 3, 4, 8, 8], [2, 3, 6, 7, 8, 9, 9, 9, 14, 17]
    X = pd.DataFrame({"x": [1, 0, 0, 1, 0, 1, 1, 1, 0, 0]})
    model.fit(X, sk.make_target(time, [1] * 7 + [0] * 3, entry=entry))
    assert np.log(model.hazard_ratios("x", 1, 0).iloc[0, 0]) == pytest.approx(-0.0211, abs=5e-5)
    X = pd.DataFrame({"x": [2, 0, 1, 1, 0, 1, 0, 1, 0]})
    y = sk.make_target([1, 1, 2, 2, 2, 2, 3, 4, 5], [1, 0, 1, 1, 1, 0, 0, 1, 0])
    model.fit(X, y, sample_weight=[1, 2, 3, 4, 3, 2, 1, 2, 1])
    assert np.log(model.hazard_ratios("x", 1, 0).iloc[0, 0]) == pytest.approx(0.87260425, abs=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "clinical", "rbf"])
def test_a_fixed_penalty_gives_the_plain_dense_solution(kernel):
    """Newton's method on the Gram matrix's dual coefficients, with every risk set listed."""
    X, y, _ = study(90, tick=1e-9)
    X = X.assign(a=X["a"].round().clip(-1, 1), b=(X["b"] / 10).round().clip(4, 6))
    model = sk.KernelCox(kernel, penalty=2.0).fit(X, y)
    gram, risk = model.kernel_(X), np.zeros(90)
    at_risk = y["time"] >= y["time"][y["event"], None]
    for _ in range(20):
        shares = at_risk * np.exp(risk) / (at_risk @ np.exp(risk))[:, None]
        information = np.diag(shares.sum(axis=0)) - shares.T @ shares
        pull = y["event"] - shares.sum(axis=0) + information @ risk
        risk = gram @ np.linalg.solve(information @ gram + 2 * np.eye(90), pull)
    assert model.predict(X) == pytest.approx(risk - risk.mean(), abs=1e-7)


def test_tied_causes_have_the_hazards_of_their_own_cox_models():
    X, y, _ = study(200, "competing")
    expected = in_r(
        "h <- sapply(1:2, function(k) diff(c(0, survfit(coxph(Surv(time, status == k) ~ a, d), d[1, ])$cumhaz))); "
        "any <- rowSums(h); sum((exp(any - cumsum(any)) * h[, 1] / any * (1 - exp(-any)))[any > 0])",
        d=X.assign(time=y["time"], status=y["event"] + 2 * y["competing"]),
    )
    model = sk.CoxPH().fit(X[["a"]], y)
    assert model.predict_incidence(X[:1], y["time"].max()).iloc[0, 0] == pytest.approx(
        expected["x"].item()
    )


def test_splines_are_rs_natural_splines(veteran):
    X, y = veteran[0][["karno", "age"]], veteran[1]
    model = sk.CoxPH(splines=True).fit(X, y)
    terms = (
        f"splines::ns({name}, knots = c({k[1]}, {k[2]}), Boundary.knots = c({k[0]}, {k[3]}))"
        for name, k in ((name, effect.knots) for name, effect in model.effects_.items())
    )
    expected = in_r(
        f"fit <- coxph(Surv(time, status) ~ {' + '.join(terms)}, veteran); "
        "cbind(predict(fit), c(summary(survfit(fit, veteran), times = 100)$std.err))"
    )
    assert model.predict(X) == pytest.approx(expected.iloc[:, 0], abs=1e-7)
    low, survival = (
        model.survival_interval(X, 100, conf_type="log")[0],
        model.predict_survival(X, 100),
    )
    error = np.log(survival / low) / 1.959963984540054 * survival
    assert error.to_numpy().ravel() == pytest.approx(expected.iloc[:, 1], abs=1e-7)


def test_times_that_differ_by_rounding_are_tied_in_the_curves():
    X, y, _ = study(200, tick=0.1)
    age = X["b"].round(1)
    d = X.assign(time=(age + y["time"]) - age, status=1 * y["event"])
    assert d["time"].nunique() > d["time"].round(6).nunique()
    expected = in_r(
        "summary(survfit(coxph(Surv(time, status) ~ a, d), d[1, ]), times = 1:3 / 10)$surv", d=d
    )
    model = sk.CoxPH().fit(X[["a"]], sk.make_target(d["time"], d["status"]))
    assert model.predict_survival(X[:1], [0.1, 0.2, 0.3]).iloc[0].tolist() == pytest.approx(
        expected["x"]
    )


def test_explanations_are_rs_terms_centred_on_the_sample(veteran):
    expected = in_r(
        "terms <- predict(coxph(Surv(time, status) ~ celltype + karno, veteran), type = 'terms'); "
        "scale(terms, scale = FALSE)"
    )
    X = veteran[0][["celltype", "karno"]]
    assert sk.CoxPH().fit(X, veteran[1]).explain(X).to_numpy() == pytest.approx(expected.to_numpy())


def test_survival_from_a_later_time_and_the_restricted_mean(veteran):
    X, y = veteran[0][["karno"]], veteran[1]
    expected = in_r(
        "fit <- coxph(Surv(time, status) ~ karno, veteran); "
        "later <- summary(survfit(fit, veteran[1, ], start.time = 50.5), times = 200); "
        "c(later$surv, later$lower, later$upper, "
        "summary(survfit(fit, veteran[1, ]), rmean = 300)$table[['rmean']])"
    )
    model = sk.CoxPH().fit(X, y)
    ours = [
        model.predict_survival(X[:1], 200, given=50.5),
        *model.survival_interval(X[:1], 200, 50.5, conf_type="log"),
    ]
    ours = [*np.ravel(ours), *model.predict_restricted_mean(X[:1], 300)]
    assert ours == pytest.approx(expected["x"].tolist())


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.CoxPH(), sk.SurvivalSVM()])
def test_progression_in_mgus2_allows_for_death(model):
    d = r.read_dataset("survival", "mgus2")
    time, status = d.ptime.where(d.pstat == 1, d.futime), np.where(d.pstat == 1, 1, 2 * d.death)
    X = d[["age", "sex", "mspike"]]
    with pytest.raises(sk.DataError, match="censored_value"):
        sk.make_target(time, status, event_value=1)
    incidence = model.fit(X, sk.make_target(time, status, 1, 0)).predict_incidence(X, [120, 240])
    assert incidence.mean().tolist() == pytest.approx([0.0637, 0.0998], abs=0.006)


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.CoxPH()])
def test_survival_in_myeloma_allows_for_delayed_entry(model):
    d = r.read_dataset("survival", "myeloma").query("futime > entry")
    with pytest.raises(sk.DataError, match="'entry' never exceeds the time"):
        model.fit(d[["year", "entry"]], sk.make_target(d.futime, d.death))
    model.fit(d[["year"]], sk.make_target(d.futime, d.death, entry=d.entry))
    assert model.predict_survival(d, 5 * 365.25).mean().item() == pytest.approx(0.2156, abs=0.015)


def test_two_eyes_of_one_patient_are_one_cluster():
    d = r.read_dataset("survival", "diabetic")
    X, y = d[["trt", "age", "risk", "laser", "eye"]], sk.make_target(d.time, d.status)
    assert sk.CoxPH().fit(X, y, groups=d.id).se_["trt"] == pytest.approx(0.153, abs=5e-4)
    assert sk.CoxPH().fit(X.set_index(d.id), y).se_["trt"] == pytest.approx(0.153, abs=5e-4)
    assert sk.CoxPH().fit(X, y).se_["trt"] == pytest.approx(0.170, abs=5e-4)
    expected = in_r(
        "summary(survreg(Surv(time, status) ~ trt + age, diabetic, cluster = id))$table"
    )
    aft = sk.AFT("weibull").fit(X[["trt", "age"]], y, groups=d.id).summary()
    assert aft.loc[expected.index, "se"].tolist() == pytest.approx(expected.iloc[:, 1].tolist())
