"""Reading entities and facts, as the given documents name and state them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from sys import intern

from core.knowledge.snapshot import Edge, Node, Snapshot
from core.knowledge.store.documents import Document
from core.knowledge.store.graph import KnowledgeGraph
from core.knowledge.store.revisions import batches

ACCEPTED = "accepted"
"""Stands for the revision and the passage of a fact that an admin has accepted."""
_BATCH = 1_000


@dataclass
class Entity:
    name: str
    type: str
    passages: list[str] = field(default_factory=list)


async def by_words(graph: KnowledgeGraph, terms: str, count: int) -> list[str]:
    """Ids, which mean nothing until `named` has found them in a document."""
    rows = await graph.connection.read(
        """CALL db.index.fulltext.queryNodes($index, $terms, {limit: $count}) YIELD node, score
        RETURN node.id""",
        index=graph.engine.entity_words,
        terms=terms,
        count=count,
    )
    return [entity for (entity,) in rows]


async def named(
    graph: KnowledgeGraph, documents: Sequence[Document], ids: Sequence[str]
) -> dict[str, Entity]:
    """Each under the spelling of the first document that names it."""
    order = {document.revision: place for place, document in enumerate(documents)}
    entities: dict[str, Entity] = {}
    for batch in batches(ids, _BATCH):
        # DISTINCT makes the planner find the entities first, whatever its statistics say.
        rows = await graph.connection.read_collected(
            """UNWIND $ids AS id MATCH (e:Entity {id: id}) WITH DISTINCT e, id
            MATCH (e)-[n:NAMED_IN]->()
            RETURN collect([n.revision, id, n.name, n.type, n.passages])""",
            ids=batch,
        )
        shown = sorted((row for row in rows if row[0] in order), key=lambda row: order[row[0]])
        for _, entity_id, name, kind, passages in shown:
            entity = entities.setdefault(entity_id, Entity(name, ""))
            entity.type = entity.type or kind or ""
            entity.passages += passages
    return entities


async def facts_around(
    graph: KnowledgeGraph, documents: Sequence[Document], ids: Sequence[str], count: int
) -> list[Edge]:
    rows = await graph.connection.read(
        """UNWIND $ids AS id MATCH (:Entity {id: id})-[f:RELATES]-() WHERE f.revision IN $revisions
        RETURN startNode(f).id, f.relation, endNode(f).id, f.passage LIMIT $count""",
        ids=list(ids),
        revisions=[ACCEPTED, *(document.revision for document in documents)],
        count=count,
    )
    return list(dict.fromkeys(Edge(*row) for row in rows))


async def snapshot(
    graph: KnowledgeGraph, space: str, documents: Sequence[Document], most_edges: int
) -> Snapshot:
    if not any(document.entities for document in documents):
        return Snapshot({}, [])
    read = graph.connection.read_collected
    stored = await read("MATCH (e:Entity {space: $space}) RETURN collect(e.id)", space=space)
    entities = await named(graph, documents, sorted(stored))
    revisions = {ACCEPTED, *(document.revision for document in documents)}
    edges: list[Edge] = []
    sampled = False
    for batch in batches(sorted(entities), _BATCH):
        if sampled := len(edges) >= most_edges:
            break
        rows = await read(
            """UNWIND $ids AS id MATCH (e:Entity {id: id}) WITH DISTINCT e, id
            MATCH (e)-[f:RELATES]->(b)
            RETURN collect([f.revision, id, f.relation, b.id, f.passage])""",
            ids=batch,
        )
        edges += [
            Edge(*map(intern, row[1:]))
            for row in rows
            if row[0] in revisions and row[3] in entities
        ]
    if sampled:
        # An entity whose facts were not read is no orphan.
        touched = {end for edge in edges for end in (edge.start, edge.end)}
        entities = {key: entity for key, entity in entities.items() if key in touched}
    nodes = {key: Node(entity.name, entity.type) for key, entity in entities.items()}
    return Snapshot(nodes, sorted(edges), sampled)
