"""What admins have made of proposed relations. A decision goes when either entity does."""

from dataclasses import asdict, dataclass

from core.knowledge.store.entities import ACCEPTED
from core.knowledge.store.graph import KnowledgeGraph


@dataclass(frozen=True)
class Decision:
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
