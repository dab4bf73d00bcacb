"""Scores each missing fact, by transitive chains and by the votes of similar nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from core.quality.gaps.graph import (
    Flags,
    Floats,
    Ints,
    NumberedGraph,
    RelationStats,
    batches,
    distinct,
    find,
    runs,
)

_MOST_EXAMPLES = 100_000
_STEPS = 25
_SETTLED = 0.01

_LEAST_CLOSED_SHARE = 0.5
_LEAST_SHORTCUTS = 2

_PEERS = 20
_LEAST_LIKENESS = 0.15
_COMPARISONS = 4_000_000
_SMALLEST_GROUP = 40
# Keeps two nodes with one fact each from being as alike as two with fifty.
_DOUBT = 1.0

_SHARPNESS = (2, 8)
# Peers that are less alike than this cannot carry a vote, even with none against.
_FAINT = 0.2
_ROUNDING = 1e-6
MEASURES = len(_SHARPNESS) + 2

# What a graph too small to teach anything goes by: a constant, the chains, and each end's votes.
_PRIOR = np.array([-4.0, 5.0, *[0.5, 0.5, 1.5, 3.0] * 2])
_GRAPH_STIFFNESS = 20.0
_RELATION_STIFFNESS = 10.0


def chances(signs: Floats, weights: Floats) -> Floats:
    return expit(signs @ weights.astype(signs.dtype), dtype=np.float64)


def fit(signs: Floats, stated: Flags, prior: Floats, stiffness: float) -> Floats:
    """Newton's method, with a penalty on the squared distance from `prior`."""
    stride = len(signs) // _MOST_EXAMPLES + 1
    signs, stated = signs[::stride].astype(np.float64), stated[::stride]

    def loss(weights: Floats) -> float:
        odds = signs @ weights
        penalty = stiffness / 2 * np.square(weights - prior).sum()
        return float(np.logaddexp(0, np.where(stated, -odds, odds)).sum() + penalty)

    weights = prior
    for _ in range(_STEPS):
        chance = chances(signs, weights)
        slope = signs.T @ (chance - stated) + stiffness * (weights - prior)
        curve = (signs.T * (chance * (1 - chance))) @ signs + stiffness * np.eye(len(prior))
        step = np.linalg.solve(curve, slope)
        before = loss(weights)
        while np.abs(step).max() > _SETTLED and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= _SETTLED:
            break
    return weights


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


@dataclass(frozen=True)
class Votes:
    """What each node's peers say of each trait that some of them have.

    Likeness is worked out without the trait in question. So a stated fact gets the vote that it
    would get if it were missing, and the graph's own facts show what a vote is worth.
    """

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


@dataclass(frozen=True)
class Scores:
    """In the order of the keys. Any other missing fact scores 0."""

    keys: Ints
    values: Floats
    chained: Flags
    closures: dict[int, Closure]
    peers: Peers
    habits: RelationStats


def score_gaps(graph: NumberedGraph) -> Scores:
    """The graph has at least one fact."""
    traits = Traits(graph)
    peers = find_peers(traits)
    closures = find_closures(graph)
    habits = RelationStats(graph)
    keys, signs = _gather_signs(graph, traits, peers, closures, habits)
    _, stated = find(graph.keys, keys)
    values = np.empty(len(keys))
    overall = fit(signs, stated, _PRIOR, _GRAPH_STIFFNESS)
    for run in runs(keys // graph.size**2):
        weights = fit(signs[run], stated[run], overall, _RELATION_STIFFNESS)
        values[run] = chances(signs[run], weights)
    chained = signs[:, 1] > 0
    # Second values go only now: they are what shows how often the peers pick the wrong one.
    kept = ~stated & (chained | habits.have_room(keys))
    return Scores(keys[kept], values[kept], chained[kept], closures, peers, habits)


def _gather_signs(
    graph: NumberedGraph,
    traits: Traits,
    peers: Peers,
    closures: dict[int, Closure],
    habits: RelationStats,
) -> tuple[Ints, Floats]:
    """The facts with any evidence, stated or not, and a row of signs for each."""
    voted = []
    for votes in count_votes(graph, traits, peers):
        kept = habits.fit_types(votes.keys)
        voted.append((votes.keys[kept], votes.from_end[kept], votes.measures[kept]))
    chained = [(c.keys[habits.fit_types(c.keys)], c.closed / c.chains) for c in closures.values()]
    keys = distinct(np.concatenate([graph.keys[:0], *(part[0] for part in (*voted, *chained))]))

    signs = np.zeros((len(keys), len(_PRIOR)), dtype=np.float32)
    signs[:, 0] = 1
    for some, share in chained:
        signs[np.searchsorted(keys, some), 1] = share
    for some, from_end, measures in voted:
        columns = 2 + MEASURES * from_end[:, None] + np.arange(MEASURES)
        signs[np.searchsorted(keys, some)[:, None], columns] = measures
    return keys, signs
