"""The queue: take a request, run it, deliver the reply once."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from cachetools import LRUCache

from bot.outlet import DeliveryError, Outlet
from core.assistant import Assistant
from core.reply import Reply
from core.request import Request
from memory.store import Store, StoreUnavailable, key

logger = logging.getLogger(__name__)

# Slack can deliver an event again for up to a day.
_SEEN_SECONDS = 48 * 3600


class Jobs:
    def __init__(self, assistant: Assistant, store: Store) -> None:
        self._assistant = assistant
        self._store = store
        self._outlets: dict[str, Callable[[Request], Outlet]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._seen: LRUCache[str, bool] = LRUCache(maxsize=10_000)

    def register(self, platform: str, outlet_for: Callable[[Request], Outlet]) -> None:
        self._outlets[platform] = outlet_for

    async def submit(self, request: Request) -> None:
        """Returns at once, so that the platform's acknowledgement waits for nothing."""
        if request.id in self._seen:
            return
        self._seen[request.id] = True
        task = asyncio.create_task(self._work(request))
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("A reply was not delivered", exc_info=error)

    async def _work(self, request: Request) -> None:
        # Outside a thread, one person's slow question must not hold up another's.
        line = (request.channel, request.thread or request.user)
        turn = self._threads.setdefault(line, asyncio.Lock())
        # Started before anything is awaited, so that a thread's turns queue in order of arrival.
        opening = asyncio.create_task(self._open(request))
        async with turn:
            if opened := await opening:
                request, relay = opened
                answer = await self._assistant.answer(request, relay)
                await relay.deliver(answer.reply)

    async def _open(self, request: Request) -> "tuple[Request, _Relay] | None":
        """None if another process, or this one before a restart, has taken the request."""
        # With the store down, an answer twice is better than none.
        with suppress(StoreUnavailable):
            if await self._store.count(key("seen", request.id), _SEEN_SECONDS) > 1:
                return None
        outlet = self._outlets[request.platform](request)
        thread = request.thread or await outlet.open()
        relay = _Relay(outlet)
        await relay.progress("Working on it")
        return replace(request, thread=thread), relay


class _Relay:
    """Passes a run's news to an outlet in order, without making the run wait for the platform."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self._waiting: str | Reply | None = None
        self._sending: asyncio.Task[None] | None = None

    async def progress(self, step: str) -> None:
        self._pass_on(step)

    async def preview(self, reply: Reply) -> None:
        self._pass_on(reply)

    async def deliver(self, reply: Reply) -> None:
        self._waiting = None
        if self._sending:
            await self._sending
        try:
            await self._outlet.deliver(reply)
        except DeliveryError as error:
            logger.error("A reply was not delivered: %s", error)

    def _pass_on(self, news: str | Reply) -> None:
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(news))
        else:
            self._waiting = news

    async def _send(self, news: str | Reply | None) -> None:
        while news is not None:
            try:
                if isinstance(news, str):
                    await self._outlet.progress(news)
                else:
                    await self._outlet.preview(news)
            except Exception:
                # Whatever became of the progress, the answer must still go out.
                logger.exception("Progress could not be shown")
            news, self._waiting = self._waiting, None
