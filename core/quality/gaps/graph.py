"""A graph as arrays of numbers, with statistics on how each relation is used."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.documents.passages import GraphSnapshot

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

_BATCH_COST = 500_000

_SINGLE_SHARE = 0.9
_LEAST_HOLDERS = 2


class NumberedGraph:
    """Each fact once, without self-loops. A key is one number for a fact, stated or not."""

    def __init__(self, graph: GraphSnapshot) -> None:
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


class _Singles(NamedTuple):
    roles: set[int]
    """Each relation and type whose nodes nearly all have one such fact, if they have any."""
    holders: Ints
    """Each relation and node in such a role."""


class RelationStats:
    """How each relation is used: between which types, and whether a node has only one."""

    def __init__(self, graph: NumberedGraph) -> None:
        self._graph = graph
        numbers = {name: number for number, name in enumerate(sorted({"", *graph.types}))}
        self._type_count = len(numbers)
        self._types = np.array([numbers[name] for name in graph.types], dtype=np.int64)
        self._usages: dict[int, set[tuple[int, int]]] = defaultdict(set)
        for usage in np.unique(self._usage(graph.keys)).tolist():
            relation, start, end = self._parts(usage)
            self._usages[relation].add((start, end))
        self._singles = [self._find_singles(nodes) for nodes in (graph.starts, graph.ends)]

    def fit_types(self, keys: Ints) -> Flags:
        usages, places = np.unique(self._usage(keys), return_inverse=True)
        return np.array([self._is_usual(usage) for usage in usages.tolist()], dtype=bool)[places]

    def have_room(self, keys: Ints) -> Flags:
        """Whether no stated fact takes the one place that an end has for this relation."""
        starts, relations, ends = self._graph.split(keys)
        room = np.ones(len(keys), dtype=bool)
        for nodes, singles in zip((starts, ends), self._singles, strict=True):
            room &= ~np.isin(relations * self._graph.size + nodes, singles.holders)
        return room

    def places_taken(self, start: int, relation: int, end: int) -> set[tuple[int, int, int]]:
        """The single places that a fact would fill, each as side, relation and node."""
        return {
            (side, relation, node)
            for side, node in enumerate((start, end))
            if relation * self._type_count + self._types[node] in self._singles[side].roles
        }

    def _find_singles(self, nodes: Ints) -> _Singles:
        size = self._graph.size
        holders, counts = np.unique(self._graph.relations * size + nodes, return_counts=True)
        roles = holders // size * self._type_count + self._types[holders % size]
        _, places, totals = np.unique(roles, return_inverse=True, return_counts=True)
        ones = np.bincount(places, counts == 1)
        single = ((totals >= _LEAST_HOLDERS) & (ones >= totals * _SINGLE_SHARE))[places]
        return _Singles(set(roles[single].tolist()), holders[single])

    def _usage(self, keys: Ints) -> Ints:
        starts, relations, ends = self._graph.split(keys)
        count = self._type_count
        return (relations * count + self._types[starts]) * count + self._types[ends]

    def _parts(self, usage: int) -> tuple[int, int, int]:
        rest, end = divmod(usage, self._type_count)
        return (*divmod(rest, self._type_count), end)

    def _is_usual(self, usage: int) -> bool:
        relation, start, end = self._parts(usage)
        seen = self._usages[relation]
        # Type 0 is that of a node without one, which could be anything.
        return (start, end) in seen or any(
            (a == start or not (a and start)) and (b == end or not (b and end)) for a, b in seen
        )
