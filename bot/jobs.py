"""The queue: take a request, run it, deliver the reply once."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from cachetools import LRUCache

from bot.floor import Floor
from bot.outlet import DeliveryError, Outlet
from core.assistant import Answer, Assistant
from core.reply import Notice, Reply
from core.request import Request
from memory.store import Store, StoreUnavailable, key

logger = logging.getLogger(__name__)

# Slack can deliver an event again for up to a day.
_SEEN_SECONDS = 48 * 3600


class Jobs:
    def __init__(
        self, assistant: Assistant, store: Store, kept_seconds: float = _SEEN_SECONDS
    ) -> None:
        """`kept_seconds` is how long a reply can still be deleted."""
        self._kept_seconds = kept_seconds
        self._assistant = assistant
        self._store = store
        self.floor = Floor(store)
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

    async def completions(
        self, request: Request, command: str, field: str, typed: str
    ) -> list[tuple[str, str]]:
        """Labels and values for a command's `source` or `argument`. Quick, and never raises."""
        return await self._assistant.completions(request, command, field, typed)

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
                answer = await self._assistant.answer(request, relay, relay.outlet.download)
                await relay.finish()
                if not relay.has_shown and await self._stays_silent(request, answer):
                    return
                if request.overheard and request.thread:
                    await self.floor.give(request.thread, request.user)
                try:
                    await self.deliver(relay.outlet, answer.reply)
                except DeliveryError as error:
                    logger.error("A reply was not delivered: %s", error)

    async def deliver(self, outlet: Outlet, reply: Reply) -> None:
        """Notes where the reply went, so that any process can delete it later."""
        if reply.retracts:
            reply = await self._retract(outlet, reply)
        receipts = await outlet.deliver(reply)
        if receipts and "delete" in reply.buttons:
            with suppress(StoreUnavailable):
                posted = key("posted", reply.run_id)
                await self._store.put(posted, json.dumps(list(receipts)), self._kept_seconds)

    async def _retract(self, outlet: Outlet, reply: Reply) -> Reply:
        try:
            if (receipts := await self._store.get(key("posted", reply.retracts))) is None:
                raise DeliveryError("I have no note of where it was posted")
            await outlet.retract(json.loads(receipts))
        except (DeliveryError, StoreUnavailable) as error:
            return replace(reply, parts=(Notice(f"I could not delete it: {error}", "error"),))
        return reply

    async def _stays_silent(self, request: Request, answer: Answer) -> bool:
        """An overheard message may turn out to be people's own talk."""
        if not (request.overheard and request.thread):
            return False
        is_holder = await self.floor.holder(request.thread) == request.user
        is_answered = answer.run.outcome in ("answered", "asked back")
        if answer.run.intent == "chat" or not (is_holder or is_answered):
            await self.floor.close(request.thread)
            return True
        return False

    async def _open(self, request: Request) -> "tuple[Request, _Relay] | None":
        """None if another process, or this one before a restart, has taken the request."""
        # With the store down, an answer twice is better than none.
        with suppress(StoreUnavailable):
            if await self._store.count(key("seen", request.id), _SEEN_SECONDS) > 1:
                return None
        outlet = self._outlets[request.platform](request)
        if request.press and request.press.action != "choice":
            return request, _Relay(outlet, shows_steps=False)
        thread = request.thread or await outlet.open()
        relay = _Relay(outlet, shows_steps=not request.overheard)
        await relay.progress("Working on it")
        if thread and not request.overheard:
            await self.floor.give(thread, request.user)
        return replace(request, thread=thread), relay


class _Relay:
    """Passes a run's news to an outlet in order, without making the run wait for the platform."""

    def __init__(self, outlet: Outlet, *, shows_steps: bool) -> None:
        self.outlet = outlet
        self.has_shown = False
        self._shows_steps = shows_steps
        self._waiting: str | Reply | None = None
        self._sending: asyncio.Task[None] | None = None

    async def progress(self, step: str) -> None:
        if self._shows_steps:
            self._pass_on(step)

    async def preview(self, reply: Reply) -> None:
        self._pass_on(reply)

    async def finish(self) -> None:
        self._waiting = None
        if self._sending:
            await self._sending

    def _pass_on(self, news: str | Reply) -> None:
        self.has_shown = True
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(news))
        else:
            self._waiting = news

    async def _send(self, news: str | Reply | None) -> None:
        while news is not None:
            try:
                if isinstance(news, str):
                    await self.outlet.progress(news)
                else:
                    await self.outlet.preview(news)
            except Exception:
                # Whatever became of the progress, the answer must still go out.
                logger.exception("Progress could not be shown")
            news, self._waiting = self._waiting, None
