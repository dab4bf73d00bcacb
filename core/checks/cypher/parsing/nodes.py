"""Finding things in a parsed query, and reading the values that it spells out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime

from core.sources.cypher import syntax
from core.sources.cypher.syntax import Expression, NodePattern
from core.sources.cypher.vocabulary import AGGREGATES

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?")
# The function that makes a value of each type.
CLOCKS = {"DATE": "date", "ZONED DATETIME": "datetime", "LOCAL DATETIME": "localdatetime"}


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
    """The aggregate calls in a part, without those of its subqueries."""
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


@dataclass(frozen=True)
class Moment:
    """A date or a timestamp that a query spells out."""

    when: datetime
    function: str
    """The function around the text, such as `date`. Empty if there is none."""
    bare: bool
    """It is written as a day, without a time."""

    @property
    def day(self) -> date:
        return self.when.date()


def text_of(value: Expression) -> str | None:
    return value.value if isinstance(value, syntax.Constant) and value.kind == "string" else None


def type_of(value: Expression) -> str:
    """As the schema names types, but with NUMBER for all numbers. Empty if it does not show."""
    match value:
        case syntax.Constant("word", "TRUE" | "FALSE"):
            return "BOOLEAN"
        case syntax.Constant("string" | "number" as kind):
            return kind.upper()
        case syntax.Call(name):
            return next((kind for kind, clock in CLOCKS.items() if clock == name), "")
        case syntax.Operation(operators, (first, *rest)) if {"+", "-"}.issuperset(operators):
            shifted = all(isinstance(one, syntax.Call) and one.name == "duration" for one in rest)
            return type_of(first) if shifted else ""
    return ""


def moment_of(value: Expression) -> Moment | None:
    function = ""
    if isinstance(value, syntax.Call) and value.name in CLOCKS.values() and value.arguments:
        function, value = value.name, value.arguments[0]
    text = text_of(value)
    if text is None or not _MOMENT.fullmatch(text):
        return None
    try:
        return Moment(datetime.fromisoformat(text), function, bare=":" not in text)
    except ValueError:
        return None
