"""The layers under the guard: a bounded pool, read transactions, a deadline and caps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from neo4j import READ_ACCESS, AsyncDriver, AsyncSession, AsyncTransaction

from core.errors import QueryError, Refused, SourceUnavailable
from core.graphs.address import BoltAddress
from core.graphs.driver import DRIVER_ERRORS, open_driver
from core.limits import Limits
from core.sources.cypher.failures import is_timeout, not_opened, timed_out, translate
from core.sources.cypher.message_cap import MessageTooLarge, capped_messages
from core.sources.result import Result, RowCollector

T = TypeVar("T")

_BEGIN_SECONDS = 15
# The server's own deadline goes first, since it leaves the connection usable.
_GRACE_SECONDS = 0.25
# A row may be this much larger on the wire than the cap on a result: cells shrink on the way.
_ROW_ALLOWANCE_BYTES = 1_000_000


class Transaction:
    """A read transaction. It is never committed."""

    def __init__(self, inner: AsyncTransaction, engine: str, source: str, limits: Limits) -> None:
        self.engine = engine
        self.abandoned = False
        """A result was left unread, and only dropping the connection stops the server."""
        self._inner = inner
        self._source = source
        self._limits = limits
        self._deadline = asyncio.get_running_loop().time() + limits.query_seconds

    async def rows(self, statement: str) -> list[list[Any]]:
        """All rows of one of our own statements."""
        return await (await self._inner.run(statement)).values()

    async def collect(
        self,
        statement: str,
        parameters: Mapping[str, object],
        show: Callable[[Iterable[object]], Iterable[object]],
        *,
        overflow: bool = False,
    ) -> Result:
        """The rows of anyone's statement, within the caps, with `show` applied to each."""
        collector = RowCollector(self._limits, overflow=overflow)
        # The embedded graph calls every statement a write. There the account cannot write.
        if self.engine == "neo4j":
            await self.require_read(statement, parameters)
        columns: list[str] = []
        cap = self._limits.result_bytes + _ROW_ALLOWANCE_BYTES
        try:
            with capped_messages(self._inner, cap):
                records = await self._inner.run(statement, dict(parameters))
                columns += records.keys()
                async with asyncio.timeout(None) as deadline:
                    async for record in records:
                        if not collector.add(show(record)):
                            break
                        # Ahead of the runner's deadline, which would lose the rows.
                        if collector.overflowing and deadline.when() is None:
                            deadline.reschedule(self._deadline)
        except MessageTooLarge:
            collector.cap = "result_bytes"
        except DRIVER_ERRORS as error:
            if not (collector.overflowing and is_timeout(error)):
                raise
            collector.time_out()
        self.abandoned = collector.cap is not None
        result = collector.result(columns)
        if result.truncated and not result.rows:
            raise QueryError(
                f"The first row from {self._source} is larger than the limit of "
                f"{self._limits.result_bytes:,} bytes. Return less in a row."
            )
        return result

    async def require_read(self, statement: str, parameters: Mapping[str, object]) -> None:
        plan = await self._inner.run(f"EXPLAIN {statement}", dict(parameters))
        if (await plan.consume()).query_type != "r":
            raise Refused(
                f"I did not run this on {self._source}: the server's plan for it is not a plain "
                "read. I only read the graph: ask with MATCH and RETURN."
            )


class Runner:
    def __init__(
        self, source: str, locate: Callable[[], Awaitable[BoltAddress]], limits: Limits
    ) -> None:
        self._source = source
        self._locate = locate
        self._limits = limits
        self._slots = asyncio.Semaphore(limits.connections)
        self._locating = asyncio.Lock()
        self._link: tuple[BoltAddress, AsyncDriver] | None = None
        self._in_doubt = False

    async def run(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Do some work in one transaction, under one deadline."""
        seconds = self._limits.query_seconds
        async with self._slot():
            try:
                async with self._transaction() as transaction:
                    async with asyncio.timeout(seconds + _GRACE_SECONDS):
                        return await work(transaction)
            except TimeoutError:
                raise timed_out(self._source, seconds) from None
            except DRIVER_ERRORS as error:
                failure = translate(error, self._source, seconds)
                self._in_doubt |= isinstance(failure, SourceUnavailable)
                raise failure from None

    async def close(self) -> None:
        link, self._link = self._link, None
        if link:
            await link[1].close()

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        try:
            # By then each query that held a connection when this one arrived is over.
            await asyncio.wait_for(self._slots.acquire(), self._limits.query_seconds + 1)
        except TimeoutError:
            raise SourceUnavailable(
                f"The source {self._source} is busy with other questions. Try again in a moment."
            ) from None
        try:
            yield
        finally:
            self._slots.release()

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Transaction]:
        address, driver = await self._connect()
        try:
            session, inner = await self._begin(address, driver)
        except SourceUnavailable:
            # The embedded graph comes back on another port after a restart.
            moved, driver = await self._connect()
            if moved == address:
                raise
            address = moved
            session, inner = await self._begin(address, driver)
        transaction = Transaction(inner, address.engine, self._source, self._limits)
        try:
            yield transaction
            if not transaction.abandoned:
                await asyncio.wait_for(session.close(), _BEGIN_SECONDS)
        finally:
            # Drops the connection if the session still has one, which ends its query on Neo4j.
            session.cancel()

    async def _begin(
        self, address: BoltAddress, driver: AsyncDriver
    ) -> tuple[AsyncSession, AsyncTransaction]:
        session = driver.session(database=address.database, default_access_mode=READ_ACCESS)
        try:
            async with asyncio.timeout(_BEGIN_SECONDS):
                return session, await session.begin_transaction(timeout=self._limits.query_seconds)
        except (*DRIVER_ERRORS, ValueError) as error:
            session.cancel()
            self._in_doubt = True
            raise not_opened(error, self._source) from None

    async def _connect(self) -> tuple[BoltAddress, AsyncDriver]:
        async with self._locating:
            if self._link is None or self._in_doubt:
                address = await self._locate()
                self._in_doubt = False
                if self._link is None or self._link[0] != address:
                    await self.close()
                    self._link = address, open_driver(address, connections=self._limits.connections)
            return self._link
