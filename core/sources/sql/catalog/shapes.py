"""Reads, in one quick query, what the guard's verdict rests on: columns and view definitions.

If that is the same after a query as when the catalog was read, the query read what was vetted.
"""

from collections import defaultdict
from collections.abc import Collection

from core.sources.sql.catalog.catalog import Fetch
from core.sources.sql.dialects import Rules
from core.sources.sql.quoting import string

Shapes = dict[str, frozenset[str]]
"""By a table's bare name, since a new table in another schema can take over that name."""

# Each row is a table's name and one fact about it. `{among}` limits the names.
_QUERIES = {
    "sqlite": """
        SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') AND name {among}""",
    "mysql": """
        SELECT table_name, column_name, ordinal_position, column_type, generation_expression
        FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name {among}
        UNION ALL
        SELECT table_name, NULL, NULL, NULL, view_definition
        FROM information_schema.views WHERE table_schema = DATABASE() AND table_name {among}""",
    # The stored forms, since printing a definition waits for locks on its tables.
    "postgres": """
        SELECT c.relname, c.relnamespace, c.relkind,
               (SELECT string_agg(concat_ws(' ', attnum, quote_ident(attname), atttypid,
                                            attgenerated), ',' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
               (SELECT string_agg(adbin::text, ',' ORDER BY adnum)
                FROM pg_attrdef WHERE adrelid = c.oid),
               (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1')
        FROM pg_class c
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'
          AND c.relname {among}""",
}


async def read_shapes(fetch: Fetch, rules: Rules, names: Collection[str] | None = None) -> Shapes:
    """Of the tables with these bare names, or of all."""
    listed = ", ".join(string(name, rules.name) for name in names or ())
    among = "IS NOT NULL" if names is None else f"IN ({listed})"
    facts = defaultdict(set)
    for name, *fact in await fetch(_QUERIES[rules.name].format(among=among)):
        # MySQL also gives the tables whose names differ only in letter case.
        if names is None or name in names:
            facts[name].add(repr(fact))
    return {name: frozenset(some) for name, some in facts.items()}
