"""Builds a catalog from the flat rows that each engine's reader gives."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from core.sources.schema import Column, Link, Schema, Table
from core.sources.secrets.names import names_secret
from core.sources.sql.catalog.catalog import SECRET_KEY, Catalog, Origin, Routines
from core.sources.sql.dialects import Rules
from core.sources.sql.lexer import significant


class TableRow(NamedTuple):
    name: str
    kind: Literal["table", "view"]
    comment: str = ""
    definition: str = ""
    namespace: str = ""
    qualified_only: bool = False


class ColumnRow(NamedTuple):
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
    default_namespace: str
    tables: list[TableRow]
    columns: list[ColumnRow]
    keys: list[KeyRow]
    copies: list[tuple[Origin, Origin]] = field(default_factory=list)
    """Pairs of columns of which the first shows the values of the second."""
    routines: Routines = field(default_factory=Routines)


def assemble(listing: Listing, rules: Rules) -> Catalog:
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
        schema=Schema(rules.name, tuple(tables.values()), tuple(dict.fromkeys(links))),
        default_namespace=listing.default_namespace,
        qualified_only=frozenset(row.name for row in rows if row.qualified_only),
        unreadable=frozenset((c.table, c.column.name) for c in listing.columns if not c.readable),
        definitions={row.name: row.definition for row in rows if row.kind == "view"},
        derived=_derived(listing, columns, rules),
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


def _table(row: TableRow, columns: list[Column], keys: list[list[KeyRow]]) -> Table:
    primary = next((_names(key) for key in keys if key[0].kind == "primary"), ())
    unique = dict.fromkeys(_names(key) for key in keys if key[0].kind == "unique")
    return Table(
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
    listing: Listing, columns: dict[str, list[Column]], rules: Rules
) -> dict[Origin, frozenset[Origin]]:
    derived: dict[Origin, set[Origin]] = defaultdict(set)
    for copy, original in listing.copies:
        derived[copy].add(original)
    for row in listing.columns:
        if row.expression is None:
            continue
        tokens = significant(row.expression, rules)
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
