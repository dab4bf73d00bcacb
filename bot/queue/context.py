"""What the parts of the queue share, and the form in which a request is stored."""

import asyncio
import json
import logging
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import unquote
from weakref import WeakValueDictionary

from cachetools import LRUCache
from pydantic import TypeAdapter

from bot.queue.follow_ups import ThreadFollowUps
from bot.queue.metrics import Metrics
from bot.queue.sender import Posts, ReplySender
from core.assistant import Assistant
from core.types.request import Request
from memory.backlog import Backlog, Ticket
from memory.records import QueuedRequest, RequestProgress
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

STORE_PAUSE_SECONDS = 0.5
_REQUEST = TypeAdapter(Request)
# Earlier releases stored these fields under other names.
_STORED_NAMES = {"overheard": "unmentioned", "held_up": "delayed"}


class Postponed(Exception):
    """The process is stopping, and what it waits for is still down."""


@dataclass(frozen=True, kw_only=True)
class QueueContext:
    """What the jobs of one platform share in one process."""

    platform: str
    assistant: Assistant
    sender_for: Callable[[Request], ReplySender]
    backlog: Backlog
    follow_ups: ThreadFollowUps
    posts: Posts
    metrics: Metrics
    takeover_seconds: float
    stopping: asyncio.Event
    answered: LRUCache[Ticket, bool] = field(default_factory=lambda: LRUCache(maxsize=1_000))
    """The store knows this too, but may be down."""
    unqueued: dict[Ticket, asyncio.Task[None]] = field(default_factory=dict)
    """The replies under way that bypass the queue."""

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
            raise Postponed

    async def close(self, ticket: Ticket) -> None:
        """Mark it as answered. This waits for the store, or another process would answer again."""
        self.answered[ticket] = True
        while True:
            with suppress(StoreUnavailable):
                await self.backlog.note(ticket, RequestProgress(is_done=True))
                await self.backlog.remove(ticket)
                return
            await self.pause(STORE_PAUSE_SECONDS)

    def give_up(self, ticket: Ticket, reason: str) -> None:
        self.metrics.undelivered(self.platform, will_retry=False)
        request, channel = unquote(ticket.request), unquote(ticket.channel)
        logger.error("Request %s in %s gets no reply: %s", request, channel, reason)


def ticket_of(request: Request) -> Ticket:
    # Outside a thread, one person's slow question must not hold up another's.
    return Ticket.of(request.channel, request.thread or request.user, request.id)


def request_of(stored: QueuedRequest) -> Request:
    fields = {_STORED_NAMES.get(name, name): value for name, value in stored.request.items()}
    return _REQUEST.validate_python(fields)


def as_queued(request: Request) -> QueuedRequest:
    # A lone surrogate could not be stored.
    text = json.dumps(vars(request), default=vars, ensure_ascii=False).encode(errors="replace")
    return QueuedRequest(at=datetime.now(UTC), request=json.loads(text))


class KeyedLocks:
    """A lock for each key, which exists only while someone holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())
