"""Telling covariates from IDs, row numbers, dates and free text.

A column is left out only if it cannot be a measurement. One that may be either is asked about.
"""

import re
from collections.abc import Sequence

import numpy as np

from survkern.arrays import Floats
from survkern.files import dates
from survkern.files.covariates import holds_numbers
from survkern.files.tables import Table

_NUMBERED = "(id|no|nr|num|number|code|name)"
_PATIENT_NAMES = re.compile(
    f"(patient|subject|participant|person) ?{_NUMBERED}?|(p|pt|pat|subj|usubj) ?{_NUMBERED}"
    "|id|mrn|seqn|(bcr )?patient (barcode|uuid)|(nhs|hospital) ?(no|number)"
)
_ID_NAMES = re.compile(
    rf"{_PATIENT_NAMES.pattern}|.*\b(id|barcode|uuid|identifier)|rownames"
    f"|(case|record|sample|study|row) ?{_NUMBERED}"
)
MAYBE_ID = "perhaps an ID"


def words(name: object) -> str:
    """A name's words, in lower case, with one space between them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_patients(name: object) -> bool:
    """Whether a column's name says that it identifies patients."""
    return _PATIENT_NAMES.fullmatch(words(name)) is not None


def names_an_id(name: object) -> bool:
    """Whether a column's name says that it identifies something."""
    return _ID_NAMES.fullmatch(words(name)) is not None


def screen(table: Table, columns: Sequence[int]) -> dict[int, str]:
    """What each of these columns is, if it is no covariate."""
    plain = np.array([k for k in columns if table.plain[k] and table.names[k]], int)
    # Fractions, and small numbers that repeat, are measurements. That settles most columns.
    head = np.sort(table.numbers[:, :100][plain], axis=1)
    ties = np.count_nonzero(np.diff(head, axis=1) == 0, axis=1) > head.shape[1] / 2
    settled = set(
        plain[(head > np.floor(head)).any(axis=1) | (ties & (head[:, 0] < 1000))].tolist()
    )
    reasons = {k: _reason(table, k) for k in columns if k not in settled}
    return {k: reason for k, reason in reasons.items() if reason}


def _reason(table: Table, k: int) -> str | None:
    if not table.names[k]:
        return "row names, or data with no heading" if table.column(k).filled else "empty"
    if not table.plain[k] and dates.is_date(table.column(k)):
        return "a date"
    if table.plain[k] or holds_numbers(table, k):
        numbers, stray = table.as_numbers(k)
        if not stray.any():
            return _why_not_numbers(table.names[k], numbers[~np.isnan(numbers)])
        if not names_an_id(table.names[k]):
            return None
    column = table.column(k)
    if not column.filled:
        return "empty"
    if re.search(r"\b(notes?|comments?|remarks?)$", words(column.name)):
        return "free text"
    distinct, count = np.count_nonzero(np.bincount(column.codes + 1)[1:]), column.filled
    if names_an_id(column.name) and distinct > count / 2:
        return "an ID"
    many = distinct > max(20, count / 2) or distinct == count >= 8
    return "an ID or free text" if many and not column.ordered else None


def _why_not_numbers(name: str, values: Floats) -> str | None:
    if not len(values):
        return "empty"
    low, high, count = values.min(), values.max(), len(values)
    if low > 3000 and (dates.is_packed_date(values) or re.search(r"date\b", words(name))):
        return "a date"
    if (values > np.floor(values)).any():
        return None
    distinct = np.count_nonzero(np.diff(np.sort(values))) + 1
    if distinct > count / 2 and names_an_id(name):
        return "an ID"
    if count < 10 or distinct < count:
        return None
    in_order = (np.diff(values) > 0).all()
    if in_order and low in (0, 1) and high - low == count - 1:
        return "a row number"
    # Measurements this crowded would have had ties, by the birthday problem.
    crowded = count**2 > 50 * (high - low + 1) or high - low == count - 1
    long_codes = low >= 1e5 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return MAYBE_ID if in_order or crowded or long_codes else None
