"""A table as a CSV file that a spreadsheet opens rightly."""

import csv
import io

from core.cells import Cell, is_number, to_text
from core.reply import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def to_csv(table: Table) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_field, table.columns))
    writer.writerows(map(_field, row) for row in table.rows)
    # Excel takes a file for UTF-8 only if it starts with the byte order mark.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _field(cell: Cell) -> str:
    if cell is None:
        return ""
    text = to_text(cell)
    runs_as_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if runs_as_formula and not is_number(cell) else text
