"""Each row's outcome, and the rows that have none."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.outcome import Labels, Outcome
from survkern.cohort.target import make_target
from survkern.errors import DataError, listing
from survkern.files.events import as_values, event_values, read_event
from survkern.files.roles import Places, Roles
from survkern.files.tables import Table
from survkern.files.times import read_times

_CENSOR_TIME = (
    "If the time of those without the event is in another column, name it with censor_time "
    "(--censor-time)."
)
_BLANK = "If a blank means no event, say so with censored_value (--censored-value '')."


class Outcomes(NamedTuple):
    """The outcomes as the file has them, with gaps."""

    end: Floats
    cause: Rows  # 0 for censoring, 1 for the event, 2 onwards for other causes; -1 for a gap.
    event: pd.Categorical
    joined: Floats | None
    weight: Floats | None
    start: Floats | None  # Where the clock of ``end`` and ``joined`` starts.
    labels: Labels

    def take(self, rows: Rows | Flags) -> "Outcomes":
        """Some of the rows."""
        parts = (np.ndarray, pd.Categorical)
        return Outcomes._make(part[rows] if isinstance(part, parts) else part for part in self)

    @property
    def time(self) -> Floats:
        """The time to the event or to censoring."""
        return self.end if self.start is None else self.end - self.start

    @property
    def entry(self) -> Floats | None:
        """When each patient came under observation, on the scale of `time`."""
        if self.joined is None or self.start is None:
            return self.joined
        return self.joined - self.start

    @property
    def known(self) -> Flags:
        """The rows with both a time and an event."""
        return (self.cause >= 0) & ~np.isnan(self.time)

    def faults(self, table: Table, at: Places) -> dict[str, Flags]:
        """What makes rows invalid, with those rows."""
        faults = {}
        ends = {at.time: self.cause != 0, at.censor_time: self.cause == 0}
        for k, rows in ends.items() if at.censor_time is not None else [(at.time, np.True_)]:
            name = repr(table.names[k or 0])
            start = "" if at.start is None else repr(table.names[at.start])
            missing = f"{name} or {start}" if start else name
            faults[f"{missing} is missing"] = rows & np.isnan(self.time) & (self.cause >= 0)
            faults[f"{name} is " + (f"before {start}" if start else "negative")] = rows & (
                self.time < 0
            )
        faults[f"{table.names[at.event]!r} is missing"] = self.cause < 0
        if self.entry is not None and at.entry is not None:
            name = repr(table.names[at.entry])
            faults[f"{name} is missing or negative"] = ~(self.entry >= 0)
            faults[f"{name} is at or after the time"] = self.entry >= self.time
        if self.weight is not None and at.weights is not None:
            faults[f"{table.names[at.weights]!r} is missing or negative"] = ~(self.weight >= 0)
        return {fault: rows for fault, rows in faults.items() if rows.any()}

    def bias_of_dropping(self, invalid: Flags) -> str:
        """Why these rows cannot be left out, if they depend on the outcome."""
        ended, censored = self.cause > 0, self.cause == 0
        totals = np.array([ended.sum(), censored.sum()])
        lost = np.array([invalid[ended].sum(), invalid[censored].sum()])
        if not totals.all():
            unknown = np.count_nonzero(self.cause < 0)
            if totals[0] and unknown > max(2, totals[0] / 20):
                return f"Leaving them out would leave only events. {_BLANK}"
            return ""
        rates, rate = lost / totals, lost.sum() / totals.sum()
        # Pearson's test, for a difference that is large enough to matter.
        chi_squared = np.ptp(rates) ** 2 / max(rate * (1 - rate) * (1 / totals).sum(), 1e-300)
        differ = np.ptp(rates) > 0.1 and lost.sum() >= 5 and chdtrc(1, chi_squared) < 1e-3
        if not (differ or rates.max() == 1 > rates.min()):
            return ""
        return (
            f"Leaving them out would bias the cohort, since they are {lost[0]:,} of the "
            f"{totals[0]:,} patients with an event and {lost[1]:,} of the {totals[1]:,} without. "
            + (_CENSOR_TIME if rates[1] > rates[0] else "Mend them.")
        )

    def valid(self) -> Outcome:
        """The outcomes as models take them, once no row is invalid."""
        competing = np.maximum(self.cause - 1, 0) if self.labels.competing else None
        return Outcome(self.time, self.cause == 1, competing, self.entry, labels=self.labels)

    def describe_time(self) -> str:
        """The range of the times."""
        return f"{self.time.min():.6g} to {self.time.max():.6g} {self.labels.time_unit}".strip()

    def describe_event(self) -> str:
        """Which values were taken for events, for competing causes and for censoring."""
        parts = {"event": self.cause == 1, "competing": self.cause > 1, "censored": self.cause == 0}
        return "; ".join(
            f"{listing(self.event[rows].unique())} = {meaning} ({rows.sum():,})"
            for meaning, rows in parts.items()
            if rows.any()
        )


def read_outcomes(table: Table, roles: Roles, at: Places, date_order: str | None) -> Outcomes:
    """The outcome's columns. Rows that lack part of it are still there."""
    problems = []
    try:
        event, cause, competing = _read_causes(table, roles, at.event)
    except DataError as error:
        problems.append(str(error))
    try:
        times, unit = read_times(table, at, date_order)
        weight = None if at.weights is None else table.must_be_numbers(at.weights)
    except DataError as error:
        problems.append(str(error))
    if problems:
        raise DataError(" ".join(problems))
    time = times[at.time]
    if at.censor_time is not None:
        otherwise = (cause == 0) | ((cause > 1) & np.isnan(time))
        time = np.where(otherwise, times[at.censor_time], time)
    entry = None if at.entry is None else times[at.entry]
    start = None if at.start is None else times[at.start]
    name = table.names[at.event] if roles.outcome_name is None else roles.outcome_name
    labels = Labels(name, competing, unit if roles.time_unit is None else roles.time_unit)
    return Outcomes(time, cause, event.array, entry, weight, start, labels)


def _read_causes(table: Table, roles: Roles, k: int) -> tuple[pd.Series, Rows, tuple[str, ...]]:
    happened, censored = (as_values(v, table, k) for v in (roles.event_value, roles.censored_value))
    event = read_event(table, k, [*happened, *censored])
    known = event.notna().to_numpy()
    if not known.any():
        raise DataError(f"Column {event.name!r} is empty.")
    happened = happened or event_values(event, censored)
    given = event[known]
    coded = Outcome.read(make_target(pd.Series(0, given.index), given, happened, censored or None))
    cause = np.full(len(event), -1)
    cause[known] = coded.event
    if coded.competing is not None:
        cause[known] += np.where(coded.competing, coded.competing + 1, 0)
    return event, cause, coded.labels.competing
