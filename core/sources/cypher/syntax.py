"""The tree of a Cypher read, and how names are quoted. No node stands for a clause that writes."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

Expression: TypeAlias = (
    "Constant | Parameter | Variable | Property | Index | Slice | LabelTest | Call | Operation"
    " | ListOf | MapOf | Case | Comprehension | Reduce | PatternExpression | Subquery"
)
Entries: TypeAlias = "tuple[tuple[str, Expression], ...]"
Clause: TypeAlias = "Match | Unwind | Projection | SubqueryCall | ProcedureCall"

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Constant:
    """A literal: `1`, `'a'`, `true`, `null`."""

    kind: Literal["string", "number", "word"]
    value: str
    """A string's content, a number as written, or a word such as NULL in capitals."""


@dataclass(frozen=True)
class Parameter:
    """`$name`"""

    name: str


@dataclass(frozen=True)
class Variable:
    """A name that a pattern or a projection has bound."""

    name: str


@dataclass(frozen=True)
class Property:
    """`subject.key`"""

    subject: Expression
    key: str


@dataclass(frozen=True)
class Index:
    """`subject[index]`"""

    subject: Expression
    index: Expression


@dataclass(frozen=True)
class Slice:
    """`subject[from..to]`"""

    subject: Expression
    bounds: tuple[Expression, ...]


@dataclass(frozen=True)
class Labels:
    """A label or relationship type expression, such as `A:B`, `A|B` or `!A`."""

    names: tuple[str, ...] = ()
    any_of: frozenset[str] = frozenset()
    """Whatever matches has one of these. Empty if the expression promises nothing."""
    computed: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class LabelTest:
    """`subject:Label`"""

    subject: Expression
    labels: Labels


@dataclass(frozen=True)
class Call:
    """`name(arguments)`"""

    name: str
    """In lower case, with its namespace."""
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Operation:
    """A run of operators of one precedence, or a prefix or suffix operator with one operand."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class ListOf:
    """`[a, b]`"""

    items: tuple[Expression, ...]


@dataclass(frozen=True)
class MapOf:
    """A map, or a map projection: `n{.a, b, .*}` has two entries and spreads `n`."""

    entries: Entries
    spread: Variable | None = None


@dataclass(frozen=True)
class Case:
    """`CASE … WHEN … THEN … END`"""

    tests: tuple[Expression, ...]
    results: tuple[Expression, ...]


@dataclass(frozen=True)
class Comprehension:
    """`[x IN source WHERE … | result]`, or a quantifier such as `any(…)`."""

    variable: str
    source: Expression
    where: Expression | None
    result: Expression | None
    quantifier: str = ""
    """ALL, ANY, NONE or SINGLE, which make it a test instead of a list."""


@dataclass(frozen=True)
class Reduce:
    """`reduce(total = 0, x IN source | step)`"""

    accumulator: str
    initial: Expression
    variable: str
    source: Expression
    step: Expression


@dataclass(frozen=True)
class NodePattern:
    """`(n:Label {key: value})`"""

    variable: str | None = None
    labels: Labels = Labels()
    properties: Entries = ()
    where: Expression | None = None


@dataclass(frozen=True)
class RelationshipPattern:
    """`-[r:TYPE]->`"""

    variable: str | None = None
    labels: Labels = Labels()
    properties: Entries = ()
    where: Expression | None = None
    direction: Literal["right", "left", "either"] = "either"
    repeated: bool = False


@dataclass(frozen=True)
class PathPattern:
    """A chain of node and relationship patterns."""

    elements: tuple[NodePattern | RelationshipPattern | PathPattern, ...]
    variable: str | None = None
    where: Expression | None = None
    repeated: bool = False


@dataclass(frozen=True)
class PatternExpression:
    """A pattern as a test, as the argument of `shortestPath`, or in a comprehension."""

    path: PathPattern
    where: Expression | None = None
    result: Expression | None = None


@dataclass(frozen=True)
class Match:
    """A `MATCH` or `OPTIONAL MATCH` clause."""

    paths: tuple[PathPattern, ...]
    where: Expression | None


@dataclass(frozen=True)
class Unwind:
    """`UNWIND source AS variable`"""

    source: Expression
    variable: str


@dataclass(frozen=True)
class Item:
    """One column of a `WITH` or `RETURN`."""

    expression: Expression
    name: str | None
    """Its alias or its variable. Without either it is known by its text."""
    tokens: range
    """Where it stands in the statement, alias included."""
    aliased: bool = False


@dataclass(frozen=True)
class Projection:
    """WITH or RETURN."""

    items: tuple[Item, ...]
    star: bool
    returns: bool
    order: tuple[Expression, ...]
    conditions: tuple[Expression, ...]
    """SKIP, LIMIT and WHERE."""


@dataclass(frozen=True)
class ReadQuery:
    """A whole query: the clauses of each branch of its `UNION`."""

    branches: tuple[tuple[Clause, ...], ...]
    """The sides of its unions."""


@dataclass(frozen=True)
class Subquery:
    """`EXISTS { … }`, `COUNT { … }` or `COLLECT { … }`"""

    keyword: str
    """EXISTS, COUNT or COLLECT."""
    query: ReadQuery


@dataclass(frozen=True)
class SubqueryCall:
    """`CALL { … }`"""

    query: ReadQuery


@dataclass(frozen=True)
class ProcedureCall:
    """`CALL name(arguments) YIELD …`"""

    name: str
    arguments: tuple[Expression, ...]
    yields: tuple[str, ...]
    where: Expression | None


def quote(name: str) -> str:
    """A label, relationship type or property key, in backticks if it needs them."""
    if _PLAIN.fullmatch(name):
        return name
    # Neo4j decodes Unicode escapes inside backticks too, so one could close the name.
    return "`" + name.replace("`", "``").replace("\\u", "\\u005Cu") + "`"


def one_of(names: Collection[str]) -> str:
    """Such as `:A|B`. With no names it is empty, and so lets anything match."""
    return ":" + "|".join(map(quote, sorted(names))) if names else ""


def arrow(inside: str, direction: str) -> str:
    return f"{'<' * (direction == 'left')}-[{inside}]-{'>' * (direction == 'right')}"


def every(kind: str, *names: str) -> str:
    """The pattern that binds `n` to each node of these labels, or relationship of these types."""
    return f"(n{one_of(names)})" if kind == "label" else f"()-[n{one_of(names)}]->()"
