"""The connection to the knowledge graph, and what differs between Neo4j and the embedded graph."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, LiteralString, Protocol

from neo4j import (
    READ_ACCESS,
    WRITE_ACCESS,
    AsyncDriver,
    AsyncManagedTransaction,
    AsyncSession,
    Query,
    unit_of_work,
)
from neo4j.exceptions import Neo4jError, ServiceUnavailable, SessionExpired

from core.sources.bolt.address import BoltAddress
from core.sources.bolt.driver import DRIVER_ERRORS, open_driver, unavailable
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import SourceUnavailable

Rows = list[list[Any]]

_STATEMENT_SECONDS = 60
_CONNECTIONS = 16


class Connection:
    """`locate` is awaited on first use, and again after a connection has failed."""

    def __init__(self, locate: Callable[[], Awaitable[BoltAddress]]) -> None:
        self._locate = locate
        self._open: tuple[BoltAddress, AsyncDriver] | None = None
        self._is_in_doubt = True
        self._opening = asyncio.Lock()
        # The embedded graph fails one of two writes that touch the same page.
        self._writing = asyncio.Lock()

    async def address(self) -> BoltAddress:
        return (await self._opened())[0]

    async def read(self, statement: LiteralString, /, **parameters: object) -> Rows:
        """Not through the driver's retries: every question would wait for a store that is down."""
        query = Query(statement, timeout=_STATEMENT_SECONDS)
        async with self._session(READ_ACCESS) as session:
            # A restart of the server leaves a dead connection in the pool.
            with suppress(SessionExpired, ServiceUnavailable):
                return await (await session.run(query, parameters)).values()
            return await (await session.run(query, parameters)).values()

    async def read_collected(self, statement: LiteralString, /, **parameters: object) -> list[Any]:
        """The list that it collects. The driver spends far more on a record than on an item."""
        rows = await self.read(statement, **parameters)
        return rows[0][0] if rows else []

    async def write(self, statement: LiteralString, /, **parameters: object) -> Rows:
        """A statement may run twice, if the answer to its commit is lost."""
        async with self._writing, self._session() as session:
            return await session.execute_write(_rows, statement, parameters)

    async def define(self, statement: LiteralString) -> None:
        async with self._writing, self._session() as session:
            await (await session.run(statement)).consume()

    async def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            await opened[1].close()

    async def _opened(self) -> tuple[BoltAddress, AsyncDriver]:
        async with self._opening:
            if self._open is None or self._is_in_doubt:
                address = await self._locate()
                if self._open is None or self._open[0] != address:
                    await self.close()
                    self._open = address, open_driver(address, connections=_CONNECTIONS)
                self._is_in_doubt = False
            return self._open

    @asynccontextmanager
    async def _session(self, mode: str = WRITE_ACCESS) -> AsyncIterator[AsyncSession]:
        try:
            address, driver = await self._opened()
            # In a cluster, the bookmarks make a read wait for the writes before it.
            bookmarks = driver.execute_query_bookmark_manager
            async with driver.session(
                database=address.database,
                default_access_mode=mode,
                bookmark_manager=bookmarks,
                fetch_size=5_000,
            ) as session:
                yield session
        except (*DRIVER_ERRORS, ValueError) as error:
            self._is_in_doubt = True
            raise unavailable(error, "The knowledge graph") or _refusal(error) from error


@unit_of_work(timeout=_STATEMENT_SECONDS)
async def _rows(
    transaction: AsyncManagedTransaction, statement: LiteralString, parameters: dict[str, Any]
) -> Rows:
    return await (await transaction.run(statement, parameters)).values()


def _refusal(error: Exception) -> SourceUnavailable:
    # The server's own text may quote another channel's data, as for a broken constraint.
    code = error.code if isinstance(error, Neo4jError) else type(error).__name__
    return SourceUnavailable(
        f"The knowledge graph did not carry out a statement ({code}). An admin can check that it "
        "has memory and disk to spare, and that its account may write and create indexes."
    )


class GraphEngine(Protocol):
    """What Neo4j and the embedded graph do differently: making and querying indexes."""

    passage_words: str
    entity_words: str
    passage_vectors: str

    def cosine(self, similarity: float) -> float:
        """From the value of `vector.similarity.cosine`."""

    def may_hold_data(self) -> bool:
        """False if there is no need to start a server to see that there is none."""

    async def create_word_indexes(self) -> None: ...

    async def create_vector_index(self, dimensions: int) -> None: ...

    async def drop_vector_index(self) -> None: ...


class Neo4jEngine:
    """The `GraphEngine` for Neo4j."""

    passage_words = "passage_words"
    entity_words = "entity_words"
    passage_vectors = "passage_vectors"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def cosine(self, similarity: float) -> float:
        return 2 * similarity - 1

    def may_hold_data(self) -> bool:
        return True

    async def create_word_indexes(self) -> None:
        await self._connection.define(
            "CREATE FULLTEXT INDEX passage_words IF NOT EXISTS FOR (p:Passage) ON EACH [p.terms]"
        )
        await self._connection.define(
            "CREATE FULLTEXT INDEX entity_words IF NOT EXISTS FOR (e:Entity) ON EACH [e.terms]"
        )
        await self._connection.define("CALL db.awaitIndexes()")

    async def create_vector_index(self, dimensions: int) -> None:
        await self._connection.write(
            """CREATE VECTOR INDEX passage_vectors IF NOT EXISTS FOR (p:Passage) ON p.vector
            OPTIONS {indexConfig: {
                `vector.dimensions`: $dimensions, `vector.similarity_function`: 'cosine'}}""",
            dimensions=dimensions,
        )
        await self._connection.define("CALL db.awaitIndexes()")

    async def drop_vector_index(self) -> None:
        await self._connection.define("DROP INDEX passage_vectors IF EXISTS")


class EmbeddedEngine:
    """Its Cypher cannot make these indexes, and its own SQL can."""

    passage_words = "Passage[terms]"
    entity_words = "Entity[terms]"
    passage_vectors = "Passage[vector]"

    def __init__(self, graph: EmbeddedGraph, database: str) -> None:
        self._graph = graph
        self._database = database

    def cosine(self, similarity: float) -> float:
        return similarity

    def may_hold_data(self) -> bool:
        return self._graph.has_database(self._database)

    async def create_word_indexes(self) -> None:
        await self._graph.define(
            self._database,
            "CREATE PROPERTY Passage.terms IF NOT EXISTS STRING",
            "CREATE PROPERTY Entity.terms IF NOT EXISTS STRING",
            "CREATE INDEX IF NOT EXISTS ON Passage (terms) FULL_TEXT",
            "CREATE INDEX IF NOT EXISTS ON Entity (terms) FULL_TEXT",
        )

    async def create_vector_index(self, dimensions: int) -> None:
        await self._graph.define(
            self._database,
            "CREATE PROPERTY Passage.vector IF NOT EXISTS ARRAY_OF_FLOATS",
            "CREATE INDEX IF NOT EXISTS ON Passage (vector) LSM_VECTOR "
            f'METADATA {{"dimensions": {dimensions:d}, "similarity": "COSINE"}}',
        )

    async def drop_vector_index(self) -> None:
        await self._graph.define(self._database, "DROP INDEX `Passage[vector]` IF EXISTS")
