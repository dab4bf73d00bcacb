"""The connection to the knowledge graph."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, LiteralString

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

from core.errors import SourceUnavailable
from core.graphs.address import BoltAddress
from core.graphs.driver import DRIVER_ERRORS, open_driver, unavailable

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
