"""Finding passages by the store's indexes, among the given documents alone."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from core.documents.passages import Passage
from core.documents.store.connection import Rows
from core.documents.store.documents import Document, batches, passage_id
from core.documents.store.graph import KnowledgeGraph

# Up to this many passages, comparing with each is quick, and misses none.
SCANNED_PASSAGES = 300
_NEIGHBOURS = (120, 1_000)
_INDEX_SECONDS = 5
_BATCH = 50


@dataclass(frozen=True, kw_only=True)
class StoredPassage(Passage):
    """A passage as the store returns it."""

    id: str
    revision: str
    cosine: float | None = None
    """To the vector that it was fetched with, if both have one."""


async def by_words(
    graph: KnowledgeGraph, documents: Sequence[Document], terms: str, count: int
) -> dict[str, float]:
    """Ids with their BM25 scores."""
    rows = await graph.connection.read(
        """CALL db.index.fulltext.queryNodes($index, $terms, {limit: $most}) YIELD node, score
        WHERE node.revision IN $revisions RETURN node.id, score ORDER BY score DESC LIMIT $count""",
        index=graph.engine.passage_words,
        terms=terms,
        revisions=_revisions(documents),
        # Terms belong to one namespace, so only revisions that are not shown take up the rest.
        most=count * 5,
        count=count,
    )
    return {passage: float(score) for passage, score in rows}


async def by_vector(
    graph: KnowledgeGraph, documents: Sequence[Document], vector: list[float], count: int
) -> list[str]:
    """Ids, nearest first."""
    read, revisions = graph.connection.read, _revisions(documents)
    if sum(document.passages for document in documents) > SCANNED_PASSAGES:
        for neighbours in _NEIGHBOURS:
            if (rows := await _from_index(graph, revisions, vector, neighbours, count)) is None:
                break
            # The index holds every namespace, and the others may fill its nearest places.
            if len(rows) >= count // 2:
                return [passage for passage, _ in rows]
    rows = await read(
        """UNWIND $revisions AS revision MATCH (p:Passage {revision: revision})
        WHERE p.vector IS NOT NULL
        RETURN p.id, vector.similarity.cosine(p.vector, $vector) AS score
        ORDER BY score DESC LIMIT $count""",
        revisions=revisions,
        vector=vector,
        count=count,
    )
    return [passage for passage, _ in rows]


async def keep_index_warm(graph: KnowledgeGraph, vector: list[float]) -> None:
    """The embedded index is built by its first search, and from then on in the background."""
    await _from_index(graph, [], vector, 1, 1)


async def _from_index(
    graph: KnowledgeGraph, revisions: list[str], vector: list[float], neighbours: int, count: int
) -> Rows | None:
    """None while the index is being built."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_INDEX_SECONDS):
            return await graph.connection.read(
                """CALL db.index.vector.queryNodes($index, $neighbours, $vector) YIELD node, score
                WHERE node.revision IN $revisions
                RETURN node.id, score ORDER BY score DESC LIMIT $count""",
                index=graph.engine.passage_vectors,
                neighbours=neighbours,
                vector=vector,
                revisions=revisions,
                count=count,
            )
    return None


async def fetch(
    graph: KnowledgeGraph,
    documents: Sequence[Document],
    ids: Sequence[str],
    vector: list[float] | None,
) -> list[StoredPassage]:
    rows = await graph.connection.read(
        """UNWIND $ids AS id MATCH (p:Passage {id: id}) WHERE p.revision IN $revisions
        RETURN id, p.revision, p.text, p.place, p.heading,
            CASE WHEN size(p.vector) = size($vector)
                THEN vector.similarity.cosine(p.vector, $vector) END""",
        ids=list(ids),
        revisions=_revisions(documents),
        vector=vector,
    )
    return [
        _stored(row, None if near is None else graph.engine.cosine(near)) for *row, near in rows
    ]


async def pages(
    graph: KnowledgeGraph, document: Document
) -> AsyncIterator[list[tuple[StoredPassage, list[float] | None]]]:
    """All of a document's passages in order, with their vectors."""
    for numbers in batches(range(document.passages), _BATCH):
        rows = await graph.connection.read(
            """UNWIND $ids AS id MATCH (p:Passage {id: id})
            RETURN id, p.revision, p.text, p.place, p.heading, p.vector""",
            ids=[passage_id(document.revision, number) for number in numbers],
        )
        yield [(_stored(row[:5]), row[5]) for row in rows]


async def set_vectors(graph: KnowledgeGraph, vectors: dict[str, list[float]]) -> None:
    await graph.connection.write(
        "UNWIND $rows AS row MATCH (p:Passage {id: row.id}) SET p.vector = row.vector",
        rows=[{"id": passage, "vector": vector} for passage, vector in vectors.items()],
    )


def _stored(row: Sequence[str], cosine: float | None = None) -> StoredPassage:
    key, revision, text, place, heading = row
    return StoredPassage(text, place, heading, id=key, revision=revision, cosine=cosine)


def _revisions(documents: Sequence[Document]) -> list[str]:
    return [document.revision for document in documents]
