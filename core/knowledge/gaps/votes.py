"""What a node's peers say of each trait that some of them have.

Likeness is worked out without the trait in question. So a stated fact gets the vote that it
would get if it were missing, and the graph's own facts show what a vote is worth.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.knowledge.gaps.numbered import Flags, Floats, Ints, NumberedGraph, batches, find
from core.knowledge.gaps.peers import Peers, Traits, likeness

_SHARPNESS = (2, 8)
# Peers that are less alike than this cannot carry a vote, even with none against.
_FAINT = 0.2
_ROUNDING = 1e-6
MEASURES = len(_SHARPNESS) + 2


@dataclass(frozen=True)
class Votes:
    keys: Ints
    from_end: Flags
    """The peers are those of the fact's end, and not of its start."""
    measures: Floats
    """For each sharpness the share of peers in favour; how alike the closest is, and all are."""


def count_votes(graph: NumberedGraph, traits: Traits, peers: Peers) -> Iterator[Votes]:
    held = traits.holders * len(traits.codes) + traits.numbers
    for batch in batches(np.bincount(peers.nodes, traits.degrees[peers.peers], graph.size)):
        pairs = slice(*np.searchsorted(peers.nodes, [batch.start, batch.stop]))
        some = peers.part(pairs)
        if len(some.nodes):
            yield _count(graph, traits, some, held)


def _count(graph: NumberedGraph, traits: Traits, peers: Peers, held: Ints) -> Votes:
    # One ballot for each trait of each peer.
    sizes = traits.degrees[peers.peers]
    pairs = np.repeat(np.arange(len(sizes)), sizes)
    entries = np.arange(len(pairs)) + (traits.firsts[peers.peers] - np.cumsum(sizes) + sizes)[pairs]
    questions = peers.nodes[pairs] * len(traits.codes) + traits.numbers[entries]
    order = np.argsort(questions, kind="stable")
    pairs, entries, questions = pairs[order], entries[order], questions[order]
    firsts = np.flatnonzero(np.diff(questions, prepend=-1))

    mass, peer_mass = traits.masses[peers.nodes], traits.masses[peers.peers]
    own, stated = find(held, questions)
    weights = traits.weights[entries]
    counted = stated & (traits.groups[own] == traits.groups[entries])
    shared = (peers.shared[pairs] - weights * counted).clip(min=0)
    lost = weights * stated
    without = likeness(shared, mass[pairs] - lost, peer_mass[pairs] - weights)
    # A node that is a peer only thanks to this trait would not have been asked.
    asked = likeness(shared, mass[pairs] - lost, peer_mass[pairs]) >= peers.bars[pairs] - _ROUNDING
    without *= asked
    whole = likeness(peers.shared, mass, peer_mass)

    nodes, numbers = np.divmod(questions[firsts], len(traits.codes))
    # Without the trait, the node is more like the peers that lack it.
    union = (peers.shared / whole)[pairs[firsts]]
    closer = union / (union - lost[firsts])
    measures = []
    for power in _SHARPNESS:
        everyone = np.bincount(peers.nodes, whole**power)[nodes]
        against = (everyone - np.add.reduceat((whole**power)[pairs], firsts)).clip(min=0)
        against *= closer**power
        favour = np.add.reduceat(without**power, firsts)
        measures.append(favour / (favour + against + _FAINT**power))
    closest = np.maximum.reduceat(without, firsts)
    backing = np.tanh(np.add.reduceat(without, firsts))

    sides, others = np.divmod(traits.codes[numbers], graph.size)
    from_end = sides % 2 == 1
    starts, ends = np.where(from_end, others, nodes), np.where(from_end, nodes, others)
    kept = (closest > _ROUNDING) & (starts != ends)
    return Votes(
        graph.join(starts, sides // 2, ends)[kept],
        from_end[kept],
        np.column_stack([*measures, closest, backing])[kept].astype(np.float32),
    )
