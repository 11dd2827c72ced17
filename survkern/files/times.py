"""Reading times as registries store them: durations, or dates with a start."""

import re

import numpy as np

from survkern.arrays import Floats
from survkern.errors import DataError, quoted
from survkern.files import dates
from survkern.files.roles import Places
from survkern.files.screening import words
from survkern.files.tables import Table

_UNITS = {
    "hours": "hours?|hrs",
    "days": r"\w*days|day",
    "weeks": r"\w*weeks|week|wks",
    "months": r"\w*months|month|mos",
    "years": r"\w*years|year|yrs",
}


def read_times(table: Table, at: Places, order: str | None) -> tuple[dict[int, Floats], str]:
    """The time columns by position, as numbers on one scale, and its unit if that is known."""
    places = [k for k in (at.time, at.censor_time, at.entry, at.start) if k is not None]
    written = [k for k in places if not table.plain[k] and dates.is_date(table.column(k))]
    numbers = {k: table.must_be_numbers(k) for k in places if k not in written}
    if at.start is None:
        for k in places:
            if k in written or (k not in at.keep and _are_dates(numbers[k], k, at)):
                raise DataError(_dates_without_start(table.names[k], numbers.get(k)))
        return numbers, _unit(table, places)
    # Six to eight digits are too many for a day number, and too few for seconds.
    packed = [k for k, x in numbers.items() if 1e5 < np.fmax.reduce(x) < 1e8]
    if not written and not packed:
        day_numbers = np.fmin.reduce(numbers[at.start]) > 3000 and numbers[at.start].max() < 1e5
        return numbers, "days" if day_numbers else _unit(table, places, strict=False)
    days = dates.read_days([table.column(k) for k in places], order)
    return dict(zip(places, days, strict=True)), "days"


def _are_dates(x: Floats, k: int, at: Places) -> bool:
    """Durations start near zero. Ages, which go with an entry time, need not."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    far = at.entry is None and k == at.time and low > max(1000, high / 4) and len(x) >= 5
    return bool(far) or dates.is_packed_date(x)


def _dates_without_start(name: str, x: Floats | None) -> str:
    remedy = "Name the column in which follow-up starts with start (--start)"
    if x is None:
        return f"Column {name!r} holds dates. {remedy}."
    return (
        f"Column {name!r} seems to hold dates: it runs from {np.nanmin(x):.10g} to "
        f"{np.nanmax(x):.10g}, nowhere near zero. {remedy}. If they are ages, give entry "
        "(--entry); if they are durations, insist with keep (--keep)."
    )


def _unit(table: Table, places: list[int], strict: bool = True) -> str:
    """The unit that the columns' names agree on."""
    named = {}
    for k in places:
        said = [u for u, p in _UNITS.items() if re.search(rf"\b({p})\b", words(table.names[k]))]
        if len(said) == 1:
            named[table.names[k]] = said[0]
    if len(units := set(named.values())) > 1 and strict:
        raise DataError(f"Columns {quoted(named)} seem to be in different units. Convert one.")
    return units.pop() if len(units) == 1 else ""
