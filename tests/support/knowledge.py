"""The application with a knowledge graph on each engine, and an embedder that needs no model."""

import asyncio
import zlib

import numpy as np
import pytest

from core.documents.passages import search_terms
from core.models.embeddings import unit_rows
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import ModelError
from core.types.reply import Quote
from core.types.request import Attachment, Request
from tests.support.servers import server_url

_SYNONYMS = {"vacat": "holiday", "hot": "spici", "chilli": "spici", "car": "vehicl"}


class WordEmbedder:
    """Hashed stems, with a few synonyms to stand for meaning. It proves plumbing, not ranking."""

    def __init__(self):
        self.name, self.dimensions, self.texts, self.is_down = "words", 256, [], False

    async def embed(self, texts):
        if self.is_down:
            raise ModelError("The embedding model is down.")
        self.texts += texts
        rows = np.full((len(texts), self.dimensions), 1e-4)
        for row, text in zip(rows, texts, strict=True):
            for term in search_terms(text):
                row[zlib.crc32(_SYNONYMS.get(term, term).encode()) % self.dimensions] += 1
        return unit_rows(rows)

    async def close(self):
        pass


@pytest.fixture
def embedder(monkeypatch):
    embedder = WordEmbedder()
    monkeypatch.setattr("bot.app.wiring._embedder", lambda _: embedder)
    return embedder


@pytest.fixture(scope="session")
def knowledge_folder(tmp_path_factory):
    """Its server is kept running, so that each test's application finds it there."""
    pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")
    graph = EmbeddedGraph(tmp_path_factory.mktemp("knowledge"), 60)
    asyncio.run(graph.writer("knowledge"))
    yield graph.folder
    asyncio.run(graph.close())


@pytest.fixture(params=["neo4j", "embedded"])
def knowing(request, start, shop_url, tmp_path, embedder):
    """Like `start`, with an empty knowledge graph. `ask.upload(text, {name: content})` attaches."""
    if request.param == "neo4j":
        where = {"KNOWLEDGE_URL": server_url("knowledge")}
    else:
        where = {}
        (tmp_path / "home").mkdir()
        (tmp_path / "home/graph").symlink_to(request.getfixturevalue("knowledge_folder"))
    started = []

    async def start_app(toml="", **variables):
        source = {} if "[sources" in toml else {"DATABASE_URL": shop_url}
        ask = await start(toml, **where, **source, **variables)

        async def upload(text, files, channel="slack:C1", user="slack:U1", listener=None, **fields):
            data = {n: c.encode() if isinstance(c, str) else c for n, c in files.items()}
            attachments = tuple(Attachment(n, len(content), n) for n, content in data.items())

            async def download(attachment, _):
                return data[attachment.location]

            sent = Request(text=text, channel=channel, user=user, attachments=attachments, **fields)
            return await ask.app.assistant.answer(sent, listener, download)

        ask.upload, ask.graph = upload, ask.app.services.knowledge.documents.graph
        if not started:
            await _empty(ask.app.services.knowledge)
        started.append(ask)
        return ask

    return start_app


async def _empty(knowledge):
    for library in {knowledge.documents, knowledge.records}:
        if await library.graph.is_set_up():
            for label in ("Document", "Entity", "Revision", "Passage"):
                await library.graph.connection.write(f"MATCH (n:{label}) DETACH DELETE n")


async def stored_counts(ask):
    """Straight from the store, whether or not any document shows them."""
    patterns = ("(n:Passage)", "(n:Entity)", "()-[n:RELATES]->()", "(n:Revision)")
    read = ask.graph.connection.read
    return [(await read(f"MATCH {pattern} RETURN count(n)"))[0][0] for pattern in patterns]


def origins(answer):
    return [part.origin for part in answer.reply.parts if isinstance(part, Quote)]


def agents(answer):
    return list(dict.fromkeys(step.agent for step in answer.run.plan))
