"""Replies that bypass the queue: because it is full, or down, or the message is too long."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

from bot.keyed_locks import KeyedLocks
from bot.queue.desk import Desk, Postponed
from bot.queue.intake import ticket_of
from bot.queue.turn import Turn
from core.errors import Refused
from core.limits import Limits
from core.request import Request
from memory.backlog import Ticket
from memory.records import Handling

logger = logging.getLogger(__name__)

BUSY = "I am busy: too many questions are waiting. Ask again in a minute."
# Slack wants its acknowledgement within three seconds.
_PATIENCE_SECONDS = 1


class Unqueued:
    def __init__(self, desk: Desk, limits: Limits) -> None:
        self._desk, self._limits = desk, limits
        self._conversations = KeyedLocks()
        self._unnoted: deque[Ticket] = deque(maxlen=limits.waiting_questions)
        self._noting: asyncio.Task[None] | None = None
        self.tasks: dict[Ticket, asyncio.Task[None]] = {}

    async def reply(self, request: Request, *, is_full: bool) -> bool:
        """Whether the reply is out already. If not, a crash could still lose it."""
        ticket = ticket_of(request)
        if ticket not in self.tasks:
            if len(self.tasks) >= self._limits.answers_at_once + self._limits.waiting_questions:
                self._desk.give_up(ticket, "too many refusals are waiting for the platform")
                return False
            is_full |= len(self.tasks) >= self._limits.answers_at_once
            self.tasks[ticket] = asyncio.create_task(self._reply(ticket, request, is_full=is_full))
        await asyncio.wait([self.tasks[ticket]], timeout=_PATIENCE_SECONDS)
        return ticket in self._desk.answered

    async def drain(self) -> None:
        while self.tasks:
            await asyncio.wait(self.tasks.values())

    async def stop(self) -> None:
        await self.drain()
        if self._noting:
            await self._noting

    async def _reply(self, ticket: Ticket, request: Request, *, is_full: bool) -> None:
        try:
            turn = Turn(self._desk, request, Handling())
            if is_full:
                await turn.turn_away(Refused(BUSY))
            else:
                async with self._conversations[ticket.channel, ticket.conversation]:
                    await turn.answer()
        except Postponed:
            self._desk.give_up(ticket, "the process stopped while the platform was down")
        except Exception:
            logger.exception("Request %s failed", ticket.request)
            self._desk.give_up(ticket, "see the fault above")
        else:
            self._desk.answered[ticket] = True
            self._unnoted.append(ticket)
            if self._noting is None or self._noting.done():
                self._noting = asyncio.create_task(self._note_answered())
        finally:
            del self.tasks[ticket]

    async def _note_answered(self) -> None:
        """What was not acknowledged is sent again, perhaps to another process."""
        with suppress(Postponed):
            while self._unnoted:
                await self._desk.close(self._unnoted.popleft())
