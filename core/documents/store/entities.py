"""Entities and facts as documents state them, and admins' decisions on proposed facts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from sys import intern

from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.documents.store.documents import Document, batches
from core.documents.store.graph import KnowledgeGraph

ACCEPTED = "accepted"
"""Stands for the revision and the passage of a fact that an admin has accepted."""
_BATCH = 1_000


@dataclass
class Entity:
    """A thing that documents name, and the passages that name it."""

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
) -> list[SnapshotEdge]:
    rows = await graph.connection.read(
        """UNWIND $ids AS id MATCH (:Entity {id: id})-[f:RELATES]-() WHERE f.revision IN $revisions
        RETURN startNode(f).id, f.relation, endNode(f).id, f.passage LIMIT $count""",
        ids=list(ids),
        revisions=[ACCEPTED, *(document.revision for document in documents)],
        count=count,
    )
    return list(dict.fromkeys(SnapshotEdge(*row) for row in rows))


async def snapshot(
    graph: KnowledgeGraph, space: str, documents: Sequence[Document], most_edges: int
) -> GraphSnapshot:
    if not any(document.entities for document in documents):
        return GraphSnapshot({}, [])
    read = graph.connection.read_collected
    stored = await read("MATCH (e:Entity {space: $space}) RETURN collect(e.id)", space=space)
    entities = await named(graph, documents, sorted(stored))
    revisions = {ACCEPTED, *(document.revision for document in documents)}
    edges: list[SnapshotEdge] = []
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
            SnapshotEdge(*map(intern, row[1:]))
            for row in rows
            if row[0] in revisions and row[3] in entities
        ]
    if sampled:
        # An entity whose facts were not read is no orphan.
        touched = {end for edge in edges for end in (edge.start, edge.end)}
        entities = {key: entity for key, entity in entities.items() if key in touched}
    nodes = {key: SnapshotNode(entity.name, entity.type) for key, entity in entities.items()}
    return GraphSnapshot(nodes, sorted(edges), sampled)


@dataclass(frozen=True)
class Decision:
    """An admin's acceptance or rejection of a proposed fact."""

    id: str
    start: str
    relation: str
    end: str
    accepted: bool
    by: str
    at: float


async def decisions_in(graph: KnowledgeGraph, space: str) -> list[Decision]:
    rows = await graph.connection.read(
        """MATCH (a:Entity {space: $space})-[d:DECIDED]->(b)
        RETURN d.id, a.id, d.relation, b.id, d.accepted, d.by, d.at""",
        space=space,
    )
    return sorted((Decision(*row) for row in rows), key=lambda decision: decision.at)


async def decide(graph: KnowledgeGraph, decision: Decision) -> None:
    await graph.connection.write(
        """MATCH (a:Entity {id: $start}) MATCH (b:Entity {id: $end})
        MERGE (a)-[d:DECIDED {id: $id}]->(b)
        SET d.relation = $relation, d.accepted = $accepted, d.by = $by, d.at = $at
        WITH a, b WHERE $accepted
        MERGE (a)-[:RELATES {relation: $relation, passage: $mark, revision: $mark}]->(b)""",
        mark=ACCEPTED,
        **asdict(decision),
    )


async def undo(graph: KnowledgeGraph, decision: Decision) -> None:
    await graph.connection.write(
        """MATCH (a:Entity {id: $start})-[d:DECIDED {id: $id}]->(b)
        OPTIONAL MATCH (a)-[f:RELATES {relation: $relation, revision: $mark}]->(b)
        DELETE d, f""",
        start=decision.start,
        id=decision.id,
        relation=decision.relation,
        mark=ACCEPTED,
    )
