"""Choosing and explaining the relations that a graph most probably lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from core.documents.passages import GraphSnapshot, SnapshotEdge
from core.quality.gaps.graph import Ints, NumberedGraph
from core.quality.gaps.scoring import Closure, Peers, Scores, score_gaps
from core.types.text import counted, shorten

_CITED_TRAITS = 2
_NAME_CHARACTERS = 80

LEAST_SCORE = 0.4


class Evidence(NamedTuple):
    """Why a fact is proposed: a sentence, and the edges that it cites."""

    sentence: str
    support: tuple[SnapshotEdge, ...]


class _Trait(NamedTuple):
    relation: str
    other: str
    outward: bool


class _Case(NamedTuple):
    node: str
    trait: _Trait
    peer_count: int
    backers: dict[str, set[_Trait]]
    """The peers that have the trait, the closest first, and what each shares with the node."""

    @property
    def weight(self) -> int:
        return sum(map(len, self.backers.values()))


class EvidenceBuilder:
    """Every count is taken from the edges themselves."""

    def __init__(self, snapshot: GraphSnapshot, graph: NumberedGraph, peers: Peers) -> None:
        self._nodes = snapshot.nodes
        self._graph = graph
        self._peers = peers
        self._traits: dict[str, dict[_Trait, SnapshotEdge]] = defaultdict(dict)
        for edge in sorted(snapshot.edges):
            if edge.start != edge.end:
                self._traits[edge.start].setdefault(_Trait(edge.relation, edge.end, True), edge)
                self._traits[edge.end].setdefault(_Trait(edge.relation, edge.start, False), edge)

    def of_chain(self, start: str, relation: str, end: str, closure: Closure) -> Evidence:
        first, second = self._traits[start], self._traits[end]
        middles = (
            trait.other
            for trait in first
            if trait.outward
            and trait.relation == relation
            and _Trait(relation, trait.other, False) in second
        )
        middle = min(middles, key=self._graph.node_numbers.__getitem__)
        chain = first[_Trait(relation, middle, True)], second[_Trait(relation, middle, False)]
        return Evidence(
            f"{self._said(chain[0])}, and {self._said(chain[1])}. "
            f"{closure.closed:,} of {closure.chains:,} such chains are closed.",
            chain,
        )

    def of_peers(self, start: str, relation: str, end: str) -> Evidence | None:
        """None if all there is to say is that two nodes share one fact."""
        case = max(
            self._case(start, _Trait(relation, end, True)),
            self._case(end, _Trait(relation, start, False)),
            key=lambda case: (case.weight > 1, len(case.backers), case.weight),
        )
        if case.weight <= 1:
            return None
        peer, shared = next(iter(case.backers.items()))
        numbers = self._graph.node_numbers
        cited = sorted(shared, key=lambda t: (t.relation, numbers[t.other], t.outward))
        own, theirs = self._traits[case.node], self._traits[peer]
        name, peer_name = self._name(case.node), self._name(peer)
        sentence = (
            f"{self._said(theirs[case.trait])}, and {name} shares {len(shared):,} of its "
            f"{counted(len(own), 'fact')} with {peer_name}."
        )
        if case.peer_count > 1:
            sentence += (
                f" It holds for {len(case.backers)} of the {case.peer_count} nodes "
                f"most like {name}."
            )
        pairs = [edges[trait] for trait in cited[:_CITED_TRAITS] for edges in (own, theirs)]
        return Evidence(sentence, (theirs[case.trait], *pairs))

    def _case(self, node: str, trait: _Trait) -> _Case:
        number = self._graph.node_numbers[node]
        pairs = slice(*np.searchsorted(self._peers.nodes, [number, number + 1]))
        peers = [self._graph.ids[peer] for peer in self._peers.peers[pairs].tolist()]
        backers = {
            peer: self._traits[node].keys() & self._traits[peer].keys()
            for peer in peers
            if trait in self._traits[peer]
        }
        return _Case(node, trait, len(peers), backers)

    def _said(self, edge: SnapshotEdge) -> str:
        words = edge.relation.replace("_", " ")
        relation = words.lower() if words.isupper() else words
        return f"{self._name(edge.start)} {relation} {self._name(edge.end)}"

    def _name(self, node: str) -> str:
        return shorten(self._nodes[node].name, _NAME_CHARACTERS)


@dataclass(frozen=True)
class Proposal:
    """A relation that a graph probably lacks."""

    start: str
    relation: str
    end: str
    score: float
    """From 0 to 1: about how often a fact with such evidence is stated in this graph."""
    method: Literal["transitive", "similarity"]
    evidence: str
    support: tuple[SnapshotEdge, ...]
    """The edges that the evidence rests on."""


def propose(
    graph: GraphSnapshot,
    count: int,
    *,
    excluded: Collection[tuple[str, str, str]] = (),
    about: Collection[str] = (),
    relations: Collection[str] = (),
) -> list[Proposal]:
    """Best first. `about` keeps those that touch these nodes, `relations` those of these."""
    numbered = NumberedGraph(graph)
    if not len(numbered.keys):
        return []
    scores = score_gaps(numbered)
    places = _ranked(numbered, scores, about, relations)
    if not len(places):
        return []
    return list(islice(_explained(graph, numbered, scores, places, set(excluded)), count))


def _ranked(
    graph: NumberedGraph, scores: Scores, about: Collection[str], relations: Collection[str]
) -> Ints:
    places = np.flatnonzero(scores.values >= LEAST_SCORE)
    starts, kinds, ends = graph.split(scores.keys[places])
    kept = np.ones(len(places), dtype=bool)
    if about:
        nodes = [graph.node_numbers.get(node, -1) for node in about]
        kept &= np.isin(starts, nodes) | np.isin(ends, nodes)
    if relations:
        kept &= np.isin(kinds, [graph.relation_numbers.get(name, -1) for name in relations])
    places = places[kept]
    return places[np.argsort(-scores.values[places], kind="stable")]


def _explained(
    snapshot: GraphSnapshot,
    graph: NumberedGraph,
    scores: Scores,
    places: Ints,
    excluded: set[tuple[str, str, str]],
) -> Iterator[Proposal]:
    witness = EvidenceBuilder(snapshot, graph, scores.peers)
    taken: set[tuple[int, int, int]] = set()
    for place, start, relation, end in zip(places, *graph.split(scores.keys[places]), strict=True):
        fact = graph.ids[start], graph.relation_names[relation], graph.ids[end]
        if fact in excluded:
            continue
        score = float(scores.values[place])
        if scores.chained[place]:
            chain = witness.of_chain(*fact, scores.closures[relation])
            yield Proposal(*fact, score, "transitive", *chain)
            continue
        # Two proposals for a node's one place could not both be accepted.
        wanted = scores.habits.places_taken(start, relation, end)
        if not wanted & taken and (evidence := witness.of_peers(*fact)):
            taken |= wanted
            yield Proposal(*fact, score, "similarity", *evidence)
