"""Reads what PostgreSQL says of its tables, the account's rights and row-level security."""

from collections import defaultdict

from core.sources.source import READER, Account, some_of
from core.sources.sql.catalog import ColumnRow, Fetch, KeyRow, Listing, Origin, Routines, TableRow
from core.types.schema import Column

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

IS_IN_USE = "SELECT EXISTS (SELECT FROM pg_class WHERE relrowsecurity)"

# `reading` pairs each table with the view owner that reads it, or with NULL for the account itself.
# A policy that is simply `true` filters nothing.
_FILTERED = """
WITH RECURSIVE edge AS (
  SELECT DISTINCT v.oid AS view_id, d.refobjid AS table_id,
         CASE WHEN NOT EXISTS (
           SELECT FROM pg_options_to_table(v.reloptions)
           WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END
         ) THEN v.relowner END AS owner_id
  FROM pg_class v JOIN pg_rewrite w ON w.ev_class = v.oid
       JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
  WHERE v.relkind = 'v' AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> v.oid
    AND v.oid IN ({relations})
),
reading(table_id, owner_id) AS (
  SELECT oid, NULL::oid FROM pg_class c WHERE oid IN ({relations}) AND ({is_direct})
  UNION SELECT edge.table_id, edge.owner_id FROM reading JOIN edge ON view_id = reading.table_id
)
SELECT DISTINCT concat_ws('.', NULLIF(n.nspname, current_schema()), c.relname),
       format('CREATE POLICY %I ON %s FOR SELECT TO %I USING (true);',
              r.rolname || '_reads_all', c.oid::regclass, r.rolname)
FROM reading JOIN pg_class c ON c.oid = table_id JOIN pg_namespace n ON n.oid = c.relnamespace
     JOIN pg_roles r ON r.oid = owner_id OR (owner_id IS NULL AND r.rolname = current_user)
WHERE c.relrowsecurity AND NOT (r.rolsuper OR r.rolbypassrls)
  AND (c.relforcerowsecurity OR NOT pg_has_role(r.oid, c.relowner, 'USAGE'))
  AND (
    SELECT bool_or(polpermissive AND is_true) AND bool_and(polpermissive OR is_true)
    FROM pg_policy, LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true') AS test(is_true)
    WHERE polrelid = c.oid AND polcmd IN ('r', '*') AND polqual IS NOT NULL AND EXISTS (
      SELECT FROM unnest(polroles) AS given
      WHERE CASE given WHEN 0 THEN true ELSE pg_has_role(r.oid, given, 'USAGE') END)
  ) IS NOT TRUE
ORDER BY 1, 2"""

# Each gives a row for each filtered table: its name, and a statement that would open it.
IN_DATABASE = _FILTERED.format(
    relations="SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'v')",
    is_direct="NOT relispartition AND has_schema_privilege(relnamespace, 'USAGE') "
    "AND has_any_column_privilege(oid, 'SELECT')",
)
# A transaction keeps a lock on all that it has read. A relation was read directly if the query
# names it, or if no view or parent table explains its lock. $1 is the query's names.
_LOCKED = "SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL"
IN_TRANSACTION = _FILTERED.format(
    relations=_LOCKED,
    is_direct="lower(relname) = ANY ($1::text[]) OR NOT ("
    "oid IN (SELECT table_id FROM edge) OR "
    f"oid IN (SELECT inhrelid FROM pg_inherits WHERE inhparent IN ({_LOCKED})))",
)

# MEMBER also takes in the roles that are not inherited, since SET ROLE reaches them.
_HELD = """
WITH held AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')),
space AS (
  SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
),
relation AS (
  SELECT c.oid, relkind, relowner, c.oid::regclass::text AS name,
         pg_has_role(session_user, relowner, 'MEMBER') AS owned
  FROM pg_class c JOIN space ON space.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
)"""
_SUPERUSERS = f"{_HELD} SELECT rolname::text, rolname = session_user FROM held WHERE rolsuper"
# An owner can grant itself again whatever was revoked.
_POWERS = f"""{_HELD}
SELECT 'it owns', name FROM relation WHERE owned
UNION SELECT 'it can change', name FROM relation r, held WHERE NOT owned AND CASE relkind
  WHEN 'S' THEN has_sequence_privilege(held.oid, r.oid, 'USAGE, UPDATE')
  ELSE has_table_privilege(held.oid, r.oid, 'DELETE, TRUNCATE, TRIGGER')
    OR has_any_column_privilege(held.oid, r.oid, 'INSERT, UPDATE') END
UNION SELECT 'it can create tables in the schema', nspname::text FROM space, held
  WHERE has_schema_privilege(held.oid, space.oid, 'CREATE')
UNION SELECT 'it owns the schema', nspname::text FROM pg_namespace
  WHERE pg_has_role(session_user, nspowner, 'MEMBER') AND nspname !~ '^pg_'
UNION SELECT 'it can create', 'schemas' FROM held
  WHERE has_database_privilege(held.oid, current_database(), 'CREATE')
UNION SELECT 'it can create', 'databases' FROM held WHERE rolcreatedb
UNION SELECT 'it can create', 'roles' FROM held WHERE rolcreaterole
UNION SELECT 'it has the role', rolname::text FROM held
  WHERE rolname IN ('pg_write_server_files', 'pg_execute_server_program')
ORDER BY 1, 2"""
_SCHEMAS = f"""{_HELD}
SELECT quote_ident(nspname), has_schema_privilege('public', oid, 'CREATE') FROM space
WHERE has_schema_privilege(oid, 'USAGE') ORDER BY 1"""


async def read_catalog(fetch: Fetch) -> Listing:
    [(database, namespace)] = await fetch("SELECT current_database(), current_schema()")
    functions = await fetch(_FUNCTIONS)
    return Listing(
        database=database,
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


async def read_account(fetch: Fetch) -> Account:
    filtered = await fetch(IN_DATABASE)
    return Account(
        powers=await _powers(fetch),
        reader=_reader(await fetch(_SCHEMAS)),
        filtered_tables=tuple(dict.fromkeys(name for name, _ in filtered)),
        policies=tuple(policy for _, policy in filtered),
    )


async def _powers(fetch: Fetch) -> tuple[str, ...]:
    if superusers := dict(await fetch(_SUPERUSERS)):
        is_one = any(superusers.values())
        return (
            "it is a superuser" if is_one else f"it can become the superuser {min(superusers)}",
        )
    objects = defaultdict(list)
    for power, name in await fetch(_POWERS):
        objects[power].append(name)
    return tuple(f"{power} {some_of(names)}" for power, names in objects.items())


def _reader(schemas: list[tuple[str, bool]]) -> tuple[str, ...]:
    names = ", ".join(name for name, _ in schemas) or "public"
    return (
        f"CREATE ROLE {READER} LOGIN BYPASSRLS PASSWORD '<password>';",
        f"GRANT USAGE ON SCHEMA {names} TO {READER};",
        f"GRANT SELECT ON ALL TABLES IN SCHEMA {names} TO {READER};",
        f"ALTER DEFAULT PRIVILEGES IN SCHEMA {names} GRANT SELECT ON TABLES TO {READER};",
        # Up to version 14, every account could create tables in the schema public.
        *(f"REVOKE CREATE ON SCHEMA {name} FROM PUBLIC;" for name, is_open in schemas if is_open),
    )
