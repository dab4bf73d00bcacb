"""One try at a request: show its progress, run it, and hand its answer on for delivery."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from bot.queue.context import QueueContext, as_queued, ticket_of
from bot.queue.deliver import Delivery
from core.assistant import Answer
from core.types.errors import ThreadqueryError
from core.types.reply import Reply
from core.types.request import Request
from memory.records import RequestProgress
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)


class ProgressForwarder:
    """Shows a run's progress without holding the run up. Only the newest update waits."""

    def __init__(
        self, show: Callable[[str | Reply], Awaitable[None]], *, shows_steps: bool
    ) -> None:
        self.has_shown = False
        self._show = show
        self._shows_steps = shows_steps
        self._waiting: str | Reply | None = None
        self._sending: asyncio.Task[None] | None = None

    async def progress(self, step: str) -> None:
        if self._shows_steps:
            self._forward(step)

    async def preview(self, reply: Reply) -> None:
        self._forward(reply)

    async def finish(self) -> None:
        self._waiting = None
        if self._sending:
            await self._sending

    def _forward(self, update: str | Reply) -> None:
        self.has_shown = True
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(update))
        else:
            self._waiting = update

    async def _send(self, update: str | Reply | None) -> None:
        while update is not None:
            try:
                await self._show(update)
            except Exception:
                # Whatever became of the progress, the answer must still go out.
                logger.exception("Progress could not be shown")
            update, self._waiting = self._waiting, None


class Job:
    """One try at answering a request."""

    def __init__(self, queue: QueueContext, request: Request, progress: RequestProgress) -> None:
        self._queue, self._progress = queue, progress
        self._ticket = ticket_of(request)
        self._request = replace(
            request,
            thread=progress.thread or request.thread,
            reply_to=progress.reply_to or request.reply_to,
        )
        self._sender = queue.sender_for(self._request)
        self._is_repeat = progress.tries > 1
        self._started = time.monotonic()
        self._delivery = Delivery(queue, request, self._sender)

    async def answer(self) -> None:
        request, queue = self._request, self._queue
        forwarder = ProgressForwarder(
            self._show, shows_steps=not (request.is_ephemeral or request.unmentioned)
        )
        if not request.is_ephemeral:
            await self._open_thread()
            request = self._request
            await forwarder.progress("Working on it")
            if request.thread and not request.unmentioned:
                await queue.follow_ups.open(request.thread, request.user)
        request = await self._sender.with_audience(request)
        answer = await queue.assistant.answer(request, forwarder, self._sender.download)
        queue.metrics.ran(answer.run)
        await forwarder.finish()
        if request.unmentioned and request.thread:
            if not (forwarder.has_shown or await self._was_for_us(request.thread, answer)):
                # The bot's partner may well ask it something next.
                if await queue.follow_ups.partner(request.thread) != request.user:
                    await queue.follow_ups.close(request.thread)
                return
            await queue.follow_ups.open(request.thread, request.user)
        await self._delivery.send(answer)

    async def reject(self, error: ThreadqueryError) -> None:
        answer = self._queue.assistant.reject(self._request, error)
        self._queue.metrics.ran(answer.run)
        await self._delivery.send(answer)

    async def _open_thread(self) -> None:
        before = self._request.thread
        request = self._request = replace(self._request, thread=await self._sender.open() or before)
        await self._note_place()
        # A request that is answered while the store is down has no tries, and no place in line.
        if request.thread != before and self._progress.tries:
            # Also queue it under the new thread, so that a follow-up there waits for it.
            with suppress(StoreUnavailable):
                await self._queue.backlog.add({ticket_of(request): as_queued(request)})

    async def _show(self, update: str | Reply) -> None:
        # The status message may hold another try's answer already.
        if self._is_repeat or await self._is_overtaken():
            return
        if isinstance(update, str):
            await self._sender.progress(update)
        else:
            await self._sender.preview(update)
        await self._note_place()

    async def _note_place(self) -> None:
        """So that a later try carries on in the same thread and message."""
        reply_to = dict(self._sender.reply_to)
        if reply_to != (self._progress.reply_to or self._request.reply_to):
            place = {"thread": self._request.thread, "reply_to": reply_to}
            self._progress = self._progress.model_copy(update=place)
            with suppress(StoreUnavailable):
                if not await self._is_overtaken():
                    await self._queue.backlog.note(self._ticket, self._progress)

    async def _is_overtaken(self) -> bool:
        """A process that was frozen or cut off can find its request answered by another."""
        is_late = time.monotonic() - self._started > self._queue.takeover_seconds / 2
        if self._is_repeat or is_late:
            with suppress(StoreUnavailable):
                return (await self._queue.backlog.progress_of(self._ticket)).is_done
        return False

    async def _was_for_us(self, thread: str, answer: Answer) -> bool:
        """Whether a message with no mention was meant for the bot, to judge by its answer."""
        is_partner = await self._queue.follow_ups.partner(thread) == self._request.user
        is_answered = answer.run.outcome in ("answered", "asked back")
        if answer.run.intent == "chat":
            return is_partner and self._request.text.rstrip().endswith("?")
        return is_partner or is_answered
