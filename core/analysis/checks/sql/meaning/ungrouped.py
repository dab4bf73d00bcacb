"""A column beside an aggregate that shows one row's value for the total of many.

SQLite and lenient MySQL servers allow it, and pick the row as they please.
"""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.sql.case import Case, joined_rows
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import equalities, fixed_by
from core.analysis.checks.sql.reading.nodes import bare, function_name, is_aggregate

_ASKS_FOR_GROUPS = re.compile(r"\b(each|per)\b")


async def ungrouped_columns(case: Case, block: Block) -> AsyncIterator[Finding]:
    if not block.aggregates or block.rules.name == "postgres":
        return
    # Beside a lone MIN or MAX, SQLite shows the row that holds it.
    lone = {function_name(call) for call in block.aggregates} in ({"min"}, {"max"})
    if lone and block.rules.name == "sqlite":
        return
    shown = [item for item in map(bare, block.select.expressions) if block.field(item)]
    for column in _loose(block, shown):
        mixed = exp.Count(this=exp.Distinct(expressions=[column.copy()]))
        query = joined_rows(block).select(mixed).having(mixed > 1).limit(1)
        rows = await case.rows(query.group_by(*(term.copy() for term in block.groups)), block)
        if rows:
            message = (
                f"{column.name} is not in GROUP BY, so {rows[0][0]:,} different values of it "
                "are merged into one row, which shows an arbitrary one."
            )
            yield Finding("merged-names", message, _group(case, block, shown))
            return


def _loose(block: Block, shown: list[exp.Expr]) -> list[exp.Expr]:
    grouped = {block.field(term) for term in block.groups}
    for equality in equalities(block):
        if grouped & {equality.left, equality.right}:
            grouped |= {equality.left, equality.right}
    fields = [(item, field) for item in shown if (field := block.field(item))]
    fields = [(item, field) for item, field in fields if field not in grouped]
    fixed = fixed_by(block, (), block.groups) if fields else set()
    return [item for item, field in fields if field.relation not in fixed]


def _group(case: Case, block: Block, shown: list[exp.Expr]) -> Mend | None:
    """Ranking a single total makes no sense, so there GROUP BY was forgotten."""
    order = block.select.args.get("order")
    terms = (
        [block.spelled_out(t.this, alias_first=True) for t in order.expressions] if order else []
    )
    ranked = any(is_aggregate(node) for term in terms for node in term.walk())
    if block.groups or not (ranked or _ASKS_FOR_GROUPS.search(case.question)):
        return None
    draft = case.draft()
    draft[block.select].set("group", exp.Group(expressions=[column.copy() for column in shown]))
    return draft.mend(f"Added GROUP BY {', '.join(map(case.sql, shown))}.")
