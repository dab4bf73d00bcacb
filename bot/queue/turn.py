"""One try at a request: show progress, run it, and see its reply through to the platform."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from bot.outlet import AnswerOutlet, DeliveryError, PlatformDown
from bot.queue.desk import STORE_PAUSE_SECONDS, Desk
from bot.queue.intake import as_waiting, ticket_of
from bot.queue.relay import Relay
from core.assistant import Answer
from core.errors import ThreadqueryError
from core.reply import Reply
from core.request import Request
from memory.records import Handling
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_DELIVERY_SECONDS = 24 * 3600


class Turn:
    def __init__(self, desk: Desk, request: Request, handling: Handling) -> None:
        self._desk, self._handling = desk, handling
        self._ticket = ticket_of(request)
        self._request = replace(
            request,
            thread=handling.thread or request.thread,
            reply_to=handling.reply_to or request.reply_to,
        )
        self._outlet = desk.outlet_for(self._request)
        self._is_repeat = handling.tries > 1
        self._started = time.monotonic()
        self._keeping_claim: asyncio.Task[None] | None = None

    async def answer(self) -> None:
        request, desk = self._request, self._desk
        relay = Relay(self._show, shows_steps=not (request.is_aside or request.overheard))
        if not request.is_aside:
            if request.thread is None:
                await self._open_thread()
                request = self._request
            await relay.progress("Working on it")
            if request.thread and not request.overheard:
                await desk.floor.give(request.thread, request.user)
        answer = await desk.assistant.answer(request, relay, self._outlet.download)
        desk.metrics.ran(answer.run)
        await relay.finish()
        if request.overheard and request.thread:
            if not (relay.has_shown or await self._was_for_us(request.thread, answer)):
                await desk.floor.close(request.thread)
                return
            await desk.floor.give(request.thread, request.user)
        await self._deliver(answer)

    async def turn_away(self, error: ThreadqueryError) -> None:
        answer = self._desk.assistant.turn_away(self._request, error)
        self._desk.metrics.ran(answer.run)
        await self._deliver(answer)

    async def _open_thread(self) -> None:
        request = self._request = replace(self._request, thread=await self._outlet.open())
        await self._note_place()
        # One that bypassed the queue has no tries.
        if request.thread and self._handling.tries:
            # A second place in line, so that a follow-up in the new thread waits for this turn.
            with suppress(StoreUnavailable):
                await self._desk.backlog.add({ticket_of(request): as_waiting(request)})

    async def _show(self, news: str | Reply) -> None:
        # The status message may hold another try's answer already.
        if self._is_repeat or await self._is_overtaken():
            return
        if isinstance(news, str):
            await self._outlet.progress(news)
        else:
            await self._outlet.preview(news)
        await self._note_place()

    async def _note_place(self) -> None:
        """So that a later try carries on in the same thread and message."""
        reply_to = dict(self._outlet.reply_to)
        if reply_to != (self._handling.reply_to or self._request.reply_to):
            place = {"thread": self._request.thread, "reply_to": reply_to}
            self._handling = self._handling.model_copy(update=place)
            with suppress(StoreUnavailable):
                if not await self._is_overtaken():
                    await self._desk.backlog.note(self._ticket, self._handling)

    async def _is_overtaken(self) -> bool:
        """A process that was frozen or cut off can find its request answered by another."""
        is_late = time.monotonic() - self._started > self._desk.takeover_seconds / 2
        if self._is_repeat or is_late:
            with suppress(StoreUnavailable):
                return (await self._desk.backlog.handling(self._ticket)).is_done
        return False

    async def _wins_delivery(self) -> bool:
        """Of two processes that have both run the request, one delivers and the other waits."""
        backlog, seconds = self._desk.backlog, self._desk.takeover_seconds
        # With the store down, a reply that may be a second one is better than none.
        with suppress(StoreUnavailable):
            while not (await backlog.handling(self._ticket)).is_done:
                if self._keeping_claim or await backlog.claim_delivery(self._ticket, seconds):
                    self._keeping_claim = self._keeping_claim or asyncio.create_task(self._renew())
                    return True
                await self._desk.pause(STORE_PAUSE_SECONDS)
            return False
        return True

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self._desk.takeover_seconds / 4)
            with suppress(StoreUnavailable):
                await self._desk.backlog.renew_claim(self._ticket, self._desk.takeover_seconds)

    async def _was_for_us(self, thread: str, answer: Answer) -> bool:
        """An overheard message may turn out to be people's own talk."""
        is_holder = await self._desk.floor.holder(thread) == self._request.user
        is_answered = answer.run.outcome in ("answered", "asked back")
        return answer.run.intent != "chat" and (is_holder or is_answered)

    async def _deliver(self, answer: Answer) -> None:
        try:
            await self._send_until_taken(answer)
        finally:
            if self._keeping_claim:
                self._keeping_claim.cancel()

    async def _send_until_taken(self, answer: Answer) -> None:
        pause, deadline = _FIRST_PAUSE_SECONDS, time.monotonic() + _DELIVERY_SECONDS
        while await self._wins_delivery():
            try:
                if isinstance(self._outlet, AnswerOutlet):
                    await self._outlet.deliver_answer(answer)
                else:
                    await self._desk.posts.deliver(self._outlet, answer.reply)
                return
            except DeliveryError as error:
                if not (isinstance(error, PlatformDown) and time.monotonic() < deadline):
                    self._desk.give_up(self._ticket, str(error))
                    return
                self._desk.metrics.undelivered(self._desk.platform, will_retry=True)
                channel = self._request.channel
                logger.warning("A reply in %s waits for %.0f s: %s", channel, pause, error)
            await self._desk.pause(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
