"""Documents and their revisions. A revision is written in batches, then switched to at once."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal, LiteralString, TypeVar
from uuid import uuid4

from core.documents.store.graph import KnowledgeGraph
from core.types.errors import SourceUnavailable

Kind = Literal["document", "generated", "records"]

Item = TypeVar("Item")
Row = Mapping[str, object]

GIVEN_UP = "The ingest stood still for so long that it was given up. Try again."
_PASSAGE_BATCH = 100
_BATCH = 800
# A writer that has been silent for this long was killed.
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Document:
    """A stored document. It points at the one revision of it that can be seen."""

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


async def document_with_id(graph: KnowledgeGraph, key: str) -> Document | None:
    rows = await graph.connection.read("MATCH (d:Document {id: $id}) RETURN properties(d)", id=key)
    return Document(**rows[0][0]) if rows else None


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


def batches(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    for start in range(0, len(items), size):
        yield list(items[start : start + size])


def passage_id(revision: str, number: int) -> str:
    return f"{revision}-{number}"


class RevisionWriter:
    """Writes a revision that nobody can see yet.

    Batches are small, because the embedded graph holds a write to the deadline of a question.
    """

    def __init__(self, graph: KnowledgeGraph, space: str, document: str) -> None:
        self.id = uuid4().hex[:20]
        self._connection = graph.connection
        self._space = space
        self._document = document

    def passage_id(self, number: int) -> str:
        return passage_id(self.id, number)

    async def begin(self) -> None:
        await self._connection.write(
            "MERGE (r:Revision {id: $id}) SET r.document = $document, r.touched = $now",
            id=self.id,
            document=self._document,
            now=time.time(),
        )

    async def add_passages(self, rows: Sequence[Row]) -> None:
        """Rows of id, text, place, heading, terms and vector."""
        await self._add(
            """UNWIND $rows AS row MERGE (p:Passage {id: row.id})
            SET p += row, p.revision = $revision, p.space = $space""",
            rows,
            _PASSAGE_BATCH,
        )

    async def add_entities(self, rows: Sequence[Row]) -> None:
        """Rows of id, name, type, terms and passages. The spelling is kept with the revision."""
        await self._add(
            """MATCH (r:Revision {id: $revision}) UNWIND $rows AS row
            MERGE (e:Entity {id: row.id})
            ON CREATE SET e.space = $space, e.name = row.name, e.terms = row.terms
            SET e.type = coalesce(e.type, row.type)
            CREATE (e)-[:NAMED_IN {revision: $revision, name: row.name, type: row.type,
                passages: row.passages}]->(r)""",
            rows,
            _BATCH,
        )

    async def add_facts(self, rows: Sequence[Row]) -> None:
        """Rows of start, relation, end and passage."""
        await self._add(
            """UNWIND $rows AS row
            MATCH (a:Entity {id: row.start}) MATCH (b:Entity {id: row.end})
            CREATE (a)-[:RELATES {relation: row.relation, passage: row.passage,
                revision: $revision}]->(b)""",
            rows,
            _BATCH,
        )

    async def _add(self, statement: LiteralString, rows: Sequence[Row], size: int) -> None:
        for batch in batches(rows, size):
            if not await self._connection.write(
                """MATCH (r:Revision {id: $id}) WHERE r.retired IS NULL
                SET r.touched = $now RETURN r.id""",
                id=self.id,
                now=time.time(),
            ):
                raise SourceUnavailable(GIVEN_UP)
            await self._connection.write(statement, rows=batch, revision=self.id, space=self._space)


async def retire(graph: KnowledgeGraph, revision: str) -> None:
    """Unless its document points at it. From here on it cannot be published."""
    await graph.connection.write(
        """MATCH (r:Revision {id: $revision}) SET r.touched = 0 WITH r
        OPTIONAL MATCH (d:Document {id: r.document})
        WITH r, d WHERE d IS NULL OR d.revision <> r.id SET r.retired = true""",
        revision=revision,
    )


async def retire_abandoned(graph: KnowledgeGraph) -> None:
    read = graph.connection.read
    quiet = await read(
        "MATCH (r:Revision) WHERE r.touched < $before RETURN r.id",
        before=time.time() - _ABANDONED_SECONDS,
    )
    shown = {revision for (revision,) in await read("MATCH (d:Document) RETURN d.revision")}
    for (revision,) in quiet:
        if revision not in shown:
            await retire(graph, revision)


async def sweep(graph: KnowledgeGraph) -> None:
    """Delete the retired revisions, with their passages and facts, and entities left unnamed."""
    connection = graph.connection
    for (revision,) in await connection.read("MATCH (r:Revision) WHERE r.retired RETURN r.id"):
        named = await connection.read(
            "MATCH (:Revision {id: $revision})<-[:NAMED_IN]-(e:Entity) RETURN DISTINCT e.id",
            revision=revision,
        )
        for ids in batches([entity for (entity,) in named], _BATCH // 8):
            await _forget_entities(graph, revision, ids)
        while await connection.write(
            """MATCH (p:Passage {revision: $revision}) WITH p, p.id AS id LIMIT $size
            DELETE p RETURN id""",
            revision=revision,
            size=_PASSAGE_BATCH,
        ):
            pass
        await connection.write("MATCH (r:Revision {id: $id}) DETACH DELETE r", id=revision)


async def _forget_entities(graph: KnowledgeGraph, revision: str, ids: list[str]) -> None:
    """The link to the revision goes last, so that an interrupted sweep finds them again."""
    write = graph.connection.write
    while await write(
        """UNWIND $ids AS id MATCH (:Entity {id: id})-[f:RELATES]->() WHERE f.revision = $revision
        WITH f, id LIMIT $size DELETE f RETURN id""",
        ids=ids,
        revision=revision,
        size=_BATCH,
    ):
        pass
    # The first SET takes the entity's lock, so that a document which names it now is seen.
    await write(
        """UNWIND $ids AS id MATCH (e:Entity {id: id}) SET e.type = null WITH e
        OPTIONAL MATCH (e)-[n:NAMED_IN]->() WHERE n.revision <> $revision
        WITH e, min(n.name) AS name, max(n.type) AS type SET e.name = name, e.type = type
        WITH e, name WHERE name IS NULL DETACH DELETE e""",
        ids=ids,
        revision=revision,
    )
    await write(
        """UNWIND $ids AS id MATCH (:Entity {id: id})-[n:NAMED_IN]->()
        WHERE n.revision = $revision DELETE n""",
        ids=ids,
        revision=revision,
    )
