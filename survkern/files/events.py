"""Reading an event column, without guessing which way round it is."""

import re

import pandas as pd

from survkern.errors import listing
from survkern.labels import level_key, name_key
from survkern.target import ask_for_event_value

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
_REVERSED_NAME = re.compile(
    r"cens|cnsr|alive|living|survive|survivor|surviving|free(?!.*(surv|status|event))"
)


def event_values(event: pd.Series) -> list[str]:
    """The levels that mean the event, where the coding leaves no doubt."""
    levels = {level_key(level).casefold(): level for level in event.dropna().unique()}
    for coding in (*_STATES, *_YES_NO):
        happened, did_not = coding
        if levels.keys() <= happened | did_not:
            if coding in _YES_NO and _REVERSED_NAME.search(name_key(event.name)):
                raise ask_for_event_value(event, "is named as if yes could mean no event")
            return [level for key, level in levels.items() if key in happened]
    raise ask_for_event_value(event, "is not coded 0/1, true/false, yes/no or dead/alive")


def describe_events(event: pd.Series, happened: pd.Series) -> str:
    """Which values were taken for events, and which for censoring."""
    parts = (("event", event[happened]), ("censored", event[~happened]))
    return "; ".join(
        f"{listing(part.unique())} = {as_} ({len(part):,})" for as_, part in parts if len(part)
    )
