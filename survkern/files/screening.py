"""Telling covariates from IDs, row numbers, dates and free text."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from survkern.cohort.labels import are_measurements

_NUMBERED = "(id|no|nr|num|number|code|name)"
_PATIENT_NAMES = (
    f"(patient|subject|participant|person) ?{_NUMBERED}?|(p|pt|pat|subj|usubj) ?{_NUMBERED}"
    "|id|mrn|seqn|(bcr )?patient (barcode|uuid)|(nhs|hospital) ?(no|number)"
)
_OTHER_ID_NAMES = (
    r".*\b(id|ids|barcode|uuid|identifier|accession)\b.*"
    f"|(case|record|sample|study|row|seq) ?{_NUMBERED}?"
    "|(first |last |sur|full )?name|index|obs|no|nr|rownames"
)
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\\.?"
)
_DATE = (
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|(?:19|20)\d\d[-/]\d\d"
    rf"|\d\d?/(?:19|20)\d\d|(?:\d{{1,2}}[-/. ]*)?{_MONTH}[-/ ]*(?:\d{{1,2}},? )?\d{{2,4}})"
    r"(?:[T ]\d{1,2}:\d\d.*)?"
)


def _words(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_patients(name: object) -> bool:
    """Whether a column's name says that it identifies patients."""
    return re.fullmatch(_PATIENT_NAMES, _words(name)) is not None


def is_id(column: pd.Series) -> bool:
    """Whether a column is named like an ID, and has too many values to be a centre or an arm."""
    if names_patients(column.name):
        return bool(column.nunique() > min(3, column.count() / 2))
    named = re.fullmatch(_OTHER_ID_NAMES, _words(column.name))
    if (
        not named
        or column.dropna().head(100).astype("str").str.fullmatch(r"-?\d+[.,]\d*[1-9]").any()
    ):
        return False
    return bool(column.nunique() > min(50, column.count() / 2))


def is_date(column: pd.Series) -> bool:
    """Whether most of a column is written as dates."""
    return bool(column.dropna().head(1000).astype("str").str.fullmatch(_DATE).mean() > 0.5)


def reason_to_leave_out(column: pd.Series, read: Callable[[], pd.Series]) -> str | None:
    """What a column is, if it is no covariate. ``read`` gives it as numbers or levels."""
    if not column.name:
        return "row names, or data with no heading"
    if not column.count():
        return "empty"
    if is_id(column):
        return "an ID"
    if is_date(column):
        return "a date"
    if (values := read()).dtype.kind == "f":
        return _why_not_numbers(values) if values.count() else "empty"
    return None if values.cat.ordered else _why_not_levels(values)


def _why_not_numbers(numbers: pd.Series) -> str | None:
    values = numbers.dropna().to_numpy()
    low, high, count = values.min(), values.max(), len(values)
    if re.search(r"\b(date|dt\b|dob\b|fecha)|(date|datum)\b", _words(numbers.name)) and low > 3000:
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
    long_codes = low >= 1e5 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10).any()
    return "a row number or an ID" if counts_rows or crowded or in_order or long_codes else None


def _why_not_levels(levels: pd.Series) -> str | None:
    distinct, count = levels.nunique(), levels.count()
    if re.search(r"\b(notes?|comments?|remarks?)\b", _words(levels.name)):
        return "free text"
    if distinct > max(20, count / 2) or distinct == count >= 8:
        return "an ID or free text"
    return None


def is_spoilt_number(numbers: pd.Series, stray: pd.Series) -> bool:
    """Whether a column with some cells that are not numbers was meant to hold numbers."""
    if numbers.count() >= len(stray):
        return True
    levels = [*map(str, numbers.dropna().unique()[:5000]), *map(str, stray.unique()[:5000])]
    return are_measurements(levels)
