"""Telling covariates from IDs, row numbers, dates and free text."""

import re

import numpy as np
import pandas as pd

_ID_WORDS = (
    "id|ids|mrn|barcode|uuid|identifier|u?subjid|(p|pt|pat|patient|subject|row)(id|no)|seqno"
)
_ID_NAMES = (
    "(patient|pat|pt|subject|participant|case|record|sample|study|hospital|nhs|row)"
    "( (no|nr|num|number|code|name|names))?|(first |last |sur|full )?name|index|obs|no|nr|rownames"
)
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\\.?"
_DATE = (
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|(?:19|20)\d\d[-/]\d\d"
    rf"|\d\d?/(?:19|20)\d\d|(?:\d{{1,2}}[-/. ]*)?{_MONTH}[-/ ]*(?:\d{{1,2}},? )?\d{{2,4}})"
    r"(?:[T ]\d{1,2}:\d\d.*)?"
)
# Such as "<5", "12 kg" or "45%".
_MEASUREMENT = r"[<>=≤≥~$€£ ]*[+\-]?\d[\d.,]*\s*[^\d\s]{0,12}\d?"


def _words(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def named_like_id(name: object) -> bool:
    """Whether a column's name alone suggests that it identifies patients."""
    words = _words(name)
    return bool(re.search(rf"\b({_ID_WORDS})\b", words) or re.fullmatch(_ID_NAMES, words))


def is_id(column: pd.Series) -> bool:
    """Whether a column is named like an ID, and has too many values to be a centre or an arm."""
    return named_like_id(column.name) and column.nunique() > min(50, column.count() / 2)


def is_date(column: pd.Series) -> bool:
    """Whether most of a column is written as dates."""
    return bool(column.dropna().head(1000).astype("str").str.fullmatch(_DATE).mean() > 0.5)


def why_not_numbers(numbers: pd.Series) -> str | None:
    """What a number column is, if it is not a measurement."""
    values = numbers.dropna().to_numpy()
    low, high, count = values.min(), values.max(), len(values)
    if re.search(r"\b(date|dt|dob|datum|fecha)\b", _words(numbers.name)) and low > 3000:
        return "a date"
    if (values != np.floor(values)).any():
        return None
    month, day = values // 100 % 100, values % 100
    if (
        19e6 < low <= high < 21e6
        and ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all()
    ):
        return "a date"
    if count < 10 or len(np.unique(values)) < count:
        return None
    counts_rows = low in (0, 1) and high - low == count - 1
    # Measurements this crowded would have had ties, by the birthday problem.
    crowded = count**2 > 50 * (high - low + 1)
    in_order = count >= 50 and (np.diff(values) > 0).all()
    long_codes = low >= 1e6 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return "a row number or an ID" if counts_rows or crowded or in_order or long_codes else None


def why_not_levels(text: pd.Series) -> str | None:
    """What a text column is, if it is not a set of levels."""
    text = text.dropna().astype("str")
    distinct = text.nunique()
    if is_date(text):
        return "a date"
    if re.search(r"\b(notes?|comments?|remarks?)\b", _words(text.name)):
        return "free text"
    if distinct > max(20, len(text) / 2) or distinct == len(text) >= 8:
        return "an ID or free text"
    return None


def is_spoilt_number(numbers: pd.Series, stray: pd.Series) -> bool:
    """Whether a column with some cells that are not numbers was meant to hold numbers."""
    if numbers.count() >= len(stray) or numbers.nunique() > max(10, stray.nunique()):
        return True
    measurements = stray[stray.astype("str").str.fullmatch(_MEASUREMENT)]
    many = numbers.nunique() + measurements.nunique() > 10
    return bool(many and 2 * len(measurements) > len(stray))
