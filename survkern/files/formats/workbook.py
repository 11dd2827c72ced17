"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from survkern.cohort.limits import check_size
from survkern.errors import DataError, check_choice
from survkern.files.formats.grid import UNREADABLE, FileOptions, Grid, cell_text, side_by_side
from survkern.files.formats.header import ROWS_SEARCHED, choose_sheet, find_header
from survkern.files.formats.xlsx import Survey, survey_sheets

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_UNSAVED = UNREADABLE + "a formula with no saved value. Open the workbook and save it again"


def read(path: Path, content: bytes, wanted: Set[str], options: FileOptions) -> Grid:
    """The cells, as text, of the named sheet or of the one that has the wanted columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    # The library cannot give the merged cells of an .ods file.
    merges = not (content.startswith(b"PK") and b"META-INF/manifest.xml" in content)
    try:
        surveys = survey_sheets(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None:
            check_choice("The sheet", options.sheet, book.sheet_names)
        names = book.sheet_names if options.sheet is None else [options.sheet]
        surveys = {name: surveys.get(name, Survey()) for name in names}
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=merges)
            for name, survey in surveys.items()
            if not survey.far_cell
        }
    except (CalamineError, OSError, KeyError, ParseError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path} cannot be read as a workbook: {error}.") from None
    headers = {
        name: find_header((list(map(cell_text, row)) for row in head), wanted)
        for name, sheet in sheets.items()
        if (head := sheet.to_python(skip_empty_area=False, nrows=ROWS_SEARCHED))
    }
    found = {name: header.found for name, header in headers.items()}
    for name, survey in surveys.items():
        if survey.far_cell and len(wanted) not in found.values():
            raise DataError(
                f"Sheet {name!r} of {path} has something in cell {survey.far_cell}, far from "
                "the table. Delete that cell's row, or copy the table to a new workbook."
            )
    if not headers:
        raise DataError(f"{path} is empty.")
    name = choose_sheet(found, wanted)
    check_size("columns", headers[name].filled, str(path))
    return _grid(sheets[name], headers[name].at, surveys[name], merges)


def _grid(sheet: "CalamineSheet", at: int, survey: Survey, merges: bool) -> Grid:
    cells = sheet.to_python(skip_empty_area=False)
    for row, column in survey.unsaved:
        if column < len(cells[at]) and at < row < len(cells):
            cells[row][column] = _UNSAVED
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        # A cell merged down over several patients holds its value in the first row only.
        if top > at and column < len(cells[at]):
            for below in cells[top + 1 : bottom + 1]:
                below[column] = cells[top][column]
    columns = [x for x in zip(*cells[at:], strict=True) if x.count("") < len(x)]
    body = [pa.array(map(cell_text, column[1:]), pa.string()) for column in columns]
    names = [cell_text(column[0]) for column in columns]
    return Grid(names, side_by_side(body), np.arange(at + 2, len(cells) + 1))
