"""What one audience sees of a catalog, once lineage is taken into account."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from core.sources.sql.catalog import Catalog, Origin
from core.sources.sql.lineage import UNKNOWN, Lineage
from core.sources.sql.secrets import Secrets
from core.types.errors import SettingsError
from core.types.schema import Schema
from core.types.text import closest, printable
from core.types.visibility import Grant, Visibility


@dataclass(frozen=True)
class VisibleCatalog:
    """What one audience may see of a catalog."""

    schema: Schema
    hidden: Mapping[str, frozenset[str]]
    """The hidden columns of each table that has any. A hidden table is one with all hidden."""
    revealable: frozenset[Origin]
    """Those of them that no rule hides: secrets, and what is or may be made from one."""
    secrets: Secrets


def see(
    catalog: Catalog, lineage: Lineage, secrets: Secrets, visibility: Visibility
) -> VisibleCatalog:
    hidden: dict[str, set[str]] = {}
    revealable = set()
    for column in ((table.name, c.name) for table in catalog.schema.tables for c in table.columns):
        origins = lineage.origins.get(column, frozenset())
        is_allowed = column not in catalog.unreadable and _is_granted(column, origins, visibility)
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
    )


def require_known(names: tuple[str, ...], catalog: Catalog, source: str) -> None:
    """A hidden name that matches nothing is a typo or a rename, and either would leak."""
    tables = catalog.schema.tables
    real = [t.name for t in tables] + [f"{t.name}.{c.name}" for t in tables for c in t.columns]
    known = {name.casefold() for name in real}
    for name in names:
        if name.casefold() not in known:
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
    names = {name for origin in origins for name in (origin[0].casefold(), _dotted(origin))}

    def allows(grant: Grant) -> bool:
        # An untraced view may read anything, but hiding part of it says nothing about the rest.
        suspects = {
            name for name in grant.hidden if name.rpartition(".")[0] != column[0].casefold()
        }
        return grant.sees_column(*column) and not (names & grant.hidden or (blind and suspects))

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
