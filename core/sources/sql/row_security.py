"""Asks PostgreSQL which tables its row-level security filters for this account.

The server raises no error for a filtered table: it just seems to have fewer rows, or none.
`row_security_active` would not do, since a view reads its tables with the rights of its owner.
"""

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
