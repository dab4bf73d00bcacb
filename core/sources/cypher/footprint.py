"""What a query touches: where in the graph its patterns may lie, and what its values may hold."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from core.sources.cypher.syntax import Labels, NodePattern, RelationshipPattern, arrow, one_of

Kind = Literal["label", "relationship"]

_OPPOSITE = {"right": "left", "left": "right", "either": "either"}


@dataclass(frozen=True)
class GraphPlace:
    """Where in the graph a pattern's node or relationship may lie."""

    kind: Kind
    pattern: str
    """Binds `n` to everything that the query could find there, and perhaps to more."""
    names: frozenset[str] = frozenset()
    """What is there has one of these labels or types. Empty if the query does not say."""
    fixed: frozenset[tuple[str, str]] = frozenset()
    """Properties that the pattern, or its WHERE, requires to equal a given text."""


ANY_NODE = GraphPlace("label", "(n)")


def node_place(elements: tuple[object, ...], index: int, node: NodePattern) -> GraphPlace:
    """By its label, or else by the relationship beside it."""
    if node.labels.any_of:
        return GraphPlace("label", f"(n{_written(node.labels)})", node.labels.any_of)
    hops = []
    for step in (-1, 1):
        relationship = _at(elements, index + step)
        # A repeated relationship may be taken no times, and then says nothing of its ends.
        if isinstance(relationship, RelationshipPattern) and not relationship.repeated:
            direction = relationship.direction if step > 0 else _OPPOSITE[relationship.direction]
            hop = arrow(_written(relationship.labels), direction)
            hops.append(hop + _end(_at(elements, index + 2 * step)))
    # The longer of the two hops names more, and so is likely to be the narrower.
    return GraphPlace("label", f"(n){max(hops, key=len)}") if hops else ANY_NODE


def relationship_place(
    elements: tuple[object, ...], index: int, relationship: RelationshipPattern
) -> GraphPlace:
    names = relationship.labels.any_of
    inside = f"n{_written(relationship.labels)}"
    if names or relationship.repeated:
        return GraphPlace("relationship", f"()-[{inside}]->()", names)
    hop = arrow(inside, relationship.direction)
    return GraphPlace("relationship", _end(elements[index - 1]) + hop + _end(elements[index + 1]))


def passed_through(relationship: RelationshipPattern) -> GraphPlace:
    """The nodes along a repeated relationship."""
    return GraphPlace("label", f"(n)-[{_written(relationship.labels)}]-()")


def _at(elements: tuple[object, ...], index: int) -> object:
    return elements[index] if 0 <= index < len(elements) else None


def _written(labels: Labels) -> str:
    return one_of(labels.any_of)


def _end(element: object) -> str:
    return f"({_written(element.labels)})" if isinstance(element, NodePattern) else "()"


class HeldElement(NamedTuple):
    """A node or relationship somewhere inside a value."""

    place: GraphPlace
    wrapping: tuple[str | None, ...] = ()
    """From the outside in: the key of a map, or None for a list or a path."""


Value = frozenset[HeldElement]
"""Empty for numbers, text and whatever else holds no node or relationship."""

PLAIN: Value = frozenset()


def wrapped(value: Value, key: str | None = None) -> Value:
    return frozenset(HeldElement(held.place, (key, *held.wrapping)) for held in value)


@dataclass
class Footprint:
    """Everything that a query may read or return."""

    names: set[str] = field(default_factory=set)
    """The labels and relationship types that it spells out."""
    visited: set[GraphPlace] = field(default_factory=set)
    read: set[tuple[GraphPlace, str]] = field(default_factory=set)
    """Properties that it reads by name."""
    inspected: set[tuple[GraphPlace, str]] = field(default_factory=set)
    """Those of them that it computes with or filters by, and does not merely return."""
    columns: dict[int, set[tuple[GraphPlace, str] | None]] = field(default_factory=dict)
    """The property that each branch returns in a column of the result, or None for all else."""
    opened: set[GraphPlace] = field(default_factory=set)
    """Where it may read any property, as `properties(n)` and `n[key]` do."""
    returned: set[GraphPlace] = field(default_factory=set)
    """What reaches the result whole, where hidden properties can still be taken out."""
    procedures: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)
    """Variables whose origin is not known."""
    dots_after_aggregate: bool = False
    """As in `collect(n)[0].name`, which the embedded graph answers with null or no column."""

    def open(self, value: Value) -> None:
        self.opened.update(held.place for held in value)

    def inspect(self, properties: set[tuple[GraphPlace, str]]) -> None:
        self.read |= properties
        self.inspected |= properties

    def property_of(self, value: Value, key: str) -> Value:
        self.inspect({(held.place, key) for held in value if not held.wrapping})
        self.opened.update(held.place for held in value if held.wrapping[:1] == (None,))
        return _unwrapped(value, key)

    def lists_in(self, value: Value) -> Value:
        """For an operation on lists. What an engine makes of anything else is not relied on."""
        lists = frozenset(held for held in value if held.wrapping[:1] == (None,))
        self.open(value - lists)
        return lists

    def element_of(self, value: Value) -> Value:
        return _unwrapped(self.lists_in(value), None)


def _unwrapped(value: Value, key: str | None) -> Value:
    return frozenset(
        HeldElement(held.place, held.wrapping[1:]) for held in value if held.wrapping[:1] == (key,)
    )
