"""Runs jobs off the event loop, at most `limits.connections` of them at a time."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from core.sources.result import Result, RowCollector
from core.sources.sql.engine import Address
from core.sources.sql.lexer import Statement
from core.sources.sql.runners.job import Conflict, Failures, QueryJob, SqlRunner
from core.types.errors import QueryTimeout
from core.types.options import Limits

_CATALOG_SECONDS = 30
_PROBE_SECONDS = 10
_CATALOG_ROWS = 10**9
# Well above the cap on a result, so that a long value is shortened and only a giant one fails.
_LEAST_ROW_BYTES = 32_000_000
# Seconds before each new try, in which a standby can apply what the query held up.
_CONFLICT_PAUSES = (0.1, 1.0)

Outcome = TypeVar("Outcome")
RowMask = Callable[[Sequence[object]], Sequence[object]]


class Pool:
    """Runs a source's statements in threads, at most `limits.connections` at a time."""

    def __init__(self, source: str, address: Address, limits: Limits) -> None:
        self._address = address
        self._limits = limits
        self._row_bytes = max(limits.result_bytes, _LEAST_ROW_BYTES)
        self._failures = Failures(source)
        self._slots = asyncio.Semaphore(limits.connections)
        # Its own threads, so that a stalled source cannot use up those of the others.
        self._threads = ThreadPoolExecutor(limits.connections, thread_name_prefix="sql")
        self._running: dict[asyncio.Future[None], QueryJob] = {}
        self._runner: SqlRunner | None = None
        self._opening = threading.Lock()

    async def query(
        self, statement: Statement, overflow: bool = False, show: RowMask = tuple
    ) -> Result:
        """`show` is applied to each row before it is kept."""
        return await self._retrying(partial(self._query, statement, overflow, show))

    async def fetch(self, text: str) -> list[Any]:
        """All rows of one of the fixed catalog queries, as the driver gives them."""
        return await self._retrying(partial(self._fetch, text))

    async def close(self) -> None:
        for job in self._running.values():
            job.cancel()
        if self._running:
            await asyncio.wait(self._running)
        if self._runner:
            await asyncio.to_thread(self._runner.close)

    async def _retrying(self, attempt: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Each attempt starts from no rows. None starts after the query's own time has passed."""
        deadline = time.monotonic() + self._limits.query_seconds
        for pause in _CONFLICT_PAUSES:
            try:
                return await attempt()
            except Conflict:
                if time.monotonic() + pause > deadline:
                    raise
            await asyncio.sleep(pause)
        return await attempt()

    async def _query(self, statement: Statement, overflow: bool, show: RowMask) -> Result:
        await self._take_slot()
        rows = RowCollector(self._limits, overflow=overflow)
        # One row more than the cap tells a full result from a cut one.
        most = rows.most_rows + 1
        seconds = self._limits.query_seconds
        if statement.is_probe:
            seconds = min(seconds, _PROBE_SECONDS)
        job = QueryJob(statement, lambda row: rows.add(show(row)), seconds, most, self._row_bytes)
        try:
            await self._run(job)
        except QueryTimeout:
            if not rows.overflowing:
                raise
            rows.time_out()
        if rows.overflowing:
            result = await asyncio.to_thread(rows.result, job.columns)
        else:
            result = rows.result(job.columns)
        return replace(result, filtered_tables=job.filtered_tables)

    async def _fetch(self, text: str) -> list[Any]:
        rows: list[Sequence[object]] = []

        def keep(row: Sequence[object]) -> bool:
            rows.append(row)
            return True

        await self._take_slot()
        seconds = max(self._limits.query_seconds, _CATALOG_SECONDS)
        await self._run(
            QueryJob(
                Statement(text), keep, seconds, _CATALOG_ROWS, self._row_bytes, reads_catalog=True
            )
        )
        return rows

    async def _take_slot(self) -> None:
        try:
            async with asyncio.timeout(self._limits.query_seconds):
                await self._slots.acquire()
        except TimeoutError:
            raise self._failures.busy() from None

    async def _run(self, job: QueryJob) -> None:
        work = asyncio.get_running_loop().run_in_executor(self._threads, self._work, job)
        self._running[work] = job
        # The slot is held until the thread is done, even if nobody waits for it any more.
        work.add_done_callback(self._release)
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            job.cancel()
            raise
        work.result()

    def _release(self, work: asyncio.Future[None]) -> None:
        del self._running[work]
        self._slots.release()
        # Asking marks the failure of a cancelled job as seen, so that asyncio does not log it.
        work.exception()

    def _work(self, job: QueryJob) -> None:
        with self._opening:
            if self._runner is None:
                module = self._address.engine.module("runner")
                self._runner = module.open_runner(self._address.url, self._limits, self._failures)
        self._runner.run(job)
