"""Storing requests before they are acknowledged, unless the queue is full."""

import asyncio
import json
from collections import Counter
from datetime import UTC, datetime

from pydantic import TypeAdapter

from core.request import Request
from memory.backlog import Backlog, Ticket
from memory.records import Waiting

_REQUEST = TypeAdapter(Request)


def ticket_of(request: Request) -> Ticket:
    # Outside a thread, one person's slow question must not hold up another's.
    return Ticket.of(request.channel, request.thread or request.user, request.id)


def request_of(waiting: Waiting) -> Request:
    return _REQUEST.validate_python(waiting.request)


def as_waiting(request: Request) -> Waiting:
    # A lone surrogate could not be stored.
    text = json.dumps(vars(request), default=vars, ensure_ascii=False).encode(errors="replace")
    return Waiting(at=datetime.now(UTC), request=json.loads(text))


class Intake:
    """What arrives during one write shares the next, so a burst is acknowledged in a few."""

    def __init__(self, backlog: Backlog, capacity: int) -> None:
        self._backlog = backlog
        self._capacity = capacity
        self._batch: dict[Ticket, Waiting] = {}
        self._next_write: asyncio.Task[set[Ticket]] | None = None
        self._writing = asyncio.Lock()

    async def admit(self, ticket: Ticket, request: Request) -> bool:
        """False if there is no room. Raises `StoreUnavailable`."""
        self._batch.setdefault(ticket, as_waiting(request))
        self._next_write = self._next_write or asyncio.create_task(self._write())
        return ticket in await asyncio.shield(self._next_write)

    async def _write(self) -> set[Ticket]:
        async with self._writing:
            try:
                stored = set(await self._backlog.tickets())
            finally:
                batch, self._batch, self._next_write = self._batch, {}, None
            by_channel = Counter(ticket.channel for ticket in stored)
            admitted = {}
            for ticket, waiting in batch.items():
                # Half is kept from any one channel, so that the others still find room.
                has_room = by_channel[ticket.channel] * 2 < self._capacity
                if ticket not in stored and has_room and len(stored) < self._capacity:
                    admitted[ticket] = waiting
                    stored.add(ticket)
                    by_channel[ticket.channel] += 1
            if admitted:
                await self._backlog.add(admitted)
            return stored
