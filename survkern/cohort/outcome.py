"""What happened to each patient, and when, once it has been checked."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.limits import LARGEST_NUMBER
from survkern.errors import DataError, UnsupportedError, listing
from survkern.solver.partial_likelihood import Likelihood
from survkern.solver.risk_sets import RiskSets

# What an outcome can have beside a time and an event, as messages name it.
FEATURES = {
    "competing": "competing risks",
    "entry": "delayed entry",
    "stratum": "strata",
    "weight": "case weights",
}


class Labels(NamedTuple):
    """What tables and axes call the outcome. They travel in the metadata of a target's dtype."""

    event: str = ""
    competing: tuple[str, ...] = ()
    time_unit: str = ""


class Outcome(NamedTuple):
    """Everything about each patient but the covariates. A part that was not given is None."""

    time: Floats
    event: Flags  # The event of interest.
    competing: Rows | None = None  # Which other cause ended follow-up, from 1; 0 for none.
    entry: Floats | None = None
    stratum: Rows | None = None
    weight: Floats | None = None
    group: Rows | None = None  # Rows that are not independent share a number, from 0.
    labels: Labels = Labels()

    @classmethod
    def read(
        cls, y: Any, rows: int | None = None, sample_weight: Any = None, groups: Any = None
    ) -> "Outcome":
        """Check a target, and that it is as long as the covariates.

        Times that differ by rounding alone are tied here, once, as R ties them.
        """
        if isinstance(y, Outcome):
            return y
        if y is None:
            raise DataError("This estimator requires y to be passed, but the target y is None.")
        names = list(y.dtype.names or ()) if isinstance(y, np.ndarray) and y.ndim == 1 else []
        if len(names) < 2 or y.dtype[0].kind != "b" or set(names[2:]) - {"competing", "entry"}:
            raise DataError("y must hold (event, time) records. Build it with make_target.")
        if rows is not None and rows != len(y):
            raise DataError(f"X has {rows:,} rows, but y has {len(y):,}.")
        time, entry = checked_times(y[names[1]]), None
        if "entry" in names[2:]:
            time, entry = np.split(_tied(np.append(time, checked_times(y["entry"], "entry"))), 2)
            check_entry(entry, time)
        else:
            time = _tied(time)
        labels = Labels(**(y.dtype.metadata or {}).get("survkern", {}))
        competing = y["competing"].astype(np.intp) if "competing" in names[2:] else None
        if competing is not None and len(labels.competing) < (count := competing.max(initial=0)):
            labels = labels._replace(competing=tuple(f"other {k + 1}" for k in range(count)))
        weight = None if sample_weight is None else _checked_weights(sample_weight, len(y))
        group = None if groups is None else _checked_groups(groups, len(y))
        event = np.ascontiguousarray(y[names[0]])
        return cls(time, event, competing, entry, None, weight, group, labels)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.time)

    @property
    def weights(self) -> Floats:
        """The case weights, which are ones if none were given."""
        return np.ones(self.rows) if self.weight is None else self.weight

    @property
    def ended(self) -> Flags:
        """Who had an event of any cause."""
        return self.event if self.competing is None else self.event | (self.competing > 0)

    def take(self, rows: Rows | Flags) -> "Outcome":
        """The outcomes of some patients."""
        return Outcome._make(part[rows] if isinstance(part, np.ndarray) else part for part in self)

    def by_cause(self) -> list["Outcome"]:
        """One outcome per cause, the event of interest first, with the other causes censored."""
        if self.competing is None:
            return [self]
        others = (self.competing == k + 1 for k in range(len(self.labels.competing)))
        return [self._replace(event=event, competing=None) for event in (self.event, *others)]

    def refuse(self, who: str, *parts: str, instead: str = "KernelCox and CoxPH") -> None:
        """Stop if any of these `FEATURES` is present, since ``who`` would ignore it."""
        if found := [FEATURES[part] for part in parts if getattr(self, part) is not None]:
            raise UnsupportedError(f"{who} cannot honour {' or '.join(found)}. {instead} can.")

    def check_learnable(self) -> None:
        """Refuse outcomes that nothing can be learned from."""
        if self.rows == 1:
            raise DataError("Nothing can be learned from 1 sample.")
        if not self.event.any():
            raise DataError("There are no events: every patient is censored. Check the coding.")
        first = self.time[self.event].min()
        if not np.where(self.event, self.time > first, self.time >= first).any():
            raise DataError("There are no comparable pairs: nobody outlives an event.")

    def risk_sets(self) -> RiskSets:
        """Who is at risk at each event of interest."""
        return RiskSets.of(self.time, self.event, self.entry, self.stratum, self.weight)

    def expected_events(self) -> Floats:
        """Each row's share of the events if no covariate matters, as in the log-rank test."""
        return Likelihood.at(self.risk_sets(), np.zeros(self.rows)).expected()

    def positive_time(self) -> Floats:
        """The times, with zeros moved to half the smallest positive time to have a log."""
        positive = self.time > 0
        if not positive.any():
            raise DataError("Every time is zero, so log time cannot be modelled.")
        return np.where(positive, self.time, self.time[positive].min() / 2)

    def to_target(self) -> Any:
        """The array that `read` takes, and that without entry or causes scikit-survival does."""
        parts: dict[str, Any] = {"event": self.event, "time": self.time}
        if self.competing is not None:
            parts["competing"] = self.competing.astype(np.uint8)
        if self.entry is not None:
            parts["entry"] = self.entry
        dtype = np.dtype([(name, part.dtype) for name, part in parts.items()])
        if any(self.labels):
            dtype = np.dtype(dtype, metadata={"survkern": self.labels._asdict()})
        y = np.empty(self.rows, dtype)
        for name, part in parts.items():
            y[name] = part
        return y


