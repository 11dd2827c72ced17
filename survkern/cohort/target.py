"""Building the target ``y`` from a time and an event column of any coding."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from survkern.cohort.labels import label, level_key, level_order
from survkern.cohort.outcome import Labels, Outcome, check_entry, checked_times
from survkern.errors import DataError, listing, quoted

Target = NDArray[np.void]
MOST_CAUSES = 10


def make_target(
    time: ArrayLike,
    event: ArrayLike,
    event_value: object = None,
    censored_value: object = None,
    entry: ArrayLike | None = None,
    *,
    outcome_name: str = "",
    time_unit: str = "",
) -> Target:
    """Build the ``(event, time)`` array that survkern and scikit-survival fit to.

    Parameters
    ----------
    time : array-like
        Time to the event or to censoring, zero or more.
    event : array-like
        0/1 or booleans. Any other coding needs ``event_value``.
    event_value : scalar or list, optional
        The value or values that mean the event of interest happened.
    censored_value : scalar or list, optional
        The value or values that mean censoring. It is needed when ``event_value``
        leaves more than one code. Each code in neither is a competing cause.
    entry : array-like, optional
        When each patient came under observation, on the same scale as ``time``.
    outcome_name, time_unit : str, optional
        Such as ``"relapse"`` and ``"years"``. Models record them, for their plots and reports.

    Examples
    --------
    >>> make_target(time=[5, 8], event=[2, 1], event_value=2)["event"]
    array([ True, False])
    >>> make_target([5, 8, 9], [1, 2, 0], event_value=1, censored_value=0)["competing"].tolist()
    [0, 1, 0]
    """
    given = [part for part in (time, event, entry) if part is not None]
    if np.ndim(time) != 1 or any(np.shape(part) != np.shape(time) for part in given):
        raise DataError("time, event and any entry must be columns of the same length.")
    indexes = [part.index for part in given if isinstance(part, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DataError("The columns have different indexes, so their rows may not match.")
    times = checked_times(time)
    entries = None if entry is None else checked_times(entry, "entry")
    if entries is not None:
        check_entry(entries, times)
    cause, others = _causes(pd.Series(event), event_value, censored_value)
    competing = np.maximum(cause - 1, 0) if others else None
    labels = Labels(str(outcome_name), others, str(time_unit))
    return Outcome(times, cause == 1, competing, entries, labels=labels).to_target()


def _causes(
    event: pd.Series, event_value: object, censored_value: object
) -> tuple[Any, tuple[str, ...]]:
    """0 for censoring, 1 for the event and 2 onwards for the other causes; and their names."""
    codes, values = pd.factorize(event)
    if (codes < 0).any():
        missing = listing(np.flatnonzero(codes < 0))
        raise DataError(f"event is missing at positions {missing} (counting from 0).")
    keys = [_event_key(value) for value in values]
    names = dict(zip(keys, map(label, values), strict=True))
    if event_value is None and not names.keys() <= {"0", "1"}:
        raise ask_for_event_value(event, "is not coded 0/1")
    happened = {"1"} if event_value is None else _keys(event_value)
    if event_value is not None and (absent := happened - names.keys()):
        raise ask_for_event_value(event, f"never has the value {listing(sorted(absent))}")
    rest = names.keys() - happened
    if censored_value is None and len(rest) > 1:
        raise DataError(
            f"{_describe(event, 'has more than two codes')} Say which means censored with "
            "censored_value (--censored-value). Any other code is then a competing cause. "
            "List every other code as censored only if none of them prevents the event."
        )
    censored = rest if censored_value is None else _keys(censored_value)
    if both := censored & happened:
        raise DataError(f"{quoted(sorted(both))} cannot mean both the event and censoring.")
    # A customary 0 may be absent because nobody was censored. Anything else absent is a slip.
    if rest and not censored & rest and censored != {"0"}:
        raise DataError(_describe(event, f"never has the censored value {quoted(censored)}"))
    others = sorted(rest - censored, key=level_order)
    if len(others) >= MOST_CAUSES:
        raise DataError(_describe(event, f"has more than the limit of {MOST_CAUSES} causes"))
    number = dict.fromkeys(happened, 1) | {key: k for k, key in enumerate(others, 2)}
    table = np.array([number.get(key, 0) for key in keys], np.intp)
    return table[codes], tuple(names[key] for key in others)


def _keys(given: object) -> set[str]:
    several = isinstance(given, list | tuple | set | np.ndarray)
    return {_event_key(value) for value in (given if several else [given])}  # type: ignore[attr-defined]


def _event_key(value: object) -> str:
    key = level_key(label(value)).casefold()
    return {"true": "1", "false": "0"}.get(key, key)


def _describe(event: pd.Series, problem: str) -> str:
    counts = event.value_counts()
    found = listing(f"{label(value)[:40]} ({n:,} rows)" for value, n in counts.items() if n)
    name = "The event" if event.name is None else f"The event column {event.name!r}"
    return f"{name} {problem}. Its values are {found}."


def ask_for_event_value(event: pd.Series, problem: str) -> DataError:
    """The error for an event column whose coding cannot be taken for granted."""
    more = ", and which means censored with censored_value (--censored-value)"
    return DataError(
        f"{_describe(event, problem)} Say which means that the event happened with event_value "
        f"(--event-value){more if event.nunique() > 2 else ''}."
    )
