"""The queue's front: stores a request before it is acknowledged, or else replies at once."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress

from cachetools import LRUCache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.queue.context import KeyedLocks, Postponed, QueueContext, as_queued, ticket_of
from bot.queue.follow_ups import ThreadFollowUps
from bot.queue.job import Job
from bot.queue.metrics import Metrics
from bot.queue.sender import Posts, ReplySender
from bot.queue.work import Worker
from core.assistant import Assistant
from core.context.services import Services
from core.types.errors import Refused
from core.types.options import Limits
from core.types.reply import Reply
from core.types.request import Request
from memory.backlog import Backlog, Ticket
from memory.records import QueuedRequest, RequestProgress
from memory.store import StoreUnavailable, try_writing

logger = logging.getLogger(__name__)

BUSY = "I am busy: too many questions are waiting. Ask again in a minute."
# Slack wants its acknowledgement within three seconds.
_PATIENCE_SECONDS = 1

DRAIN_SECONDS = 60
"""How long a stopping process goes on answering what it has taken."""


class Intake:
    """Stores new requests in batches, so that a burst takes only a few writes."""

    def __init__(self, backlog: Backlog, capacity: int) -> None:
        self._backlog = backlog
        self._capacity = capacity
        self._batch: dict[Ticket, QueuedRequest] = {}
        self._next_write: asyncio.Task[set[Ticket]] | None = None
        self._writing = asyncio.Lock()

    async def admit(self, ticket: Ticket, request: Request) -> bool:
        """False if there is no room. Raises `StoreUnavailable`."""
        self._batch.setdefault(ticket, as_queued(request))
        self._next_write = self._next_write or asyncio.create_task(self._write())
        return ticket in await asyncio.shield(self._next_write)

    async def _write(self) -> set[Ticket]:
        async with self._writing:
            try:
                stored = set(await self._backlog.tickets())
            finally:
                batch, self._batch, self._next_write = self._batch, {}, None
            by_channel = Counter(ticket.channel for ticket in stored)
            admitted = {}
            for ticket, waiting in batch.items():
                # One channel may fill only half, so that the others still find room.
                has_room = by_channel[ticket.channel] * 2 < self._capacity
                if ticket not in stored and has_room and len(stored) < self._capacity:
                    admitted[ticket] = waiting
                    stored.add(ticket)
                    by_channel[ticket.channel] += 1
            if admitted:
                await self._backlog.add(admitted)
            return stored


class UnqueuedReplies:
    """Replies that bypass the queue, because it is full or down, or the message is too long."""

    def __init__(self, queue: QueueContext, limits: Limits) -> None:
        self._queue, self._limits = queue, limits
        self._conversations = KeyedLocks()
        self._unnoted: deque[Ticket] = deque(maxlen=limits.waiting_questions)
        self._noting: asyncio.Task[None] | None = None
        self._tasks = queue.unqueued

    async def reply(self, request: Request, *, is_full: bool) -> bool:
        """Whether the reply is out already. If not, a crash could still lose it."""
        ticket = ticket_of(request)
        if ticket not in self._tasks:
            if len(self._tasks) >= self._limits.answers_at_once + self._limits.waiting_questions:
                self._queue.give_up(ticket, "too many refusals are waiting for the platform")
                return False
            is_full |= len(self._tasks) >= self._limits.answers_at_once
            self._tasks[ticket] = asyncio.create_task(self._reply(ticket, request, is_full=is_full))
        await asyncio.wait([self._tasks[ticket]], timeout=_PATIENCE_SECONDS)
        return ticket in self._queue.answered

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def stop(self) -> None:
        await self.drain()
        if self._noting:
            await self._noting

    async def _reply(self, ticket: Ticket, request: Request, *, is_full: bool) -> None:
        try:
            job = Job(self._queue, request, RequestProgress())
            if is_full:
                await job.reject(Refused(BUSY))
            else:
                async with self._conversations[ticket.channel, ticket.conversation]:
                    await job.answer()
        except Postponed:
            self._queue.give_up(ticket, "the process stopped while the platform was down")
        except Exception:
            logger.exception("Request %s failed", ticket.request)
            self._queue.give_up(ticket, "see the fault above")
        else:
            self._queue.answered[ticket] = True
            self._unnoted.append(ticket)
            if self._noting is None or self._noting.done():
                self._noting = asyncio.create_task(self._note_answered())
        finally:
            del self._tasks[ticket]

    async def _note_answered(self) -> None:
        """What was not acknowledged is sent again, perhaps to another process."""
        with suppress(Postponed):
            while self._unnoted:
                await self._queue.close(self._unnoted.popleft())


class PlatformQueue:
    """One platform's part of the queue."""

    def __init__(self, queue: QueueContext, limits: Limits) -> None:
        self.backlog, self.worker = queue.backlog, Worker(queue, limits)
        self._queue, self._limits = queue, limits
        self._intake = Intake(queue.backlog, limits.waiting_questions)
        self._unqueued = UnqueuedReplies(queue, limits)
        self._stored: LRUCache[Ticket, bool] = LRUCache(maxsize=limits.waiting_questions)

    async def submit(self, request: Request) -> bool:
        ticket = ticket_of(request)
        if ticket in self._stored or ticket in self._queue.answered:
            return True
        # From now on, since a follow-up may come while this request waits.
        if request.thread and not (request.unmentioned or request.is_ephemeral):
            self._queue.follow_ups.open_soon(request.thread, request.user)
        is_full = False
        is_too_long = len(request.text) > self._limits.message_characters
        if not (is_too_long or ticket in self._queue.unqueued):
            with suppress(StoreUnavailable):
                if await self._intake.admit(ticket, request):
                    self._stored[ticket] = True
                    self.worker.expect(ticket)
                    return True
                is_full = True
        return await self._unqueued.reply(request, is_full=is_full)

    async def drain(self) -> None:
        await self.worker.drain()
        await self._unqueued.drain()

    async def stop(self) -> None:
        await asyncio.gather(self.worker.stop(), self._unqueued.stop())