def checked_times(time: Any, name: str = "time") -> Floats:
    """Finite numbers, zero or more."""
    if not (isinstance(time, np.ndarray) and time.dtype.kind in "iuf"):
        time = pd.Series(time)
        if time.dtype.kind in "mM":
            raise DataError(f"{name} must be a number, such as days, not a date or a duration.")
        time = pd.to_numeric(time, errors="coerce").to_numpy(float, na_value=np.nan)
    time = np.ascontiguousarray(time, float)
    _refuse_at(
        ~((time >= 0) & (time < LARGEST_NUMBER)),
        f"{name} is missing, negative or not a finite number",
    )
    return time


def check_entry(entry: Floats, time: Floats) -> None:
    """A patient is at risk after their entry, up to and including their time."""
    _refuse_at(entry >= time, "entry is at or after the time, which leaves no follow-up,")


def _refuse_at(wrong: Flags, problem: str) -> None:
    if wrong.any():
        places = listing(np.flatnonzero(wrong))
        raise DataError(f"{problem} at positions {places} (counting from 0).")


def _tied(time: Floats) -> Floats:
    """Each time, or the first of those within rounding of it, by the rule of R's ``aeqSurv``."""
    distinct = np.unique(time)
    if len(distinct) < 2:
        return time
    apart = np.diff(distinct) > np.sqrt(np.finfo(float).eps) * max(1.0, distinct.mean())
    if apart.all():
        return time
    merged, order, cuts = np.empty_like(time), np.argsort(time), distinct[np.append(True, apart)]
    merged[order] = cuts[np.searchsorted(cuts, time[order], "right") - 1]
    return merged


def _checked_weights(given: Any, rows: int) -> Floats | None:
    if np.shape(given) != (rows,):
        raise DataError(f"sample_weight must be {rows:,} numbers, one for each row.")
    weight = checked_times(np.asarray(given), "sample_weight")
    if not weight.any():
        raise DataError("Every sample_weight is zero.")
    return None if (weight == 1).all() else weight


def _checked_groups(given: Any, rows: int) -> Rows:
    if np.shape(given) != (rows,):
        raise DataError(f"groups must be {rows:,} labels, one for each row.")
    codes = pd.factorize(pd.Series(given))[0]
    _refuse_at(codes < 0, "groups is missing")
    return codes.astype(np.intp)
