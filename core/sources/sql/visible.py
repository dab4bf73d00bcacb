"""What one audience sees of a catalog, once lineage is taken into account."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from core.sources.sql.catalog import Catalog, Origin
from core.sources.sql.lineage import UNKNOWN, Lineage
from core.sources.sql.secrets import Secrets
from core.types.errors import SettingsError
from core.types.schema import Schema, names_in
from core.types.text import closest, listed, printable
from core.types.visibility import Grant, Visibility, matches, unmatched


@dataclass(frozen=True)
class RowFilter:
    """The row rules of one table, as a condition for a WHERE on that table alone."""

    condition: str
    written: str
    """As the rules have it, with the asker's values."""
    origins: frozenset[Origin]
    """The columns that it reads."""
    tables: frozenset[str]
    """The tables that it reads."""


@dataclass(frozen=True)
class RowFilters:
    """What an audience's row rules come to in one catalog."""

    by_table: Mapping[str, RowFilter] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    """Of the parameters in the conditions."""
    closed: Mapping[str, str] = field(default_factory=dict)
    """The tables and views that cannot be filtered, each with what an asker is told."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """For an operator: what is wrong with a table's rule."""


@dataclass(frozen=True)
class VisibleCatalog:
    """What one audience may see of a catalog."""

    schema: Schema
    hidden: Mapping[str, frozenset[str]]
    """The hidden columns of each table that has any. A hidden table is one with all hidden."""
    revealable: frozenset[Origin]
    """Those of them that no rule hides: secrets, and what is or may be made from one."""
    secrets: Secrets
    rows: RowFilters


def see(
    catalog: Catalog, lineage: Lineage, secrets: Secrets, visibility: Visibility, rows: RowFilters
) -> VisibleCatalog:
    hidden: dict[str, set[str]] = {}
    revealable = set()
    for column in ((table.name, c.name) for table in catalog.schema.tables for c in table.columns):
        origins = lineage.origins.get(column, frozenset())
        is_allowed = (
            column not in catalog.unreadable
            and column[0] not in rows.closed
            and _is_granted(column, origins, visibility)
        )
        if is_allowed and not _shows_secret(column, origins, visibility, secrets.columns):
            continue
        hidden.setdefault(column[0], set()).add(column[1])
        if is_allowed:
            revealable.add(column)
    return VisibleCatalog(
        schema=_without(catalog.schema, hidden),
        hidden={name: frozenset(some) for name, some in hidden.items()},
        revealable=frozenset(revealable),
        secrets=secrets,
        rows=rows,
    )


def within_schemas(catalog: Catalog, schemas: tuple[str, ...], source: str) -> Catalog:
    """Other schemas become unreadable. Unlike hiding, that leaves the views on them visible."""
    if not schemas:
        return catalog
    homes = {t.name: t.namespace or catalog.default_namespace for t in catalog.schema.tables}
    if unknown := unmatched(schemas, homes.values()):
        raise SettingsError(
            printable(
                f"The source {source} lists {unknown[0]} under `schemas`, but has no table there. "
                f"It has tables in: {listed(sorted(set(homes.values())), 20) or 'no schema'}."
            )
        )
    others = {
        (table.name, column.name)
        for table in catalog.schema.tables
        if not any(matches(name, homes[table.name]) for name in schemas)
        for column in table.columns
    }
    return replace(catalog, unreadable=catalog.unreadable | others)


def require_known(names: tuple[str, ...], catalog: Catalog, source: str) -> None:
    """A hidden name that matches nothing is a typo or a rename, and either would leak.

    A pattern is also for tables that do not exist yet.
    """
    real = names_in(catalog.schema)
    for name in unmatched((name for name in names if "*" not in name), real):
        nearest = closest(name, real, least=0)
        hint = f" The nearest name is {nearest[0]}." if nearest else ""
        raise SettingsError(
            printable(
                f"The source {source} hides {name}, but has no such table or column.{hint} "
                "It answers nothing until an admin corrects its `hidden` setting."
            )
        )


def _is_vouched(column: Origin, visibility: Visibility) -> bool:
    return bool({_dotted(column), column[0].casefold()} & visibility.revealed)


def _shows_secret(
    column: Origin, origins: frozenset[Origin], visibility: Visibility, secrets: frozenset[Origin]
) -> bool:
    if column in secrets:
        return True
    if not origins or _is_vouched(column, visibility):
        return False
    granted = any(
        grant.only is not None and grant.sees_column(*column)
        for party in visibility.parties
        for grant in party
    )
    return bool(origins & secrets or (UNKNOWN in origins and secrets and not granted))


def _is_granted(column: Origin, origins: frozenset[Origin], visibility: Visibility) -> bool:
    """Only what is hidden by name taints a view: a view is how to grant part of a table."""
    if not origins:
        return visibility.grants_column(*column)
    blind = UNKNOWN in origins and not _is_vouched(column, visibility)
    names = {name for table, part in origins if table for name in (table, f"{table}.{part}")}

    def allows(grant: Grant) -> bool:
        # An untraced view may read anything, but hiding part of it says nothing about the rest.
        suspects = {
            name for name in grant.hidden if name.rpartition(".")[0] != column[0].casefold()
        }
        is_tainted = any(map(grant.hides, names)) or (blind and suspects)
        return grant.sees_column(*column) and not is_tainted

    return all(any(map(allows, party)) for party in visibility.parties)


def _dotted(column: Origin) -> str:
    return ".".join(column).casefold()


def _without(schema: Schema, hidden: Mapping[str, set[str]]) -> Schema:
    def shown(table: str, columns: tuple[str, ...]) -> bool:
        return table not in hidden or hidden[table].isdisjoint(columns)

    tables = (
        replace(
            table,
            columns=tuple(c for c in table.columns if c.name not in hidden[table.name]),
            primary_key=table.primary_key if shown(table.name, table.primary_key) else (),
            unique_keys=tuple(key for key in table.unique_keys if shown(table.name, key)),
        )
        if table.name in hidden
        else table
        for table in schema.tables
    )
    links = (
        link
        for link in schema.links
        if shown(link.start, link.start_columns) and shown(link.end, link.end_columns)
    )
    return Schema(schema.dialect, tuple(table for table in tables if table.columns), tuple(links))
