"""Indexed values by their spelling, and the part of them that one audience may see."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rapidfuzz import fuzz, process

from core.analysis.grounding.value_reading import TableValues
from core.analysis.grounding.values import StoredValue
from core.analysis.words import squash
from core.sources.schema import Schema

_CLOSE_ENOUGH = 70
_FEW = 8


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

    def categories(self, table: str) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The columns that repeat only a few values, with those values."""
        indexed = self._tables.get(table)
        for group in indexed.values.groups if indexed else ():
            is_few = group.is_category and len(group.columns) == 1 and len(group.rows) <= _FEW
            if is_few and self._sees(table, group.columns):
                yield group.columns[0], tuple(sorted(value for (value,) in group.rows))

    def _of_column(self, table: str, column: str) -> list[str]:
        if not self._sees(table, (column,)):
            return []
        indexed = self._tables.get(table)
        groups = [g for g in indexed.values.groups if g.columns == (column,)] if indexed else []
        return [*self._columns[table][column].choices, *(row[0] for g in groups for row in g.rows)]

    def _sees(self, table: str, columns: tuple[str, ...]) -> bool:
        return all(column in self._columns.get(table, ()) for column in columns)
