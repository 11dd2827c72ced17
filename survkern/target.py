"""Outcomes: a time, and whether it ended in the event."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from survkern.arrays import Flags, Floats, Rows
from survkern.errors import DataError, listing, quoted
from survkern.labels import label, level_key
from survkern.limits import LARGEST_NUMBER

Target = NDArray[np.void]


class Outcome(NamedTuple):
    """A target that has been checked."""

    time: Floats
    event: Flags

    @classmethod
    def read(cls, y: Any, rows: int | None = None) -> "Outcome":
        """Check a target, and that it is as long as the covariates."""
        if y is None:
            raise DataError("This estimator requires y to be passed, but the target y is None.")
        names = y.dtype.names if isinstance(y, np.ndarray) and y.ndim == 1 else None
        if names is None or len(names) != 2 or y.dtype[0].kind != "b":
            raise DataError("y must hold (event, time) records. Build it with make_target.")
        if rows is not None and rows != len(y):
            raise DataError(f"X has {rows:,} rows, but y has {len(y):,}.")
        return cls(_checked_times(y[names[1]]), np.ascontiguousarray(y[names[0]]))

    @classmethod
    def for_fitting(cls, y: Any, rows: int) -> "Outcome":
        """As `read`, for a target that something is to be learned from."""
        outcome = cls.read(y, rows)
        if rows == 1:
            raise DataError("Nothing can be learned from 1 sample.")
        if not outcome.event.any():
            raise DataError("There are no events: every patient is censored. Check the coding.")
        first = outcome.time[outcome.event].min()
        if not np.where(outcome.event, outcome.time > first, outcome.time >= first).any():
            raise DataError("There are no comparable pairs: nobody outlives an event.")
        return outcome

    def take(self, rows: Rows) -> "Outcome":
        """The outcomes of some patients."""
        return Outcome(self.time[rows], self.event[rows])

    def positive_time(self) -> Floats:
        """The times, with zeros moved to half the smallest positive time to have a log."""
        positive = self.time > 0
        if not positive.any():
            raise DataError("Every time is zero, so log time cannot be modelled.")
        return np.where(positive, self.time, self.time[positive].min() / 2)

    def merge_near_ties(self) -> "Outcome":
        """Tie the times that differ by rounding alone, by the rule of R's ``aeqSurv``."""
        distinct = np.unique(self.time)
        apart = np.diff(distinct) > np.sqrt(np.finfo(float).eps) * max(1.0, distinct.mean())
        if apart.all():
            return self
        first = np.append(True, apart)
        merged = np.empty_like(self.time)
        order = np.argsort(self.time)
        cuts = distinct[first]
        merged[order] = cuts[np.searchsorted(cuts, self.time[order], "right") - 1]
        return Outcome(merged, self.event)


def make_target(time: ArrayLike, event: ArrayLike, event_value: object = None) -> Target:
    """Build the ``(event, time)`` array that survkern and scikit-survival fit to.

    Parameters
    ----------
    time : array-like
        Time to the event or to censoring, zero or more.
    event : array-like
        0/1 or booleans. Any other coding needs ``event_value``.
    event_value : scalar or list, optional
        The value or values that mean the event happened.

    Examples
    --------
    >>> make_target(time=[5, 8], event=[2, 1], event_value=2)["event"]
    array([ True, False])
    """
    if np.ndim(time) != 1 or np.shape(time) != np.shape(event):
        raise DataError("time and event must be two columns of the same length.")
    indexed = isinstance(time, pd.Series) and isinstance(event, pd.Series)
    if indexed and not pd.Series(time).index.equals(pd.Series(event).index):
        raise DataError("time and event have different indexes, so their rows may not match.")
    y = np.empty(np.shape(time), [("event", "?"), ("time", "f8")])
    y["time"] = _checked_times(time)
    y["event"] = _events(pd.Series(event), event_value)
    return y


def _checked_times(time: Any) -> Floats:
    if not (isinstance(time, np.ndarray) and time.dtype.kind in "iuf"):
        time = pd.Series(time)
        if time.dtype.kind in "mM":
            raise DataError("time must be a number, such as days, not a date or a duration.")
        time = pd.to_numeric(time, errors="coerce").to_numpy(float, na_value=np.nan)
    time = np.ascontiguousarray(time, float)
    usable = (time >= 0) & (time < LARGEST_NUMBER)
    if not usable.all():
        raise DataError(
            "time is missing, negative or not a finite number at positions "
            f"{listing(np.flatnonzero(~usable))} (counting from 0)."
        )
    return time


def _events(event: pd.Series, event_value: object) -> Flags:
    codes, values = pd.factorize(event)
    if (codes < 0).any():
        missing = listing(np.flatnonzero(codes < 0))
        raise DataError(f"event is missing at positions {missing} (counting from 0).")
    keys = [_event_key(value) for value in values]
    if event_value is None:
        if not set(keys) <= {"0", "1"}:
            raise ask_for_event_value(event, "is not coded 0/1")
        return np.isin(keys, ["1"])[codes]
    wanted = list(event_value) if isinstance(event_value, list | tuple | set) else [event_value]
    if absent := [value for value in wanted if _event_key(value) not in keys]:
        raise ask_for_event_value(event, f"never has the value {quoted(absent)}")
    return np.isin(keys, [_event_key(value) for value in wanted])[codes]


def _event_key(value: object) -> str:
    key = level_key(label(value)).casefold()
    return {"true": "1", "false": "0"}.get(key, key)


def ask_for_event_value(event: pd.Series, problem: str) -> DataError:
    """The error for an event column whose coding cannot be taken for granted."""
    counts = event.value_counts()
    found = listing(f"{label(value)[:40]} ({n:,} rows)" for value, n in counts.items() if n)
    name = "The event" if event.name is None else f"The event column {event.name!r}"
    return DataError(
        f"{name} {problem}. Its values are {found}. "
        "Say which means that the event happened with event_value (--event-value)."
    )
