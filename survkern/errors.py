"""The errors and warnings that survkern raises, and the phrases that they share."""

import difflib
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet = ContextVar("quiet", default=False)


class SurvkernError(Exception):
    """Any error whose message is written for the user."""


class DataError(SurvkernError, ValueError):
    """The data, a file or a setting cannot be used as it is."""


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
        warnings.warn(message, category, stacklevel=3)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence `warn` in this thread, for inner fits. The process's filters are left alone."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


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
        raise DataError(f"{setting} must be one of {quoted(choices, 12)}, not {value!r}.")


@contextmanager
def collecting_warnings(said: list[str]) -> Iterator[None]:
    """Add each distinct warning to ``said``, but for filled gaps, which are reported once."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.simplefilter("ignore", MissingValueWarning)
        yield
    said += dict.fromkeys(str(warning.message) for warning in caught)
