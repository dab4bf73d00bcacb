"""How large a server believes its tables to be."""

from core.sources.schema import Schema
from core.sources.sql.catalog.catalog import Fetch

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
    if schema.dialect not in _STATISTICS:
        return {}
    rows = await fetch(_STATISTICS[schema.dialect])
    return {name: int(size) for name, size in rows if name in schema.by_name}
