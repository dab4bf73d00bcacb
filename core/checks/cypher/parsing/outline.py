"""What a query says about the graph, whichever way it is phrased."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime

from core.checks.cypher.parsing.text import Edit, QueryText, insert
from core.sources.cypher import syntax
from core.sources.cypher.footprint import Kind
from core.sources.cypher.syntax import Expression, NodePattern, quote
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


@dataclass(eq=False)
class Element:
    """A node or relationship, through all the patterns that name it."""

    kind: Kind
    variable: str | None
    tokens: range
    """The first pattern that has it."""
    clause: syntax.Match | None
    """None if that pattern is part of an expression."""
    names: set[str] = field(default_factory=set)
    """The labels or types that the query gives it."""


@dataclass(frozen=True)
class Value:
    """What a variable holds."""

    origins: frozenset[Element] = frozenset()
    """It has one value for each combination of these."""
    entity: Element | None = None
    key: str | None = None
    """With a key it is that property of the entity; without, the entity itself."""


Scope = Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Hop:
    """One relationship of a pattern, with the nodes on either side."""

    left: Element
    relationship: Element
    right: Element
    pattern: syntax.RelationshipPattern
    tokens: range


@dataclass(frozen=True, eq=False)
class PropertyRead:
    """A property, in an expression or in a pattern's map."""

    entity: Element
    key: str
    tokens: range
    """They end with the key, unless it is `aliased`."""
    scope: Scope
    inline: bool = False
    aliased: bool = False


@dataclass(frozen=True, eq=False)
class Comparison:
    """A property on the left, and one value on the right. `IN` gives one for each member."""

    read: PropertyRead
    operator: str
    value: Expression
    other: PropertyRead | None = None
    """The value, if that is a property too."""
    function: str = ""
    """What the property is passed through first, such as `tolower`."""
    whole: range = range(0)
    """The comparison, if it stands alone: not in a map, a list or a chain."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A WITH or RETURN, and the rows that reach it."""

    projection: syntax.Projection
    scope: Scope
    rows: tuple[Element | None, ...]
    """There is a row for each combination of these. None stands for something unknown."""
    lead: tuple[range | str, ...] | None
    """The text that makes those rows, if it can run by itself."""
    earlier: tuple["Stage", ...]
    imports: tuple[str, ...]
    """The variables that its subquery runs once for each of."""
    final: bool
    distinct: bool

    @property
    def keys(self) -> list[syntax.Item]:
        return [item for item in self.projection.items if not aggregates(item.expression)]

    @property
    def aggregates(self) -> list[syntax.Call]:
        return aggregates(self.projection.items)


@dataclass
class QueryOutline:
    """A query's nodes, relationships, properties, comparisons and stages."""

    text: QueryText
    span: Callable[[object], range]
    tree: syntax.ReadQuery
    entities: list[Element] = field(default_factory=list)
    names: list[tuple[Kind, str, int]] = field(default_factory=list)
    """Each label and type with its token."""
    hops: list[Hop] = field(default_factory=list)
    reads: list[PropertyRead] = field(default_factory=list)
    strays: list[tuple[syntax.Property, Scope]] = field(default_factory=list)
    """Properties of variables that are not defined."""
    unbound: list[tuple[syntax.Variable, Scope]] = field(default_factory=list)
    """Variables that stand alone and are not defined."""
    comparisons: list[Comparison] = field(default_factory=list)
    ties: list[frozenset[Element]] = field(default_factory=list)
    """Entities that a condition or a pattern relates to each other."""
    stages: list[Stage] = field(default_factory=list)

    def written(self, part: object) -> str:
        return self.text.of(self.span(part))

    def lead(self, stage: Stage, edits: Iterable[Edit] = ()) -> str:
        pieces = stage.lead or ()
        return " ".join(p if isinstance(p, str) else self.text.of(p, edits) for p in pieces)

    def is_optional(self, clause: syntax.Match) -> bool:
        return self.text.key(self.span(clause).start) == "OPTIONAL"

    def is_distinct(self, call: syntax.Call) -> bool:
        return any(self.text.key(self.span(a).start - 1) == "DISTINCT" for a in call.arguments)

    def naming(self, entity: Element) -> tuple[str, list[Edit]]:
        """An entity's variable, and the edit that gives it one if it has none."""
        if entity.variable is not None:
            return quote(entity.variable), []
        name = self.text.fresh_name("n" if entity.kind == "label" else "r")
        for index in entity.tokens:
            if self.text.key(index) in ("(", "["):
                return name, [insert(index + 1, name)]
        dash = entity.tokens.start + (self.text.key(entity.tokens.start) == "<")
        return name, [insert(dash + 1, f"[{name}]")]

    def reach(self, stage: Stage, entity: Element) -> tuple[str, list[Edit]] | None:
        """A variable for an entity at a stage, and the edits that pass it through each WITH."""
        if name := name_in(stage.scope, entity):
            return name, []
        if entity not in stage.rows or entity.variable in stage.scope:
            return None
        name, edits = self.naming(entity)
        for before in stage.earlier:
            projection = before.projection
            passed = projection.star or any(quote(i.name or "") == name for i in projection.items)
            if entity in before.rows and not passed:
                if before.distinct or before.aggregates:
                    return None
                edits.append(insert(projection.items[-1].tokens.stop, f", {name}"))
        return name, edits


def name_in(scope: Scope, entity: Element) -> str | None:
    held = (name for name, value in scope.items() if value.entity is entity and value.key is None)
    return next(map(quote, held), None)


def value_of(expression: object, scope: Scope) -> Value:
    match expression:
        case syntax.Variable(name):
            return scope.get(name, Value())
        case syntax.Property(syntax.Variable(name), key) if name in scope:
            subject = scope[name]
            if subject.entity and subject.key is None:
                return Value(subject.origins, subject.entity, key)
    used = (scope[name] for name in variables(expression) if name in scope)
    return Value(frozenset(entity for value in used for entity in value.origins))
