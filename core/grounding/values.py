"""A source's stored texts: how they are read, and looked up by their spelling."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pydantic import BaseModel
from rapidfuzz import fuzz, process

from core.grounding.profiles import Reader, profiled_columns, read_profiles
from core.sources.cypher.syntax import every
from core.sources.quoting import quoted, table_name
from core.types.cells import Cell, to_text
from core.types.schema import Dialect, Schema, TableSchema
from core.types.secret_names import looks_secret
from core.types.words import squash

FIRST_ROWS = 2_000
SCANNED_ROWS = 50_000
VALUE_CHARACTERS = 80
COLUMNS_PER_TABLE = 40

_TEXT_TYPE = re.compile(
    r"^$|^(?!.*(\[\d*\]|list<|\||(array|map|row|struct|union)\()).*(char|text|clob|string)"
)
_WORTH_KEEPING = re.compile(r"(?!\d{4}-\d\d-\d\d|https?://|[\[{<]|[0-9a-f-]{32,}$).*[^\W\d_]")
_GIVEN_NAME = re.compile(r"(first|given|fore|f)name$")
_FAMILY_NAME = re.compile(r"(last|family|sur|l)name$")

_CLOSE_ENOUGH = 70


@dataclass(frozen=True)
class StoredValue:
    """A value, and the column that holds it."""

    table: str
    column: str
    value: str


class Values(Protocol):
    """The indexed values that one audience may see. The index is bounded, so it may miss one."""

    def spelled_like(self, text: str) -> list[StoredValue]:
        """Equal to `text` but for letter case, accents, spaces and punctuation."""

    def nearest(self, text: str, table: str, column: str) -> list[str]:
        """Up to three close values of one column, closest first."""


class ColumnValues(BaseModel):
    """The indexed values of one column, or of a few that belong together."""

    columns: tuple[str, ...]
    """One column, or the two halves of a person's name."""
    rows: list[tuple[str, ...]]


class TableValues(BaseModel):
    """The indexed values and the profiles of one table."""

    columns: tuple[str, ...]
    """Those that were read. If they change, the table is read anew."""
    read_at: float
    is_large: bool = False
    groups: list[ColumnValues] = []
    profiles: dict[str, str] = {}

    @property
    def size(self) -> int:
        return sum(len(group.rows) for group in self.groups)


def indexed_columns(table: TableSchema) -> tuple[str, ...]:
    """A view has none: reading one may cost anything, and its values are in its tables."""
    names = [*text_columns(table), *(column.name for column in profiled_columns(table))]
    return () if table.kind == "view" else tuple(dict.fromkeys(names))


def text_columns(table: TableSchema) -> tuple[str, ...]:
    names = [
        column.name
        for column in table.columns
        if _TEXT_TYPE.search(column.type.lower())
        and not column.choices
        and not looks_secret(column.name)
    ]
    return tuple(names[:COLUMNS_PER_TABLE])


async def read_values(table: TableSchema, dialect: Dialect, read: Reader, most: int) -> TableValues:
    """One read of the first rows. A longer table takes another for each column worth it."""
    columns = text_columns(table)
    first = await read(first_rows_query(table, columns, dialect)) if columns else None
    found = TableValues(columns=indexed_columns(table), read_at=time.time())
    if first is not None or not columns:
        found.profiles, found.is_large = await read_profiles(table, dialect, read)
    if first is None:
        return found
    is_cut = first.truncated or len(first.rows) >= FIRST_ROWS
    for group in [*((name,) for name in columns), *_full_names(columns)]:
        places = [columns.index(name) for name in group]
        cells = [[row[place] for place in places] for row in first.rows]
        if _is_prose(cells):
            continue
        rows = _kept(cells)
        is_blank = not any(map(any, cells))
        if is_cut and (rows or is_blank) and len(rows) < most:
            more = await read(_distinct_query(table, group, dialect, most))
            rows |= _kept(more.rows if more else ())
        if rows:
            found.groups.append(ColumnValues(columns=group, rows=list(rows)[:most]))
    return found


