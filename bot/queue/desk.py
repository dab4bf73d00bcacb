"""What the turns of one platform share."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from cachetools import LRUCache

from bot.floor import Floor
from bot.metrics import Metrics
from bot.outlet import Outlet
from bot.queue.posts import Posts
from core.assistant import Assistant
from core.request import Request
from memory.backlog import Backlog, Ticket
from memory.records import Handling
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

STORE_PAUSE_SECONDS = 0.5


class Postponed(Exception):
    """The process is stopping, and what it waits for is still down."""


@dataclass(frozen=True, kw_only=True)
class Desk:
    platform: str
    assistant: Assistant
    outlet_for: Callable[[Request], Outlet]
    backlog: Backlog
    floor: Floor
    posts: Posts
    metrics: Metrics
    takeover_seconds: float
    stopping: asyncio.Event
    answered: LRUCache[Ticket, bool] = field(default_factory=lambda: LRUCache(maxsize=1_000))
    """The store knows this too, but may be down."""

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
            raise Postponed

    async def close(self, ticket: Ticket) -> None:
        """Until this is noted, another process could answer again."""
        self.answered[ticket] = True
        while True:
            with suppress(StoreUnavailable):
                await self.backlog.note(ticket, Handling(is_done=True))
                await self.backlog.remove(ticket)
                return
            await self.pause(STORE_PAUSE_SECONDS)

    def give_up(self, ticket: Ticket, reason: str) -> None:
        self.metrics.undelivered(self.platform, will_retry=False)
        request, channel = unquote(ticket.request), unquote(ticket.channel)
        logger.error("Request %s in %s gets no reply: %s", request, channel, reason)
