"""A table as a CSV file that a spreadsheet opens rightly."""

import codecs
import csv
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import IO

from core.cells import Cell, is_number, to_text
from core.reply import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@dataclass(frozen=True)
class CsvFile:
    file: IO[bytes]
    """Temporary, and at its start. The caller closes it."""
    size: int
    rows: int


def csv_file(table: Table, most_bytes: int | None = None) -> CsvFile:
    """Blocking. The header, and as many whole rows as fit within `most_bytes`."""
    lines = _lines(chain([table.columns], table.rows, table.overflow or ()))
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        size, rows = file.write(codecs.BOM_UTF8 + next(lines)), 0
        for line in lines:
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


def _lines(rows: Iterable[Iterable[Cell]]) -> Iterator[bytes]:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_field, row))
        yield text.getvalue().encode(errors="replace")
        text.seek(0)
        text.truncate()


def _field(cell: Cell) -> str:
    if cell is None:
        return ""
    text = to_text(cell)
    runs_as_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if runs_as_formula and not is_number(cell) else text
