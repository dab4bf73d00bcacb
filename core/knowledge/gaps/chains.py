"""The relations that the data shows to be transitive, and the facts that their chains imply."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from core.knowledge.gaps.numbered import Ints, NumberedGraph, runs

_LEAST_CLOSED_SHARE = 0.5
_LEAST_SHORTCUTS = 2


@dataclass(frozen=True)
class Closure:
    """A chain leads from a to b to c by one relation, and is closed if a leads to c too."""

    chains: int
    closed: int
    keys: Ints
    """The facts that close a chain, or would."""


def find_closures(graph: NumberedGraph) -> dict[int, Closure]:
    """By relation, for the transitive ones."""
    closures = {}
    for run in runs(graph.relations):
        relation = int(graph.relations[run.start])
        pairs = list(zip(graph.starts[run].tolist(), graph.ends[run].tolist(), strict=True))
        if closure := _closure(pairs, relation, graph):
            closures[relation] = closure
    return closures


def _closure(pairs: list[tuple[int, int]], relation: int, graph: NumberedGraph) -> Closure | None:
    after: dict[int, set[int]] = defaultdict(set)
    before: dict[int, set[int]] = defaultdict(set)
    for start, end in pairs:
        after[start].add(end)
        before[end].add(start)
    # Counted and not listed, since a hub can lie on billions of open chains.
    chains = sum(len(after[end]) - (start in after[end]) for start, end in pairs)
    middles = [len(after[start] & before[end]) for start, end in pairs]
    closed = sum(middles)
    if sum(map(bool, middles)) < _LEAST_SHORTCUTS or closed < chains * _LEAST_CLOSED_SHARE:
        return None
    keys = [
        (relation * graph.size + start) * graph.size + end
        for start, nearby in after.items()
        for end in set().union(*(after[middle] for middle in nearby))
        if end != start
    ]
    return Closure(chains, closed, np.array(keys, dtype=np.int64))
