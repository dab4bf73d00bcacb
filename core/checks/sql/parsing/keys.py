"""What a schema's keys and links say about its tables, and the paths that join them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from cachetools import LRUCache, cached

from core.sources.sql.engines import ENGINES
from core.sources.sql.secrets import kind_of
from core.types.schema import Column, Link, Schema, TableSchema

_TEXT_TYPES = ("char", "text", "enum", "clob", "string")
_NUMBER_TYPES = ("int", "serial", "dec", "numeric", "real", "float", "double")
_MAX_STEPS = 6
_MAX_PATHS = 5_000


ColumnName = tuple[str, str]
"""A table's name and a column's."""


@dataclass(frozen=True)
class ColumnOrigin:
    """A stored column."""

    table: TableSchema
    column: Column

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column.name}"

    @property
    def place(self) -> ColumnName:
        return self.table.name, self.column.name

    @property
    def is_text(self) -> bool:
        return bool(self.column.choices) or not self.column.type or self.is_of(*_TEXT_TYPES)

    @property
    def is_number(self) -> bool:
        return self.is_of(*_NUMBER_TYPES) and not self.is_text and not self.is_of("interval")

    @property
    def is_year(self) -> bool:
        named = "year" in self.column.name.lower() and not self.is_of("date", "time")
        return named or self.is_of("year")

    def is_of(self, *types: str) -> bool:
        # The type of a struct or a map names the types of its parts.
        declared = self.column.type.lower()
        return any(name in declared for name in types) and kind_of(self.column) != "nested"


@dataclass(frozen=True)
class JoinStep:
    """A link, followed up to the table that it refers to, or down from that table."""

    link: Link
    up: bool

    @property
    def target(self) -> str:
        return self.link.end if self.up else self.link.start

    @property
    def source(self) -> str:
        return self.link.start if self.up else self.link.end

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source's columns, each with the target's."""
        pairs = zip(self.link.start_columns, self.link.end_columns, strict=False)
        return [(start, end) if self.up else (end, start) for start, end in pairs]


class Keys:
    """An index of one schema's keys and links."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        key = ENGINES[schema.dialect].key
        self.tables = {(key(t.namespace), key(t.bare_name)): t for t in schema.tables}
        self.steps: dict[str, list[JoinStep]] = defaultdict(list)
        self._families: dict[ColumnName, set[ColumnName]] = {}
        for link in schema.links:
            if link.start in schema.by_name and link.end in schema.by_name:
                self._add(link)

    def origin(self, table: str, column: str) -> ColumnOrigin | None:
        found = self.schema.by_name.get(table)
        columns = found.columns if found else ()
        return next((ColumnOrigin(found, c) for c in columns if found and c.name == column), None)

    def related(self, one: ColumnOrigin, other: ColumnOrigin) -> bool:
        """Whether links make the two columns hold the same kind of id."""
        return one.place == other.place or other.place in self._families.get(one.place, ())

    def is_linked(self, origin: ColumnOrigin) -> bool:
        return origin.place in self._families

    def is_key(self, origin: ColumnOrigin) -> bool:
        return self.is_linked(origin) or origin.table.primary_key == (origin.column.name,)

    def unique(self, table: TableSchema) -> list[tuple[str, ...]]:
        """The primary key first. What a link refers to is taken to be unique."""
        referred = [step.link.end_columns for step in self.steps[table.name] if not step.up]
        keys = [table.primary_key, *table.unique_keys, *referred]
        return list(dict.fromkeys(filter(None, keys)))

    def is_bridge(self, name: str) -> bool:
        """Whether a table is there to pair the rows of two others."""
        table, steps = self.schema.by_name[name], self.steps[name]
        foreign = {column for step in steps if step.up for column in step.link.start_columns}
        if len(foreign) < 2:
            return False
        if any(len(foreign.intersection(key)) > 1 for key in self.unique(table)):
            return True
        return all(step.up for step in steps) and len(table.columns) <= len(foreign) + 1

    def _add(self, link: Link) -> None:
        self.steps[link.start].append(JoinStep(link, up=True))
        self.steps[link.end].append(JoinStep(link, up=False))
        for start, end in zip(link.start_columns, link.end_columns, strict=False):
            places = (link.start, start), (link.end, end)
            small, large = sorted((self._families.setdefault(p, {p}) for p in places), key=len)
            large |= small
            self._families.update(dict.fromkeys(small, large))


# Keyed by id, because hashing a schema is slow. The entry keeps the schema alive.
@cached(LRUCache(maxsize=32), key=id)
def keys_of(schema: Schema) -> Keys:
    return Keys(schema)


Path = tuple[JoinStep, ...]


def _is_detour(keys: Keys, before: JoinStep, after: JoinStep) -> bool:
    """Up to a parent and down to another child relates only rows that share the parent."""
    peak = before.up and not after.up
    return peak and not (keys.is_bridge(before.source) or keys.is_bridge(after.target))


def shortest_paths(keys: Keys, starts: Collection[str], goals: Collection[str]) -> list[Path]:
    """The shortest ways to join one of some tables to one of others."""
    frontier: list[Path] = [
        (step,) for name in starts for step in keys.steps[name] if step.target not in starts
    ]
    for _ in range(_MAX_STEPS):
        if found := [path for path in frontier if path[-1].target in goals]:
            return found
        frontier = [
            (*path, step)
            for path in frontier
            for step in keys.steps[path[-1].target]
            if step.target not in starts
            and all(step.target != taken.target for taken in path)
            and not _is_detour(keys, path[-1], step)
        ]
        if len(frontier) > _MAX_PATHS:
            break
    return []


def join_hint(paths: list[Path]) -> str:
    """A sentence, after a space, with the conditions of the first two paths. Empty for none."""
    ways = [
        " AND ".join(
            f"{step.source}.{here} = {step.target}.{there}"
            for step in path
            for here, there in step.pairs
        )
        for path in paths[:2]
    ]
    return f" The keys link them by {', or by '.join(ways)}." if ways else ""
