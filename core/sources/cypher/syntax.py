"""The tree of a Cypher read. There is no node for a clause that writes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Expression: TypeAlias = (
    "Constant | Parameter | Variable | Property | Index | Slice | LabelTest | Call | Operation"
    " | ListOf | MapOf | Case | Comprehension | Reduce | PatternExpression | Subquery"
)
Entries: TypeAlias = "tuple[tuple[str, Expression], ...]"
Clause: TypeAlias = "Match | Unwind | Projection | SubqueryCall | ProcedureCall"


@dataclass(frozen=True)
class Constant:
    kind: Literal["string", "number", "word"]
    value: str
    """A string's content, a number as written, or a word such as NULL in capitals."""


@dataclass(frozen=True)
class Parameter:
    name: str


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Property:
    subject: Expression
    key: str


@dataclass(frozen=True)
class Index:
    subject: Expression
    index: Expression


@dataclass(frozen=True)
class Slice:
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
    subject: Expression
    labels: Labels


@dataclass(frozen=True)
class Call:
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
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class MapOf:
    """A map, or a map projection: `n{.a, b, .*}` has two entries and spreads `n`."""

    entries: Entries
    spread: Variable | None = None


@dataclass(frozen=True)
class Case:
    tests: tuple[Expression, ...]
    results: tuple[Expression, ...]


@dataclass(frozen=True)
class Comprehension:
    variable: str
    source: Expression
    where: Expression | None
    result: Expression | None
    quantifier: str = ""
    """ALL, ANY, NONE or SINGLE, which make it a test instead of a list."""


@dataclass(frozen=True)
class Reduce:
    accumulator: str
    initial: Expression
    variable: str
    source: Expression
    step: Expression


@dataclass(frozen=True)
class NodePattern:
    variable: str | None = None
    labels: Labels = Labels()
    properties: Entries = ()
    where: Expression | None = None


@dataclass(frozen=True)
class RelationshipPattern:
    variable: str | None = None
    labels: Labels = Labels()
    properties: Entries = ()
    where: Expression | None = None
    direction: Literal["right", "left", "either"] = "either"
    repeated: bool = False


@dataclass(frozen=True)
class PathPattern:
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
    paths: tuple[PathPattern, ...]
    where: Expression | None


@dataclass(frozen=True)
class Unwind:
    source: Expression
    variable: str


@dataclass(frozen=True)
class Item:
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
class Query:
    branches: tuple[tuple[Clause, ...], ...]
    """The sides of its unions."""


@dataclass(frozen=True)
class Subquery:
    keyword: str
    """EXISTS, COUNT or COLLECT."""
    query: Query


@dataclass(frozen=True)
class SubqueryCall:
    query: Query


@dataclass(frozen=True)
class ProcedureCall:
    name: str
    arguments: tuple[Expression, ...]
    yields: tuple[str, ...]
    where: Expression | None
