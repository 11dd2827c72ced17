"""Writing a page, and its figures and tables in a folder beside it.

The folder lists the checksums of what was written there, so a later report replaces only
those files, and none that somebody has added or edited since.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from survkern.errors import DataError
from survkern.files.writing import check_replaceable, write_atomically
from survkern.report.page import Section, render

_LIST, _HEADING = "checksums.txt", "# The files of a survkern report.\n"


def check_free(path: str | os.PathLike[str]) -> None:
    """Refuse, before the work, a page or a folder that could not be written."""
    check_replaceable(path, "report")
    _own_files(_folder_of(path))


def write(path: str | os.PathLike[str], title: str, sections: Sequence[Section]) -> None:
    """Replace an earlier report whole, or write nothing."""
    files = {b.file: b.content for section in sections for b in section.blocks if b.file}
    page, folder = render(title, sections), _folder_of(path)
    check_replaceable(path, "report")
    own = _own_files(folder)
    for name in files.keys() - own.keys():
        if os.path.lexists(folder / name):
            raise _not_ours(folder / name)
    folder.mkdir(exist_ok=True)
    lines = [_line(name, content) for name, content in files.items()]
    # Both sets are listed until the end, so that an interrupted report can be written again.
    write_atomically(folder / _LIST, "".join([_HEADING, *own.values(), *lines]))
    for name in own.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / _LIST, "".join([_HEADING, *lines]))
    write_atomically(path, page)


def _folder_of(path: str | os.PathLike[str]) -> Path:
    return Path(path).with_name(f"{Path(path).stem}_files")


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"


def _own_files(folder: Path) -> dict[str, str]:
    """The files that are as an earlier report left them, with their lines in its list."""
    if folder.exists() and not folder.is_dir():
        raise _not_ours(folder)
    if not (folder / _LIST).exists():
        return {}
    listed = (folder / _LIST).read_text("utf-8", "replace")
    if not listed.startswith(_HEADING):
        raise _not_ours(folder / _LIST)
    named = (p for p in folder.iterdir() if f"  {p.name}\n" in listed and not p.is_symlink())
    lines = {path.name: _line(path.name, path.read_bytes()) for path in named if path.is_file()}
    return {name: line for name, line in lines.items() if line in listed}


def _not_ours(path: Path) -> DataError:
    return DataError(
        f"{path} is not as a survkern report left it, and is left as it is. Move it, or give "
        "the report another name."
    )
