"""Reads the catalog of a SQLite file."""

from contextlib import suppress
from itertools import pairwise, product

from core.sources.source import Account
from core.sources.sql.catalog import ColumnRow, Fetch, KeyRow, Listing, Origin, TableRow
from core.sources.sql.engines.sqlite import ENGINE as SQLITE
from core.sources.sql.lexer import Token, significant
from core.types.errors import QueryError
from core.types.schema import Column

_TABLES = r"""
SELECT rowid, name, type, sql, rootpage > 0 FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"""
_COLUMNS = """
SELECT m.name, c.name, c.type, NOT (c."notnull" OR c.pk), c.pk, c.hidden > 1
FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE {which} AND c.hidden <> 1 ORDER BY c.cid"""
_STORED = "m.type = 'table' AND m.rootpage > 0"
_UNIQUE = f"""
SELECT m.name, i.name, 'unique', c.name
FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_info(i.name) c
WHERE {_STORED} AND i."unique" AND NOT i.partial ORDER BY c.seqno"""
# A reference is stored as it was typed: in any letter case, and perhaps without its columns.
_FOREIGN = f"""
SELECT m.name, f.id, 'foreign', f."from", f."table",
       (SELECT name FROM pragma_table_info(f."table")
        WHERE name = f."to" COLLATE NOCASE OR f."to" IS NULL AND pk = f.seq + 1)
FROM sqlite_master m, pragma_foreign_key_list(m.name) f WHERE {_STORED} ORDER BY f.id, f.seq"""
# Full-text and spatial indexes keep their data in tables that end in these.
_SHADOWS = "content data idx docsize config segments segdir stat node parent rowid"


async def read_catalog(fetch: Fetch) -> Listing:
    entries = await fetch(_TABLES)
    rows = await fetch(_COLUMNS.format(which=_STORED))
    for number, *_, stored in entries:
        if not stored:
            # One at a time, since a view over a dropped table, or a missing module, fails.
            with suppress(QueryError):
                rows += await fetch(_COLUMNS.format(which=f"m.rowid = {number}"))

    sql = {name: text for _, name, _, text, _ in entries}
    virtual = [name for _, name, kind, _, stored in entries if kind == "table" and not stored]
    shadows = {f"{name}_{ending}" for name in virtual for ending in _SHADOWS.split()}
    columns = [
        ColumnRow(
            table,
            Column(name, kind, nullable=bool(nullable)),
            _column_definition(sql[table], name) if generated else None,
            readable=table not in shadows,
            collation=_collation(sql[table], name),
        )
        for table, name, kind, nullable, _, generated in rows
    ]
    by_place = sorted(rows, key=lambda row: row[4])
    keys = [KeyRow(table, "", "primary", name) for table, name, _, _, pk, _ in by_place if pk]
    keys += [KeyRow(*row) for row in await fetch(_UNIQUE)]
    keys += _complete([KeyRow(*row) for row in await fetch(_FOREIGN)], list(sql))
    return Listing(
        default_namespace="main",
        tables=[
            TableRow(name, kind, definition=_view_query(text) if kind == "view" else "")
            for _, name, kind, text, _ in entries
        ],
        columns=columns,
        keys=keys,
        copies=[pair for name in virtual for pair in _searched(name, sql[name], columns)],
    )


def _complete(references: list[KeyRow], tables: list[str]) -> list[KeyRow]:
    """The foreign keys whose targets exist, in the targets' own spelling."""
    spelling = {SQLITE.key(name): name for name in tables}
    broken = {(row.table, row.key) for row in references if not row.target_column}
    return [
        row._replace(target=spelling.get(SQLITE.key(row.target), ""))
        for row in references
        if (row.table, row.key) not in broken
    ]


def _view_query(sql: str) -> str:
    return next((sql[t.end :] for t in significant(sql, SQLITE) if t.keyword == "as"), "")


def _column_definition(sql: str, column: str) -> str:
    """The part of CREATE TABLE that declares one column. SQLite keeps it nowhere else."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in significant(sql, SQLITE):
        depth += (token.keyword == "(") - (token.keyword == ")")
        if depth == 1 and token.keyword in ("(", ","):
            parts.append([])
        else:
            parts[-1].append(token)
    declared = (part for part in parts[1:] if part and part[0].unquoted == column)
    return next((sql[part[0].start : part[-1].end] for part in declared), "")


def _collation(sql: str, column: str) -> str:
    if "collate" not in sql.lower():
        return ""
    tokens = significant(_column_definition(sql, column), SQLITE)
    return next((b.text for a, b in pairwise(tokens) if a.keyword == "collate"), "")


def _searched(table: str, sql: str, columns: list[ColumnRow]) -> list[tuple[Origin, Origin]]:
    """A virtual table's MATCH searches all its columns, and the table that it may index."""
    named = {SQLITE.key(token.unquoted) for token in significant(sql, SQLITE)}
    own = [(row.table, row.column.name) for row in columns if row.table == table]
    reached = [(row.table, row.column.name) for row in columns if SQLITE.key(row.table) in named]
    return list(product(own, reached))


async def read_account(_: Fetch) -> Account:
    """SQLite has no accounts, and its file is opened read-only."""
    return Account()
