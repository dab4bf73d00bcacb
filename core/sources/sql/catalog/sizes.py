"""How large a server believes its tables to be."""

from contextlib import suppress

from core.errors import QueryError
from core.sources.schema import Schema
from core.sources.sql.catalog.catalog import Fetch
from core.sources.sql.quoting import quote

_STATISTICS = {
    "mysql": """
        SELECT table_name, table_rows FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_rows IS NOT NULL""",
    # reltuples is -1 until a table has been analysed.
    "postgres": """
        SELECT concat_ws('.', NULLIF(n.nspname, current_schema()), c.relname), c.reltuples
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p') AND c.reltuples >= 0""",
}


async def estimated_rows(schema: Schema, fetch: Fetch) -> dict[str, int]:
    if schema.dialect in _STATISTICS:
        rows = await fetch(_STATISTICS[schema.dialect])
        return {name: int(size) for name, size in rows if name in schema.by_name}
    # SQLite keeps no statistics unasked, but it counts from its pages without reading a row.
    sizes = {}
    for table in (table for table in schema.tables if table.kind == "table"):
        with suppress(QueryError):
            [(sizes[table.name],)] = await fetch(
                f"SELECT COUNT(*) FROM {quote(table.name, 'sqlite')}"
            )
    return sizes
