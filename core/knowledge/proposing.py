"""Missing relations, for the knowledge graph or for a source."""

import asyncio
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from core.call import Call
from core.catalog import Clearance
from core.errors import BadInput
from core.knowledge.gaps.proposal import Proposal
from core.knowledge.gaps.source_graph import read_graph
from core.knowledge.gaps.source_offer import creating_cypher, is_stated
from core.knowledge.snapshot import Snapshot
from core.knowledge.spaces import chosen_space
from core.knowledge.spelling import digest
from core.knowledge.store.decisions import decisions_in
from core.knowledge.subjects import knowledge_snapshot, mentions, widest_public_view
from core.text import shorten
from memory.store import StoreUnavailable, key

_PROPOSED = 20
_OFFER_SECONDS = 30 * 24 * 3600

Fact = tuple[str, str, str]


@dataclass(frozen=True)
class Gap:
    proposal: Proposal
    subject: str
    object: str
    id: str = ""
    """In the knowledge graph, what an admin accepts or rejects it by."""
    cypher: str = ""
    """In a source, the statement that would add it."""


@dataclass(frozen=True)
class Gaps:
    source: str | None
    gaps: tuple[Gap, ...]
    edges: int
    sampled: bool


async def gaps_in_knowledge(call: Call, words: str, *, is_exact: bool) -> Gaps:
    space, graph = chosen_space(call), await knowledge_snapshot(call)
    store = call.services.knowledge.documents.graph
    decided = await decisions_in(store, space) if graph.edges else []
    excluded = [(d.start, d.relation, d.end) for d in decided]
    gaps = []
    for proposal in await asyncio.to_thread(_propose, graph, words, excluded, is_exact):
        fact = (proposal.start, proposal.relation, proposal.end)
        gaps.append(_gap(graph, proposal, id=digest(*fact)[:8]))
        with suppress(StoreUnavailable):
            offer = key("proposal", space, gaps[-1].id)
            await call.services.store.put(offer, json.dumps(fact), _OFFER_SECONDS)
    return Gaps(None, tuple(gaps), len(graph.edges), graph.sampled)


async def offered(call: Call, space: str, proposal_id: str) -> Fact | None:
    stored = await call.services.store.get(key("proposal", space, proposal_id))
    return tuple(json.loads(stored)) if stored else None


async def gaps_in_source(call: Call, clearance: Clearance, words: str, *, is_exact: bool) -> Gaps:
    if clearance.language != "cypher":
        raise BadInput(
            f"{clearance.name} is no graph, so it has no relations to propose. "
            f"{call.command('validate')} {clearance.name} finds its broken references."
        )
    await clearance.check_hidden_names()
    source, visibility = clearance.source, widest_public_view(call, clearance)
    schema = await source.schema(visibility)
    graph = await read_graph(
        source, schema, visibility, call.services.knowledge_options.graph_edges
    )
    gaps = []
    for proposal in await asyncio.to_thread(_propose, graph, words, (), is_exact):
        if not (graph.sampled and await is_stated(proposal, graph, source, visibility)):
            cypher = await creating_cypher(proposal, graph, source, schema, visibility)
            gaps.append(_gap(graph, proposal, cypher=cypher))
    return Gaps(clearance.name, tuple(gaps), len(graph.edges), graph.sampled)


def _gap(graph: Snapshot, proposal: Proposal, **offer: str) -> Gap:
    return Gap(proposal, graph.nodes[proposal.start].name, graph.nodes[proposal.end].name, **offer)


def _propose(
    graph: Snapshot, words: str, excluded: Collection[Fact], is_exact: bool
) -> list[Proposal]:
    """`words` may name nodes or relations, which narrows the proposals to those."""
    # scipy takes half a second to import, which no other command should pay.
    from core.knowledge.gaps.ranking import propose

    is_named = mentions(words)
    about = [node_id for node_id, node in graph.nodes.items() if is_named(node.name)]
    relations = list(filter(is_named, {edge.relation for edge in graph.edges}))
    if is_exact and words and not (about or relations):
        raise BadInput(f"There is no source, entity or relation named {shorten(words, 60)} here.")
    return propose(graph, _PROPOSED, excluded=excluded, about=about, relations=relations)
