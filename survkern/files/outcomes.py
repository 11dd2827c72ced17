"""Reading the time and the event, without guessing which way round the event is."""

import re
import warnings

import pandas as pd

from survkern.cohort.labels import level_key, name_key
from survkern.cohort.target import Target, ask_for_event_value, make_target
from survkern.errors import DataError, DataWarning, listing
from survkern.files import screening
from survkern.files.covariates import as_levels, read_numbers
from survkern.files.tables import Table

# The words for the event, and those for its absence.
_YES_NO = [({"1"}, {"0"}), ({"true", "t"}, {"false", "f"}), ({"yes", "y"}, {"no", "n"})]
_STATES = [
    (
        {"dead", "died", "deceased", "death", "1:deceased"},
        {"alive", "living", "censored", "0:living"},
    ),
    ({"event"}, {"censored", "no event"}),
]
# In such a column, "yes" may well mean that there was no event.
_REVERSED_NAME = re.compile("cens|cnsr|alive|living|surviv|free")
# But in a "survival status" coded 0/1, 1 is by custom the event.
_STATUS_NAME = re.compile(r"(overall.?)?survival.?(status|event)")


def read_outcomes(
    table: Table, time_name: str, event_name: str, event_value: object, drop_invalid: bool
) -> tuple[Table, Target, dict[str, str]]:
    """The table without its invalid rows, the target, and how its two columns were read."""
    if screening.is_date(table.find(time_name)):
        raise DataError(
            f"Column {time_name!r} holds dates. Give the time from entry, such as days."
        )
    time = read_numbers(table.find(time_name), table.decimal)
    event = as_levels(table.find(event_name))
    faults = {
        f"{time.name!r} is missing": time.isna(),
        f"{time.name!r} is negative": time < 0,
        f"{event.name!r} is missing": event.isna(),
    }
    found = "; ".join(
        f"{fault} in row(s) {listing(time.index[rows])}"
        for fault, rows in faults.items()
        if rows.any()
    )
    if found:
        valid = (time >= 0) & event.notna()
        if not (drop_invalid and valid.any()):
            raise DataError(
                f"{found}. Mend them, or leave them out with drop_invalid (--drop-invalid)."
            )
        warnings.warn(f"Left out {(~valid).sum():,} rows: {found}.", DataWarning, stacklevel=2)
        table = Table([column[valid] for column in table.columns], table.decimal)
        time, event = time[valid], event[valid]
    y = make_target(time, event, _event_values(event) if event_value is None else event_value)
    details = {
        "time": f"{time.min():.6g} to {time.max():.6g}",
        "event": _describe(event, pd.Series(y["event"], event.index)),
    }
    return table, y, details


def _event_values(event: pd.Series) -> list[str]:
    """The levels that mean the event, where the coding leaves no doubt."""
    levels = {level_key(level).casefold(): level for level in event.dropna().unique()}
    for coding in (*_STATES, *_YES_NO):
        happened, did_not = coding
        if levels.keys() <= happened | did_not:
            name = name_key(event.name)
            customary = "1" in happened and _STATUS_NAME.fullmatch(name)
            if coding in _YES_NO and _REVERSED_NAME.search(name) and not customary:
                raise ask_for_event_value(event, "is named as if yes could mean no event")
            return [level for key, level in levels.items() if key in happened]
    raise ask_for_event_value(event, "is not coded 0/1, true/false, yes/no or dead/alive")


def _describe(event: pd.Series, happened: pd.Series) -> str:
    """Which values were taken for events, and which for censoring."""
    parts = (("event", event[happened]), ("censored", event[~happened]))
    return "; ".join(
        f"{listing(part.unique())} = {as_} ({len(part):,})" for as_, part in parts if len(part)
    )
