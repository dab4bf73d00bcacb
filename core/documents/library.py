"""Keeping documents in a knowledge graph: add, revise, remove, embed again."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from core.documents.passages import (
    Passage,
    digest,
    entity_key,
    indexed,
    relation_name,
    search_terms,
)
from core.documents.store import passages as stored
from core.documents.store.documents import (
    GIVEN_UP,
    Document,
    Kind,
    RevisionWriter,
    all_documents,
    batches,
    document_with_id,
    documents_in,
    mark_embedded,
    publish,
    retire,
    retire_abandoned,
    sweep,
    withdraw,
)
from core.documents.store.graph import KnowledgeGraph
from core.documents.vectors import GraphEmbedder
from core.models.embeddings import Embedder
from core.types.errors import ModelError, SourceUnavailable
from core.types.text import fold

_PASSAGES_KEPT = 10

Progress = Callable[[str], Awaitable[None]]

_WRITTEN_TOGETHER = 100
_EMBEDDED_TOGETHER = 32


@dataclass(frozen=True)
class Links:
    """The entities and facts of one document."""

    entities: list[dict[str, object]]
    facts: list[dict[str, object]]


@dataclass
class _Mentions:
    spellings: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    passages: list[str] = field(default_factory=list)

    def add(self, name: str, kind: str, passage: str) -> None:
        self.spellings[name] += 1
        if kind:
            self.types[kind.lower()] += 1
        if passage not in self.passages and len(self.passages) < _PASSAGES_KEPT:
            self.passages.append(passage)


def entity_id(space: str, name: str) -> str:
    return digest(space, entity_key(name))


def linked(space: str, passages: Sequence[Passage], passage_id: Callable[[int], str]) -> Links:
    mentions: defaultdict[str, _Mentions] = defaultdict(_Mentions)
    facts: list[dict[str, object]] = []
    id_of, named = cache(lambda name: entity_id(space, name)), cache(relation_name)
    for number, passage in enumerate(passages):
        origin = passage_id(number)
        for triple in passage.triples:
            start, end = id_of(triple.subject), id_of(triple.object)
            mentions[start].add(triple.subject, triple.subject_type, origin)
            mentions[end].add(triple.object, triple.object_type, origin)
            facts.append(
                {"start": start, "relation": named(triple.relation), "end": end, "passage": origin}
            )
    return Links([_entity(space, key, each) for key, each in mentions.items()], facts)


def _entity(space: str, key: str, mentions: _Mentions) -> dict[str, object]:
    [(name, _)] = mentions.spellings.most_common(1)
    return {
        "id": key,
        "name": name,
        "type": next((kind for kind, _ in mentions.types.most_common(1)), None),
        "terms": indexed(search_terms(name), space),
        "passages": mentions.passages,
    }


@dataclass(frozen=True, kw_only=True)
class NewDocument:
    """A document that has been read, and is ready to be stored."""

    space: str
    name: str
    digest: str
    by: str
    passages: Sequence[Passage]
    kind: Kind = "document"
    examined: int = 0
    path: str = ""
    queries: Sequence[str] = ()
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Added:
    """A stored document, and why it has no vectors if it has none."""

    document: Document
    no_vectors: str
    """Why it has none, if so."""


def name_key(name: str) -> str:
    return " ".join(fold(name).split())


def document_id(space: str, name: str) -> str:
    return digest(space, name_key(name))


class DocumentLibrary:
    """Adds, revises, removes and re-embeds the documents of one knowledge graph."""

    def __init__(self, graph: KnowledgeGraph, embedder: Embedder | None) -> None:
        self.graph = graph
        self.embedder = GraphEmbedder(graph, embedder)

    async def documents(self, *spaces: str) -> list[Document]:
        return await documents_in(self.graph, spaces)

    async def prepare(self) -> None:
        """Check that the store is fit for writing, and clear what an interruption left."""
        await self.graph.prepare()
        await retire_abandoned(self.graph)
        await sweep(self.graph)

    async def add(self, draft: NewDocument, progress: Progress) -> Added:
        """It replaces the document of the same name. Until the last step, none of it is seen."""
        key = document_id(draft.space, draft.name)
        old = await document_with_id(self.graph, key)
        writer = RevisionWriter(self.graph, draft.space, key)
        try:
            model, no_vectors = await self._write_passages(writer, draft, old, progress)
            links = await asyncio.to_thread(linked, draft.space, draft.passages, writer.passage_id)
            if links.facts:
                await progress("Linking the facts")
            await writer.add_entities(links.entities)
            await writer.add_facts(links.facts)
            document = Document(
                id=key,
                space=draft.space,
                name=draft.name,
                kind=draft.kind,
                revision=writer.id,
                digest=draft.digest,
                by=draft.by,
                at=time.time(),
                passages=len(draft.passages),
                entities=len(links.entities),
                facts=len(links.facts),
                examined=draft.examined,
                model=model,
                path=draft.path,
                queries=list(draft.queries),
                columns=list(draft.columns),
            )
            if not await publish(self.graph, document):
                raise SourceUnavailable(GIVEN_UP)
        except BaseException:
            with suppress(SourceUnavailable):
                await retire(self.graph, writer.id)
            raise
        if old:
            await self._clear(old)
        return Added(document, no_vectors)

    async def remove(self, document: Document) -> None:
        await withdraw(self.graph, document)
        await self._clear(document)

    async def reindex(self, progress: Progress) -> int:
        """Give vectors to every document that has none of today's model. It can be resumed."""
        await self.prepare()
        model = await self.embedder.for_writing(start_anew=True)
        due = [
            document
            for document in await all_documents(self.graph)
            if document.model != model.name and document.kind != "records"
        ]
        for number, document in enumerate(due, start=1):
            await progress(f"Embedding document {number:,} of {len(due):,}")
            async for page in stored.pages(self.graph, document):
                vectors = await self._embed([passage.with_heading for passage, _ in page], {})
                ids = [passage.id for passage, _ in page]
                await stored.set_vectors(self.graph, dict(zip(ids, vectors, strict=True)))
                await stored.keep_index_warm(self.graph, vectors[0])
            await mark_embedded(self.graph, document, model.name)
        return len(due)

    async def close(self) -> None:
        await self.graph.close()

    async def _clear(self, document: Document) -> None:
        # No search finds it any more, and a later `prepare` clears whatever is left.
        with suppress(SourceUnavailable):
            await retire(self.graph, document.revision)
            await sweep(self.graph)

    async def _write_passages(
        self, writer: RevisionWriter, draft: NewDocument, old: Document | None, progress: Progress
    ) -> tuple[str, str]:
        """The name of the model that embedded them all, or else why none did."""
        await writer.begin()
        try:
            model, failure = (await self.embedder.for_writing()).name, ""
        except ModelError as error:
            model, failure = "", str(error)
        known = await self._vectors_of(old) if old and model and old.model == model else {}
        for numbers in batches(range(len(draft.passages)), _WRITTEN_TOGETHER):
            await progress(f"Indexing passage {numbers[0] + 1:,} of {len(draft.passages):,}")
            rows = await asyncio.to_thread(_rows, draft, numbers, writer)
            try:
                if model:
                    texts = [draft.passages[number].with_heading for number in numbers]
                    vectors = await self._embed(texts, known)
                    for row, vector in zip(rows, vectors, strict=True):
                        row["vector"] = vector
            except ModelError as error:
                model, failure = "", str(error)
            await writer.add_passages(rows)
            if "vector" in rows[0]:
                await stored.keep_index_warm(self.graph, vectors[0])
        return model, failure

    async def _vectors_of(self, document: Document) -> dict[str, list[float]]:
        return {
            passage.with_heading: vector
            async for page in stored.pages(self.graph, document)
            for passage, vector in page
            if vector
        }

    async def _embed(self, texts: list[str], known: dict[str, list[float]]) -> list[list[float]]:
        made: dict[str, list[float]] = {}
        # A batch is padded to its longest text.
        for batch in batches(sorted(set(texts) - known.keys(), key=len), _EMBEDDED_TOGETHER):
            made |= zip(batch, (await self.embedder.embed(batch)).tolist(), strict=True)
        return [made.get(text) or known[text] for text in texts]


def _rows(
    draft: NewDocument, numbers: list[int], writer: RevisionWriter
) -> list[dict[str, object]]:
    return [
        {
            "id": writer.passage_id(number),
            "text": (passage := draft.passages[number]).text,
            "place": passage.place,
            "heading": passage.heading,
            "terms": indexed(search_terms(passage.with_heading), draft.space),
        }
        for number in numbers
    ]


@dataclass(frozen=True)
class Knowledge:
    """The bot's own graphs: one for documents, and one for the index of records."""

    documents: DocumentLibrary
    records: DocumentLibrary
    """In Neo4j, the same as `documents`. Embedded it is apart, so that a question can tell that
    there are no documents without starting the server."""
    indexing_records: asyncio.Lock = field(default_factory=asyncio.Lock)
