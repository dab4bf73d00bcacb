"""A file's sheets, as rows of text."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.documents.readers.delimited import delimited_rows, delimiter_of
from core.documents.readers.encoding import decoded
from core.documents.readers.text import Unreadable
from core.tables.cell_formats import Place, telling_formats
from core.types.cells import to_cell
from core.types.text import counted

NumberedRow = tuple[int, list[str]]
Range = tuple[tuple[int, int], tuple[int, int]]

TYPED = "\x01"
"""In front of a cell that a workbook holds as a number, whose point needs no guessing."""

_UNPACKED_RATIO = 8
_NO_VALUE = re.compile(rb'</f>(?:<v ?/>|<v></v>)?</c>| t="e"')
_EMPTY_TEXT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)')
_BLOCK_BYTES = 2**24


@dataclass(frozen=True)
class Sheet:
    """Rows with the numbers that a person sees beside them."""

    name: str
    rows: Iterator[NumberedRow]
    merged: Sequence[Range] = ()
    """The first and last cell of each, as a row's number and a place in it."""
    delimiter: str = ""
    """Empty in a workbook."""

    @property
    def row_word(self) -> str:
        return "line" if self.delimiter else "row"


def delimited_sheet(path: Path) -> Sheet:
    text = decoded(path.read_bytes())
    delimiter = delimiter_of(text)
    return Sheet("", delimited_rows(text, delimiter), delimiter=delimiter)


def workbook_sheets(path: Path, most_bytes: int, notes: list[str]) -> Iterator[Sheet]:
    """Those that are visible and not empty. What is left out is added to `notes`."""
    try:
        if is_archive := zipfile.is_zipfile(path):
            notes += _check_archive(path, most_bytes * _UNPACKED_RATIO)
        # By its content, since exports often have another workbook's suffix.
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            if about.visible != SheetVisibleEnum.Visible:
                notes.append(f"I left out the hidden sheet {about.name}.")
            elif (sheet := workbook.get_sheet_by_name(about.name)).start:
                left = sheet.start[1]
                merged = [
                    ((top + 1, first - left), (bottom + 1, last - left))
                    for (top, first), (bottom, last) in sheet.merged_cell_ranges or ()
                    if first >= left
                ]
                formats = _formats(path, about.name) if is_archive else {}
                yield Sheet(about.name, _rows(sheet, formats, left), merged)
    except PasswordError:
        raise Unreadable(" is encrypted. Save a copy without the password.") from None
    except (CalamineError, zipfile.BadZipFile):
        raise Unreadable(
            " is corrupt, or is no workbook: some programs export a web page or text under that "
            "suffix. Open it in a spreadsheet, and save it as XLSX or CSV."
        ) from None


def _check_archive(path: Path, most_bytes: int) -> list[str]:
    """The reader gives an error and a formula with no stored result as an empty cell."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > most_bytes:
            raise Unreadable(
                f" unpacks to {size:,} bytes, and the limit is {most_bytes:,} "
                f"({_UNPACKED_RATIO} times knowledge.table_bytes). Save it as CSV, or split it."
            )
        count = 0
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    while block := member.read(_BLOCK_BYTES):
                        if b"</f>" in block or b' t="e"' in block:
                            count += len(_NO_VALUE.findall(block)) - len(_EMPTY_TEXT.findall(block))
    said = (
        f"I read {counted(count, 'cell')} with an error, or with a formula that has no saved "
        "result, as empty. Open the file in a spreadsheet, correct any errors, and save it again."
    )
    return [said] * bool(count)


def _formats(path: Path, sheet: str) -> dict[Place, str]:
    with zipfile.ZipFile(path) as archive:
        return telling_formats(archive, sheet)


def _rows(sheet: CalamineSheet, formats: dict[Place, str], left: int) -> Iterator[NumberedRow]:
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [cell.strip() if isinstance(cell, str) else _text(cell) for cell in row]
        for place, cell in enumerate(row) if formats else ():
            if isinstance(cell, float) and (shown := formats.get((number, place + left))):
                is_zeros = shown.isdigit()
                cells[place] = (
                    cells[place].zfill(len(shown)) if is_zeros else f"{TYPED}{cell:.15g} {shown}"
                )
        yield number, cells


def _text(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits. The rest is noise, as in 0.30000000000000004.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{TYPED}{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(to_cell(cell))
