import numpy as np
import pytest

from survkern.cohort.outcome import Outcome
from survkern.cohort.repeats import alike_rows


def simulate(rows, levels, step, effect=0.5, seed=0):
    random = np.random.default_rng(seed)
    columns = [random.integers(k, size=rows).astype(float) for k in levels]
    death = random.exponential(900 * np.exp(-effect * columns[0]))
    leaving = np.minimum(random.uniform(0, 4000, rows), 2000)
    return columns, Outcome(np.ceil(np.minimum(death, leaving) / step), death < leaving), random


@pytest.mark.parametrize("step", [1, 90])
def test_a_bootstrap_resample(step):
    columns, outcome, random = simulate(500, [2, 4, 50, 1000, 1000], step)
    columns[3][::7] = np.nan
    assert alike_rows(columns, outcome) is None
    drawn = random.integers(500, size=500)
    number = alike_rows([x[drawn] for x in columns], outcome.take(drawn))
    assert ((number[:, None] == number) == (drawn[:, None] == drawn)).all()
    assert set(number) == set(range(len(set(drawn))))


def test_visits_share_an_outcome_and_some_columns():
    columns, outcome, random = simulate(100, [2, 4, 1000], 1)
    whose = np.repeat(np.arange(100), 3)
    number = alike_rows(
        [*(x[whose] for x in columns), *random.random((5, 300))], outcome.take(whose)
    )
    assert ((number[:, None] == number) == (whose[:, None] == whose)).all()


@pytest.mark.parametrize("rows", [30, 300, 20_000])
@pytest.mark.parametrize("step", [1, 30, 365])
@pytest.mark.parametrize("levels", [[2], [2, 2, 4], [5, 50, 2]])
def test_tied_times_and_few_levels_are_no_repeats(rows, step, levels):
    columns, outcome, _ = simulate(rows, levels, step, effect=3 / levels[0])
    for order in (np.arange(rows), np.lexsort(columns), np.argsort(outcome.time)):
        assert alike_rows([x[order] for x in columns], outcome.take(order)) is None


def test_censoring_that_follows_the_day_of_entry_is_no_repeat():
    random = np.random.default_rng(0)
    joined, death = random.integers(1000, size=3000), random.exponential(20_000, 3000).round()
    outcome = Outcome(np.minimum(death, 1001 - joined), death < 1001 - joined)
    assert alike_rows([joined * 1.0, random.integers(30, size=3000) * 1.0], outcome) is None
