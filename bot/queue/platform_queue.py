"""One platform's requests, from their arrival until each has its one reply."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cachetools import LRUCache
from pydantic import ValidationError

from bot.queue.desk import Desk, Postponed
from bot.queue.dispatcher import Dispatcher
from bot.queue.intake import Intake, request_of, ticket_of
from bot.queue.pacing import Pacer
from bot.queue.turn import Turn
from bot.queue.unqueued import Unqueued
from core.errors import ThreadqueryError
from core.limits import Limits
from core.request import Request
from memory.backlog import Ticket
from memory.records import Handling, Waiting
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

GIVEN_UP = (
    "I was stopped three times while working on this, so I gave up. Ask again, perhaps for less. "
    "An admin can find the cause in the log."
)
_MOST_TRIES = 3
_MOST_APOLOGIES = 3
_UNPACED = 4
_HELD_UP = timedelta(seconds=30)
_UNREADABLE_SECONDS = 3600


class PlatformQueue:
    def __init__(self, desk: Desk, limits: Limits, place: str | Path) -> None:
        self.backlog = desk.backlog
        self._desk, self._limits = desk, limits
        self._intake = Intake(desk.backlog, limits.waiting_questions)
        self._unqueued = Unqueued(desk, limits)
        self._stored: LRUCache[Ticket, bool] = LRUCache(maxsize=limits.waiting_questions)
        self._in_hand: dict[Ticket, asyncio.Task[None]] = {}
        self._unreadable_since: LRUCache[Ticket, float] = LRUCache(limits.waiting_questions)
        self._pacer = Pacer()
        self._last_tries = asyncio.Lock()
        self.dispatcher = Dispatcher(desk.platform, desk.backlog, self._take, limits, place)

    async def submit(self, request: Request) -> bool:
        ticket = ticket_of(request)
        if ticket in self._stored or ticket in self._desk.answered:
            return True
        is_full = False
        is_too_long = len(request.text) > self._limits.message_characters
        if not (is_too_long or ticket in self._unqueued.tasks):
            with suppress(StoreUnavailable):
                if await self._intake.admit(ticket, request):
                    self._stored[ticket] = True
                    self._listen_for_follow_ups(request)
                    self.dispatcher.expect(ticket)
                    return True
                is_full = True
        self._listen_for_follow_ups(request)
        return await self._unqueued.reply(request, is_full=is_full)

    def _listen_for_follow_ups(self, request: Request) -> None:
        """From now, and not from its turn, since they may come while it waits."""
        if request.thread and not (request.overheard or request.is_aside):
            self._desk.floor.give_soon(request.thread, request.user)

    async def drain(self) -> None:
        await self.dispatcher.drain()
        await self._unqueued.drain()

    async def stop(self) -> None:
        self.dispatcher.task.cancel()
        await self._unqueued.stop()
        while self._in_hand:
            await asyncio.wait(self._in_hand.values())
        await self.dispatcher.ended()

    async def _take(self, ticket: Ticket) -> None:
        """After an outage, docket may hand us a ticket that we are still working on."""
        if self._desk.stopping.is_set():
            return
        if not (task := self._in_hand.get(ticket) or self._unqueued.tasks.get(ticket)):
            task = self._in_hand[ticket] = asyncio.create_task(self._work_on(ticket))
        await asyncio.shield(task)

    async def _work_on(self, ticket: Ticket) -> None:
        """Whatever goes wrong, the ticket stays in the backlog, and is offered again."""
        try:
            if len(self._in_hand) > _UNPACED:
                await self._pacer.wait_for_lull()
            with suppress(StoreUnavailable, Postponed):
                if await self._settle(ticket):
                    await self._desk.close(ticket)
        except Exception:
            logger.exception("Request %s failed, and will be tried again", ticket.request)
        finally:
            del self._in_hand[ticket]

    async def _settle(self, ticket: Ticket, *, has_last_try: bool = False) -> bool:
        """Whether nothing more is to be done for it."""
        if self._desk.stopping.is_set():
            return False
        try:
            waiting, before = await self.backlog.get(ticket), await self.backlog.handling(ticket)
        except ValidationError:
            return self._has_been_unreadable_too_long(ticket)
        if waiting is None:
            # It is gone already, unless Redis has evicted half of the backlog.
            await self.backlog.remove(ticket)
            return False
        if before.is_done or ticket in self._desk.answered:
            return True
        tries = before.tries + 1
        if tries > _MOST_TRIES + _MOST_APOLOGIES:
            self._desk.give_up(ticket, "not even a notice could be sent")
        elif tries == _MOST_TRIES and not has_last_try:
            # One at a time, so that a request which kills the process uses up no other's last try.
            async with self._last_tries:
                return await self._settle(ticket, has_last_try=True)
        else:
            await self._try(ticket, waiting, before.model_copy(update={"tries": tries}))
        return True

    async def _try(self, ticket: Ticket, waiting: Waiting, handling: Handling) -> None:
        await self.backlog.note(ticket, handling)
        waited, is_repeat = datetime.now(UTC) - waiting.at, handling.tries > 1
        self._desk.metrics.started(self._desk.platform, waited, is_repeat=is_repeat)
        request = replace(request_of(waiting), held_up=is_repeat or waited > _HELD_UP)
        turn = Turn(self._desk, request, handling)
        try:
            if handling.tries > _MOST_TRIES:
                await turn.turn_away(ThreadqueryError(GIVEN_UP))
            else:
                await turn.answer()
        except Postponed:
            # Only a crash counts against a request. One try stays, as something may be showing.
            if not (latest := await self.backlog.handling(ticket)).is_done:
                await self.backlog.note(ticket, latest.model_copy(update={"tries": 1}))
            raise

    def _has_been_unreadable_too_long(self, ticket: Ticket) -> bool:
        """It is left to a process of a later version, but must not block its thread for good."""
        if ticket not in self._unreadable_since:
            logger.warning("Request %s was queued by a later version", ticket.request)
        since = self._unreadable_since.setdefault(ticket, time.monotonic())
        if is_too_long := time.monotonic() - since >= _UNREADABLE_SECONDS:
            self._desk.give_up(ticket, "a later version queued it, and none has taken it")
        return is_too_long
