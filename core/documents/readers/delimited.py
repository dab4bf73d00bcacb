"""Text whose values are separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from core.documents.readers.text import Unreadable

# On a tie the earlier wins, since a comma is the likeliest to stand inside a value.
_DELIMITERS = "\t;|,"
_DECLARED = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\r?\n', re.IGNORECASE)
_ONE_COLUMN_OF_NUMBERS = re.compile(r"[^,;\t|\n]+(?:\s+-?[\d.]+(?:,\d+)?)+\s*")
_QUOTE_AS_TEXT = re.compile(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', re.MULTILINE)
_TOP_CHARACTERS, _TOP_ROWS = 100_000, 60
_LONGEST_VALUE = 10_000_000


def delimiter_of(text: str) -> str:
    """The one that gives the most rows of the same width."""
    if declared := _DECLARED.match(text):
        return declared[1]
    top = text[:_TOP_CHARACTERS]
    if _ONE_COLUMN_OF_NUMBERS.fullmatch(top[:2_000].rpartition("\n")[0]):
        return ";"

    def fit(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(top, newline=None), delimiter=delimiter)
            for row in islice(reader, _TOP_ROWS):
                widths[len(row)] += len(row) > 1
        return max(widths.values(), default=0)

    return max(_DELIMITERS, key=fit) if any(map(fit, _DELIMITERS)) else ","


def delimited_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and its trimmed values. Raises `Unreadable`."""
    # Spreadsheets quote the values of a TSV. In one from a program, a quote is only text.
    is_unquoted = delimiter == "\t" and '"' in text and _QUOTE_AS_TEXT.search(text)
    csv.field_size_limit(_LONGEST_VALUE)
    # StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    try:
        line = 2 if _DECLARED.match(text) and next(reader) else 1
        for row in reader:
            if reader.line_num > line:
                _check_no_row_swallowed(row, delimiter)
            yield line, list(map(str.strip, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(
            f", line {line}: the row is not valid CSV ({error}). Check its double quotes."
        ) from error


def _check_no_row_swallowed(row: list[str], delimiter: str) -> None:
    """Two stray quotes on different lines make one value of the rows between them."""
    cut = re.compile(rf"{re.escape(delimiter)}\S")
    for cell in row:
        breaks = cell.count("\n")
        if breaks and len(cut.findall(cell)) >= max(2, len(row) - 1) * breaks:
            raise csv.Error("a quoted value runs on into the next row")
