"""Choosing and explaining the relations that a graph most probably lacks."""

from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np

from core.knowledge.gaps.evidence import Witness
from core.knowledge.gaps.numbered import Ints, NumberedGraph
from core.knowledge.gaps.proposal import Proposal
from core.knowledge.gaps.scoring import Scores, score_gaps
from core.knowledge.snapshot import Snapshot

LEAST_SCORE = 0.4


def propose(
    graph: Snapshot,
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
    snapshot: Snapshot,
    graph: NumberedGraph,
    scores: Scores,
    places: Ints,
    excluded: set[tuple[str, str, str]],
) -> Iterator[Proposal]:
    witness = Witness(snapshot, graph, scores.peers)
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
