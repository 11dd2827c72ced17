"""Writing files: never half of one, never over somebody else's, and with text that stays text."""

import io
import os
import re
import uuid
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from survkern.cohort.labels import NUMBER
from survkern.errors import DataError, printable

Kind = Literal["model", "report", "calculator", "R function", "table"]
# How each kind of file starts. A report of version 0.1 is known by its style sheet.
_SIGNATURES = {
    "model": rb'\s*\{\s*"format"\s*:\s*"survkern-model"',
    "report": rb'<!doctype html>.*(<meta name="generator" content="survkern report">'
    rb"|img-src data:; style-src 'unsafe-inline'.*color: #1c2024; background: #fff; max-width)",
    "calculator": rb'<!doctype html>.*<meta name="generator" content="survkern calculator">',
    "R function": rb"# Written by survkern export\.",
}


def check_replaceable(path: str | os.PathLike[str], kind: Kind, content: str = "") -> None:
    """Stop unless the path is free, or holds survkern's own file of this kind.

    A table is known by its header, which must be that of the new ``content``.
    """
    path = Path(path)
    if not path.resolve().parent.is_dir():
        raise DataError(f"There is no folder {path.parent} to write {path.name} in.")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as old:
            start = old.read(2**14)
        header = re.escape(content.partition("\n")[0].encode()) + rb"\r?\n"
        if not start or re.match(_SIGNATURES.get(kind, header), start, re.DOTALL):
            return
    raise DataError(
        f"{path} holds something else than a survkern {kind}, and is left as it is. Choose "
        "another name, or delete it."
    )


def write_own(path: str | os.PathLike[str], content: str, kind: Kind) -> None:
    """Write a file that the user named, if `check_replaceable` allows it."""
    check_replaceable(path, kind, content)
    write_atomically(path, content)


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace a file whole, or leave it as it was."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _inert(text: pd.Series) -> pd.Series:
    """Control characters spelt out, and an apostrophe before what a spreadsheet would run."""
    text = text.astype("string")
    if printable(joined := text.str.cat()) != joined:
        text = text.map(printable, na_action="ignore").astype("string")
    runs = text.str.match(r"\s*[=+\-@]", na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(runs, "'" + text)


def _for_arrow(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and column.equals(column.round()):
        return column.astype("string")  # With no ".0", they would be read back as integers.
    return column if column.dtype.kind in "iuf" else _inert(column)


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, with every digit of its numbers and no live formulas."""
    columns = [_for_arrow(column) for _, column in table.items()]
    header = _inert(pd.Series(table.columns.map(str))).tolist()
    text = io.BytesIO()
    pd.DataFrame(columns=header).to_csv(text, index=False, lineterminator="\n")
    # Arrow writes numbers many times faster than pandas, but quotes all of the text or none.
    quote = any(x.str.contains('[",\n]').any() for x in columns if x.dtype == "string")
    options = csv.WriteOptions(include_header=False, quoting_style="needed" if quote else "none")
    csv.write_csv(pa.table([pa.array(x) for x in columns], header), text, options)
    return text.getvalue().decode()
