"""Conditions that NULL makes neither true nor false, and tests for a NULL that cannot occur."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import ABOUT_NULLS, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.joins import conditions, equalities
from core.checks.sql.parsing.nodes import as_operand, bare, is_negated, sides
from core.checks.sql.query import SqlQuery, each_block, joined_rows


@each_block
async def null_comparisons(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for node in block.nodes:
        problem = None
        if isinstance(node, exp.EQ | exp.NEQ):
            problem = _compared_with_null(query, node) or await _blank_date(query, block, node)
        elif isinstance(node, exp.In) and node.expressions:
            problem = _null_in_list(node)
        elif isinstance(node, exp.In) and is_negated(node):
            problem = await _null_in_subquery(query, node.args.get("query"))
        elif isinstance(node, exp.All) and isinstance(node.parent, exp.NEQ):
            problem = await _null_in_subquery(query, node.this)
        elif isinstance(node, exp.If) and isinstance(node.this, exp.Null):
            problem = Problem("WHEN NULL never matches. Test with IS NULL.")
        if problem:
            yield problem


def _is_null(subject: exp.Expr) -> exp.Expr:
    return exp.Is(this=as_operand(subject), expression=exp.Null())


def _compared_with_null(query: SqlQuery, comparison: exp.Expr) -> Problem | None:
    for subject, value in sides(comparison):
        if isinstance(value, exp.Null):
            test = _is_null(subject)
            test = exp.Not(this=test) if isinstance(comparison, exp.NEQ) else test
            written, meant = query.sql(comparison), query.sql(test)
            return Problem(f"{written} is never true. The test is {meant}.")
    return None


async def _blank_date(query: SqlQuery, block: Block, comparison: exp.Expr) -> Problem | None:
    subject = comparison.this
    is_blank = isinstance(comparison, exp.EQ) and block.text(comparison.expression) == ""
    origin = block.origin(subject) if is_blank else None
    if not (origin and origin.is_of("date", "time")):
        return None
    column = block.unqualified(origin.column.name)
    if await query.exists(block, origin.table, column.eq(exp.Literal.string(""))) is not False:
        return None
    if await query.difference(query.edit().replace(comparison, _is_null(subject))) == []:
        return None
    return Problem(f"A missing {origin} is NULL, which never equals ''. Use IS NULL.")


def _null_in_list(test: exp.In) -> Problem | None:
    if not any(isinstance(item, exp.Null) for item in test.expressions):
        return None
    effect = "lets no row through NOT IN" if is_negated(test) else "matches nothing in IN"
    return Problem(f"A NULL in the list {effect}. Test with IS NULL.")


async def _null_in_subquery(query: SqlQuery, subquery: exp.Expr | None) -> Problem | None:
    if subquery and isinstance(union := subquery.unnest(), exp.Union):
        first = await _null_in_subquery(query, union.this)
        return first or await _null_in_subquery(query, union.expression)
    inner = query.parsed.block_of(subquery)
    if inner is None or len(inner.select.expressions) != 1:
        return None
    item = bare(inner.select.expressions[0])
    field, origin = inner.field(item), inner.origin(item)
    if field is None:
        return None
    padded = field.relation.inner or inner.has_outer_join
    if origin and not origin.column.nullable and not padded:
        return None
    nulls = joined_rows(inner).select("1").where(_is_null(item)).limit(1)
    if not await query.rows(nulls, inner):
        return None
    edited, name = query.edit(), origin or item.name
    copy = edited[inner.select]
    assert isinstance(copy, exp.Select)
    copy.where(exp.Not(this=_is_null(item)), copy=False)
    # Another branch of a UNION may hold a NULL too, and hide the effect of this one.
    if not isinstance(inner.select.parent, exp.Union) and await query.difference(edited) == []:
        return None
    return Problem(f"{name} holds NULL, so NOT IN lets no row through. Use NOT EXISTS.")


@each_block
async def never_null(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """A search for rows that lack a partner, written with an inner join."""
    if block.has_outer_join or not query.inspection.by_model:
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
        yield Problem(
            f"{origin} is never NULL here, so no row can match. To find rows with no "
            f"{field.relation}, use a LEFT JOIN or NOT EXISTS.",
            unless=ABOUT_NULLS,
        )


CHECK = QueryCheck(
    "null-logic",
    after=[null_comparisons, never_null],
    without_rows="A condition mishandles NULL. Use IS NULL, a LEFT JOIN or NOT EXISTS.",
)
