"""A graph as arrays of numbers, in an order that does not depend on how it was read."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from core.knowledge.snapshot import Snapshot

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

_BATCH_COST = 500_000


class NumberedGraph:
    """Each fact once, without self-loops. A key is one number for a fact, stated or not."""

    def __init__(self, graph: Snapshot) -> None:
        # By name first: a source may give the same nodes other ids the next time.
        self.ids = sorted(graph.nodes, key=lambda node: (graph.nodes[node], node))
        self.size = len(self.ids)
        self.relation_names = sorted({edge.relation for edge in graph.edges})
        self.node_numbers = {node: number for number, node in enumerate(self.ids)}
        self.relation_numbers = {name: number for number, name in enumerate(self.relation_names)}
        self.types = [graph.nodes[node].type.casefold() for node in self.ids]
        keys = {self.key_of(*edge[:3]) for edge in graph.edges if edge.start != edge.end}
        self.keys = np.array(sorted(keys), dtype=np.int64)
        self.starts, self.relations, self.ends = self.split(self.keys)

    def key_of(self, start: str, relation: str, end: str) -> int:
        numbers = self.node_numbers
        row = self.relation_numbers[relation] * self.size + numbers[start]
        return row * self.size + numbers[end]

    def join(self, starts: Ints, relations: Ints, ends: Ints) -> Ints:
        return (relations * self.size + starts) * self.size + ends

    def split(self, keys: Ints) -> tuple[Ints, Ints, Ints]:
        rows, ends = np.divmod(keys, self.size)
        relations, starts = np.divmod(rows, self.size)
        return starts, relations, ends


def find(ordered: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """Where each wanted value is in a sorted array that is not empty, and whether it is."""
    places = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return places, ordered[places] == wanted


def distinct(values: Ints) -> Ints:
    """Sorted. For millions of integers this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def runs(ordered: Ints) -> Iterator[slice]:
    """The stretches of equal values."""
    firsts = np.flatnonzero(np.diff(ordered, prepend=-1)).tolist()
    return (slice(first, last) for first, last in pairwise([*firsts, len(ordered)]))


def batches(costs: Floats | Ints) -> Iterator[slice]:
    """Stretches of about equal total cost, so that memory stays flat."""
    return runs((np.cumsum(costs) // _BATCH_COST).astype(np.int64))