class RequestQueue:
    """What adapters submit their requests to.

    Each platform has a queue of its own, so that a process takes only what it can deliver.
    """

    def __init__(self, assistant: Assistant, services: Services) -> None:
        self._assistant, self._services = assistant, services
        self._posts = Posts(services.store, services.limits.run_days * 24 * 3600)
        self._queues: dict[str, PlatformQueue] = {}
        self._stopping = asyncio.Event()
        self.follow_ups = ThreadFollowUps(services.store)
        self.metrics = Metrics()

    def register(self, platform: str, sender_for: Callable[[Request], ReplySender]) -> None:
        """Starts work on the platform's queue, with whatever an earlier process left in it."""
        limits = self._services.limits
        queue = QueueContext(
            platform=platform,
            assistant=self._assistant,
            sender_for=sender_for,
            backlog=Backlog(self._services.store, platform),
            follow_ups=self.follow_ups,
            posts=self._posts,
            metrics=self.metrics,
            takeover_seconds=limits.takeover_seconds,
            stopping=self._stopping,
        )
        self._queues[platform] = PlatformQueue(queue, limits)

    async def submit(self, request: Request) -> bool:
        """Returns whether the platform may be acknowledged: the request is stored, or answered.

        Otherwise this process is answering it without the store, and a crash would lose it.
        """
        return await self._queues[request.platform].submit(request)

    async def deliver(self, sender: ReplySender, reply: Reply) -> None:
        await self._posts.deliver(sender, reply)

    async def completions(
        self, request: Request, command: str, field: str, typed: str
    ) -> list[tuple[str, str]]:
        """Labels and values for a command's `source` or `argument`. Quick, and never raises."""
        return await self._assistant.completions(request, command, field, typed)

    async def suggestions(self, request: Request) -> tuple[str, ...]:
        return await self._assistant.suggestions(request)

    async def problem(self) -> str | None:
        """Why no request should be sent here now."""
        return "The process is stopping." if self._stopping.is_set() else await self.store_problem()

    async def store_problem(self) -> str | None:
        try:
            await try_writing(self._services.store)
        except StoreUnavailable as error:
            return str(error)
        return None

    async def metrics_page(self) -> tuple[bytes, str]:
        """The page that Prometheus reads, and its content type."""
        with suppress(StoreUnavailable):
            for platform, queue in self._queues.items():
                self.metrics.queued.labels(platform).set(len(await queue.backlog.tickets()))
        self.metrics.store_is_up.set(await self.store_problem() is None)
        return generate_latest(self.metrics.registry), CONTENT_TYPE_LATEST

    async def wait_until_broken(self) -> None:
        """Raises the fault that ended a queue's work. No outage does."""
        tasks = [queue.worker.polling for queue in self._queues.values()]
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()

    async def drain(self) -> None:
        """Until every request that was submitted here has its reply."""
        for queue in self._queues.values():
            await queue.drain()

    async def stop(self) -> None:
        """Finish the jobs under way. The others stay stored, for whichever process comes next."""
        if not self._stopping.is_set():
            self._stopping.set()
            await asyncio.gather(*(queue.stop() for queue in self._queues.values()))
            await self.follow_ups.flush()
