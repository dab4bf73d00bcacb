"""Questions about single nodes of a parsed query, and writing a node back as text."""

from collections.abc import Iterator
from functools import cache

from sqlglot import Dialect, Generator, exp
from sqlglot.errors import ErrorLevel
from sqlglot.optimizer.scope import walk_in_scope

from core.sources.sql.engine import Engine

_AGGREGATES = frozenset({"count", "sum", "avg", "min", "max", "total", "array_agg"})


def function_name(node: exp.Expr | None) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def is_aggregate(node: exp.Expr) -> bool:
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    if isinstance(call.parent, exp.Window) and call.arg_key == "this":
        return False
    return isinstance(node, exp.AggFunc) or function_name(node) in _AGGREGATES


def columns_in(node: exp.Expr) -> list[exp.Column]:
    """Without those of subqueries."""
    return [found for found in walk_in_scope(node) if isinstance(found, exp.Column)]


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return node


def as_operand(node: exp.Expr) -> exp.Expr:
    """A copy that keeps its meaning beside any operator."""
    return exp.Paren(this=node.copy()) if isinstance(node, exp.Binary) else node.copy()


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    if condition is None:
        return
    condition = bare(condition)
    if isinstance(condition, exp.And):
        for part in condition.flatten(unnest=False):
            yield from conjuncts(part)
    else:
        yield condition


def sides(comparison: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """The two operands, in both orders."""
    left, right = bare(comparison.this), bare(comparison.expression)
    return [(left, right), (right, left)]


def is_negated(node: exp.Expr) -> bool:
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Not) or bool(node.args.get("negate"))


def whole_number(node: exp.Expr | None) -> int | None:
    if isinstance(node, exp.Literal) and not node.is_string and node.name.isdecimal():
        return int(node.name) if len(node.name) < 19 else None
    return None


def row_limit(select: exp.Expr) -> int | None:
    """The number after LIMIT or FETCH FIRST, unless ties are kept."""
    limit = select.args.get("limit")
    if not isinstance(limit, exp.Fetch):
        return whole_number(limit.expression) if limit else None
    options = limit.args.get("limit_options")
    if options and (options.args.get("with_ties") or options.args.get("percent")):
        return None
    count = limit.args.get("count")
    return whole_number(count) if count else 1


def is_inside(node: exp.Expr, ancestor: exp.Expr | None) -> bool:
    current: exp.Expr | None = node
    while current is not None and current is not ancestor:
        current = current.parent
    return current is not None


def render(node: exp.Expr, engine: Engine) -> str:
    writer = _writer_class(engine.name)
    return writer(
        dialect=engine.name, normalize_functions=False, unsupported_level=ErrorLevel.IGNORE
    ).generate(node)


@cache
def _writer_class(dialect: str) -> type[Generator]:
    base = Dialect.get_or_raise(dialect).generator_class

    class AsWritten(base):  # type: ignore[valid-type, misc]
        """Writes a query back with its functions and operators as they were typed."""

        def not_sql(self, node: exp.Not) -> str:
            """`a IS NOT NULL` and `a NOT IN (…)`, which sqlglot writes with NOT in front."""
            test = node.this
            if not isinstance(test, exp.Is | exp.In) or test.args.get("negate"):
                return str(super().not_sql(node))
            subject = self.sql(test, "this")
            rest = self.sql(test).removeprefix(subject)
            if isinstance(test, exp.Is):
                return f"{subject} IS NOT{rest.removeprefix(' IS')}"
            return f"{subject} NOT{rest}"

    return AsWritten
