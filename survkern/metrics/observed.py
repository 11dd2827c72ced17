"""What was observed, with no model: Kaplan-Meier, Aalen-Johansen and the length of follow-up."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.arrays import Floats, Rows
from survkern.cohort.outcome import Outcome, checked_times
from survkern.metrics.estimate import Z
from survkern.metrics.life_table import LifeTable
from survkern.metrics.predictions import from_cloglog


def aalen_johansen(
    y: Any,
    times: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """The cumulative incidence of the event of interest; with no other cause, 1 - Kaplan-Meier.

    ``F(t) = sum S(u-) d_1(u) / Y(u)`` over the event times up to ``t`` (Aalen and Johansen,
    1978). The standard error is that of R's ``survfit(robust = TRUE)``, which for plain data is
    Greenwood's. The pointwise 95% band is formed on the scale of ``log(-log(1 - F))``.

    Returns
    -------
    DataFrame
        Columns ``estimate``, ``lower``, ``upper``, ``se`` and ``at_risk`` (a count of rows), by
        time: the given ``times``, or 0, each event time and the end of follow-up. After the
        end of follow-up the estimate is unknown, and NaN.

    Examples
    --------
    >>> y = sk.make_target([1, 2, 3, 4], [2, 1, 0, 1], event_value=1, censored_value=0)
    >>> aalen_johansen(y, times=[2, 4])["estimate"].round(3).tolist()
    [0.25, 0.75]
    """
    outcome = Outcome.read(y, None, sample_weight, groups)
    table, end = LifeTable.of(outcome), outcome.time.max(initial=0)
    at = np.union1d(table.times[1:], [0, end]) if times is None else np.atleast_1d(times)
    at = checked_times(at, "times")
    events = np.bincount(table.last, outcome.weights * outcome.event, len(table.times))
    steps = events * table.mass_per_event()
    row = np.searchsorted(table.times, at, "right") - 1
    risk, se = steps.cumsum().clip(max=1)[row], np.sqrt(_variance(table, steps)[row])
    lower, upper, inside = risk.copy(), risk.copy(), (risk > 0) & (risk < 1 - 1e-12)
    hazard = -np.log1p(-risk[inside])
    margin = Z * se[inside] / ((1 - risk[inside]) * hazard)
    lower[inside], upper[inside] = from_cloglog(np.log(hazard) + np.array([-margin, margin]))
    columns = {"estimate": risk, "lower": lower, "upper": upper, "se": se}
    curve = pd.DataFrame(columns, pd.Index(at, name="time"))
    curve.loc[(at > end) & (table.survival[-1] > 0)] = np.nan
    return curve.assign(at_risk=_at_risk(outcome, at))


def kaplan_meier(
    y: Any,
    times: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """The probability of being free of every event, in a table like that of `aalen_johansen`.

    ``S(t) = prod (1 - d(u) / Y(u))`` over the event times up to ``t`` (Kaplan and Meier, 1958).

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
    >>> kaplan_meier(y, times=[1, 3])["estimate"].round(3).tolist()
    [0.75, 0.375]
    """
    outcome = Outcome.read(y, None, sample_weight, groups)
    risk = aalen_johansen(outcome._replace(event=outcome.ended, competing=None), times)
    return risk.assign(estimate=1 - risk.estimate, lower=1 - risk.upper, upper=1 - risk.lower)


def median_follow_up(y: Any, sample_weight: ArrayLike | None = None) -> float:
    """The median time from entry to censoring, by the reverse Kaplan-Meier method.

    Events of any cause censor the follow-up (Schemper and Smith, 1996). It is NaN if too few
    patients were censored for the curve to reach one half.

    Examples
    --------
    >>> median_follow_up(sk.make_target(time=[1, 2, 3, 4], event=[1, 0, 0, 0]))
    3.0
    """
    outcome = Outcome.read(y, None, sample_weight)
    followed = outcome.time if outcome.entry is None else outcome.time - outcome.entry
    table = LifeTable.of(Outcome(followed, ~outcome.ended, weight=outcome.weight))
    # Where the curve rests at exactly one half, R takes the middle of that stretch.
    reached, passed = (table.times[table.survival < 0.5 + gap] for gap in (1e-9, -1e-9))
    if not len(reached):
        return np.nan
    return float(reached[0] + (passed[0] if len(passed) else followed.max())) / 2


def _at_risk(outcome: Outcome, times: Floats) -> Rows:
    """At time 0, those who enter then are counted."""
    counted = outcome.take(outcome.weights > 0)
    gone = np.searchsorted(np.sort(counted.time), times)
    if counted.entry is None:
        return counted.rows - gone
    return np.searchsorted(np.sort(counted.entry), np.maximum(times, 5e-324)) - gone


def _variance(table: LifeTable, steps: Floats) -> Floats:
    """The sum of the clusters' squared influences on ``F``, in every row of the table at once.

    A patient's influence is ``a + b F(t) + c Q(t)``, where ``(a, b, c)`` changes only at entry
    and at exit. So the variance is a quadratic form in ``(1, F, Q)``, with running sums for its
    coefficients. Here ``Q = F V - U`` is the influence of being at risk from the start.
    """
    outcome, first, last = table.outcome, table.first, table.last
    risk = steps.cumsum()
    v = (table.hazard * table.per_survivor).cumsum()
    u = (steps * table.per_at_risk + risk * table.hazard * table.per_survivor).cumsum()
    any_cause = table.ended * table.per_survivor[last]
    own = outcome.event * table.mass_per_event()[last] + any_cause * risk[last]
    one = np.ones(outcome.rows)
    changes = [(u[first], own - u[last]), (-v[first], v[last] - any_cause), (one, -one)]

    group = np.arange(outcome.rows) if outcome.group is None else outcome.group
    row, group = np.column_stack([first, last]).ravel(), group.repeat(2)
    order = np.argsort(group * len(risk) + row, stable=True)
    row, group = row[order], group[order]
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    start = starts.repeat(np.diff(starts, append=len(row)))
    before, after = [], []
    for pair in changes:
        change = np.column_stack([outcome.weights * part for part in pair]).ravel()[order]
        running = change.cumsum() - change
        before.append(running - running[start])
        after.append(before[-1] + change)

    basis, variance = (1.0, risk, risk * v - u), np.zeros(len(risk))
    for j in range(3):
        for k in range(j + 1):
            sums = np.bincount(row, after[j] * after[k] - before[j] * before[k], len(risk))
            variance += (1 if j == k else 2) * basis[j] * basis[k] * sums.cumsum()
    return variance.clip(min=0)
