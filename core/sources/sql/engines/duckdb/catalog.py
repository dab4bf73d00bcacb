"""Reads the catalog of a DuckDB file."""

from typing import Any

from core.sources.source import Account
from core.sources.sql.catalog import ColumnRow, Fetch, KeyRow, Listing, Routines, TableRow
from core.sources.sql.engines.duckdb import ENGINE as DUCKDB
from core.sources.sql.lexer import significant, with_neighbours
from core.types.errors import QueryError
from core.types.schema import Column

_NAME = "concat_ws('.', NULLIF(schema_name, 'main'), {})"
_TABLES = f"""
SELECT {_NAME.format("table_name")}, 'table', coalesce(comment, ''), '', schema_name, table_name
FROM duckdb_tables()
UNION ALL
SELECT {_NAME.format("view_name")}, 'view', coalesce(comment, ''), sql, schema_name, view_name
FROM duckdb_views() WHERE NOT internal"""
_COLUMNS = f"""
SELECT {_NAME.format("table_name")}, column_name, data_type, coalesce(comment, ''), is_nullable,
       generation_expression
FROM duckdb_columns() WHERE NOT internal ORDER BY column_index"""
_VIEW_COLUMNS = "SELECT {name}, column_name, column_type FROM (DESCRIBE SELECT * FROM {view})"
_VIEWS_AT_ONCE = 50
# A foreign key cannot leave its schema.
_KEYS = f"""
SELECT {_NAME.format("table_name")}, CAST(constraint_index AS VARCHAR),
       lower(split_part(constraint_type, ' ', 1)), unnest(constraint_column_names),
       {_NAME.format("referenced_table")}, coalesce(unnest(referenced_column_names), '')
FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"""
_MACROS = "SELECT lower(function_name), macro_definition FROM duckdb_functions() WHERE NOT internal"
_SYSTEM_NAMES = {"duckdb_databases", "pragma_database_list", "pg_settings", "information_schema"}


async def read_catalog(fetch: Fetch) -> Listing:
    [(database,)] = await fetch("SELECT current_database()")
    entries, macros = await fetch(_TABLES), await fetch(_MACROS)
    definitions = [(bare.lower(), sql) for _, kind, _, sql, _, bare in entries if kind == "view"]
    outside = _reaching_outside([*definitions, *macros], {bare.lower() for *_, bare in entries})
    tables, views = [], []
    for name, kind, comment, sql, schema, bare in entries:
        namespace = "" if schema == "main" else schema
        tables.append(TableRow(name, kind, comment, _view_query(sql), namespace, bool(namespace)))
        if kind == "view" and bare.lower() not in outside:
            view = f"{DUCKDB.identifier(schema)}.{DUCKDB.identifier(bare)}"
            views.append(_VIEW_COLUMNS.format(name=DUCKDB.literal(name), view=view))

    listed, stored = await fetch(_COLUMNS), {row.name for row in tables if row.kind == "table"}
    comments = {(table, name): comment for table, name, _, comment, *_ in listed}
    columns = [
        ColumnRow(table, _column(name, kind, comment, nullable), expression)
        for table, name, kind, comment, nullable, expression in listed
        if table in stored
    ]
    for start in range(0, len(views), _VIEWS_AT_ONCE):
        columns += [
            ColumnRow(view, _column(name, kind, comments.get((view, name), ""), nullable=True))
            for view, name, kind in await _described(fetch, views[start : start + _VIEWS_AT_ONCE])
        ]
    return Listing(
        database=database,
        default_namespace="main",
        tables=tables,
        columns=columns,
        keys=[KeyRow(*row) for row in await fetch(_KEYS)],
        routines=Routines(custom=frozenset(name for name, _ in macros)),
    )


async def _described(fetch: Fetch, queries: list[str]) -> list[Any]:
    """The catalog lists a view's columns as they were when it was made, so each is asked anew."""
    try:
        return await fetch(" UNION ALL ".join(queries))
    # A view over a dropped table fails, and is left out.
    except QueryError:
        alone = queries if len(queries) > 1 else []
        return [row for query in alone for row in await _described(fetch, [query])]


def _column(name: str, kind: str, comment: str, nullable: bool) -> Column:
    if kind.startswith("ENUM(") and kind.endswith(")"):
        members = (t.unquoted for t in significant(kind, DUCKDB) if t.kind == "string")
        return Column(name, "ENUM", comment, nullable, tuple(members))
    return Column(name, kind, comment, nullable)


def _view_query(sql: str) -> str:
    return next((sql[t.end :] for t in significant(sql, DUCKDB) if t.keyword == "as"), "")


def _reaching_outside(definitions: list[tuple[str, str]], tables: set[str]) -> set[str]:
    """The views and macros that would read a file or show a path, directly or through another."""
    outside, named = set(), []
    for name, sql in definitions:
        words = set()
        for before, token, after in with_neighbours(significant(sql or "", DUCKDB)):
            words.add(word := token.unquoted.lower())
            is_file = before.keyword in ("from", "join") and DUCKDB.is_system_table(word)
            is_harmful = after.keyword == "(" and token.is_name and DUCKDB.is_harmful(word)
            if is_harmful or ((is_file or word in _SYSTEM_NAMES) and word not in tables):
                outside.add(name)
        named.append((name, words))
    while more := {name for name, words in named if words & outside} - outside:
        outside |= more
    return outside


async def read_account(_: Fetch) -> Account:
    """DuckDB has no accounts, and its file is opened read-only."""
    return Account()
