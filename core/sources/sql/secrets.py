"""Which columns of a catalog are secrets, and which may hold some among other values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from core.sources.sql.catalog import SECRET_KEY, Catalog, Origin
from core.sources.sql.lineage import SECRET_WORD, Lineage
from core.types.schema import Column, TableSchema
from core.types.secret_names import is_secret_column, is_table_of_settings, may_hold_json, row_keys

Kind = Literal["nested", "array", "json", "number", "fact", "text", "binary", "other"]

_KINDS: dict[Kind, str] = {
    "nested": r"(struct|row|map|union)\(|array\((row|map)\(|variant$",
    "array": r".*\[\d*\]$|array\(",
    "json": r"jsonb?$",
    "number": r"u?(tiny|small|medium|big|huge)?int(eger|\d)?\b|dec|numeric|real|double|float|money",
    "fact": r"bool|bit\b|date|time|interval|year",
    "text": r"$|.*(char|text|clob|string)",
    "binary": r".*(blob|binary|bytea)",
}
_FIELD = re.compile(r'[(,] ?("[^"]*"|\w+) (\w+)')


def kind_of(column: Column) -> Kind:
    """A "fact" is a flag or a time, which is never a secret."""
    declared = column.type.lower()
    return next((kind for kind, form in _KINDS.items() if re.match(form, declared)), "other")


@dataclass(frozen=True)
class Secrets:
    """What the source's `revealed` lists is in `revealed` alone."""

    columns: frozenset[Origin]
    """Hidden whole."""
    keyed: Mapping[Origin, tuple[str, ...]]
    """The values of settings, each with the columns that say which setting a row is."""
    documents: frozenset[Origin]
    """Those whose type or name suggests JSON."""
    revealed: frozenset[Origin]


def find_secrets(catalog: Catalog, lineage: Lineage, revealed: frozenset[str]) -> Secrets:
    everything = {(t.name, c.name): (t, c) for t in catalog.schema.tables for c in t.columns}
    shown = {origin for origin in everything if ".".join(origin).casefold() in revealed}
    hidden: set[Origin] = set()
    keyed: dict[Origin, tuple[str, ...]] = {}
    documents: set[Origin] = set()
    for origin, (table, column) in everything.items():
        kind = kind_of(column)
        if origin in shown or kind == "fact":
            continue
        if is_secret_column(*origin, number=kind == "number") or _has_secret_field(column):
            hidden.add(origin)
        elif kind == "number" and is_table_of_settings(table.name):
            keyed |= (
                {origin: keys}
                if (keys := row_keys(column.name, _possible_keys(table, catalog)))
                else {}
            )
        elif kind not in ("number", "nested", "other"):
            if keys := row_keys(column.name, _possible_keys(table, catalog)):
                keyed[origin] = keys
            # MariaDB's JSON is another name for LONGTEXT.
            is_json = kind == "json" or column.type == "longtext" or may_hold_json(column.name)
            # SQLite cannot search a full-text table through a subquery.
            if is_json and (column.type or origin not in catalog.derived):
                documents.add(origin)

    of_tables = Secrets(frozenset(hidden), keyed, frozenset(documents), frozenset(shown))
    return _with_views(of_tables, catalog, lineage, revealed)


def _has_secret_field(column: Column) -> bool:
    """No expression can mask one field of a struct and keep its type, so it is hidden whole."""
    fields = _FIELD.findall(column.type) if kind_of(column) == "nested" else []
    kinds = ((name.strip('"'), kind_of(Column(name, declared))) for name, declared in fields)
    return any(
        kind != "fact" and is_secret_column(column.name, name, number=kind == "number")
        for name, kind in kinds
    )


def _with_views(
    found: Secrets, catalog: Catalog, lineage: Lineage, revealed: frozenset[str]
) -> Secrets:
    """Adds the columns that are computed from settings or from JSON."""
    hidden, keyed, documents = set(found.columns), dict(found.keyed), set(found.documents)
    for origin, values in lineage.values.items():
        table = catalog.schema.by_name[origin[0]]
        column = next(column for column in table.columns if column.name == origin[1])
        if origin in found.revealed or kind_of(column) in ("number", "fact"):
            continue
        origins = lineage.origins[origin]
        keys_below = {(name, key) for name, value in values for key in keyed.get((name, value), ())}
        if not values.isdisjoint(documents):
            documents.add(origin)
        if keys_below and (keys := _copies(keys_below, table, lineage)):
            keyed[origin] = keys
        # A view that picks a secret by its key, or that drops the key, has nothing to mask by.
        elif table.name.casefold() not in revealed and (
            (SECRET_KEY in values and values.isdisjoint(found.revealed))
            or (keys_below and (SECRET_WORD in origins or keys_below.isdisjoint(origins)))
        ):
            hidden.add(origin)
    return Secrets(frozenset(hidden), keyed, frozenset(documents), found.revealed)


def _possible_keys(table: TableSchema, catalog: Catalog) -> list[str]:
    return [
        column.name
        for column in table.columns
        if kind_of(column) in ("text", "other")
        and (table.name, column.name) not in catalog.unreadable
    ]


def _copies(keys: set[Origin], view: TableSchema, lineage: Lineage) -> tuple[str, ...]:
    """The columns of a view that are made from one of `keys` and from nothing else."""
    return tuple(
        column.name
        for column in view.columns
        if (values := lineage.values.get((view.name, column.name)))
        and values & keys
        and len({value for value in values if value not in lineage.values}) == 1
    )
