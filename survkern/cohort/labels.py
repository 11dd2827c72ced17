"""How names and levels are written, and when two spellings mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# In a genotype, AA, Aa and aa are three levels. Stage II is not a genotype.
_GENOTYPE = re.compile(r"([a-hj-z])\1", re.IGNORECASE)
# A band such as "40-49" is a level, and so is a code such as "8140/3" or "4a+".
_BAND = r"\d+ ?(-|\u2013|to) ?\d|\d{4}/\d\b|\d[a-eA-E]\d?[+-]?$"
_MEASUREMENT = re.compile(rf"(?!{_BAND})[<>=\u2264\u2265~$\u20ac\u00a3 ]*[+-]?[.,]?\d")


def label(value: object) -> str:
    """A level as text, so that 1, 1.0 and "1" are one level. Booleans are spelt as in R."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def one_or_more(names: Iterable[Any] | int | None) -> list[Any]:
    """Names as a list. A lone name is one name, not a run of letters."""
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def tidy(text: str) -> str:
    """Text without stray spaces or invisible marks, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).split())


def name_key(name: object) -> str:
    """What is left of a column's name when spaces and letter case are set aside."""
    return tidy(str(name)).casefold()


def level_key(text: str) -> str:
    """What is left of a level without spaces, letter case, a full stop or a number's padding."""
    text = re.sub(r"(?<=[^\W\d])\.$", "", unicodedata.normalize("NFKC", tidy(text)))
    if whole := re.fullmatch(r"0*(\d+)([.,]0+)?", text):
        return whole[1]
    return text if _GENOTYPE.fullmatch(text) else text.casefold()


def are_measurements(levels: Sequence[str]) -> bool:
    """Whether levels are really numbers with something added, such as "<5" or "12 kg"."""
    numeric = sum(bool(_MEASUREMENT.match(level)) for level in levels)
    return numeric > max(10, len(levels) / 2)


def level_order(text: str) -> tuple[bool, float, str, str]:
    """A sort key: numbers by value, then text alphabetically, as R orders a factor."""
    is_number = re.fullmatch(NUMBER, text) is not None
    return not is_number, float(text) if is_number else 0.0, text.casefold(), text.swapcase()
