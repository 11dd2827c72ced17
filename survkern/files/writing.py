"""Writing files so that none is ever half written, and text stays text in a spreadsheet."""

import os
import uuid
from pathlib import Path

import pandas as pd

from survkern.cohort.labels import NUMBER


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
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    text = text.astype("str")
    runs = text.str.match(r"\s*[=+\-@]|[\t\r]", na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(runs, "'" + text)


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, with every digit of its numbers and no live formulas."""
    safe = table.copy(deep=False)
    for k, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(k, _inert(table.iloc[:, k]))
    header = _inert(pd.Series(table.columns.map(str))).tolist()
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))
