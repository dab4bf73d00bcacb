"""A relation that a graph probably lacks."""

from dataclasses import dataclass
from typing import Literal

from core.knowledge.snapshot import Edge


@dataclass(frozen=True)
class Proposal:
    start: str
    relation: str
    end: str
    score: float
    """From 0 to 1: about how often a fact with such evidence is stated in this graph."""
    method: Literal["transitive", "similarity"]
    evidence: str
    support: tuple[Edge, ...]
    """The edges that the evidence rests on."""
