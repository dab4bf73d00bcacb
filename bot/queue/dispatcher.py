"""Offers a platform's due requests to docket, and works on those that docket hands to us.

Docket gives each to one process, and to another if that one falls silent. It holds only tickets,
and every process offers them again and again, so it loses nothing when it forgets.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from docket import Docket
from filelock import AsyncFileLock
from redis.exceptions import RedisError

from bot.queue.order import due
from bot.queue.worker import PatientWorker
from core.limits import Limits
from memory.backlog import Backlog, Ticket
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1
_OFFER_SECONDS = 5
_TASK = "turn"


class Dispatcher:
    def __init__(
        self,
        platform: str,
        backlog: Backlog,
        take: Callable[[Ticket], Awaitable[None]],
        limits: Limits,
        place: str | Path,
    ) -> None:
        """`place` is the address of Redis or, without one, the home folder."""
        self._platform, self._backlog, self._take = platform, backlog, take
        self._limits, self._place = limits, place
        self._docket = Docket(
            name=f"threadquery/docket/{platform}",
            url=place if isinstance(place, str) else f"memory://{uuid4().hex}",
            execution_ttl=timedelta(0),
        )
        self._offered_at: dict[Ticket, float] = {}
        self._has_news = asyncio.Event()
        self._is_working = False
        self._ours: set[Ticket] = set()
        self._ours_are_done = asyncio.Event()
        self._ours_are_done.set()
        self.task = asyncio.create_task(self._run())

    def expect(self, ticket: Ticket) -> None:
        """This process has just stored it."""
        self._ours.add(ticket)
        self._ours_are_done.clear()
        self._has_news.set()

    async def drain(self) -> None:
        """Until all that this process stored is answered, here or elsewhere."""
        await self._ours_are_done.wait()

    async def ended(self) -> None:
        """For after `task` is cancelled. Docket would wait for ever for a Redis that hangs."""
        while not self.task.done():
            await asyncio.wait([self.task], timeout=_TICK_SECONDS)
            self.task.cancel()

    async def _run(self) -> None:
        async def turn(ticket: str) -> None:
            try:
                await self._take(Ticket.read(ticket))
            finally:
                self._has_news.set()

        self._docket.register(turn, names=[_TASK])
        worker = PatientWorker(
            self._docket,
            concurrency=self._limits.answers_at_once,
            redelivery_timeout=timedelta(seconds=self._limits.takeover_seconds),
            reconnection_delay=timedelta(seconds=_TICK_SECONDS),
            # Nothing is ever put off until later.
            scheduling_resolution=timedelta(hours=1),
            schedule_automatic_tasks=False,
        )
        watching = asyncio.create_task(self._watch())
        try:
            async with self._right_to_work(), self._docket, worker:
                self._is_working = True
                self._has_news.set()
                await worker.run_forever()
        finally:
            watching.cancel()

    def _right_to_work(self) -> AbstractAsyncContextManager[object]:
        """A docket in memory knows of no other, so processes that share a home take turns."""
        if isinstance(self._place, str):
            return nullcontext()
        path = self._place / f"queue-{self._platform}.lock"
        return AsyncFileLock(path, run_in_executor=False, poll_interval=_TICK_SECONDS)

    async def _watch(self) -> None:
        is_down = False
        while True:
            self._has_news.clear()
            try:
                await self._look()
            except Exception as error:
                if not is_down:
                    is_bug = not isinstance(error, StoreUnavailable | RedisError | TimeoutError)
                    logger.error("The %s queue waits. %s", self._platform, error, exc_info=is_bug)
                is_down = True
            else:
                if is_down:
                    logger.info("The %s queue moves again", self._platform)
                is_down = False
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await self._has_news.wait()

    async def _look(self) -> None:
        stored_before = set(self._ours)
        tickets = await self._backlog.tickets()
        self._ours -= stored_before.difference(tickets)
        if not self._ours:
            self._ours_are_done.set()
        if self._is_working:
            await self._offer(due(tickets, max(1, self._limits.answers_at_once // 4)))

    async def _offer(self, tickets: list[Ticket]) -> None:
        now = time.monotonic()
        lately = now - min(_OFFER_SECONDS, self._limits.takeover_seconds)
        recent = {t: at for t in tickets if (at := self._offered_at.get(t, lately)) > lately}
        # Docket ignores a key that is waiting or running.
        calls = [self._docket.call(_TASK, key=str(t))(str(t)) for t in tickets if t not in recent]
        if calls:
            async with asyncio.timeout(_OFFER_SECONDS):
                await self._docket.add_many(calls)
        self._offered_at = dict.fromkeys(tickets, now) | recent
