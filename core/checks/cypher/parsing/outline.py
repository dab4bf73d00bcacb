"""What a query says about the graph, whichever way it is phrased."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from core.checks.cypher.parsing.nodes import aggregates, variables
from core.checks.cypher.parsing.text import Edit, QueryText, insert
from core.sources.cypher import syntax
from core.sources.cypher.places import Kind
from core.sources.cypher.quoting import quote
from core.sources.cypher.syntax import Expression


@dataclass(eq=False)
class Entity:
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

    origins: frozenset[Entity] = frozenset()
    """It has one value for each combination of these."""
    entity: Entity | None = None
    key: str | None = None
    """With a key it is that property of the entity; without, the entity itself."""


Scope = Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Hop:
    """One relationship of a pattern, with the nodes on either side."""

    left: Entity
    relationship: Entity
    right: Entity
    pattern: syntax.RelationshipPattern
    tokens: range


@dataclass(frozen=True, eq=False)
class Read:
    """A property, in an expression or in a pattern's map."""

    entity: Entity
    key: str
    tokens: range
    """They end with the key, unless it is `aliased`."""
    scope: Scope
    inline: bool = False
    aliased: bool = False


@dataclass(frozen=True, eq=False)
class Comparison:
    """A property on the left, and one value on the right. `IN` gives one for each member."""

    read: Read
    operator: str
    value: Expression
    other: Read | None = None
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
    rows: tuple[Entity | None, ...]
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
class Outline:
    """A query's nodes, relationships, properties, comparisons and stages."""

    text: QueryText
    span: Callable[[object], range]
    tree: syntax.Query
    entities: list[Entity] = field(default_factory=list)
    names: list[tuple[Kind, str, int]] = field(default_factory=list)
    """Each label and type with its token."""
    hops: list[Hop] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    strays: list[tuple[syntax.Property, Scope]] = field(default_factory=list)
    """Properties of variables that are not defined."""
    unbound: list[tuple[syntax.Variable, Scope]] = field(default_factory=list)
    """Variables that stand alone and are not defined."""
    comparisons: list[Comparison] = field(default_factory=list)
    ties: list[frozenset[Entity]] = field(default_factory=list)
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

    def naming(self, entity: Entity) -> tuple[str, list[Edit]]:
        """An entity's variable, and the edit that gives it one if it has none."""
        if entity.variable is not None:
            return quote(entity.variable), []
        name = self.text.fresh_name("n" if entity.kind == "label" else "r")
        for index in entity.tokens:
            if self.text.key(index) in ("(", "["):
                return name, [insert(index + 1, name)]
        dash = entity.tokens.start + (self.text.key(entity.tokens.start) == "<")
        return name, [insert(dash + 1, f"[{name}]")]

    def reach(self, stage: Stage, entity: Entity) -> tuple[str, list[Edit]] | None:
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


def name_in(scope: Scope, entity: Entity) -> str | None:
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
