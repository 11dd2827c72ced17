"""The errors and warnings that survkern raises, and the phrases that they share."""

import difflib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet = ContextVar("quiet", default=False)
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class SurvkernError(Exception):
    """Any error whose message is written for the user."""

    def __str__(self) -> str:
        return printable(super().__str__())


class DataError(SurvkernError, ValueError):
    """The data, a file or a setting cannot be used as it is."""


class UnsupportedError(DataError):
    """A model cannot honour part of its input, such as a weight, and another model can."""


class RError(SurvkernError, RuntimeError):
    """R is missing, or it stopped with an error."""


class DataWarning(UserWarning):
    """The data were used, but not exactly as given."""


class MissingValueWarning(DataWarning):
    """Missing covariates were filled in."""


class RWarning(UserWarning):
    """A fit in R should not be taken at face value."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn the user, unless this thread is inside `quietly`."""
    if not _quiet.get():
        warnings.warn(printable(message), category, stacklevel=3)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence `warn` in this thread, for inner fits. The process's filters are left alone."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot command a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, separated by commas."""
    items = list(items)
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted(items: Iterable[object], most: int = 6) -> str:
    """As `listing`, with text in quotes and cut short."""
    return listing((repr(item[:60] if isinstance(item, str) else item) for item in items), most)


def unknown_column(name: object, known: Iterable[object]) -> DataError:
    """The error for a column that is not there, with the nearest names."""
    names = {str(other).casefold(): other for other in known}
    nearest = difflib.get_close_matches(str(name).casefold(), names, cutoff=0)
    return DataError(
        f"There is no column {name!r}. The nearest names are {quoted(map(names.get, nearest))}."
    )


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of its choices."""
    if not isinstance(value, str) or value not in choices:
        raise DataError(f"{setting} must be one of {quoted(choices, 16)}, not {value!r}.")


@contextmanager
def collecting_warnings(said: list[str]) -> Iterator[None]:
    """Add each distinct warning to ``said``, but for filled gaps, which are reported once."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.simplefilter("ignore", MissingValueWarning)
        yield
    said += dict.fromkeys(str(warning.message) for warning in caught)
