"""What must be known of an .xlsx sheet before the library loads it, or that it does not tell."""

import functools
import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from survkern.cohort.limits import check_file_size

# The library holds every cell up to the farthest, so a sheet may be this empty and no more.
_MOST_EMPTY_CELLS = 5_000_000
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')
# A formula that gave empty text has the type "str".
_UNSAVED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*(?<!/)>\s*<f\b[^>]*(?:/>|>[^<]*</f>)\s*'
    rb"(?:<v ?/>|<v></v>)?\s*</c>"
)


class Survey(NamedTuple):
    """A cell that makes the sheet too large to load, and the formulas with no saved value."""

    far_cell: str = ""
    unsaved: tuple[tuple[int, int], ...] = ()  # Row and column, from 0.


def survey_sheets(path: Path, content: bytes) -> dict[str, Survey]:
    """Each sheet's survey, by name. Other kinds of workbook have none."""
    if not content.startswith(b"PK"):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_file_size(sum(part.file_size for part in archive.infolist()), f"{path}, once unpacked,")
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): PurePosixPath("/xl", link.attrib["Target"]) for link in links}
    return {
        sheet.attrib["name"]: _survey(archive.read(str(parts[link])[1:]))
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("*/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _survey(sheet: bytes) -> Survey:
    filled = _FILLED.findall(sheet)
    if not filled:
        return Survey()
    lowest = filled[-1]
    last_column = max({letters for letters, _ in filled}, key=_column_number)
    height, width = int(lowest[1]), _column_number(last_column)
    if height * width > max(_MOST_EMPTY_CELLS, 20 * len(filled)):
        rightmost = next(cell for cell in filled if cell[0] == last_column)
        return Survey(b"".join(lowest if height > len(filled) else rightmost).decode())
    unsaved = _UNSAVED.findall(sheet) if b"<f" in sheet else []
    return Survey("", tuple((int(row) - 1, _column_number(column) - 1) for column, row in unsaved))


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
