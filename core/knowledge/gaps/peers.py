"""Each node's peers: the nodes whose neighbourhood is most like its own.

A trait is a fact as one of its ends sees it, such as "works at Acme" or "is used by Ada".
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.knowledge.gaps.numbered import Floats, Ints, NumberedGraph, batches

_PEERS = 20
_LEAST_LIKENESS = 0.15
_COMPARISONS = 4_000_000
_SMALLEST_GROUP = 40
# Keeps two nodes with one fact each from being as alike as two with fifty.
_DOUBT = 1.0


class Traits:
    """Two entries for each fact, in the order of their nodes."""

    def __init__(self, graph: NumberedGraph) -> None:
        holders = np.concatenate([graph.starts, graph.ends])
        outward = graph.relations * 2 * graph.size + graph.ends
        inward = (graph.relations * 2 + 1) * graph.size + graph.starts
        codes = np.concatenate([outward, inward])
        order = np.lexsort((codes, holders))
        self.holders = holders[order]
        self.codes, self.numbers, counts = np.unique(
            codes[order], return_inverse=True, return_counts=True
        )
        self.degrees = np.bincount(self.holders, minlength=graph.size)
        self.firsts = np.cumsum(self.degrees) - self.degrees
        rarity = np.log1p(np.count_nonzero(self.degrees) / counts)
        self.weights = (rarity / rarity[self.numbers].mean())[self.numbers]
        self.masses: Floats = np.bincount(self.holders, self.weights, graph.size).astype(float)
        self.groups = _groups(self.numbers, counts)


@dataclass(frozen=True)
class Peers:
    """Pairs, in the order of their nodes and then from the most alike."""

    nodes: Ints
    peers: Ints
    shared: Floats
    """The weight of the traits that both have."""
    bars: Floats
    """The likeness that it takes to be a peer of this node."""

    def part(self, pairs: slice) -> "Peers":
        return Peers(self.nodes[pairs], self.peers[pairs], self.shared[pairs], self.bars[pairs])


def likeness(shared: Floats, mass: Floats, other_mass: Floats) -> Floats:
    """Weighted Jaccard similarity."""
    return shared / (mass + other_mass - shared + _DOUBT)


def find_peers(traits: Traits) -> Peers:
    places = (traits.holders, traits.groups)
    shape = (len(traits.degrees), int(traits.groups.max()) + 1)
    weighted = csr_array((traits.weights, places), shape=shape)
    members = csr_array((np.ones(len(traits.holders)), places), shape=shape).T.tocsr()
    costs = np.bincount(traits.holders, np.bincount(traits.groups)[traits.groups], shape[0])
    bars = np.full(shape[0], _LEAST_LIKENESS)
    found = []
    for batch in batches(costs):
        overlap = (weighted[batch] @ members).tocoo()
        nodes, peers = overlap.row.astype(np.int64) + batch.start, overlap.col.astype(np.int64)
        alike = likeness(overlap.data, traits.masses[nodes], traits.masses[peers])
        kept = np.flatnonzero((alike >= _LEAST_LIKENESS) & (nodes != peers))
        kept = kept[np.lexsort((peers[kept], nodes[kept] - alike[kept].round(6)))]
        ranks = np.arange(len(kept)) - np.searchsorted(nodes[kept], nodes[kept])
        runners_up, kept = kept[ranks == _PEERS], kept[ranks < _PEERS]
        bars[nodes[runners_up]] = alike[runners_up]
        found.append((nodes[kept], peers[kept], overlap.data[kept], bars[nodes[kept]]))
    return Peers(*map(np.concatenate, zip(*found, strict=True)))


def _groups(numbers: Ints, counts: Ints) -> Ints:
    """The holders of a trait are compared in groups: a hub would cost the square of its size."""
    size = max(_SMALLEST_GROUP, _COMPARISONS // len(numbers))
    parts = -(-counts // size)
    order = np.argsort(numbers, kind="stable")
    ranks = np.empty_like(numbers)
    ranks[order] = np.arange(len(numbers)) - (np.cumsum(counts) - counts)[numbers[order]]
    groups: Ints = (np.cumsum(parts) - parts)[numbers] + ranks * parts[numbers] // counts[numbers]
    return groups
