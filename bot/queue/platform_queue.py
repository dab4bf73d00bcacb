"""One platform's requests, from their arrival until each has its one reply."""

import asyncio
import logging
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from bot.queue.dispatcher import Dispatcher
from bot.queue.intake import Intake, request_of, ticket_of
from bot.queue.turn import Desk, Postponed, Turn
from core.errors import Refused, ThreadqueryError
from core.limits import Limits
from core.request import Request
from memory.backlog import Ticket
from memory.records import Handling
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

BUSY = "I am busy: too many questions are waiting. Ask again in a minute."
GIVEN_UP = (
    "I was stopped three times while working on this, so I gave up. Ask again, perhaps for less. "
    "An admin can find the cause in the log."
)
_MOST_TRIES = 3
_REMEMBERED = 1_000
_STORE_PAUSE_SECONDS = 0.5


class PlatformQueue:
    def __init__(self, platform: str, desk: Desk, limits: Limits, place: str | Path) -> None:
        self.backlog = desk.backlog
        self._desk, self._limits = desk, limits
        self._intake = Intake(desk.backlog, limits.waiting_questions)
        self._in_hand: dict[Ticket, asyncio.Task[None]] = {}
        self._unqueued: dict[Ticket, asyncio.Task[None]] = {}
        self._unnoted: deque[Ticket] = deque(maxlen=_REMEMBERED)
        self._noting: asyncio.Task[None] | None = None
        self._conversations: WeakValueDictionary[tuple[str, str], asyncio.Lock]
        self._conversations = WeakValueDictionary()
        # The store knows this too, but may be down.
        self._answered: LRUCache[Ticket, bool] = LRUCache(maxsize=_REMEMBERED)
        self.dispatcher = Dispatcher(platform, desk.backlog, self._take, limits, place)

    async def submit(self, request: Request) -> bool:
        ticket = ticket_of(request)
        if ticket in self._answered:
            return True
        if ticket in self._unqueued:
            return False
        try:
            if await self._intake.admit(ticket, request):
                self.dispatcher.expect(ticket)
                return True
            is_full = True
        except StoreUnavailable:
            is_full = len(self._unqueued) >= self._limits.answers_at_once
        if ticket not in self._in_hand:
            task = self._start(ticket, self._answer_unqueued(ticket, request, is_full=is_full))
            self._unqueued[ticket] = task
            task.add_done_callback(lambda _: self._unqueued.pop(ticket))
        return is_full

    async def drain(self) -> None:
        await self.dispatcher.drain()
        await self._finish_unqueued()

    async def stop(self) -> None:
        await self.dispatcher.stop()
        await self._finish_unqueued()
        if self._noting:
            await self._noting

    async def _finish_unqueued(self) -> None:
        await asyncio.gather(*self._unqueued.values(), return_exceptions=True)

    async def _take(self, ticket: Ticket) -> None:
        """After an outage, docket may hand us a ticket that we are still working on."""
        await (self._in_hand.get(ticket) or self._start(ticket, self._answer_queued(ticket)))

    def _start(self, ticket: Ticket, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                # What is still in the backlog is offered again.
                with suppress(StoreUnavailable, Postponed):
                    await work
            except Exception:
                logger.exception("A reply was not delivered")
            finally:
                del self._in_hand[ticket]

        task = self._in_hand[ticket] = asyncio.create_task(run())
        return task

    async def _answer_queued(self, ticket: Ticket) -> None:
        desk = self._desk
        if (waiting := await self.backlog.get(ticket)) is None:
            return
        before = await self.backlog.handling(ticket)
        if not (before.is_done or ticket in self._answered or before.tries > _MOST_TRIES):
            handling = before.model_copy(update={"tries": before.tries + 1})
            await self.backlog.note(ticket, handling)
            request = request_of(waiting)
            waited = datetime.now(UTC) - waiting.at
            desk.metrics.started(request.platform, waited, is_repeat=before.tries > 0)
            turn = Turn(desk, request, handling)
            try:
                if handling.tries > _MOST_TRIES:
                    await turn.turn_away(ThreadqueryError(GIVEN_UP))
                else:
                    await turn.answer()
            except Postponed:
                await self._uncount_try(ticket)
                raise
        self._answered[ticket] = True
        await self._close(ticket)

    async def _uncount_try(self, ticket: Ticket) -> None:
        """Only a crash counts against a request. One try stays, as something may be showing."""
        handling = await self.backlog.handling(ticket)
        await self.backlog.note(ticket, handling.model_copy(update={"tries": 1}))

    async def _answer_unqueued(self, ticket: Ticket, request: Request, *, is_full: bool) -> None:
        turn = Turn(self._desk, request, Handling())
        if not is_full:
            async with self._conversations.setdefault(ticket[:2], asyncio.Lock()):
                await turn.answer()
        elif await self._is_first_to_refuse(ticket):
            await turn.turn_away(Refused(BUSY))
        self._answered[ticket] = True
        self._unnoted.append(ticket)
        if self._noting is None or self._noting.done():
            self._noting = asyncio.create_task(self._note_unqueued())

    async def _note_unqueued(self) -> None:
        """What was not acknowledged is sent again, perhaps to another process."""
        with suppress(Postponed):
            while self._unnoted:
                await self._close(self._unnoted.popleft())

    async def _is_first_to_refuse(self, ticket: Ticket) -> bool:
        with suppress(StoreUnavailable):
            if (await self.backlog.handling(ticket)).is_done:
                return False
            await self.backlog.note(ticket, Handling(is_done=True))
        return True

    async def _close(self, ticket: Ticket) -> None:
        """Until this is noted, another process could answer again."""
        while True:
            with suppress(StoreUnavailable):
                await self.backlog.note(ticket, Handling(is_done=True))
                await self.backlog.remove(ticket)
                return
            await self._desk.pause(_STORE_PAUSE_SECONDS)
