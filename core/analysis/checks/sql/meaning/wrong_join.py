"""Tables matched on columns that have nothing to do with each other."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import bring, path_to, rejoin, table_names
from core.analysis.checks.sql.mending.paths import paths
from core.analysis.checks.sql.reading.blocks import Block, Field
from core.analysis.checks.sql.reading.joins import equalities
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import bare
from core.analysis.checks.sql.reading.variants import plain


async def wrong_joins(case: Case, block: Block) -> AsyncIterator[Finding]:
    for equality in equalities(block):
        left, right = block.origin(equality.left), block.origin(equality.right)
        if not (left and right):
            continue
        if isinstance(equality.node, exp.Join) and left.is_of("timestamp", "datetime"):
            message = f"NATURAL JOIN also demands that {left} equals {right}. Join on the keys."
            yield Finding("wrong-join", message)
        elif reason := await _mismatch(case, block, left, right):
            ends = equality.left.relation, equality.right.relation
            written = isinstance(equality.node, exp.EQ)
            mend = rejoin(case, block, *ends, equality.node) if written else None
            yield Finding("wrong-join", reason, mend)
    for node in block.nodes:
        if isinstance(node, exp.In) and (finding := await _wrong_subquery(case, block, node)):
            yield finding


async def _wrong_subquery(case: Case, block: Block, test: exp.In) -> Finding | None:
    inner = case.statement.block_of(test.args.get("query"))
    if inner is None or len(inner.select.expressions) != 1:
        return None
    item = bare(inner.select.expressions[0])
    field, wanted, given = inner.field(item), block.origin(test.this), inner.origin(item)
    if not (field and wanted and given):
        return None
    if field == block.field(test.this):
        reason: str | None = (
            f"The subquery's tables have no {item.name}, so it gives back the outer {wanted} "
            "and compares it with itself."
        )
    else:
        reason = await _mismatch(case, block, wanted, given)
    return Finding("wrong-join", reason, _select_key(case, inner, item, wanted)) if reason else None


def _select_key(case: Case, inner: Block, item: exp.Expr, wanted: Origin) -> Mend | None:
    """Make a subquery give the kind of id that it is compared with."""
    if inner.groups or inner.aggregates or inner.select.args.get("limit"):
        return None
    keys, present = inner.keys, table_names(inner.relations)
    holders = [origin for origin in keys.family(wanted) if origin.table.name in present]
    if not holders:
        steps = [(o, path) for o in keys.family(wanted) if (path := path_to(case, inner, o.table))]
        holders = [o for o, path in steps if len(path) == min(len(path) for _, path in steps)]
    # The outer table's own key in the subquery would hint at a relation of the table to itself.
    if len(holders) != 1 or wanted.table.name in present:
        return None
    draft = case.draft()
    relation = bring(case, draft, inner, holders[0].table, item, None)
    if relation is None:
        return None
    draft.replace(item, inner.write(Field(relation, holders[0].column.name)))
    return draft.mend(f"Made the subquery give {holders[0]}, to match {wanted}.")


async def _mismatch(case: Case, block: Block, left: Origin, right: Origin) -> str | None:
    keys = block.keys
    if keys.related(left, right) or _named_alike(left, right) or _named_alike(right, left):
        return None
    if not (keys.is_key(left) or keys.is_key(right)):
        return None
    # A key that refers to nothing may still be an undeclared foreign key.
    known = keys.is_linked(left) and keys.is_linked(right)
    if keys.is_key(left) and keys.is_key(right):
        route = paths(keys, [left.table.name], [right.table.name])
        if known or route:
            return f"{left} and {right} are ids of different things, so they match by chance."
    values = exp.select(block.unqualified(right.column.name))
    shared = block.unqualified(left.column.name).isin(
        query=values.from_(block.write_table(right.table))
    )
    if await case.exists(block, left.table, shared) is False:
        return f"{left} and {right} have no value in common."
    return None


def _named_alike(one: Origin, other: Origin) -> bool:
    """Schemas often leave such links undeclared."""
    name, other_name = plain(one.column.name), plain(other.column.name)
    return (name == other_name != "id") or name == plain(other.table.bare_name) + other_name
