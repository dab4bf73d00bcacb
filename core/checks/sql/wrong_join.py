"""Tables that are matched on unrelated columns."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.names import normal_form
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.joins import equalities
from core.checks.sql.parsing.keys import ColumnOrigin, join_hint, shortest_paths
from core.checks.sql.parsing.nodes import bare
from core.checks.sql.query import SqlQuery, each_block


@each_block
async def wrong_joins(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for equality in equalities(block):
        left, right = block.origin(equality.left), block.origin(equality.right)
        if not (left and right):
            continue
        if isinstance(equality.node, exp.Join) and left.is_of("timestamp", "datetime"):
            message = f"NATURAL JOIN also demands that {left} equals {right}. Join on the keys."
            yield Problem(message)
        elif reason := await _mismatch(query, block, left, right):
            yield Problem(reason)
    for node in block.nodes:
        if isinstance(node, exp.In) and (problem := await _wrong_subquery(query, block, node)):
            yield problem


async def _wrong_subquery(query: SqlQuery, block: Block, test: exp.In) -> Problem | None:
    inner = query.parsed.block_of(test.args.get("query"))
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
        reason = await _mismatch(query, block, wanted, given)
    return Problem(reason) if reason else None


async def _mismatch(
    query: SqlQuery, block: Block, left: ColumnOrigin, right: ColumnOrigin
) -> str | None:
    keys = block.keys
    if keys.related(left, right) or _named_alike(left, right) or _named_alike(right, left):
        return None
    if not (keys.is_key(left) or keys.is_key(right)):
        return None
    # A key that refers to nothing may still be an undeclared foreign key.
    known = keys.is_linked(left) and keys.is_linked(right)
    paths = shortest_paths(keys, [left.table.name], [right.table.name])
    if keys.is_key(left) and keys.is_key(right) and (known or paths):
        reason = f"{left} and {right} are ids of different things, so they match by chance."
        return reason + join_hint(paths)
    values = exp.select(block.unqualified(right.column.name))
    shared = block.unqualified(left.column.name).isin(
        query=values.from_(block.write_table(right.table))
    )
    if await query.exists(block, left.table, shared) is False:
        return f"{left} and {right} have no value in common.{join_hint(paths)}"
    return None


def _named_alike(one: ColumnOrigin, other: ColumnOrigin) -> bool:
    """Such columns are usually a link that the schema does not declare."""
    name, other_name = normal_form(one.column.name), normal_form(other.column.name)
    return (name == other_name != "id") or name == normal_form(other.table.bare_name) + other_name


CHECK = QueryCheck("wrong-join", after=[wrong_joins], without_rows=WHOLE_MESSAGE)
