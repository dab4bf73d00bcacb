"""A division of whole numbers, from which some engines drop the remainder."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.nodes import as_operand, bare, function_name, is_inside
from core.checks.sql.query import SqlQuery, each_block

_COUNTING = ("count", "length", "row_number", "rank", "dense_rank")
_KEEPING_THE_TYPE = ("sum", "min", "max", "abs", "coalesce", "ifnull", "nullif", "lag", "lead")


@each_block
async def lost_remainders(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for node in block.nodes:
        # sqlglot marks the divisions whose result depends on their operands' types.
        if not (isinstance(node, exp.Div) and node.args.get("typed")) or _is_meant(block, node):
            continue
        if _is_whole(block, node.this) and _is_whole(block, node.expression):
            exact = exp.Paren(this=as_operand(node.this) * exp.Literal.number("1.0"))
            if await query.difference(query.edit().replace(node.this, exact)):
                yield Problem(
                    f"{query.sql(node)} divides whole numbers, so the remainder is dropped. "
                    "Multiply by 1.0 first."
                )


def _is_meant(block: Block, division: exp.Div) -> bool:
    """As in `year / 10 * 10`, `FLOOR(a / b)`, or the buckets of a GROUP BY."""
    outer = division.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    is_scaled_back = isinstance(outer, exp.Mul) and division.expression in (
        outer.this,
        outer.expression,
    )
    is_cut = function_name(outer) in ("floor", "trunc") or _is_whole_cast(outer)
    is_bucket = any(is_inside(division, term) for term in block.groups)
    # As the middle row of a median is found.
    is_position = division.find_ancestor(exp.In, exp.EQ, exp.Between, exp.Offset, exp.Limit)
    remainders = [(n.this, n.expression) for n in block.nodes if isinstance(n, exp.Mod)]
    has_remainder = (division.this, division.expression) in remainders
    is_by_constant = isinstance(division.expression, exp.Literal)
    return (
        is_cut
        or has_remainder
        or (is_by_constant and bool(is_scaled_back or is_bucket or is_position))
    )


def _is_whole_cast(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES)


def _is_whole(block: Block, node: exp.Expr) -> bool:
    """By the declared types. It spares running a query again that cannot be at fault."""
    node, name = bare(node), function_name(bare(node))
    match node:
        case exp.Literal():
            return node.is_int
        case exp.Window() | exp.Filter() | exp.Neg():
            return _is_whole(block, node.this)
        case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
            return _is_whole(block, node.this) and _is_whole(block, node.expression)
        case exp.If():
            return _is_whole(block, node.args["true"])
        case exp.Case():
            return all(_is_whole(block, branch.args["true"]) for branch in node.args["ifs"])
        case exp.Subquery():
            # Its own block is not at hand, and the query's second run decides anyway.
            return True
        case exp.Column():
            return _is_whole_column(block, node)
    if name == "iif":
        return all(_is_whole(block, argument) for argument in node.expressions[1:])
    if name in _KEEPING_THE_TYPE:
        return any(_is_whole(block, argument) for argument in node.expressions[:1])
    return name in _COUNTING or _is_whole_cast(node) or isinstance(node, exp.Predicate)


def _is_whole_column(block: Block, column: exp.Column) -> bool:
    field, origin = block.field(column), block.origin(column)
    if origin:
        return origin.is_of("int", "serial") or block.engine.habits.stores_any_value
    inner = field.relation.inner if field else None
    item = (inner.outputs or {}).get(field.name) if inner and field else None
    return _is_whole(inner, item) if inner and item else True


CHECK = QueryCheck("integer-division", after=[lost_remainders], without_rows=WHOLE_MESSAGE)
