"""Finds the relations that the knowledge graph or a source probably lacks, and writes them up."""

import asyncio
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.context.documents import chosen_space, knowledge_snapshot, mentions, widest_public_view
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.documents.passages import GraphSnapshot, digest
from core.documents.store.entities import decisions_in
from core.quality.gaps.source import creating_cypher, is_stated, read_graph
from core.reports.quality import KNOWLEDGE_GRAPH
from core.types.errors import BadInput
from core.types.reply import Heading, Notice, Part, Query, Table, Text, report_file
from core.types.text import counted, shorten
from memory.store import StoreUnavailable, key

if TYPE_CHECKING:
    from core.quality.gaps.ranking import Proposal

_PROPOSED = 20
_OFFER_SECONDS = 30 * 24 * 3600

Fact = tuple[str, str, str]

_LISTED = 8
_OFFERED = 3


@dataclass(frozen=True)
class Gap:
    """A proposed relation, with its names and the id by which an admin accepts it."""

    proposal: "Proposal"
    subject: str
    object: str
    id: str = ""
    """In the knowledge graph, what an admin accepts or rejects it by."""
    cypher: str = ""
    """In a source, the statement that would add it."""


@dataclass(frozen=True)
class Gaps:
    """The proposals for one graph."""

    source: str | None
    gaps: tuple[Gap, ...]
    edges: int
    sampled: bool


async def gaps_in_knowledge(ctx: RunContext, words: str, *, is_exact: bool) -> Gaps:
    space, graph = chosen_space(ctx), await knowledge_snapshot(ctx)
    store = ctx.services.knowledge.documents.graph
    decided = await decisions_in(store, space) if graph.edges else []
    excluded = [(d.start, d.relation, d.end) for d in decided]
    gaps = []
    for proposal in await asyncio.to_thread(_propose, graph, words, excluded, is_exact):
        fact = (proposal.start, proposal.relation, proposal.end)
        gaps.append(_gap(graph, proposal, id=digest(*fact)[:8]))
        with suppress(StoreUnavailable):
            offer = key("proposal", space, gaps[-1].id)
            await ctx.services.store.put(offer, json.dumps(fact), _OFFER_SECONDS)
    return Gaps(None, tuple(gaps), len(graph.edges), graph.sampled)


async def offered(ctx: RunContext, space: str, proposal_id: str) -> Fact | None:
    stored = await ctx.services.store.get(key("proposal", space, proposal_id))
    return tuple(json.loads(stored)) if stored else None


async def gaps_in_source(
    ctx: RunContext, access: SourceAccess, words: str, *, is_exact: bool
) -> Gaps:
    if access.language != "cypher":
        raise BadInput(
            f"{access.name} is no graph, so it has no relations to propose. "
            f"{ctx.command('validate')} {access.name} finds its broken references."
        )
    await access.check_hidden_names()
    source, visibility = access.source, widest_public_view(ctx, access)
    schema = await source.schema(visibility)
    graph = await read_graph(source, schema, visibility, ctx.services.knowledge_options.graph_edges)
    gaps = []
    for proposal in await asyncio.to_thread(_propose, graph, words, (), is_exact):
        if not (graph.sampled and await is_stated(proposal, graph, source, visibility)):
            cypher = await creating_cypher(proposal, graph, source, schema, visibility)
            gaps.append(_gap(graph, proposal, cypher=cypher))
    return Gaps(access.name, tuple(gaps), len(graph.edges), graph.sampled)


def _gap(graph: GraphSnapshot, proposal: "Proposal", **offer: str) -> Gap:
    return Gap(proposal, graph.nodes[proposal.start].name, graph.nodes[proposal.end].name, **offer)


def _propose(
    graph: GraphSnapshot, words: str, excluded: Collection[Fact], is_exact: bool
) -> "list[Proposal]":
    """`words` may name nodes or relations, which narrows the proposals to those."""
    # scipy takes half a second to import, which no other command should pay.
    from core.quality.gaps.ranking import propose

    is_named = mentions(words)
    about = [node_id for node_id, node in graph.nodes.items() if is_named(node.name)]
    relations = list(filter(is_named, {edge.relation for edge in graph.edges}))
    if is_exact and words and not (about or relations):
        raise BadInput(f"There is no source, entity or relation named {shorten(words, 60)} here.")
    return propose(graph, _PROPOSED, excluded=excluded, about=about, relations=relations)


def gaps_report(ctx: RunContext, found: Sequence[Gaps]) -> list[Part]:
    brief = [part for each in found for part in _brief(ctx, each)]
    if not any(each.gaps for each in found):
        return brief
    whole = [part for each in found for part in _whole(ctx, each)]
    names = " and ".join(each.source or KNOWLEDGE_GRAPH for each in found)
    return [*brief, report_file(f"Missing relations in {names}", whole)]


def _brief(ctx: RunContext, found: Gaps) -> list[Part]:
    parts = _opening(found, found.gaps[:_LISTED])
    if len(found.gaps) > _LISTED:
        parts.append(Text(f"These are the best {_LISTED}. The report has all {len(found.gaps)}."))
    parts += _next_step(ctx, found)
    if found.source:
        parts += [Query(gap.cypher, "cypher", found.source) for gap in found.gaps[:_OFFERED]]
    return parts


def _whole(ctx: RunContext, found: Gaps) -> list[Part]:
    parts = [*_opening(found, found.gaps), *_next_step(ctx, found)]
    for gap in found.gaps if found.source else ():
        parts += [Heading(_fact(gap)), Text(gap.proposal.evidence)]
        parts += [Query(gap.cypher, "cypher", found.source or "")]
    return parts


def _opening(found: Gaps, listed: Sequence[Gap]) -> list[Part]:
    among = f"the {counted(found.edges, 'relation')} in {found.source or KNOWLEDGE_GRAPH}"
    if not found.gaps:
        lead = f"Nothing among {among} points to a missing one."
    else:
        lead = f"From {among} I propose {len(found.gaps)} more. They are guesses, and not facts."
    parts: list[Part] = [Text(lead)]
    if listed:
        skipped = 1 if found.source else 0
        rows = ((g.id, _fact(g), round(g.proposal.score, 2), g.proposal.evidence) for g in listed)
        headers = ("id", "proposal", "score", "evidence")
        parts.append(Table(headers[skipped:], tuple(row[skipped:] for row in rows)))
    if found.sampled:
        parts.append(Notice("That is a sample of the graph (knowledge.graph_edges).", "warning"))
    return parts


def _next_step(ctx: RunContext, found: Gaps) -> list[Part]:
    if not found.gaps:
        return []
    if found.source:
        return [Text(f"I never write to {found.source}. To add one, run its Cypher yourself.")]
    gaps = ctx.command("gaps --shared" if "shared" in ctx.options else "gaps")
    return [Text(f"An admin can say {gaps} accept ID or {gaps} reject ID, and undo either.")]


def _fact(gap: Gap) -> str:
    return f"{gap.subject} → {gap.proposal.relation} → {gap.object}"
