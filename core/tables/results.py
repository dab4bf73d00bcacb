"""A query's result as a typed table, on which DuckDB computes what its source would."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

from core.sources.result import Result
from core.tables.tasks import distinct_names
from core.types.cells import Cell, to_text
from core.types.errors import QueryError
from memory.records import UploadedColumn, UploadedTable

_MOST_DIGITS = 38
# Sums and products need room for more digits.
_EXACT_DIGITS, _EXACT_PLACES = 24, 9
_DURATION = re.compile(r"(?:-?\d+ (?:year|mon|month|day)s? ?)*(?:[-+]?\d\d+:\d\d:\d\d(?:\.\d+)?)?")
_TIME_OF_DAY = re.compile(r"\d\d:[\d:.]+")


def write_result(name: str, result: Result, path: Path) -> UploadedTable:
    """As CSV, with a column in front. Blocking."""
    rows = [*result.rows, *(result.overflow or ())]
    columns = [
        UploadedColumn(name=own, type=_type_of(own, [r[n] for r in rows if r[n] is not None]))
        for n, own in enumerate(distinct_names(result.columns))
    ]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        # Only a null is left unquoted, so that an empty text stays one. The 0 keeps a row of
        # nulls from passing for a blank line.
        for row in rows:
            texts = ("" if cell is None else _quoted(cell) for cell in row)
            file.write(",".join(["0", *texts]) + "\n")
    return UploadedTable(name=name, rows=len(rows), columns=tuple(columns))


def _quoted(cell: Cell) -> str:
    cell = cell.replace(tzinfo=None) if isinstance(cell, time) else cell
    text = repr(cell) if isinstance(cell, float) else to_text(cell)
    return '"' + text.replace('"', '""') + '"'


def _type_of(column: str, cells: Sequence[Cell]) -> str:
    """A result has no types of its own, so its values tell. None of `cells` is null."""
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return "INTERVAL" if _are_durations(list(map(to_text, cells))) else "VARCHAR"
    if kinds <= {int, float, Decimal}:
        return _number_type(cells)
    if kinds <= {date, datetime}:
        is_zoned = any(isinstance(cell, datetime) and cell.tzinfo for cell in cells)
        return "TIMESTAMPTZ" if is_zoned else "TIMESTAMP" if datetime in kinds else "DATE"
    if kinds in ({bool}, {time}):
        return "BOOLEAN" if bool in kinds else "TIME"
    if kinds & {list, dict}:
        items = [item for cell in cells if isinstance(cell, list) for item in cell]
        if kinds == {list} and any(all(type(i) is kind for i in items) for kind in (str, int)):
            return f"{_type_of(column, items)}[]"
        return "VARCHAR"
    raise QueryError(
        f"The column {column} mixes kinds of values, such as numbers and text, so I cannot join "
        "it. Cast it in its own query, or leave it out."
    )


def _are_durations(texts: Sequence[str]) -> bool:
    """Durations arrive as text, which would sort 120:00:00 before 30:00:00."""
    is_certain = any(":" in text and not _TIME_OF_DAY.fullmatch(text) for text in texts)
    return is_certain and all(text and _DURATION.fullmatch(text) for text in texts)


def _number_type(cells: Sequence[Cell]) -> str:
    numbers = [Decimal(cell) for cell in cells if isinstance(cell, int | Decimal)]
    if len(numbers) < len(cells) or not all(number.is_finite() for number in numbers):
        return "DOUBLE"
    digits = max(number.adjusted() for number in numbers) + 1
    fractions = [to_text(number).partition(".")[2] for number in numbers]
    places = min(max(map(len, fractions)), _EXACT_PLACES)
    if not places and digits <= 18:
        return "BIGINT"
    if digits <= _EXACT_DIGITS and not any(each[places:].strip("0") for each in fractions):
        return f"DECIMAL({_MOST_DIGITS}, {places})"
    return "DOUBLE" if places else "HUGEINT"
