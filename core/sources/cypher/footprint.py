"""What a query touches, and the nodes and relationships that its values may hold."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.sources.cypher.places import Place


class Held(NamedTuple):
    """A node or relationship somewhere inside a value."""

    place: Place
    wrapping: tuple[str | None, ...] = ()
    """From the outside in: the key of a map, or None for a list or a path."""


Value = frozenset[Held]
"""Empty for numbers, text and whatever else holds no node or relationship."""

PLAIN: Value = frozenset()


def wrapped(value: Value, key: str | None = None) -> Value:
    return frozenset(Held(held.place, (key, *held.wrapping)) for held in value)


@dataclass
class Footprint:
    names: set[str] = field(default_factory=set)
    """The labels and relationship types that it spells out."""
    visited: set[Place] = field(default_factory=set)
    read: set[tuple[Place, str]] = field(default_factory=set)
    """Properties that it reads by name."""
    inspected: set[tuple[Place, str]] = field(default_factory=set)
    """Those of them that it computes with or filters by, and does not merely return."""
    columns: dict[int, set[tuple[Place, str] | None]] = field(default_factory=dict)
    """The property that each branch returns in a column of the result, or None for all else."""
    opened: set[Place] = field(default_factory=set)
    """Where it may read any property, as `properties(n)` and `n[key]` do."""
    returned: set[Place] = field(default_factory=set)
    """What reaches the result whole, where hidden properties can still be taken out."""
    procedures: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)
    """Variables whose origin is not known."""
    dots_after_aggregate: bool = False
    """As in `collect(n)[0].name`, which the embedded graph answers with null or no column."""

    def open(self, value: Value) -> None:
        self.opened.update(held.place for held in value)

    def inspect(self, properties: set[tuple[Place, str]]) -> None:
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
        Held(held.place, held.wrapping[1:]) for held in value if held.wrapping[:1] == (key,)
    )
