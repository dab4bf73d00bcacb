"""A graph held in memory, to be examined as a whole."""

from dataclasses import dataclass
from typing import NamedTuple


class Node(NamedTuple):
    name: str
    type: str = ""
    """A source's label, or an entity's type if a document gives one."""


class Edge(NamedTuple):
    start: str
    relation: str
    end: str
    origin: str = ""
    """In the knowledge graph, the id of the passage that states it."""


@dataclass(frozen=True)
class Snapshot:
    nodes: dict[str, Node]
    """By id. Every edge's ends are here."""
    edges: list[Edge]
    sampled: bool = False
    """The graph has more than this."""
