"""Takes queued requests in their order, and runs each until it has its one reply.

Every process that can post to a platform has a `Worker` for it. The workers share nothing but the
store. A lease there gives a request to one of them, and runs out if that process dies.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from cachetools import LRUCache
from pydantic import ValidationError

from bot.queue.context import STORE_PAUSE_SECONDS, Postponed, QueueContext, request_of
from bot.queue.job import Job
from core.types.errors import ThreadqueryError
from core.types.options import Limits
from memory.backlog import Ticket
from memory.records import QueuedRequest, RequestProgress
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

GIVEN_UP = (
    "I was stopped three times while working on this, so I gave up. Ask again, perhaps for less. "
    "An admin can find the cause in the log."
)
_POLL_SECONDS = 0.25
_RETRY_SECONDS = 1
_MOST_TRIES = 3
_MOST_APOLOGIES = 3
_DELAYED = timedelta(seconds=30)
_UNREADABLE_SECONDS = 3600
# With more jobs than this, a new one waits until a short sleep is no longer overrun.
_FEW_JOBS = 4
_SLEEP_SECONDS, _OVERRUN_SECONDS, _LONGEST_WAIT_SECONDS = 0.004, 0.008, 0.25


def due(tickets: Iterable[Ticket], channel_share: int) -> list[Ticket]:
    """The oldest of each conversation, and of those no more than its share from any channel."""
    oldest: dict[tuple[str, str], Ticket] = {}
    original: dict[str, Ticket] = {}
    for ticket in tickets:
        oldest.setdefault((ticket.channel, ticket.conversation), ticket)
        original.setdefault(ticket.request, ticket)
    by_channel = Counter[str]()
    chosen = []
    # A request that opens a thread is also queued under it. That ticket only blocks follow-ups.
    for ticket in (each for each in oldest.values() if each == original[each.request]):
        by_channel[ticket.channel] += 1
        if by_channel[ticket.channel] <= channel_share:
            chosen.append(ticket)
    return chosen


class Worker:
    """Polls one platform's backlog, and starts a `Job` for each request whose lease it gets."""

    def __init__(self, queue: QueueContext, limits: Limits) -> None:
        self._queue, self._backlog, self._limits = queue, queue.backlog, limits
        self._name = uuid4().hex
        self._jobs: dict[Ticket, asyncio.Task[None]] = {}
        self._not_before: LRUCache[Ticket, float] = LRUCache(limits.waiting_questions)
        self._unreadable_since: LRUCache[Ticket, float] = LRUCache(limits.waiting_questions)
        self._no_takeover_before = 0.0
        self._last_tries, self._starting = asyncio.Lock(), asyncio.Lock()
        self._has_news = asyncio.Event()
        self._submitted: set[Ticket] = set()
        self._all_answered = asyncio.Event()
        self._all_answered.set()
        self.polling = asyncio.create_task(self._poll())

    def expect(self, ticket: Ticket) -> None:
        """This process has just stored it."""
        self._submitted.add(ticket)
        self._all_answered.clear()
        self._has_news.set()

    async def drain(self) -> None:
        """Wait until all that this process stored is answered, here or elsewhere."""
        await self._all_answered.wait()

    async def stop(self) -> None:
        """Start no more jobs, and wait for those under way."""
        self.polling.cancel()
        while self._jobs:
            await asyncio.wait(self._jobs.values())

    async def _poll(self) -> None:
        is_down = False
        while True:
            self._has_news.clear()
            try:
                if is_down:
                    await self._backlog.tickets()
                    # Time for a process that answered without the store to record that it did.
                    await asyncio.sleep(2 * STORE_PAUSE_SECONDS)
                await self._start_due_jobs()
            except StoreUnavailable as error:
                if not is_down:
                    logger.error("The %s queue waits. %s", self._queue.platform, error)
                is_down = True
                # Leases run out during an outage, so living workers get time to renew theirs.
                self._no_takeover_before = time.monotonic() + self._limits.takeover_seconds
            else:
                if is_down:
                    logger.info("The %s queue moves again", self._queue.platform)
                is_down = False
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._has_news.wait()

    async def _start_due_jobs(self) -> None:
        submitted_before = set(self._submitted)
        tickets = await self._backlog.tickets()
        self._submitted -= submitted_before.difference(tickets)
        if not self._submitted:
            self._all_answered.set()
        most, now = self._limits.answers_at_once, time.monotonic()
        for ticket in due(tickets, max(1, most // 4)):
            is_ours = ticket in self._jobs or ticket in self._queue.unqueued
            if not is_ours and len(self._jobs) < most and self._not_before.get(ticket, 0) <= now:
                self._jobs[ticket] = asyncio.create_task(self._work_on(ticket))

    async def _work_on(self, ticket: Ticket) -> None:
        """Whatever goes wrong, the ticket stays in the backlog, and is tried again."""
        try:
            await self._wait_for_idle_loop()
            with suppress(StoreUnavailable, Postponed):
                if await self._may_take(ticket):
                    await self._run_with_lease(ticket)
        except Exception:
            logger.exception("Request %s failed, and will be tried again", ticket.request)
        finally:
            pause = min(_RETRY_SECONDS, self._limits.takeover_seconds)
            self._not_before[ticket] = time.monotonic() + pause
            del self._jobs[ticket]

    async def _wait_for_idle_loop(self) -> None:
        """Delay a new job while the event loop is busy, so that platforms are acknowledged in time.

        It also leaves the request to a process that has less to do.
        """
        if len(self._jobs) > _FEW_JOBS:
            async with self._starting:
                deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
                while (before := time.monotonic()) < deadline:
                    await asyncio.sleep(_SLEEP_SECONDS)
                    if time.monotonic() - before < _OVERRUN_SECONDS:
                        return

    async def _may_take(self, ticket: Ticket) -> bool:
        is_early = time.monotonic() < self._no_takeover_before
        if is_early and (await self._backlog.progress_of(ticket)).tries:
            return False
        return await self._backlog.lease(ticket, self._name, self._limits.takeover_seconds)

    async def _run_with_lease(self, ticket: Ticket) -> None:
        async def renew() -> None:
            seconds = self._limits.takeover_seconds
            while True:
                await asyncio.sleep(seconds / 4)
                with suppress(StoreUnavailable):
                    await self._backlog.lease(ticket, self._name, seconds)

        renewing = asyncio.create_task(renew())
        try:
            if await self._run(ticket):
                await self._queue.close(ticket)
                self._has_news.set()
        finally:
            renewing.cancel()
            await self._backlog.release(ticket, self._name)

    async def _run(self, ticket: Ticket, *, has_last_try: bool = False) -> bool:
        """Returns whether the request is finished."""
        if self._queue.stopping.is_set():
            return False
        try:
            stored = await self._backlog.get(ticket)
            before = await self._backlog.progress_of(ticket)
        except ValidationError:
            return self._has_been_unreadable_too_long(ticket)
        if stored is None:
            # It was answered elsewhere, or Redis has evicted the request and kept its ticket.
            await self._backlog.remove(ticket)
            return False
        if before.is_done or ticket in self._queue.answered:
            return True
        tries = before.tries + 1
        if tries > _MOST_TRIES + _MOST_APOLOGIES:
            self._queue.give_up(ticket, "not even a notice could be sent")
        elif tries == _MOST_TRIES and not has_last_try:
            # One at a time, so that a request which kills the process uses up no other's last try.
            async with self._last_tries:
                return await self._run(ticket, has_last_try=True)
        else:
            await self._try(ticket, stored, before.model_copy(update={"tries": tries}))
        return True

    async def _try(self, ticket: Ticket, stored: QueuedRequest, progress: RequestProgress) -> None:
        await self._backlog.note(ticket, progress)
        waited, is_repeat = datetime.now(UTC) - stored.at, progress.tries > 1
        self._queue.metrics.started(self._queue.platform, waited, is_repeat=is_repeat)
        request = replace(request_of(stored), delayed=is_repeat or waited > _DELAYED)
        job = Job(self._queue, request, progress)
        try:
            if progress.tries > _MOST_TRIES:
                await job.reject(ThreadqueryError(GIVEN_UP))
            else:
                await job.answer()
        except Postponed:
            # Only a crash counts against a request. One try stays, as something may be showing.
            if not (latest := await self._backlog.progress_of(ticket)).is_done:
                await self._backlog.note(ticket, latest.model_copy(update={"tries": 1}))
            raise

    def _has_been_unreadable_too_long(self, ticket: Ticket) -> bool:
        """It is left to a process of a later version, but must not block its thread for good."""
        if ticket not in self._unreadable_since:
            logger.warning("Request %s was queued by a later version", ticket.request)
        since = self._unreadable_since.setdefault(ticket, time.monotonic())
        if is_too_long := time.monotonic() - since >= _UNREADABLE_SECONDS:
            self._queue.give_up(ticket, "a later version queued it, and none has taken it")
        return is_too_long
