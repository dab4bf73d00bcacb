"""Comparisons that NULL makes neither true nor false."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case, joined_rows
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.nodes import as_operand, bare, is_negated, sides


async def null_logic(case: Case, block: Block) -> AsyncIterator[Finding]:
    for node in block.nodes:
        finding = None
        if isinstance(node, exp.EQ | exp.NEQ):
            finding = _compared_with_null(case, node) or await _blank_date(case, block, node)
        elif isinstance(node, exp.In) and node.expressions:
            finding = _null_in_list(case, node)
        elif isinstance(node, exp.In) and is_negated(node):
            finding = await _null_in_subquery(case, node.args.get("query"))
        elif isinstance(node, exp.All) and isinstance(node.parent, exp.NEQ):
            finding = await _null_in_subquery(case, node.this)
        elif isinstance(node, exp.If) and isinstance(node.this, exp.Null):
            finding = Finding("null-logic", "WHEN NULL never matches. Test with IS NULL.")
        if finding:
            yield finding


def _is_null(subject: exp.Expr) -> exp.Expr:
    return exp.Is(this=as_operand(subject), expression=exp.Null())


def _compared_with_null(case: Case, comparison: exp.Expr) -> Finding | None:
    for subject, value in sides(comparison):
        if isinstance(value, exp.Null):
            test = _is_null(subject)
            test = exp.Not(this=test) if isinstance(comparison, exp.NEQ) else test
            written, meant = case.sql(comparison), case.sql(test)
            mend = case.draft().replace(comparison, test).mend(f"Changed {written} to {meant}.")
            return Finding("null-logic", f"{written} is never true. The test is {meant}.", mend)
    return None


async def _blank_date(case: Case, block: Block, comparison: exp.Expr) -> Finding | None:
    subject = comparison.this
    is_blank = isinstance(comparison, exp.EQ) and block.text(comparison.expression) == ""
    origin = block.origin(subject) if is_blank else None
    if not (origin and origin.is_of("date", "time")):
        return None
    column = block.unqualified(origin.column.name)
    if await case.exists(block, origin.table, column.eq(exp.Literal.string(""))) is not False:
        return None
    mend = case.draft().replace(comparison, _is_null(subject)).mend("Changed = '' to IS NULL.")
    if await case.difference(mend) == []:
        return None
    return Finding("null-logic", f"A missing {origin} is NULL, which never equals ''.", mend)


def _null_in_list(case: Case, test: exp.In) -> Finding | None:
    values = [item.copy() for item in test.expressions if not isinstance(item, exp.Null)]
    if len(values) == len(test.expressions):
        return None
    listed = exp.In(this=test.this.copy(), expressions=values) if values else None
    meant = exp.Paren(this=exp.or_(listed, _is_null(test.this)))
    effect = "lets no row through NOT IN" if is_negated(test) else "matches nothing in IN"
    mend = case.draft().replace(test, meant).mend("Tested for the list's NULL with IS NULL.")
    return Finding("null-logic", f"A NULL in the list {effect}. Test with IS NULL.", mend)


async def _null_in_subquery(case: Case, query: exp.Expr | None) -> Finding | None:
    if query and isinstance(union := query.unnest(), exp.Union):
        first = await _null_in_subquery(case, union.this)
        return first or await _null_in_subquery(case, union.expression)
    inner = case.statement.block_of(query)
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
    if not await case.rows(nulls, inner):
        return None
    draft, name = case.draft(), origin or item.name
    copy = draft[inner.select]
    assert isinstance(copy, exp.Select)
    copy.where(exp.Not(this=_is_null(item)), copy=False)
    mend = draft.mend(f"Left the NULLs of {name} out of NOT IN.")
    # Another branch of a UNION may hold a NULL too, and hide what this mend does.
    if not isinstance(inner.select.parent, exp.Union) and await case.difference(mend) == []:
        return None
    return Finding("null-logic", f"{name} holds NULL, so NOT IN lets no row through.", mend)