def first_rows_query(table: TableSchema, columns: Sequence[str], dialect: Dialect) -> str:
    cut = _cut_columns(columns, dialect)
    if dialect == "cypher":
        return f"MATCH {every(table.kind, table.name)} WITH n LIMIT {FIRST_ROWS} RETURN {cut}"
    return f"SELECT {cut} FROM {table_name(table, dialect)} LIMIT {FIRST_ROWS}"


def _distinct_query(table: TableSchema, columns: Sequence[str], dialect: Dialect, most: int) -> str:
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


def _kept(cells: Iterable[Sequence[Cell]]) -> dict[tuple[str, ...], None]:
    distinct = dict.fromkeys(tuple(map(to_text, row)) for row in cells if all(row))
    return dict.fromkeys(row for row in distinct if all(map(_is_worth_keeping, row)))


def _is_worth_keeping(text: str) -> bool:
    """Nobody misspells a number, a date, an address on the web, a hash or a JSON document."""
    return len(text) <= VALUE_CHARACTERS and bool(_WORTH_KEEPING.match(text))


class Spelling(NamedTuple):
    """One value, or both halves of one person's name."""

    table: str
    columns: tuple[str, ...]
    row: tuple[str, ...]
    among: int
    """How many values its column has."""

    @property
    def stored(self) -> list[StoredValue]:
        return [StoredValue(self.table, *pair) for pair in zip(self.columns, self.row, strict=True)]


class IndexedTable:
    """It takes a while to make, and never changes afterwards."""

    def __init__(self, name: str, values: TableValues) -> None:
        self.values = values
        self.spellings: dict[str, list[Spelling]] = defaultdict(list)
        for group in values.groups:
            for row in group.rows:
                spelling = Spelling(name, group.columns, row, len(group.rows))
                self.spellings[squash("".join(row))].append(spelling)
        # Two sets intersect by their stored hashes, several times faster than a dict's keys do.
        self.keys = frozenset(self.spellings)


class VisibleValues:
    """The part of the value index that one audience may see."""

    def __init__(
        self, tables: dict[str, IndexedTable], schema: Schema, closed: Collection[str] = ()
    ) -> None:
        """`tables` is the live index. `closed` are visible tables whose rows are not."""
        self._tables = tables
        self._columns = {
            table.name: {column.name: column for column in table.columns}
            for table in schema.tables
            if table.name not in closed
        }
        self._choices: dict[str, list[Spelling]] = defaultdict(list)
        for table in schema.tables:
            for column in table.columns if table.kind != "view" else ():
                for choice in column.choices:
                    spelling = Spelling(table.name, (column.name,), (choice,), len(column.choices))
                    self._choices[squash(choice)].append(spelling)

    def spelled_like(self, text: str) -> list[StoredValue]:
        found = self.spellings({squash(text)} - {""})
        return [s.stored[0] for spellings in found.values() for s in spellings if len(s.row) == 1]

    def nearest(self, text: str, table: str, column: str) -> list[str]:
        values = self._of_column(table, column)
        close = process.extract(
            text, values, scorer=fuzz.WRatio, processor=squash, limit=3, score_cutoff=_CLOSE_ENOUGH
        )
        return [value for value, _, _ in close]

    def spellings(self, keys: set[str]) -> dict[str, list[Spelling]]:
        """What is stored under each of some squashed texts."""
        found: dict[str, list[Spelling]] = defaultdict(list)
        for key in keys & self._choices.keys():
            found[key] += self._choices[key]
        for name, table in list(self._tables.items()):
            for key in table.keys & keys if name in self._columns else ():
                found[key] += [s for s in table.spellings[key] if self._sees(name, s.columns)]
        return found

    def profiles(self, table: str) -> dict[str, str]:
        indexed = self._tables.get(table)
        profiles = indexed.values.profiles if indexed else {}
        return {name: text for name, text in profiles.items() if self._sees(table, (name,))}

    def _of_column(self, table: str, column: str) -> list[str]:
        if not self._sees(table, (column,)):
            return []
        indexed = self._tables.get(table)
        groups = [g for g in indexed.values.groups if g.columns == (column,)] if indexed else []
        return [*self._columns[table][column].choices, *(row[0] for g in groups for row in g.rows)]

    def _sees(self, table: str, columns: tuple[str, ...]) -> bool:
        return all(column in self._columns.get(table, ()) for column in columns)
