import itertools

import numpy as np
import pandas as pd
import pytest

from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood, fit_cox
from survkern.solver.risk_sets import RiskSets
from tests.references import in_r


def patients(rows=120, seed=0, tick=0.2):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    d["entry"] = random.integers(0, 4, rows) * 1.0
    d["time"] = d.entry + np.ceil(random.exponential(np.exp(-d.a / 2)) / tick)
    return d.assign(
        event=random.random(rows) < 0.7,
        stratum=random.integers(0, 3, rows),
        weight=random.uniform(0.5, 3, rows),
        group=random.integers(0, 40, rows),
    )


def test_every_combination_of_features_is_coxph():
    d, cases = patients(), list(itertools.product([0, 1], repeat=4))
    calls = (
        f"coxph(Surv({'entry, ' * e}time, event) ~ a + b{' + strata(stratum)' * s}, d"
        f"{', weights = weight' * w}{', cluster = group' * g}{', id = 1:120' * (w > g)})"
        for e, s, w, g in cases
    )
    expected = in_r(
        f"t(sapply(list({', '.join(calls)}), function(f) c(coef(f), vcov(f), f$loglik[2])))",
        d=d.astype({"event": int}),
    )
    for used, theirs in zip(cases, expected.to_numpy(), strict=True):
        names = itertools.compress(("entry", "stratum", "weight", "group"), used)
        parts = {name: d[name].to_numpy() for name in ("time", "event", *names)}
        fit = fit_cox(d[["a", "b"]].to_numpy(), **parts)
        ours = [*fit.coef, *fit.covariance.ravel(), fit.log_likelihood]
        assert ours == pytest.approx(theirs, abs=1e-7), used


def test_six_patients_by_hand():
    """Therneau and Grambsch's first test case, with Efron's ties and r = exp(beta).

    l = 2 beta - log(3r + 3) - log(r + 3) - log((r + 5) / 2), whose derivative is zero
    where r^3 - 23 r - 30 = 0.
    """
    time, event = np.array([1.0, 1, 6, 6, 8, 9]), np.array([1, 0, 1, 1, 0, 1], bool)
    fit = fit_cox(np.array([[1.0, 1, 1, 0, 0, 0]]).T, time, event)
    r = np.roots([1, 0, -23, -30]).max()
    shares = np.array([r / (r + 1), r / (r + 3), r / (r + 5)])
    assert fit.coef == pytest.approx([np.log(r)])
    assert fit.covariance.item() == pytest.approx(1 / (shares @ (1 - shares)), rel=1e-5)
    assert fit.log_likelihood == pytest.approx(np.log(r * r / (3 * r + 3) / (r + 3) / (r + 5) * 2))


def mixed_features(rows):
    random = np.random.default_rng(1)
    columns = random.integers(0, 5, (rows, 3)).astype(np.uint32)
    return Features(columns, random.random((rows, 3)), 5, random.normal(size=(rows, 2)))


def test_the_score_and_the_information_are_the_derivatives():
    d, features = patients(), mixed_features(120)
    sets = RiskSets.of(
        *(d[name].to_numpy() for name in ("time", "event", "entry", "stratum", "weight"))
    )
    coef, nudges = np.linspace(-0.5, 0.5, 7), 1e-5 * np.eye(7)

    def at(coef):
        return Likelihood.at(sets, features.times(coef))

    def score(coef):
        return features.total(at(coef).residuals())

    slopes = [(at(coef + h).value() - at(coef - h).value()) / 2e-5 for h in nudges]
    curvatures = [(score(coef - h) - score(coef + h)) / 2e-5 for h in nudges]
    assert score(coef) == pytest.approx(slopes, abs=1e-6)
    assert at(coef).information(features) == pytest.approx(np.array(curvatures), abs=1e-6)


@pytest.mark.parametrize("tick", [1e-4, 0.5])
def test_thinned_risk_sets_give_nearly_the_same_information(tick):
    d, features = patients(20_000, tick=tick), mixed_features(20_000)
    sets = RiskSets.of(
        *(d[name].to_numpy() for name in ("time", "event", "entry", "stratum", "weight"))
    )
    exact, (thinned, _) = Likelihood.at(sets, d.a.to_numpy() / 2), sets.thinned(500)
    assert len(thinned.mass) < 700
    ratios = np.linalg.solve(exact.information(features), exact.on(thinned).information(features))
    assert ratios == pytest.approx(np.eye(7), abs=0.01)
