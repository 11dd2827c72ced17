"""The envelope that every version of a saved model shares. docs/formats.md describes it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

from survkern.cohort.limits import read_bytes
from survkern.errors import DataError, printable
from survkern.files.writing import write_atomically
from survkern.models.fitted import FittedModel
from survkern.models.parameters import Settings
from survkern.models.saved import checks, v1, v2

VERSION = 2
_READERS = {1: v1.read, 2: v2.read}
DAMAGE = (msgspec.MsgspecError, ValueError, TypeError, LookupError, OverflowError, RecursionError)


class Header(msgspec.Struct):
    """What every version starts with."""

    format: Literal["survkern-model"]
    version: int


class Envelope(Header):
    """A model, and its checksum."""

    sha256: str
    model: msgspec.Raw


def write(path: str | os.PathLike[str], settings: Settings, model: FittedModel) -> None:
    """Save in the current version."""
    body = v2.encode(settings, model)
    envelope = Envelope("survkern-model", VERSION, _checksum(body), msgspec.Raw(body))
    write_atomically(path, msgspec.json.encode(envelope))


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong in making sense of a file into one error that names it."""
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, DataError) and str(error).startswith(printable(str(path))):
            raise
        raise DataError(f"{path} is damaged, or is not a survkern model: {error}.") from None


def read_fitted(path: str | os.PathLike[str]) -> FittedModel:
    """A file's model with no estimator around it, which spares importing scikit-learn."""
    with reporting_damage(path):
        return read(path)[1]


def read(path: str | os.PathLike[str]) -> tuple[Settings, FittedModel]:
    """Open a file of any released version. One of `DAMAGE` says what is wrong with another."""
    content = read_bytes(path)
    if (version := msgspec.json.decode(content, type=Header).version) > VERSION:
        raise DataError(
            f"{path} has format version {version}, from a newer survkern. This one reads up to "
            f"version {VERSION}; upgrade survkern."
        )
    if version not in _READERS:
        raise ValueError(f"there is no format version {version}")
    envelope = msgspec.json.decode(content, type=Envelope)
    if _checksum(envelope.model) != envelope.sha256:
        raise ValueError("its checksum does not match")
    settings, model = _READERS[version](envelope.model)
    checks.check(model)
    return settings, model


def _checksum(body: bytes | msgspec.Raw) -> str:
    """Blind to indentation and line endings, which editors and version control change."""
    return hashlib.sha256(msgspec.json.format(body, indent=-1)).hexdigest()
