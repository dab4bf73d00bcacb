"""Everything known of one database before anything is hidden, and how it is put together."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from core.sources.sql.engine import Engine
from core.sources.sql.lexer import significant
from core.types.schema import Column, Link, Schema, TableSchema
from core.types.secret_names import names_secret

Origin = tuple[str, str]
"""A table's name and one of its columns."""
SECRET_KEY: Origin = ("", "secret key")
"""Stands for what a view or a generated column picks out of JSON by a secret's key."""
Fetch = Callable[[str], Awaitable[list[Any]]]
"""Runs one of the fixed catalog queries and gives all its rows."""


@dataclass(frozen=True, kw_only=True)
class Routines:
    """What the server has under which function names, in lower case."""

    pure: frozenset[str] = frozenset()
    """Declared to depend on their arguments alone."""
    custom: frozenset[str] = frozenset()
    """Written by the database's users, and free to read tables."""
    unary: frozenset[str] = frozenset()
    """Not pure, and callable in PostgreSQL's field notation: `x.f` for `f(x)`."""


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """Everything that is known of one SQL database, before anything is hidden."""

    schema: Schema
    engine: Engine
    default_namespace: str
    database: str = ""
    """What may be written before a schema, where the engine has such names."""
    qualified_only: frozenset[str] = frozenset()
    """Tables that the server does not find by their bare name."""
    unreadable: frozenset[Origin] = frozenset()
    definitions: Mapping[str, str] = field(default_factory=dict)
    """Each view's query, or "" where the account may not read it."""
    derived: Mapping[Origin, frozenset[Origin]] = field(default_factory=dict)
    """What the columns of tables, such as generated ones, are made from."""
    collations: Mapping[Origin, str] = field(default_factory=dict)
    """Those that an expression over the column would lose."""
    routines: Routines = Routines()

    def find(self, namespace: str, name: str) -> TableSchema | None:
        """The table that the server would use. Unquoted names must already be in its case."""
        for key in (str, self.engine.key):
            if table := self._tables[key].get((key(namespace), key(name))):
                return table
        return None

    def has_namespace(self, namespace: str) -> bool:
        known = {"", self.default_namespace, *(table.namespace for table in self.schema.tables)}
        return self.engine.key(namespace) in map(self.engine.key, known)

    @cached_property
    def by_bare_name(self) -> Mapping[str, list[TableSchema]]:
        tables = defaultdict(list)
        for table in self.schema.tables:
            tables[self.engine.key(table.bare_name)].append(table)
        return dict(tables)

    @cached_property
    def _tables(self) -> dict[Callable[[str], str], dict[tuple[str, str], TableSchema]]:
        # Exact spellings come first: MySQL can hold tables that differ only in letter case.
        exact = {}
        for table in self.schema.tables:
            exact[table.namespace or self.default_namespace, table.bare_name] = table
            if table.name not in self.qualified_only:
                exact["", table.bare_name] = table
        key = self.engine.key
        return {str: exact, key: {(key(a), key(b)): table for (a, b), table in exact.items()}}


class TableRow(NamedTuple):
    """A table or view, as an engine's catalog reader lists it."""

    name: str
    kind: Literal["table", "view"]
    comment: str = ""
    definition: str = ""
    namespace: str = ""
    qualified_only: bool = False


class ColumnRow(NamedTuple):
    """A column, as an engine's catalog reader lists it."""

    table: str
    column: Column
    expression: str | None = None
    """Of a generated column; "" if it cannot be read."""
    readable: bool = True
    collation: str = ""


class KeyRow(NamedTuple):
    """One column of a key. A key's rows come in the order of its columns."""

    table: str
    key: str
    kind: Literal["primary", "unique", "foreign"]
    column: str
    target: str = ""
    target_column: str = ""


@dataclass(kw_only=True)
class Listing:
    """The flat rows that an engine's catalog reader returns."""

    default_namespace: str
    database: str = ""
    tables: list[TableRow]
    columns: list[ColumnRow]
    keys: list[KeyRow]
    copies: list[tuple[Origin, Origin]] = field(default_factory=list)
    """Pairs of columns of which the first shows the values of the second."""
    routines: Routines = field(default_factory=Routines)


def assemble(listing: Listing, engine: Engine) -> Catalog:
    columns: dict[str, list[Column]] = defaultdict(list)
    for row in listing.columns:
        columns[row.table].append(row.column)
    keys = _grouped(listing.keys)
    # A view whose tables are gone has no columns, and cannot be queried.
    rows = sorted(row for row in listing.tables if columns[row.name])
    tables = {row.name: _table(row, columns[row.name], keys[row.name]) for row in rows}
    links = tuple(
        Link(name, key[0].target, _names(key), tuple(part.target_column for part in key))
        for name in tables
        for key in keys[name]
        if key[0].kind == "foreign" and key[0].target in tables
    )
    return Catalog(
        engine=engine,
        schema=Schema(engine.name, tuple(tables.values()), tuple(dict.fromkeys(links))),
        default_namespace=listing.default_namespace,
        database=listing.database,
        qualified_only=frozenset(row.name for row in rows if row.qualified_only),
        unreadable=frozenset((c.table, c.column.name) for c in listing.columns if not c.readable),
        definitions={row.name: row.definition for row in rows if row.kind == "view"},
        derived=_derived(listing, columns, engine),
        collations={(c.table, c.column.name): c.collation for c in listing.columns if c.collation},
        routines=listing.routines,
    )


def _grouped(rows: Iterable[KeyRow]) -> dict[str, list[list[KeyRow]]]:
    parts: dict[tuple[str, ...], list[KeyRow]] = defaultdict(list)
    for row in rows:
        parts[row.table, row.kind, row.key].append(row)
    keys = defaultdict(list)
    for key in parts.values():
        keys[key[0].table].append(key)
    return keys


def _names(key: list[KeyRow]) -> tuple[str, ...]:
    return tuple(part.column for part in key)


def _table(row: TableRow, columns: list[Column], keys: list[list[KeyRow]]) -> TableSchema:
    primary = next((_names(key) for key in keys if key[0].kind == "primary"), ())
    unique = dict.fromkeys(_names(key) for key in keys if key[0].kind == "unique")
    return TableSchema(
        name=row.name,
        columns=tuple(columns),
        kind=row.kind,
        comment=row.comment,
        primary_key=primary,
        # A part with no name is an expression, and such an index makes no column unique.
        unique_keys=tuple(key for key in unique if all(key) and key != primary),
        namespace=row.namespace,
    )


def _derived(
    listing: Listing, columns: dict[str, list[Column]], engine: Engine
) -> dict[Origin, frozenset[Origin]]:
    derived: dict[Origin, set[Origin]] = defaultdict(set)
    for copy, original in listing.copies:
        derived[copy].add(original)
    for row in listing.columns:
        if row.expression is None:
            continue
        tokens = significant(row.expression, engine)
        named = {token.unquoted.casefold() for token in tokens if token.is_name}
        unclear = not tokens or any(token.kind == "stray" for token in tokens)
        derived[row.table, row.column.name].update(
            (row.table, sibling.name)
            for sibling in columns[row.table]
            if unclear or sibling.name.casefold() in named
        )
        if any(token.kind == "string" and names_secret(token.unquoted) for token in tokens):
            derived[row.table, row.column.name].add(SECRET_KEY)
    return {column: frozenset(origins) for column, origins in derived.items()}
