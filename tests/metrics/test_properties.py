import numpy as np
import pytest

import survkern as sk
from survkern import metrics
from survkern.cohort.outcome import Outcome
from survkern.metrics.c_index import concordances
from tests.metrics.cohorts import simulated

WITH_INFLUENCE = [metrics.auc, metrics.brier, metrics.scaled_brier, metrics.observed_expected]
MEASURES = [metrics.harrell_c, metrics.uno_c, *WITH_INFLUENCE, metrics.slope, metrics.ici]


@pytest.mark.parametrize("measure", [metrics.harrell_c, *WITH_INFLUENCE])
@pytest.mark.parametrize("entry", [False, True])
def test_an_influence_is_the_derivative_by_the_patients_weight(measure, entry):
    d, y = simulated(60, tied=True, competing=True, entry=entry)
    found, step = measure(y, d.q, 4, d.w), 1e-6
    moved = [measure(y, d.q, 4, d.w * (1 + step * (d.index == i))).estimate for i in d.index]
    as_score = measure in WITH_INFLUENCE[:3]
    influence = found.influence * np.sqrt(1 - as_score / len(d))
    np.testing.assert_allclose(influence, (np.array(moved) - found.estimate) / step, atol=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
def test_whole_weights_are_repeated_rows_in_one_cluster(measure):
    d, y = simulated(competing=True, entry=True)
    weight = (d.w - 0.5).round().abs().astype(int)
    assert set(weight) == {0, 1, 2}
    rows = d.index.repeat(weight)
    weighted, repeated = measure(y, d.q, 4, weight), measure(y[rows], d.q[rows], 4, groups=rows)
    assert weighted.estimate == pytest.approx(repeated.estimate, abs=1e-9)
    assert weighted.se == pytest.approx(repeated.se, rel=0.01)


def test_censoring_and_late_entry_do_not_move_the_weighted_measures():
    random, n = np.random.default_rng(0), 60_000
    x = random.normal(size=n)
    rates = np.array([np.exp(x) / 8, np.exp(-x / 2) / 10])
    ends = random.exponential(size=(2, n)) / rates
    time, cause = ends.min(axis=0), 1 + ends.argmin(axis=0)
    p = rates[0] / rates.sum(axis=0) * -np.expm1(-4 * rates.sum(axis=0))
    entry = random.uniform(0, 4, n) * (random.random(n) < 0.7)
    stop = entry + random.exponential(5, n)
    seen = entry < time
    y = sk.make_target(
        np.minimum(time, stop)[seen], (cause * (time < stop))[seen], 1, 0, entry[seen]
    )
    whole = sk.make_target(time, cause, 1, 0)
    for measure in [metrics.uno_c, *WITH_INFLUENCE, metrics.slope]:
        found = measure(y, p[seen], 4)
        assert abs(found.estimate - measure(whole, p, 4).estimate) < 3 * found.se < 0.06
    assert metrics.uno_c(whole, p, 4).estimate == pytest.approx(
        metrics.harrell_c(whole, p, 4).estimate
    )
    assert metrics.ici(y, p[seen], 4).estimate < 0.01
    benefits = [metrics.net_benefit(a, b, 4).loc[:0.6] for a, b in [(y, p[seen]), (whole, p)]]
    np.testing.assert_allclose(*benefits, atol=0.015)


def test_strata_are_ranked_apart():
    d, y = simulated(80, tied=True, entry=True)
    t, stratum = d.time.to_numpy(), d.id.to_numpy() % 3
    later = (t > t[:, None]) | ((t == t[:, None]) & ~y["event"])
    pairs = y["event"][:, None] & later & (y["entry"] < t[:, None]) & (stratum == stratum[:, None])
    right = (np.sign(np.subtract.outer(d.p.to_numpy(), d.p.to_numpy())) + 1) / 2
    found = concordances(d.p.to_numpy()[None], Outcome.read(y)._replace(stratum=stratum))
    assert found == pytest.approx([right[pairs].mean()])
    alone = Outcome.read(y, None, d.w)._replace(stratum=np.arange(len(d)))
    assert np.isnan(concordances(d.p.to_numpy()[None], alone)).all()


def test_ties_do_not_inflate_the_brier_score():
    d, y = simulated(tied=True)
    assert metrics.brier(y, np.full(len(d), 0.5), 4).estimate == pytest.approx(0.25)
    scores = [metrics.brier(y, p, time).estimate for p, time in [(d.p, 1), (d.q, 2), (d.p, 5)]]
    integrated = metrics.integrated_brier(y, d[["p", "q", "p"]], [1, 2, 5])
    assert integrated.estimate == pytest.approx(np.trapezoid(scores, [1, 2, 5]) / 4)


@pytest.mark.parametrize("measure", MEASURES)
def test_follow_up_may_be_cut_at_the_horizon(measure):
    d, y = simulated()
    cut = sk.make_target(d.time.clip(upper=0.1 * 3 / 0.3 * 4), d.status * (d.time <= 4))
    assert cut["time"].max() != 4  # But for rounding.
    found, whole = measure(cut, d.q, 4), measure(y, d.q, 4)
    assert (found.estimate, found.se) == pytest.approx((whole.estimate, whole.se))


def test_the_icis_interval_starts_at_zero_only_for_a_calibrated_model():
    d, y = simulated(3000)
    good, bad = metrics.ici(y, d.p, 4), metrics.ici(y, d.p * 0.7, 4)
    assert good.lower == 0 < good.upper < 0.04
    assert bad.upper - 0.05 < bad.lower < 0.3 * d.p.mean() < bad.upper


def test_rounded_and_few_predictions():
    d, y = simulated(2000)
    rounded = d.p.round(1)
    assert {0, 1} <= set(rounded)
    assert metrics.slope(y, rounded, 4).estimate == pytest.approx(1, abs=0.1)
    observed = metrics.aalen_johansen(y, 4).estimate.item()
    assert metrics.ici(y, np.full(2000, 0.2), 4).estimate == pytest.approx(observed - 0.2, abs=1e-3)
    assert metrics.ici(y, np.where(d.p > 0.4, 0.65, 0.23), 4).estimate < 0.03


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y, p: metrics.brier(y, 100 * p, 4), "Divide percentages"),
        (lambda y, p: metrics.auc(y, p[1:], 4), "300 patients"),
        (lambda y, p: metrics.auc(y, p.mask(p.index == 7), 4), "positions 7"),
        (lambda y, p: metrics.auc(y, p, 4000), "follow-up ends at"),
        (lambda y, p: metrics.auc(y, p, 1e-9), "with and without the event"),
        (lambda y, p: metrics.auc(y, p, [4, 5]), "one positive number"),
        (lambda y, p: metrics.slope(y, 0 * p + 0.3, 4), "same prediction"),
        (lambda y, p: metrics.slope(y, p, 4) - metrics.slope(y, p, 4), "no paired"),
        (lambda y, p: metrics.net_benefit(y, p, 4, thresholds=[20]), "thresholds"),
        (lambda y, p: metrics.integrated_brier(y, np.c_[p, p], [4, 2]), "rising times"),
    ],
)
def test_what_cannot_be_measured_is_refused(call, message):
    d, y = simulated()
    with pytest.raises(sk.DataError, match=message):
        call(y, d.p)


def test_a_risk_set_that_empties_before_others_enter():
    y = sk.make_target([1, 5, 6, 7], [1, 1, 0, 1], entry=[0, 2, 2, 2])
    with pytest.raises(sk.DataError, match="before others entered"):
        metrics.brier(y, [0.5] * 4, 5.5)


@pytest.mark.parametrize("measure", MEASURES[:-1])
def test_few_clusters_widen_the_interval_and_one_gives_none(measure):
    d, y = simulated()
    few, one = (measure(y, d.q, 4, groups=d.id % count) for count in (4, 1))
    assert few.upper - few.estimate > 3.6 * few.se > 0  # t with 3 degrees of freedom is 3.18.
    assert one.estimate == few.estimate
    assert np.isnan([one.lower, one.upper]).all()


def test_a_lucky_ici_does_not_claim_more_than_the_data_can():
    for seed in range(20):
        d, y = simulated(100, seed=seed)
        assert metrics.ici(y, d.p, 4).upper > 0.6 * metrics.aalen_johansen(y, 4).se.item()
