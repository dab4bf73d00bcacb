"""A ranking that is led by rows with no value, because the database sorts nulls first."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import ABOUT_NULLS, WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.nodes import as_operand, bare, function_name, row_limit
from core.checks.sql.query import SqlQuery, each_block


@each_block
async def led_by_nulls(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    order = block.select.args.get("order")
    if not (order and row_limit(block.select)) or "nulls first" in query.parsed.text.lower():
        return
    # sqlglot sets this by the dialect, where the query does not say.
    first = order.expressions[0]
    key = block.spelled_out(first.this, alias_first=True)
    if not first.args.get("nulls_first") or not _may_lead(query, block, key):
        return
    edited = query.edit()
    is_null = exp.Is(this=as_operand(key), expression=exp.Null())
    nulls_last = exp.Ordered(this=is_null, nulls_first=not first.args.get("desc"))
    edited[order].set("expressions", [nulls_last, *edited[order].expressions])
    if await query.difference(edited):
        yield Problem(
            f"Rows in which {query.sql(key)} is NULL sort first here, and take the top places. "
            "Leave them out, or sort them last.",
            unless=ABOUT_NULLS,
        )


def _may_lead(query: SqlQuery, block: Block, key: exp.Expr) -> bool:
    origin = block.origin(key)
    if function_name(key) == "count" or (
        origin and not origin.column.nullable and not block.has_outer_join
    ):
        return False
    items = [bare(item) for item in block.select.expressions]
    rows = query.result.rows if query.result else ()
    is_shown = block.select is query.parsed.tree and key in items and not block.select.is_star
    return bool(rows) and not (is_shown and rows[0][items.index(key)] is not None)


CHECK = QueryCheck("nulls-first", after=[led_by_nulls], without_rows=WHOLE_MESSAGE)
