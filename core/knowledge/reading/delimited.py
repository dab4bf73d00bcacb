"""Splits a CSV or TSV file into rows, whichever separator the spreadsheet chose."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from core.knowledge.reading.columns import TOP_ROWS, Record, names_roles
from core.knowledge.reading.refusals import Unreadable

_DELIMITERS = "\t,;|"
_DECLARED = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)


def records(text: str) -> list[Record]:
    """Without the blank rows."""
    if declared := _DECLARED.match(text):
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
    try:
        return list(_split(text, delimiter))
    except Unreadable:
        if delimiter != "\t":
            raise
        # Spreadsheets quote the values of a TSV. In one from a program, a quote is only text.
        return list(_split(text, delimiter, quoted=False))


def _fit(text: str, delimiter: str) -> tuple[bool, int, int]:
    """Best is a header, then rows that split at all, then rows of three."""
    top: list[list[str]] = []
    for line in text[:20_000].lstrip("\n").split("\n")[:TOP_ROWS]:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            top.append([cell for cell in cells if cell.strip()])
    widths = list(map(len, top))
    return any(map(names_roles, top)), sum(width > 1 for width in widths), widths.count(3)


def _split(text: str, delimiter: str, *, quoted: bool = True) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line = 1
    try:
        for number, row in enumerate(reader, 1):
            if reader.line_num > line:
                _check_no_row_swallowed(row, delimiter)
            cells = [" ".join(cell.split()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Record(number, line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(
            f", line {line}: the row is not valid CSV ({error}). Check its double quotes. "
            "Nothing was read."
        ) from error


def _check_no_row_swallowed(row: list[str], delimiter: str) -> None:
    """Two stray quotes on different lines make one value of the rows between them."""
    for cell in row:
        lines = cell.split("\n")
        cut = re.compile(rf"{re.escape(delimiter)}\S")
        if len(lines) > 1 and len(cut.findall(cell)) >= 2 * (len(lines) - 1):
            raise csv.Error("a quoted value runs on into the next row")
