"""Reading dates in any usual spelling, without guessing which part is the day."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survkern.arrays import Floats
from survkern.errors import DataError, quoted
from survkern.files.column import NO_VALUE, Column, matches

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_BREAK = r"[-/.\x{5e74}\x{6708}\x{b144}\x{c6d4}] ?"  # With the East Asian year and month signs.
_WRITTEN = (
    rf"(?:\d{{4}}{_BREAK}\d\d?{_BREAK}\d\d?[.\x{{65e5}}\x{{c77c}}]?|\d\d?{_BREAK}\d\d?{_BREAK}\d{{2,4}}"
    rf"|{_YEAR}[-/]\d\d|\d\d?/{_YEAR}|{_YEAR}[-/ ]{_MONTH}[-/ ]\d\d?"
    rf"|(?:[A-Z][a-z]+,? )?(?:{_DAY}[-/. ]*)?{_MONTH}[-/ ]*(?:{_DAY},? )?\d{{2,4}})"
)
_PACKED = _YEAR + r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_CLOCK = (
    r",?[T :](?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:\.\d+)?)? ?(?P<half>(?i:[ap]m))?"
    r" ?(?:(?P<zh>[+\-]\d\d):?(?P<zm>\d\d)?|[A-Z]{1,4})?"
)


def is_date(column: Column) -> bool:
    """Whether most of a column's values are written as dates."""
    if not column.shows(r"\d\d"):
        return False
    head = column.values[:1000]
    dates = matches(head, f"{_WRITTEN}(?:{_CLOCK})?")
    return bool(2 * dates.sum() > np.count_nonzero(~matches(head, NO_VALUE)))


def is_packed_date(numbers: Floats) -> bool:
    """Whether numbers are dates such as 20191103."""
    if not 19e6 < np.fmin.reduce(numbers) < 21e6:
        return False
    return bool(matches(pa.array(numbers[numbers > 0][:1000]).cast("string"), _PACKED).mean() > 0.9)


def read_days(columns: Sequence[Column], order: str | None) -> list[Floats]:
    """The dates as days since 1970. One order of day and month must suit all the columns."""
    columns = [column.without(NO_VALUE) for column in columns]
    dates = [c.recoded(pc.replace_substring_regex(c.values, f"{_CLOCK}$", "")) for c in columns]
    readings = {
        name: [np.array([_day(text, name) for text in c.values.to_pylist()], float) for c in dates]
        for name in ([order] if order else ORDERS[:2])
    }
    unread = {name: np.isnan(np.concatenate(days)).sum() for name, days in readings.items()}
    best, *rivals = [readings[name] for name in readings if unread[name] == min(unread.values())]
    for k, (column, days) in enumerate(zip(dates, best, strict=True)):
        if (stray := column.by_row(np.isnan(days), False)).any():
            column.check_readable()
            raise DataError(
                f"Column {column.name!r} should hold dates, but has {column.cells(stray)}. "
                f"Mend them, or give the order with --date-order ({quoted(ORDERS)})."
            )
        if rivals and (differ := column.by_row(days != rivals[0][k], False)).any():
            raise DataError(
                f"Column {column.name!r} has {column.cells(differ)}, where the day or the month "
                "may come first. Say which with date_order (--date-order dmy or mdy)."
            )
    whole = [column.by_row(days, np.nan) for column, days in zip(dates, best, strict=True)]
    # A time of day in one column alone would put a death before that morning's diagnosis.
    clocks = [_time_of_day(column) for column in columns]
    if not all((clock > 0).any() for clock in clocks):
        return whole
    return [days + clock for days, clock in zip(whole, clocks, strict=True)]


def _day(text: str, order: str) -> float:
    """One date, or NaN. A date with no day is the middle of its month."""
    if text.isdecimal():  # 20191103, 201911, or 3112019 with its first zero lost.
        year_first = re.fullmatch(rf"({_YEAR})(0[1-9]|1[0-2])(\d\d)?", text)
        packed = year_first or re.fullmatch(r"(\d\d?)(\d\d)(\d{4})", text)
        text = "-".join(filter(None, packed.groups())) if packed else ""
    parts = re.findall(r"\d+", text)
    named = [_MONTHS.index(word[:3].lower()) + 1 for word in re.findall(_MONTH, text)]
    if parts and len(parts[0]) == 4:
        order = "ymd"
    elif parts and len(parts[-1]) == 4 and order == "ymd":
        return np.nan
    fields = order.replace("m", "") if named else order
    if len(parts) == len(fields) - 1 and any(len(part) == 4 for part in parts):
        fields = fields.replace("d", "")
    if len(parts) != len(fields):
        return np.nan
    given = dict(zip(fields, map(int, parts), strict=True))
    year, next_year = given["y"], datetime.date.today().year + 1
    if year < 100:
        year = next_year - (next_year - year) % 100
    try:
        date = datetime.date(year, named[0] if named else given["m"], given.get("d", 15))
    except (ValueError, OverflowError):
        return np.nan
    # Years such as 1111 and 9999 stand for "not known".
    return (date - datetime.date(1970, 1, 1)).days if 1800 <= year < 2300 else np.nan


def _time_of_day(column: Column) -> Floats:
    """As a fraction of a day, in universal time where there is an offset."""
    found = pc.extract_regex(column.values, f"{_CLOCK}$")
    parts = {f.name: part for f, part in zip(found.type, found.flatten(), strict=True)}
    half = np.asarray(pc.utf8_lower(parts.pop("half")))
    h, m, s, zh, zm = (
        np.nan_to_num(pd.to_numeric(np.asarray(part), errors="coerce").astype(float))
        for part in parts.values()
    )
    h = np.where(half == "pm", h % 12 + 12, np.where(half == "am", h % 12, h))
    return column.by_row((h - zh + (m - np.copysign(zm, zh)) / 60 + s / 3600) / 24, 0)
