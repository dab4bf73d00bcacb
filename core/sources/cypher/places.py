"""Where in the graph a pattern's node or relationship may lie, judged by labels and types alone."""

from dataclasses import dataclass
from typing import Literal

from core.sources.cypher.quoting import arrow, one_of
from core.sources.cypher.syntax import Labels, NodePattern, RelationshipPattern

Kind = Literal["label", "relationship"]

_OPPOSITE = {"right": "left", "left": "right", "either": "either"}


@dataclass(frozen=True)
class Place:
    kind: Kind
    pattern: str
    """Binds `n` to everything that the query could find there, and perhaps to more."""
    names: frozenset[str] = frozenset()
    """What is there has one of these labels or types. Empty if the query does not say."""
    fixed: frozenset[tuple[str, str]] = frozenset()
    """Properties that the pattern, or its WHERE, requires to equal a given text."""


ANY_NODE = Place("label", "(n)")


def node_place(elements: tuple[object, ...], index: int, node: NodePattern) -> Place:
    """By its label, or else by the relationship beside it."""
    if node.labels.any_of:
        return Place("label", f"(n{_written(node.labels)})", node.labels.any_of)
    hops = []
    for step in (-1, 1):
        relationship = _at(elements, index + step)
        # A repeated relationship may be taken no times, and then says nothing of its ends.
        if isinstance(relationship, RelationshipPattern) and not relationship.repeated:
            direction = relationship.direction if step > 0 else _OPPOSITE[relationship.direction]
            hop = arrow(_written(relationship.labels), direction)
            hops.append(hop + _end(_at(elements, index + 2 * step)))
    # The longer of the two hops names more, and so is likely to be the narrower.
    return Place("label", f"(n){max(hops, key=len)}") if hops else ANY_NODE


def relationship_place(
    elements: tuple[object, ...], index: int, relationship: RelationshipPattern
) -> Place:
    names = relationship.labels.any_of
    inside = f"n{_written(relationship.labels)}"
    if names or relationship.repeated:
        return Place("relationship", f"()-[{inside}]->()", names)
    hop = arrow(inside, relationship.direction)
    return Place("relationship", _end(elements[index - 1]) + hop + _end(elements[index + 1]))


def passed_through(relationship: RelationshipPattern) -> Place:
    """The nodes along a repeated relationship."""
    return Place("label", f"(n)-[{_written(relationship.labels)}]-()")


def _at(elements: tuple[object, ...], index: int) -> object:
    return elements[index] if 0 <= index < len(elements) else None


def _written(labels: Labels) -> str:
    return one_of(labels.any_of)


def _end(element: object) -> str:
    return f"({_written(element.labels)})" if isinstance(element, NodePattern) else "()"
