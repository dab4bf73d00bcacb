"""Reads the catalog of PostgreSQL, over all its schemas, in a fixed number of queries."""

from core.sources.schema import Column
from core.sources.sql.catalog.assembly import ColumnRow, KeyRow, Listing, TableRow
from core.sources.sql.catalog.catalog import Fetch, Origin, Routines

# Extensions bring views of the server's own state, such as pg_stat_statements; those stay out.
# A partition is kept for the sake of views over it, but is only read through its parent.
_RELATIONS = """
WITH relation AS (
  SELECT c.oid, c.relkind, NULLIF(n.nspname, current_schema()) AS namespace,
         concat_ws('.', NULLIF(n.nspname, current_schema()), c.relname) AS name,
         has_schema_privilege(n.oid, 'USAGE') AND NOT c.relispartition AS readable
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND c.oid NOT IN (
      SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
)"""
_TABLES = f"""{_RELATIONS}
SELECT name, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
       COALESCE(obj_description(oid, 'pg_class'), ''),
       COALESCE(CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END, ''),
       COALESCE(namespace::text, ''), NOT pg_table_is_visible(oid)
FROM relation"""
_COLUMNS = f"""{_RELATIONS}
SELECT r.name, a.attname, format_type(a.atttypid, a.atttypmod),
       COALESCE(col_description(r.oid, a.attnum), ''), NOT a.attnotnull,
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = a.atttypid
             ORDER BY enumsortorder),
       CASE WHEN a.attgenerated <> '' THEN (
         SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
         WHERE adrelid = r.oid AND adnum = a.attnum) END,
       r.readable AND has_column_privilege(r.oid, a.attnum, 'SELECT')
FROM relation r JOIN pg_attribute a ON a.attrelid = r.oid
WHERE a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"""
_KEYS = f"""{_RELATIONS}
SELECT r.name, i.indexrelid::text, CASE WHEN i.indisprimary THEN 'primary' ELSE 'unique' END,
       (SELECT attname FROM pg_attribute WHERE attrelid = r.oid AND attnum = part.number),
       NULL, NULL, part.place
FROM relation r JOIN pg_index i ON i.indrelid = r.oid,
     unnest(i.indkey::int2[]) WITH ORDINALITY part(number, place)
WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND part.place <= i.indnkeyatts
UNION ALL
SELECT r.name, k.oid::text, 'foreign',
       (SELECT attname FROM pg_attribute WHERE attrelid = r.oid AND attnum = part.number),
       target.name,
       (SELECT attname FROM pg_attribute WHERE attrelid = target.oid AND attnum = part.theirs),
       part.place
FROM relation r JOIN pg_constraint k ON k.conrelid = r.oid
     JOIN relation target ON target.oid = k.confrelid,
     unnest(k.conkey, k.confkey) WITH ORDINALITY part(number, theirs, place)
ORDER BY 2, 7"""
_INHERITED = f"""{_RELATIONS}
SELECT child.name, parent.name, a.attname
FROM pg_inherits JOIN relation child ON child.oid = inhrelid
     JOIN relation parent ON parent.oid = inhparent JOIN pg_attribute a ON a.attrelid = inhparent
WHERE a.attnum > 0 AND NOT a.attisdropped"""
# Objects made after initdb have an oid from 16384 up.
_FUNCTIONS = """
SELECT lower(proname), bool_and(provolatile = 'i'),
       bool_or(provolatile <> 'i' AND oid >= 16384 AND pg_function_is_visible(oid) AND oid NOT IN (
         SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')),
       bool_or(provolatile <> 'i' AND pronargs > 0 AND pronargs - pronargdefaults <= 1)
FROM pg_proc GROUP BY 1"""


async def read(fetch: Fetch) -> Listing:
    [(namespace,)] = await fetch("SELECT current_schema()")
    functions = await fetch(_FUNCTIONS)
    return Listing(
        default_namespace=namespace or "",
        tables=[TableRow(*row) for row in await fetch(_TABLES)],
        columns=[
            ColumnRow(table, Column(name, kind, comment, nullable, tuple(choices)), *rest)
            for table, name, kind, comment, nullable, choices, *rest in await fetch(_COLUMNS)
        ],
        keys=[KeyRow(*row[:-1]) for row in await fetch(_KEYS)],
        copies=_shared_by_inheritance(await fetch(_INHERITED)),
        routines=Routines(
            pure=frozenset(name for name, pure, _, _ in functions if pure),
            custom=frozenset(name for name, _, custom, _ in functions if custom),
            unary=frozenset(name for name, _, _, unary in functions if unary),
        ),
    )


def _shared_by_inheritance(rows: list[tuple[str, str, str]]) -> list[tuple[Origin, Origin]]:
    """A parent shows its children's rows, so hiding a column of either hides it in both."""
    pairs = [((child, column), (parent, column)) for child, parent, column in rows]
    return pairs + [(parent, child) for child, parent in pairs]
