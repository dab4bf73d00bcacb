"""One knowledge graph: its connection, its indexes, and what it says of itself."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from ipaddress import ip_address
from typing import LiteralString
from urllib.parse import urlsplit

from core.documents.store.connection import Connection, EmbeddedEngine, GraphEngine, Neo4jEngine
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.driver import DRIVER_ERRORS, open_driver
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import SettingsError

FORMAT = 1
CHANGING = "(changing)"
_KEYS: tuple[LiteralString, ...] = (
    "CREATE CONSTRAINT store_id IF NOT EXISTS FOR (n:KnowledgeStore) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT document_id IF NOT EXISTS FOR (n:Document) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT revision_id IF NOT EXISTS FOR (n:Revision) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT passage_id IF NOT EXISTS FOR (n:Passage) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT entity_id IF NOT EXISTS FOR (n:Entity) REQUIRE n.id IS UNIQUE",
    "CREATE INDEX document_space IF NOT EXISTS FOR (n:Document) ON (n.space)",
    "CREATE INDEX entity_space IF NOT EXISTS FOR (n:Entity) ON (n.space)",
    "CREATE INDEX passage_revision IF NOT EXISTS FOR (n:Passage) ON (n.revision)",
)

_ASKING_SECONDS = 5


@dataclass(frozen=True)
class VectorModel:
    """The embedding model that the vector index was made for."""

    name: str
    dimensions: int
    floor: float
    """The cosine that it gives to unrelated texts."""


class KnowledgeGraph:
    """One knowledge graph: its connection, its indexes and its format."""

    def __init__(
        self,
        connection: Connection,
        engine: GraphEngine,
        before_writing: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.connection = connection
        self.engine = engine
        self._before_writing = before_writing
        self._preparing = asyncio.Lock()

    @classmethod
    def in_neo4j(
        cls, address: BoltAddress, before_writing: Callable[[], Awaitable[None]] | None = None
    ) -> "KnowledgeGraph":
        async def locate() -> BoltAddress:
            return address

        connection = Connection(locate)
        return cls(connection, Neo4jEngine(connection), before_writing)

    @classmethod
    def embedded(cls, graph: EmbeddedGraph, database: str) -> "KnowledgeGraph":
        return cls(Connection(lambda: graph.writer(database)), EmbeddedEngine(graph, database))

    async def is_set_up(self) -> bool:
        if not self.engine.may_hold_data():
            return False
        rows = await self.connection.read("MATCH (s:KnowledgeStore) RETURN s.format")
        if rows and rows[0][0] != FORMAT:
            raise SettingsError(
                f"The knowledge graph has format {rows[0][0]}, and this threadquery reads "
                f"{FORMAT}. Upgrade threadquery."
            )
        return bool(rows)

    async def prepare(self) -> None:
        """Fails unless the store can be reached, is ours alone, and takes writes."""
        async with self._preparing:
            if self._before_writing:
                await self._before_writing()
            if not await self.is_set_up():
                for statement in _KEYS:
                    await self.connection.define(statement)
                await self.engine.create_word_indexes()
            await self.connection.write(
                "MERGE (s:KnowledgeStore {id: 'store'}) SET s.format = $format", format=FORMAT
            )

    async def vector_model(self) -> VectorModel | None:
        rows = await self.connection.read(
            "MATCH (s:KnowledgeStore) WHERE s.name IS NOT NULL RETURN s.name, s.dimensions, s.floor"
        )
        return VectorModel(*rows[0]) if rows else None

    async def start_vectors(self, model: VectorModel) -> None:
        """Two processes may do this at once."""
        await self.engine.create_vector_index(model.dimensions)
        await self.connection.write(
            "MATCH (s:KnowledgeStore) WHERE s.name IS NULL SET s += $model", model=asdict(model)
        )

    async def change_vectors(self, model: VectorModel) -> None:
        """Drop every vector, and make the index anew. Until that is done, no model fits it."""
        write = self.connection.write
        await write("MATCH (s:KnowledgeStore) SET s.name = $name", name=CHANGING)
        await write("MATCH (d:Document) SET d.model = ''")
        await self.engine.drop_vector_index()
        for (revision,) in await self.connection.read("MATCH (r:Revision) RETURN r.id"):
            while await write(
                """MATCH (p:Passage {revision: $revision}) WHERE p.vector IS NOT NULL
                WITH p LIMIT 200 REMOVE p.vector RETURN p.id""",
                revision=revision,
            ):
                pass
        await self.engine.create_vector_index(model.dimensions)
        await write("MATCH (s:KnowledgeStore) SET s += $model", model=asdict(model))

    async def close(self) -> None:
        await self.connection.close()


async def check_apart(store: BoltAddress, sources: Mapping[str, BoltAddress]) -> None:
    """By address and, since one server can have many, by the id that each database reports."""
    same = [name for name, source in sources.items() if _location(source) == _location(store)]
    if sources and not same:
        own, *others = await asyncio.gather(*map(_identity, [store, *sources.values()]))
        same = [name for name, other in zip(sources, others, strict=True) if own and other == own]
    if same:
        raise SettingsError(
            f"KNOWLEDGE_URL is the same database as the source {same[0]}. I write documents "
            "there, and sources stay read-only. Name another database, or unset it."
        )


def _location(address: BoltAddress) -> tuple[str, int, str]:
    parts = urlsplit(address.uri)
    host = (parts.hostname or "").rstrip(".")
    with suppress(ValueError):
        host = "localhost" if ip_address(host).is_loopback else host
    return host, parts.port or 7687, (address.database or "neo4j").casefold()


async def _identity(address: BoltAddress) -> str | None:
    """None for a server that is down, which must not keep the rest from starting."""
    with suppress(*DRIVER_ERRORS, ValueError):
        async with (
            asyncio.timeout(_ASKING_SECONDS),
            open_driver(address) as driver,
            driver.session(database=address.database) as session,
        ):
            return str(await (await session.run("CALL db.info() YIELD id RETURN id")).value())
    return None
