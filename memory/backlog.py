"""The requests that were taken and are not yet answered, in their order of arrival."""

from collections.abc import Mapping
from typing import NamedTuple

from memory.records import QueuedRequest, RequestProgress
from memory.store import Store, key

# Slack can deliver an event again for up to a day.
_HANDLING_SECONDS = 48 * 3600


class Ticket(NamedTuple):
    """A request's place in the queue. Each part is quoted as in a key."""

    channel: str
    conversation: str
    request: str

    @classmethod
    def of(cls, channel: str, conversation: str, request_id: str) -> "Ticket":
        return cls.read(key(channel, conversation, request_id))

    @classmethod
    def read(cls, text: str) -> "Ticket":
        return cls(*text.split("/")[:3])

    def __str__(self) -> str:
        return "/".join(self)


class Backlog:
    """One platform's queued requests, how far each has come, and who is working on it."""

    def __init__(self, store: Store, platform: str) -> None:
        self._store = store
        self._key = key("backlog", platform)

    async def tickets(self) -> list[Ticket]:
        return [Ticket.read(name) for name in await self._store.queued(self._key)]

    async def add(self, requests: Mapping[Ticket, QueuedRequest]) -> None:
        stored = {str(ticket): each.model_dump_json() for ticket, each in requests.items()}
        await self._store.enqueue(self._key, stored)

    async def get(self, ticket: Ticket) -> QueuedRequest | None:
        stored = await self._store.field(self._key, str(ticket))
        return None if stored is None else QueuedRequest.model_validate_json(stored)

    async def remove(self, ticket: Ticket) -> None:
        await self._store.dequeue(self._key, str(ticket))

    async def progress_of(self, ticket: Ticket) -> RequestProgress:
        stored = await self._store.get(key("handling", ticket.request))
        return RequestProgress() if stored is None else RequestProgress.model_validate_json(stored)

    async def lease(self, ticket: Ticket, holder: str, seconds: float) -> bool:
        """Take or renew the right to work on it. False while another process has that."""
        return await self._store.claim(key("working", ticket.request), holder, seconds)

    async def release(self, ticket: Ticket, holder: str) -> None:
        await self._store.release(key("working", ticket.request), holder)

    async def claim_delivery(self, ticket: Ticket, seconds: float) -> bool:
        return await self._store.count(key("delivering", ticket.request), seconds) == 1

    async def renew_claim(self, ticket: Ticket, seconds: float) -> None:
        await self._store.put(key("delivering", ticket.request), "1", seconds)

    async def note(self, ticket: Ticket, progress: RequestProgress) -> None:
        stored = progress.model_dump_json(exclude_none=True)
        await self._store.put(key("handling", ticket.request), stored, _HANDLING_SECONDS)
