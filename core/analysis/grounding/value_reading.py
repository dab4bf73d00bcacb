"""Bounded reads of the short texts in one table."""

import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence

from pydantic import BaseModel

from core.analysis.schema_text import quoted, table_name
from core.analysis.words import squash
from core.cells import Cell, to_text
from core.sources.cypher.quoting import every
from core.sources.result import Result
from core.sources.schema import Dialect, Table
from core.sources.secrets.names import looks_secret

FIRST_ROWS = 2_000
SCANNED_ROWS = 50_000
VALUE_CHARACTERS = 80
COLUMNS_PER_TABLE = 40

_TEXT_TYPE = re.compile(r"^$|^(?!.*(\[\]|list<|\|)).*(char|text|clob|string)")
_WORTH_KEEPING = re.compile(r"(?!\d{4}-\d\d-\d\d|https?://|[\[{<]|[0-9a-f-]{32,}$).*[^\W\d_]")
_GIVEN_NAME = re.compile(r"(first|given|fore|f)name$")
_FAMILY_NAME = re.compile(r"(last|family|sur|l)name$")

Reader = Callable[[str], Awaitable[Result | None]]


class ColumnValues(BaseModel):
    columns: tuple[str, ...]
    """One column, or the two halves of a person's name."""
    rows: list[tuple[str, ...]]
    is_category: bool = False
    """Every row of the table was read, and they repeat these values."""


class TableValues(BaseModel):
    columns: tuple[str, ...]
    read_at: float
    is_large: bool = False
    groups: list[ColumnValues] = []

    @property
    def size(self) -> int:
        return sum(len(group.rows) for group in self.groups)


def text_columns(table: Table) -> tuple[str, ...]:
    """A view has none: reading one may cost anything, and its values are in its tables."""
    names = [
        column.name
        for column in table.columns
        if _TEXT_TYPE.search(column.type.lower())
        and not column.choices
        and not looks_secret(column.name)
    ]
    return () if table.kind == "view" else tuple(names[:COLUMNS_PER_TABLE])


async def read_values(table: Table, dialect: Dialect, read: Reader, most: int) -> TableValues:
    """One read of the first rows. A longer table takes another for each column worth it."""
    columns = text_columns(table)
    first = await read(first_rows_query(table, columns, dialect))
    found = TableValues(columns=columns, read_at=time.time())
    if first is None:
        return found
    found.is_large = first.truncated or len(first.rows) >= FIRST_ROWS
    for group in [*((name,) for name in columns), *_full_names(columns)]:
        places = [columns.index(name) for name in group]
        cells = [[row[place] for place in places] for row in first.rows]
        if _is_prose(cells):
            continue
        rows = _kept(cells)
        is_blank = not any(map(any, cells))
        if found.is_large and (rows or is_blank) and len(rows) < most:
            more = await read(_distinct_query(table, group, dialect, most))
            rows |= _kept(more.rows if more else ())
        is_category = not found.is_large and _repeats(rows, cells)
        if rows:
            kept = list(rows)[:most]
            found.groups.append(ColumnValues(columns=group, rows=kept, is_category=is_category))
    return found


def first_rows_query(table: Table, columns: Sequence[str], dialect: Dialect) -> str:
    cut = _cut_columns(columns, dialect)
    if dialect == "cypher":
        return f"MATCH {every(table.kind, table.name)} WITH n LIMIT {FIRST_ROWS} RETURN {cut}"
    return f"SELECT {cut} FROM {table_name(table, dialect)} LIMIT {FIRST_ROWS}"


def _distinct_query(table: Table, columns: Sequence[str], dialect: Dialect, most: int) -> str:
    cut = _cut_columns(columns, dialect)
    if dialect == "cypher":
        scan = f"MATCH {every(table.kind, table.name)} WITH n LIMIT {SCANNED_ROWS}"
        return f"{scan} RETURN DISTINCT {cut} LIMIT {most}"
    # Backwards along the key's own index, because new values arrive at the end.
    keys = ", ".join(f"{quoted(name, dialect)} DESC" for name in table.primary_key)
    order = f" ORDER BY {keys}" if keys else ""
    scan = f"SELECT {cut} FROM {table_name(table, dialect)}{order} LIMIT {SCANNED_ROWS}"
    return f"SELECT DISTINCT * FROM ({scan}) AS scanned LIMIT {most}"


def _cut_columns(columns: Sequence[str], dialect: Dialect) -> str:
    """One character more than is kept, which tells a long text from a short one."""
    form = "left(n.{}, {}) AS value_{}" if dialect == "cypher" else "SUBSTR({}, 1, {}) AS value_{}"
    return ", ".join(
        form.format(quoted(name, dialect), VALUE_CHARACTERS + 1, number)
        for number, name in enumerate(columns)
    )


def _full_names(columns: Sequence[str]) -> list[tuple[str, str]]:
    given = [name for name in columns if _GIVEN_NAME.search(squash(name))]
    family = [name for name in columns if _FAMILY_NAME.search(squash(name).replace("full", "+"))]
    return list(zip(given, family, strict=False))


def _is_prose(cells: Sequence[Sequence[Cell]]) -> bool:
    lengths = [len(row[0]) for row in cells if isinstance(row[0], str)]
    return sum(length > VALUE_CHARACTERS for length in lengths) > len(lengths) / 2


def _repeats(rows: dict[tuple[str, ...], None], cells: Sequence[Sequence[Cell]]) -> bool:
    filled = [tuple(row) for row in cells if any(row)]
    return len(set(filled)) == len(rows) <= len(filled) / 2


def _kept(cells: Iterable[Sequence[Cell]]) -> dict[tuple[str, ...], None]:
    distinct = dict.fromkeys(tuple(map(to_text, row)) for row in cells if all(row))
    return dict.fromkeys(row for row in distinct if all(map(_is_worth_keeping, row)))


def _is_worth_keeping(text: str) -> bool:
    """Nobody misspells a number, a date, an address on the web, a hash or a JSON document."""
    return len(text) <= VALUE_CHARACTERS and bool(_WORTH_KEEPING.match(text))
