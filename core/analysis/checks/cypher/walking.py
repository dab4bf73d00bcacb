"""Finding things in a parsed query, or in a part of one."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass

from core.sources.cypher import syntax
from core.sources.cypher.syntax import Expression, NodePattern
from core.sources.cypher.vocabulary import AGGREGATES


def children(part: object) -> Iterator[object]:
    if isinstance(part, tuple):
        yield from part
    elif is_dataclass(part):
        yield from (getattr(part, field.name) for field in fields(part))


def parts(part: object) -> Iterator[object]:
    """A part of the tree and all that is in it."""
    yield part
    for child in children(part):
        yield from parts(child)


def aggregates(part: object) -> list[syntax.Call]:
    """Those that fold the rows of the clause itself, and not of a subquery in it."""
    if isinstance(part, syntax.Call) and (part.name in AGGREGATES or ".agg." in part.name):
        return [part]
    if isinstance(part, syntax.Subquery):
        return []
    return [call for child in children(part) for call in aggregates(child)]


def variables(part: object) -> set[str]:
    return {
        name
        for inner in parts(part)
        if isinstance(inner, syntax.Variable | NodePattern)
        and (name := inner.name if isinstance(inner, syntax.Variable) else inner.variable)
    }


def conjuncts(test: Expression) -> list[Expression]:
    """The tests that must all hold."""
    if isinstance(test, syntax.Operation) and test.operators[0] == "AND":
        return [one for operand in test.operands for one in conjuncts(operand)]
    return [test]
