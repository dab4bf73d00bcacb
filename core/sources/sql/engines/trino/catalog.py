"""Reads one catalog of a Trino server."""

from core.sources.source import READER, Account
from core.sources.sql.catalog import ColumnRow, Fetch, Listing, TableRow
from core.sources.sql.engines.trino import ENGINE as TRINO
from core.types.schema import Column

_OWN = "table_schema <> 'information_schema'"
_TABLES = f"""
SELECT table_schema, table_name, table_type = 'VIEW' FROM information_schema.tables WHERE {_OWN}"""
_VIEWS = "SELECT table_schema, table_name, view_definition FROM information_schema.views"
_MATERIALIZED = """
SELECT schema_name, name, definition, storage_schema, storage_table
FROM system.metadata.materialized_views WHERE catalog_name = {}"""
_COMMENTS = """
SELECT schema_name, table_name, comment FROM system.metadata.table_comments
WHERE catalog_name = {} AND comment IS NOT NULL"""
_COLUMNS = f"""
SELECT table_schema, table_name, column_name, data_type, coalesce(comment, ''), is_nullable = 'YES'
FROM information_schema.columns WHERE {_OWN} ORDER BY ordinal_position"""


async def read_catalog(fetch: Fetch) -> Listing:
    """Trino knows no keys."""
    [(database, default)] = await fetch("SELECT current_catalog, coalesce(current_schema, '')")
    own = TRINO.literal(database)
    materialized = await fetch(_MATERIALIZED.format(own))
    views = {(row[0], row[1]): row[2] or "" for row in [*await fetch(_VIEWS), *materialized]}
    # Such a table has a materialized view's rows, without its lineage.
    storage = {(row[3], row[4]) for row in materialized}
    comments = {(row[0], row[1]): row[2] for row in await fetch(_COMMENTS.format(own))}

    def name_of(schema: str, table: str) -> str:
        return table if schema == default else f"{schema}.{table}"

    return Listing(
        database=database,
        default_namespace=default,
        tables=[
            TableRow(
                name_of(schema, table),
                "view" if is_view or (schema, table) in views else "table",
                comments.get((schema, table), ""),
                views.get((schema, table), ""),
                namespace="" if schema == default else schema,
                qualified_only=schema != default,
            )
            for schema, table, is_view in await fetch(_TABLES)
            if (schema, table) not in storage
        ],
        columns=[
            ColumnRow(name_of(schema, table), Column(*column))
            for schema, table, *column in await fetch(_COLUMNS)
        ],
        keys=[],
    )


async def read_size(fetch: Fetch, table: str) -> int | None:
    """The connector's statistic. Only the summary, which has no column's name, holds it."""
    sizes = [row[4] for row in await fetch(f"SHOW STATS FOR {table}") if row[0] is None]
    return round(sizes[0]) if sizes and sizes[0] is not None else None


async def read_account(_: Fetch) -> Account:
    return Account(
        doubt="Trino does not list what its access control allows",
        reader=(
            "In the rules of the server's file-based access control, under catalogs:",
            f'{{"user": "{READER}", "allow": "read-only"}}',
        ),
    )
