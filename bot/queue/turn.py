"""One try at a request: show progress, run it, and hand its answer on for delivery."""

import time
from contextlib import suppress
from dataclasses import replace

from bot.queue.delivery import Delivery
from bot.queue.desk import Desk
from bot.queue.intake import as_waiting, ticket_of
from bot.queue.relay import Relay
from core.assistant import Answer
from core.errors import ThreadqueryError
from core.reply import Reply
from core.request import Request
from memory.records import Handling
from memory.store import StoreUnavailable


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
        self._delivery = Delivery(desk, request, self._outlet)

    async def answer(self) -> None:
        request, desk = self._request, self._desk
        relay = Relay(self._show, shows_steps=not (request.is_aside or request.overheard))
        if not request.is_aside:
            await self._open_thread()
            request = self._request
            await relay.progress("Working on it")
            if request.thread and not request.overheard:
                await desk.floor.give(request.thread, request.user)
        request = await self._outlet.with_audience(request)
        answer = await desk.assistant.answer(request, relay, self._outlet.download)
        desk.metrics.ran(answer.run)
        await relay.finish()
        if request.overheard and request.thread:
            if not (relay.has_shown or await self._was_for_us(request.thread, answer)):
                await desk.floor.close(request.thread)
                return
            await desk.floor.give(request.thread, request.user)
        await self._delivery.send(answer)

    async def turn_away(self, error: ThreadqueryError) -> None:
        answer = self._desk.assistant.turn_away(self._request, error)
        self._desk.metrics.ran(answer.run)
        await self._delivery.send(answer)

    async def _open_thread(self) -> None:
        before = self._request.thread
        request = self._request = replace(self._request, thread=await self._outlet.open() or before)
        await self._note_place()
        # One that bypassed the queue has no tries.
        if request.thread != before and self._handling.tries:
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

    async def _was_for_us(self, thread: str, answer: Answer) -> bool:
        """An overheard message may turn out to be people's own talk."""
        is_holder = await self._desk.floor.holder(thread) == self._request.user
        is_answered = answer.run.outcome in ("answered", "asked back")
        return answer.run.intent != "chat" and (is_holder or is_answered)
