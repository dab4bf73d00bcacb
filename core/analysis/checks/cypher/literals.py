"""The values that a query spells out."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time

from core.sources.cypher import syntax
from core.sources.cypher.syntax import Expression

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?")
# The function that makes a value of each type.
CLOCKS = {"DATE": "date", "ZONED DATETIME": "datetime", "LOCAL DATETIME": "localdatetime"}


@dataclass(frozen=True)
class Moment:
    when: datetime
    function: str
    """What makes it of its text. Empty if it stays text."""
    bare: bool
    """It is written as a day, without a time."""

    @property
    def day(self) -> date:
        return self.when.date()

    @property
    def is_midnight(self) -> bool:
        return self.when.time() == time()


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
