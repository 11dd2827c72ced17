import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cohort.cohort import Cohort
from survkern.cohort.leaks import find_leaks, is_entry_time, refuse_leaks
from survkern.cohort.outcome import Outcome


def simulate(rows, seed=0, median=900):
    """Exponential survival, in a study that takes patients for ten years and then closes."""
    random = np.random.default_rng(seed)
    joined, death = random.uniform(0, 3650, rows), random.exponential(median, rows)
    return Outcome(np.ceil(np.minimum(death, 3650 - joined)), death < 3650 - joined), joined, random


def evidence(x, outcome, levels=None):
    return find_leaks(["x"], [np.asarray(x, float)], {"x": levels} if levels else {}, outcome).get(
        "x"
    )


LEAKS = {
    "whole months": (lambda t, e, r: t // 30, "equals the time, in another unit"),
    "years to two places": (lambda t, e, r: (t / 365).round(2), "equals the time, in another unit"),
    "hours": (lambda t, e, r: 24 * t, "equals the time, in another unit"),
    "a second endpoint": (lambda t, e, r: np.where(r.random(len(t)) < 0.5, t, t * r.random(len(t))), "equals the time in"),
    "its logarithm": (lambda t, e, r: -np.log(t), "correlation with the time is -1.000"),
    "long survivors": (lambda t, e, r: t > 500, "2 bands"),
    "the event": (lambda t, e, r: 2 - e, "no events where it is 2|tells who"),
    "missing if alive": (lambda t, e, r: np.where(e, r.random(len(t)), np.nan), "it is missing|tells who"),
    "a code if alive": (lambda t, e, r: np.where(e, 50 * r.random(len(t)), 999), "it is 999|tells who"),
}  # fmt: skip


@pytest.mark.parametrize("rows", [100, 2000])
@pytest.mark.parametrize("kind", LEAKS)
def test_leaks_are_found(kind, rows):
    (outcome, _, random), (make, expected) = simulate(rows), LEAKS[kind]
    found = evidence(make(outcome.time, outcome.event, random), outcome)
    assert any(words in found for words in expected.split("|"))


def test_copies_are_found_in_twenty_rows():
    outcome = simulate(20, median=2500)[0]
    assert evidence(outcome.event, outcome)
    assert evidence(outcome.time / 7, outcome)


def test_part_of_the_events_and_a_copy_with_slips():
    outcome, _, random = simulate(1000, median=2500)
    cause = outcome.event & (random.random(1000) < 0.4)
    assert evidence(cause, outcome, ["other", "cancer"]).startswith(
        "only events where it is 'cancer'"
    )
    assert "tells who had the event in 98%" in evidence(
        outcome.event ^ (np.arange(1000) < 20), outcome
    )


def test_a_flag_for_any_cause_is_found():
    outcome, _, random = simulate(300)
    other = outcome.event & (random.random(300) < 0.9)
    competing = outcome._replace(event=outcome.event & ~other, competing=other.astype(int))
    assert evidence(outcome.event, competing)


@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize("median", [100, 900, 20_000])
def test_the_year_of_diagnosis_is_no_leak(rows, median):
    outcome, joined, _ = simulate(rows, median=median)
    year = joined // 365
    assert evidence(2000 + year, outcome) is None
    assert evidence(joined, outcome) is None
    assert evidence(year, outcome, [str(2000 + k) for k in range(10)]) is None
    assert evidence(year // 5, outcome, ["2000-2004", "2005-2009"]) is None


@pytest.mark.parametrize("rows", [100, 5000])
def test_strong_predictors_are_no_leaks(rows):
    random = np.random.default_rng(1)
    grave, score = random.random(rows) < 0.4, random.normal(size=rows)
    for log_hazard, x in ((3 * grave, grave), (2 * score, score), (score, score.round())):
        death, leaving = random.exponential(np.exp(-1.0 * log_hazard)), random.uniform(1, 4, rows)
        assert evidence(x, Outcome(np.minimum(death, leaving), death < leaving)) is None


def test_the_age_at_entry_is_no_leak_on_the_scale_of_age():
    outcome, _, random = simulate(500, median=200)
    age = random.integers(30, 90, 500).astype(float)
    on_scale = outcome._replace(time=age + outcome.time / 365, entry=age)
    assert evidence(age, on_scale) is None
    assert evidence(on_scale.time, on_scale)
    assert evidence(outcome.time, on_scale)


@pytest.mark.parametrize("rows", [15, 60])
def test_one_leak_among_many_genes_is_the_only_alarm(rows):
    outcome, _, random = simulate(rows)
    outcome = outcome._replace(time=np.ceil(outcome.time / 30))
    genes = [random.normal(8, 2, (rows, 10_000)), random.poisson(0.5, (rows, 10_000)).astype(float)]
    assert list(find_leaks(range(20_001), [*genes, outcome.time * 30], {}, outcome)) == [20_000]


def test_entry_times():
    outcome, _, random = simulate(200)
    entry = np.where(np.arange(200) % 9, outcome.time * random.random(200), np.nan)
    assert is_entry_time(entry, outcome)
    assert not is_entry_time(entry, outcome._replace(entry=np.zeros(200)))
    for x in (
        random.random(200),
        random.uniform(0, 90, 200),
        np.full(200, np.nan),
        outcome.time,
        -entry,
    ):
        assert not is_entry_time(x, outcome)


def test_a_checked_cohort_is_refused_unless_the_suspects_are_kept():
    outcome, _, random = simulate(300, median=2500)
    cause = np.where(outcome.event, random.choice(["heart", "tumour"], 300), "none")
    X = pd.DataFrame(
        {"g1": random.random(300), "g2": np.log(outcome.time), "age": random.random(300)}
    )
    X["cause"] = pd.Categorical(cause, ["heart", "none", "tumour"], ordered=True)
    y, blocks = outcome.to_target(), {"genes": ["g1", "g2"]}
    with pytest.raises(
        sk.DataError, match=r"away: 'cause' \(no events where it is 'none'.*'g2' \(its rank"
    ):
        refuse_leaks(Cohort.read(X, y, blocks=blocks))
    X.attrs["survkern.keep"] = ("cause", "g2")
    refuse_leaks(Cohort.read(X, y, blocks=blocks))
