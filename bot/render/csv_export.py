"""A table as a CSV file that a spreadsheet opens rightly."""

import codecs
import math
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import IO

from core.types.cells import Cell, is_number, to_text
from core.types.reply import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# Excel keeps 15 digits of a number, and shows 12 or more as 1.23E+11.
_EXACT_DIGITS = 15
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,10})(\.\d{1,15})?"
_ISO_MOMENT = r"\d{4}-\d\d-\d\d([ T].*)?|\d\d:\d\d:\d\d"
_DATE_PART = r"(\d\d?|\d{4})"
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_READ_RIGHTLY = re.compile(f"{_PLAIN_NUMBER}|{_ISO_MOMENT}")
_MISREAD = re.compile(
    r"\d+(\.\d*)?(e[+-]?\d+)?|\(\d+\)"  # 00123, 12E3, and (5), which would be -5
    rf"|{_DATE_PART}([-/.]{_DATE_PART}){{1,2}}|\d+ \d+/\d+|\d+(:\d\d?){{1,2}}"  # 1-2, 1 1/2, 3:1
    rf"|{_MONTH}[-/ ]?{_DATE_PART}|{_DATE_PART}[-/ ]?{_MONTH}",  # MARCH1, 2-Sep
    re.IGNORECASE,
)
# The csv module cannot be told to quote the last two, at which some spreadsheets also split.
_NEEDS_QUOTES = re.compile(r'[",\r\n\t;]')


@dataclass(frozen=True)
class CsvFile:
    """A table that has been written out, with the size and the number of rows that fitted."""

    file: IO[bytes]
    """Temporary, and at its start. The caller closes it."""
    size: int
    rows: int


def csv_file(table: Table, most_bytes: int | None = None) -> CsvFile:
    """Blocking. The header, and as many whole rows as fit within `most_bytes`."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        # By this mark Excel knows UTF-8, and does not take a file that starts with ID for SYLK.
        size, rows = file.write(codecs.BOM_UTF8 + _line(table.names or table.columns)), 0
        for line in map(_line, chain(table.rows, table.overflow or ())):
            if most_bytes is not None and size + len(line) > most_bytes:
                break
            size += file.write(line)
            rows += 1
        file.seek(0)
        on_failure.pop_all()
    return CsvFile(file, size, rows)


def to_csv(table: Table) -> bytes:
    with csv_file(table).file as file:
        return file.read()


def _line(row: Iterable[Cell]) -> bytes:
    # Programs skip an empty line.
    line = ",".join(_quoted(_field(cell)) for cell in row) or '""'
    return f"{line}\r\n".encode(errors="replace")


def _quoted(field: str) -> str:
    return '"' + field.replace('"', '""') + '"' if _NEEDS_QUOTES.search(field) else field


def _field(cell: Cell) -> str:
    """A tab at its end keeps a value as text, is not seen, and is only white space to a program."""
    if cell is None:
        return ""
    text = _all_digits(cell) if isinstance(cell, float) else to_text(cell)
    if is_number(cell) and text[-1].isdigit():
        return f"{text}\t" if text.isdigit() and len(text) > _EXACT_DIGITS else text
    if _READ_RIGHTLY.fullmatch(text):
        return text
    if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")):
        return f"'{text}"
    return f"{text}\t" if _MISREAD.fullmatch(text.strip(" ")) else text


def _all_digits(number: float) -> str:
    """Only the noise of binary arithmetic is dropped, as in 0.30000000000000004."""
    rounded = to_text(number)
    if float(rounded) == number or not math.isfinite(number):
        return rounded
    is_noise = len(rounded) < _EXACT_DIGITS and abs(float(rounded) - number) <= 2 * math.ulp(number)
    return rounded if is_noise and not number.is_integer() else repr(number).removesuffix(".0")
