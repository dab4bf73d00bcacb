"""A score for each missing fact that chains or peers speak for."""

from dataclasses import dataclass

import numpy as np

from core.knowledge.gaps.chains import Closure, find_closures
from core.knowledge.gaps.habits import Habits
from core.knowledge.gaps.numbered import Flags, Floats, Ints, NumberedGraph, distinct, find, runs
from core.knowledge.gaps.odds import chances, fit
from core.knowledge.gaps.peers import Peers, Traits, find_peers
from core.knowledge.gaps.votes import MEASURES, count_votes

# What a graph too small to teach anything goes by: a constant, the chains, and each end's votes.
_PRIOR = np.array([-4.0, 5.0, *[0.5, 0.5, 1.5, 3.0] * 2])
_GRAPH_STIFFNESS = 20.0
_RELATION_STIFFNESS = 10.0


@dataclass(frozen=True)
class Scores:
    """In the order of the keys. Any other missing fact scores 0."""

    keys: Ints
    values: Floats
    chained: Flags
    closures: dict[int, Closure]
    peers: Peers
    habits: Habits


def score_gaps(graph: NumberedGraph) -> Scores:
    """The graph has at least one fact."""
    traits = Traits(graph)
    peers = find_peers(traits)
    closures = find_closures(graph)
    habits = Habits(graph)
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
    graph: NumberedGraph, traits: Traits, peers: Peers, closures: dict[int, Closure], habits: Habits
) -> tuple[Ints, Floats]:
    """The facts that something speaks for, stated or not, and a row of signs for each."""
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
