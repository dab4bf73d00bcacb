"""The layers under the guard: a bounded pool, read transactions, a deadline and caps."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from math import inf
from typing import Any, TypeVar

from neo4j import READ_ACCESS, AsyncDriver, AsyncSession, AsyncTransaction
from neo4j.exceptions import BrokenRecordError, Neo4jError

from core.sources.bolt.address import BoltAddress
from core.sources.bolt.driver import DRIVER_ERRORS, open_driver, unavailable
from core.sources.result import Result, RowCollector
from core.types.errors import QueryError, QueryTimeout, Refused, SourceUnavailable, ThreadqueryError
from core.types.options import Limits
from core.types.text import shorten

# Neo4j ends a message with the statement and a caret under it, and may list dozens of keywords.
_POSITION = re.compile(r" \(line (\d+), column \d+ \(offset: \d+\)\).*|\n.*", re.DOTALL)
_DETAIL_CHARACTERS = 300

# The driver waits on the event loop twice for each row, which takes longer than all else. Only
# so much is read ahead that other tasks still get their turn.
_AHEAD_BYTES = 8192

T = TypeVar("T")

_BEGIN_SECONDS = 15
# The server's own deadline goes first, since it leaves the connection usable.
_GRACE_SECONDS = 0.25
# A row may be this much larger on the wire than the cap on a result: cells shrink on the way.
_ROW_ALLOWANCE_BYTES = 1_000_000


def timed_out(source: str, seconds: float) -> QueryTimeout:
    return QueryTimeout(
        f"The query on {source} was stopped after {seconds:g} s. "
        "Narrow it with a filter, a label or a shorter path."
    )


def is_timeout(error: BaseException) -> bool:
    """By our deadline or by the server's."""
    code = error.code if isinstance(error, Neo4jError) else None
    return isinstance(error, TimeoutError) or "TransactionTimedOut" in (code or "")


def not_opened(error: BaseException, source: str) -> SourceUnavailable:
    """For a failure to begin a transaction, when no statement can be at fault yet."""
    return unavailable(error, f"The source {source}") or SourceUnavailable(
        f"The source {source} does not let this account open its database. "
        "Check the account and the database name in its settings."
    )


def translate(error: BaseException, source: str, seconds: float) -> ThreadqueryError:
    if down := unavailable(error, f"The source {source}"):
        return down
    if isinstance(error, BrokenRecordError):
        return QueryError(
            f"The answer of {source} holds a value that cannot be read, such as a date beyond the "
            "year 9999. Return it as text, with toString()."
        )
    broken_off = SourceUnavailable(f"The source {source} broke off. Try again in a moment.")
    if not isinstance(error, Neo4jError):
        return broken_off
    code = error.code or ""
    if is_timeout(error):
        return timed_out(source, seconds)
    if code.endswith(("Statement.AccessMode", "Security.Forbidden")):
        return Refused(
            f"The source {source} does not let this account do that. "
            "I only read the graph: ask with MATCH and RETURN."
        )
    if "Memory" in code:
        return QueryError(
            f"The query needs more memory than {source} has for it. Narrow it, or collect less."
        )
    if code.startswith("Neo.TransientError") or code.endswith("Transaction.Terminated"):
        return broken_off
    detail = _POSITION.sub(lambda m: f" (line {m[1]})" if m[1] else "", error.message or code)
    return QueryError(
        f"The source {source} rejected the query: "
        f"{shorten(detail, _DETAIL_CHARACTERS).rstrip('.')}. Correct it and try again."
    )


class MessageTooLarge(Exception):
    """The connection is in the middle of a message, and must be dropped."""


class _CappedSocket:
    def __init__(self, inbox: Any, limit: float) -> None:
        self._socket, self._buffer, self.limit = inbox._socket, inbox._buffer, limit
        self.ahead = memoryview(b"")

    async def recv_into(self, view: memoryview, size: int) -> int:
        if self._buffer.used > self.limit:
            raise MessageTooLarge
        if not self.ahead:
            space = memoryview(bytearray(max(size, _AHEAD_BYTES)))
            self.ahead = space[: await self._socket.recv_into(space, len(space))]
        data, self.ahead = self.ahead[:size], self.ahead[size:]
        view[: len(data)] = data
        return len(data)


@contextmanager
def capped_messages(transaction: AsyncTransaction, limit: int) -> Iterator[None]:
    inbox = transaction._connection.inbox
    socket = inbox._socket
    inbox._socket = capped = _CappedSocket(inbox, limit)
    try:
        yield
    finally:
        capped.limit = inf
        # What was read ahead must still reach the driver.
        if not capped.ahead:
            inbox._socket = socket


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


class CypherRunner:
    """Runs work in read transactions, on a bounded pool and under a deadline."""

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
