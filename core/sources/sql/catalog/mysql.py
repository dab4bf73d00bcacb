"""Reads the catalog of MySQL or MariaDB in a fixed number of queries.

None of them joins: MariaDB builds each information_schema table anew, without indexes.
"""

import re

from core.sources.schema import Column
from core.sources.sql.catalog.assembly import ColumnRow, KeyRow, Listing, TableRow
from core.sources.sql.catalog.catalog import Fetch, Routines

_TABLES = """
SELECT table_name, table_type, table_comment FROM information_schema.tables
WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'"""
_VIEWS = """
SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()"""
_COLUMNS = """
SELECT table_name, column_name, column_type, column_comment, is_nullable = 'YES',
       CASE WHEN extra REGEXP '(VIRTUAL|STORED) GENERATED' THEN generation_expression END,
       privileges LIKE '%select%'
FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position"""
_KEYS = """
SELECT table_name, constraint_name,
       CASE WHEN referenced_table_name IS NOT NULL THEN 'foreign'
            WHEN constraint_name = 'PRIMARY' THEN 'primary' ELSE 'unique' END,
       column_name, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND COALESCE(referenced_table_schema, DATABASE()) = DATABASE()
ORDER BY constraint_name, ordinal_position"""
_FUNCTIONS = """
SELECT LOWER(routine_name) FROM information_schema.routines
WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'"""
_MEMBER = re.compile(r"'((?:[^']|'')*)'")


async def read(fetch: Fetch) -> Listing:
    [(database,)] = await fetch("SELECT DATABASE()")
    views = dict(await fetch(_VIEWS))
    return Listing(
        default_namespace=database,
        tables=[
            TableRow(name, "view", definition=views.get(name) or "")
            if "VIEW" in kind
            else TableRow(name, "table", comment or "")
            for name, kind, comment in await fetch(_TABLES)
        ],
        columns=[
            ColumnRow(table, _column(name, kind, comment, nullable), expression, bool(readable))
            for table, name, kind, comment, nullable, expression, readable in await fetch(_COLUMNS)
        ],
        keys=[KeyRow(*row) for row in await fetch(_KEYS)],
        routines=Routines(custom=frozenset(name for (name,) in await fetch(_FUNCTIONS))),
    )


def _column(name: str, kind: str, comment: str, nullable: int) -> Column:
    base, _, members = kind.partition("(")
    if base not in ("enum", "set"):
        return Column(name, kind, comment, bool(nullable))
    choices = (found.replace("''", "'").replace("\\\\", "\\") for found in _MEMBER.findall(members))
    return Column(name, base, comment, bool(nullable), tuple(choices))
