"""A search for rows that lack a partner, written so that it cannot find any."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions, equalities

# With these, the question may really be whether the column has gaps.
_ABOUT_GAPS = frozenset({"null", "nulls", "missing", "empty", "blank"})


async def never_null(case: Case, block: Block) -> AsyncIterator[Finding]:
    if block.has_outer_join or not case.question or _ABOUT_GAPS.intersection(case.question.split()):
        return
    joined = {side for equality in equalities(block) for side in (equality.left, equality.right)}
    for test in conditions(block):
        if not (isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)):
            continue
        field, origin = block.field(test.this), block.origin(test.this)
        if test.args.get("negate") or not (field and origin and field.relation.table):
            continue
        is_required = not origin.column.nullable or origin.column.name in origin.table.primary_key
        if not (is_required or field in joined):
            continue
        mend, join = None, field.relation.join
        if join and join.args.get("on") and field.relation is block.relations[-1]:
            draft = case.draft()
            draft[join].set("kind", None)
            draft[join].set("side", "LEFT")
            mend = draft.mend(
                f"Made the join of {field.relation} a LEFT JOIN, to keep rows with none."
            )
        yield Finding(
            "null-logic",
            f"{origin} is never NULL here, so no row can match. To find rows with no "
            f"{field.relation}, select from their own table, and use NOT IN.",
            mend,
        )
