"""Documents, each of which points at the one revision of it that can be seen."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from core.knowledge.store.graph import KnowledgeGraph

Kind = Literal["document", "generated", "records"]


@dataclass(frozen=True, kw_only=True)
class Document:
    id: str
    space: str
    name: str
    kind: Kind
    revision: str
    digest: str
    by: str
    at: float
    """Seconds since 1970."""
    passages: int
    entities: int
    facts: int
    examined: int
    """How many of its passages have been read for facts."""
    model: str
    """The embedding model of its vectors, or empty if it has none."""
    path: str = ""
    """Where the shell read it."""
    queries: Sequence[str] = ()
    """For a generated one, the records of the queries whose rows it holds, as JSON."""
    columns: Sequence[str] = ()
    """For records, those of the query that they came from."""

    @property
    def short_id(self) -> str:
        return self.id[:6]


async def documents_in(graph: KnowledgeGraph, spaces: Sequence[str]) -> list[Document]:
    """Every other read is limited to the revisions that this returns."""
    if not await graph.is_set_up():
        return []
    rows = await graph.connection.read(
        "UNWIND $spaces AS space MATCH (d:Document {space: space}) RETURN properties(d)",
        spaces=list(spaces),
    )
    return sorted((Document(**fields) for (fields,) in rows), key=lambda d: (d.at, d.name))


async def all_documents(graph: KnowledgeGraph) -> list[Document]:
    rows = await graph.connection.read("MATCH (d:Document) RETURN properties(d)")
    return [Document(**fields) for (fields,) in rows]


async def publish(graph: KnowledgeGraph, document: Document) -> bool:
    """One write shows the new revision and hides the old. False if the new has been retired."""
    return bool(
        await graph.connection.write(
            """MATCH (r:Revision {id: $document.revision}) SET r.touched = $document.at
            WITH r WHERE r.retired IS NULL
            MERGE (d:Document {id: $document.id}) SET d += $document RETURN d.id""",
            document=asdict(document),
        )
    )


async def withdraw(graph: KnowledgeGraph, document: Document) -> None:
    await graph.connection.write("MATCH (d:Document {id: $id}) DELETE d", id=document.id)


async def mark_embedded(graph: KnowledgeGraph, document: Document, model: str) -> None:
    await graph.connection.write(
        "MATCH (d:Document {id: $id}) WHERE d.revision = $revision SET d.model = $model",
        id=document.id,
        revision=document.revision,
        model=model,
    )
