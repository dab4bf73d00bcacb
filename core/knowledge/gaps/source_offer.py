"""The Cypher that would add a proposal to a source. It is offered as text, and never run."""

from core.analysis.literals import literal
from core.errors import Refused
from core.knowledge.gaps.properties import likely_keys
from core.knowledge.gaps.proposal import Proposal
from core.knowledge.snapshot import Snapshot
from core.sources.cypher.quoting import quote
from core.sources.schema import Schema, Table
from core.sources.source import Source
from core.sources.visibility import Visibility

_KEYS_TRIED = 5
_KEY_CHARACTERS = 200


async def creating_cypher(
    proposal: Proposal, graph: Snapshot, source: Source, schema: Schema, visibility: Visibility
) -> str:
    """`graph` is what `read_graph` gave. Each MATCH is checked to find its node and no other."""
    matches = []
    for variable, node in (("a", proposal.start), ("b", proposal.end)):
        name = graph.nodes[node].type
        label = next(
            (table for table in schema.tables if (table.kind, table.name) == ("label", name)),
            Table(name, ()),
        )
        matches.append(await _match(variable, node, label, source, visibility))
    return "\n".join([*matches, f"MERGE (a)-[:{quote(proposal.relation)}]->(b)"])


async def is_stated(
    proposal: Proposal, graph: Snapshot, source: Source, visibility: Visibility
) -> bool:
    """Whether the source has it after all, which can happen when `graph` is a sample."""
    start, end = (quote(graph.nodes[node].type) for node in (proposal.start, proposal.end))
    result = await source.query(
        f"MATCH (a:{start})-[:{quote(proposal.relation)}]->(b:{end}) "
        "WHERE elementId(a) = $a AND elementId(b) = $b RETURN 1 LIMIT 1",
        visibility,
        {"a": proposal.start, "b": proposal.end},
    )
    return bool(result.rows)


async def _match(
    variable: str, node: str, label: Table, source: Source, visibility: Visibility
) -> str:
    head = f"MATCH ({variable}:{quote(label.name)}"
    by_id = f"{head}) WHERE elementId({variable}) = {literal(node, 'cypher')}"
    for key in map(quote, likely_keys(label)[:_KEYS_TRIED]):
        try:
            values = await source.query(f"{by_id} RETURN {variable}.{key}", visibility)
            value = values.rows[0][0] if values.rows else None
            if not isinstance(value, str | int) or len(str(value)) > _KEY_CHARACTERS:
                continue
            by_key = f"{head} {{{key}: {literal(value, 'cypher')}}})"
            found = await source.query(f"{by_key} RETURN elementId({variable}) LIMIT 2", visibility)
        except Refused:
            # Another label of these nodes hides the property, or the guard declines its text.
            continue
        if found.rows == ((node,),) and not found.truncated:
            return by_key
    return by_id
