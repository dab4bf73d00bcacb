"""The reason for a proposal, as a sentence and as the edges that it cites."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from core.knowledge.gaps.chains import Closure
from core.knowledge.gaps.numbered import NumberedGraph
from core.knowledge.gaps.peers import Peers
from core.knowledge.snapshot import Edge, Snapshot
from core.text import counted, shorten

_CITED_TRAITS = 2
_NAME_CHARACTERS = 80


class Evidence(NamedTuple):
    sentence: str
    support: tuple[Edge, ...]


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


class Witness:
    """Every count is taken from the edges themselves."""

    def __init__(self, snapshot: Snapshot, graph: NumberedGraph, peers: Peers) -> None:
        self._nodes = snapshot.nodes
        self._graph = graph
        self._peers = peers
        self._traits: dict[str, dict[_Trait, Edge]] = defaultdict(dict)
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

    def _said(self, edge: Edge) -> str:
        words = edge.relation.replace("_", " ")
        relation = words.lower() if words.isupper() else words
        return f"{self._name(edge.start)} {relation} {self._name(edge.end)}"

    def _name(self, node: str) -> str:
        return shorten(self._nodes[node].name, _NAME_CHARACTERS)
