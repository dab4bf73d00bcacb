"""A fan-out whose total is taken in a window, or outside the subquery that has the join."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case, joined_rows, standing_alone
from core.analysis.checks.sql.meaning.fan_out import fan_outs
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.nodes import as_operand, columns_in, function_name
from core.analysis.checks.sql.reading.statement import Statement
from core.errors import ThreadqueryError


async def distant_fan_outs(case: Case, block: Block) -> AsyncIterator[Finding]:
    """Each total is restated beside its join. A mend of that would not be one of the query."""
    for query, home in _restatements(block):
        with suppress(ThreadqueryError):
            text = case.sql(standing_alone(query, home))
            restated = Case(Statement(text, case.inspection.schema), case.inspection)
            async for finding in fan_outs(restated, restated.statement.blocks[-1]):
                yield replace(finding, mend=None)


def _restatements(block: Block) -> Iterator[tuple[exp.Select, Block]]:
    sums = [call for call in block.aggregates if _adds_up(call)]
    # Without a filter or groups, `fan_outs` looks one subquery deep itself.
    plain = not (block.groups or block.select.args.get("where"))
    totals = [(sums, block.groups, 2 if plain else 1)] if sums else []
    for node in [] if block.groups or block.aggregates else block.nodes:
        if isinstance(node, exp.Window) and _adds_up(node.this):
            totals.append(([node.this], node.args.get("partition_by") or [], 0))
    for calls, groups, least_depth in totals:
        query = joined_rows(block).select(*(call.copy() for call in calls))
        query = query.group_by(*(term.copy() for term in groups))
        home, depth = block, 0
        while inlined := _inlined(query, home):
            (query, home), depth = inlined, depth + 1
        if depth >= least_depth and len(home.relations) > 1:
            yield query, home


def _adds_up(call: exp.Expr) -> bool:
    return function_name(call) in ("sum", "avg", "total")


def _inlined(query: exp.Select, home: Block) -> tuple[exp.Select, Block] | None:
    """The query on the tables of its one subquery, if that passes every joined row on."""
    inner = home.relations[0].inner if len(home.relations) == 1 else None
    if inner is None or inner.outputs is None or not inner.passes_every_row:
        return None
    where, group = query.args.get("where"), query.args.get("group")
    parts = [query.expressions, [where.this] if where else [], group.expressions if group else []]
    calls, tests, groups = copies = [exp.Tuple(expressions=[n.copy() for n in p]) for p in parts]
    for column in [column for copy in copies for column in columns_in(copy)]:
        item = inner.outputs.get(home.key(column.this))
        if item is None or item.find(exp.Window):
            return None
        column.replace(as_operand(item))
    flat = joined_rows(inner).select(*calls.expressions).where(*tests.expressions)
    return flat.group_by(*groups.expressions), inner
