"""The sheets of a workbook, as tables."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError
from .layout import HEAD, find_table
from .table import Part, Table, listed
from .units import plain

MAX_SHEET_CELLS = 50_000_000
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
    OSError,
    EOFError,
    ParseError,
    DefusedXmlException,
)


def sheet_tables(path: Path, known: re.Pattern[str], wanted: Sequence[str], most_bytes: int) -> list[Table]:
    """The `wanted` sheets; or else all but those that are hidden. A chart is no sheet."""
    try:
        if zipfile.is_zipfile(path):
            _check_size(path, most_bytes)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)  # by path, it would go by the extension
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = {plain(sheet.name): sheet.name for sheet in sheets}
        if absent := [name for name in wanted if plain(name) not in names]:
            raise InputError(f"{path} has no sheet {listed(absent)}. Give --sheet one of {listed(names.values())}.")
        hidden = [] if wanted else [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
        grids = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in [names[plain(name)] for name in wanted] or names.values()
            if name not in hidden
        }
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot read it as a workbook ({error}). Save it again, or as CSV.") from error
    if not grids:
        raise InputError(f"{path} has no sheet of cells that is not hidden.")
    tables = [_table(path, name, grid, known) for name, grid in grids.items()]
    for table in tables if hidden else []:
        table.notes.append(f"{path}: the hidden sheets {listed(hidden)} were not read. Choose sheets with --sheet.")
    return tables


def _table(path: Path, sheet: str, grid: Sequence[Sequence[object]], known: re.Pattern[str]) -> Table:
    rows = [[str(cell).strip().removesuffix(".0") for cell in row] for row in grid]

    def body(skipped: int, columns: list[int]) -> list[Part]:
        return [Part.of([[*row, ""] for row in rows[skipped:]], range(skipped + 1, len(rows) + 1), columns)]

    return find_table(path, rows[:HEAD], body, known, sheet)


def _check_size(path: Path, most_bytes: int) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > most_bytes:
            raise InputError(f"{path} unpacks to over the limit of 1 GB. Save the sheets that you need as CSV.")
        # A sheet is loaded as a full rectangle, so one stray cell in its far corner would exhaust memory.
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                elements = (element for _, element in iterparse(archive.open(name), ["start"]))
                for element in takewhile(lambda element: not element.tag.endswith("sheetData"), elements):
                    if element.tag.endswith("dimension") and _cells_to(element.get("ref", "")) > MAX_SHEET_CELLS:
                        raise InputError(
                            f"{path} has a sheet of over {MAX_SHEET_CELLS:,} cells. Delete its far-off cells."
                        )


def _cells_to(span: str) -> int:
    """The cells from A1 to the far corner of a span such as ``B2:AC900``."""
    corner = re.search(r"([A-Z]{1,3})(\d{1,9})$", span)
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(corner[1][::-1])) * int(corner[2]) if corner else 0
