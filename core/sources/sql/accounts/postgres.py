"""The rights of an account on PostgreSQL, with those of every role that it can become."""

from collections import defaultdict

from core.sources.account import READER, Account, some_of
from core.sources.sql import row_security
from core.sources.sql.catalog.catalog import Fetch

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


async def read(fetch: Fetch) -> Account:
    filtered = await fetch(row_security.IN_DATABASE)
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
