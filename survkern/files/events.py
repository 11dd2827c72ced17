"""Reading the event, without guessing which way round it is."""

import re
from collections.abc import Sequence

import pandas as pd

from survkern.cohort.labels import label, level_key, name_key
from survkern.cohort.target import ask_for_event_value
from survkern.files.column import NO_VALUE, matches
from survkern.files.covariates import as_levels
from survkern.files.tables import Table

_DEAD, _ALIVE = {"dead", "died", "deceased", "death"}, {"alive", "living", "censored"}
# The words for the event, and those for its absence.
_YES_NO = [({"1"}, {"0"}), ({"true", "t"}, {"false", "f"}), ({"yes", "y"}, {"no", "n"})]
_STATES = [(_DEAD, _ALIVE), ({"event"}, {"censored", "no event"})]
# In such a column, "yes" may well mean that there was no event.
_REVERSED_NAME = re.compile("cens|cnsr|alive|living|surviv|free")
# But in a "survival status" coded 0/1, 1 is by custom the event.
_STATUS_NAME = re.compile(r"(overall.?)?survival.?(status|event)")
BLANK = "(blank)"


def as_values(given: object, table: Table, k: int) -> list[str]:
    """The values that the user named. A code stands for its value label, and "" for a blank."""
    several = pd.api.types.is_list_like(given)
    values = [] if given is None else [label(value) for value in (given if several else [given])]  # type: ignore[attr-defined]
    labelled = k in table.grid.labels and table.column(k).ordered is not None
    names = table.grid.labels[k].names if labelled else {}
    return [names.get(value, value) or BLANK for value in values]


def read_event(table: Table, k: int, named: Sequence[str]) -> pd.Series:
    """The event column's levels. A word such as "Not Reported" is a gap, unless it is ``named``."""
    column = table.column(k, named)
    keys = set(map(level_key, named))
    unnamed = [level_key(value) not in keys for value in column.values[:1000].to_pylist()]
    if len(unnamed) == len(column.values):
        column = column.recoded(column.values, matches(column.values, NO_VALUE) & unnamed)
    event = pd.Series(as_levels(column), name=column.name)
    return event.cat.add_categories(BLANK).fillna(BLANK) if BLANK in named else event


def event_values(event: pd.Series, censored: Sequence[str]) -> list[str]:
    """The levels that mean the event, where the coding leaves no doubt."""
    levels = {level_key(level).casefold(): level for level in event.dropna().unique()}
    rest = levels.keys() - {level_key(value).casefold() for value in censored}
    if censored and len(rest) == 1 < len(levels):
        return [levels[key] for key in rest]
    # cBioPortal writes the code before the word, as in "1:Recurred".
    coded = {key: re.fullmatch(r"([01]) ?: ?(.+)", key) for key in levels}
    if all(m and m[2] not in (_ALIVE if m[1] == "1" else _DEAD) for m in coded.values()):
        return [level for key, level in levels.items() if key.startswith("1")]
    for coding in (*_STATES, *_YES_NO):
        happened, did_not = coding
        if levels.keys() <= happened | did_not:
            name = name_key(event.name)
            customary = "1" in happened and _STATUS_NAME.fullmatch(name)
            if coding in _YES_NO and _REVERSED_NAME.search(name) and not customary:
                raise ask_for_event_value(event, "is named as if yes could mean no event")
            return [level for key, level in levels.items() if key in happened]
    raise ask_for_event_value(event, "is not coded 0/1, true/false, yes/no or dead/alive")
