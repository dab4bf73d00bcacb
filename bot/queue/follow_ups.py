"""Whom the bot is talking with in a thread, so that it keeps out of people's own talk."""

import asyncio
import re
from contextlib import suppress

from cachetools import TTLCache

from memory.store import Store, StoreUnavailable, key

_OPEN_SECONDS = 24 * 3600
_CLOSED = ""
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W|:[\w+-]+:|\b(?:ok|okay|thanks|thank you|thx|ty|great|nice|cool|perfect|got it|lol|wow"
    r"|interesting|hm+|so much|a lot)\b){0,40}",
    re.IGNORECASE,
)
_CARRIES_ON = re.compile(
    r"/|(?:and|now|only|by(?! the way)|as a|what about|how about|show)\b", re.IGNORECASE
)


class ThreadFollowUps:
    """Remembers whom the bot is talking with in each thread, to know what needs no mention."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # For while the store is down.
        self._known: TTLCache[str, str] = TTLCache(maxsize=1_000, ttl=_OPEN_SECONDS)
        self._writes: set[asyncio.Task[None]] = set()

    async def open(self, thread: str, user: str) -> None:
        """Note that the bot is now talking with this person there."""
        self._known[thread] = user
        with suppress(StoreUnavailable):
            await self._store.put(key("floor", thread), user, _OPEN_SECONDS)

    def open_soon(self, thread: str, user: str) -> None:
        """Like `open`, but in the background, so that it delays no acknowledgement."""
        write = asyncio.create_task(self.open(thread, user))
        self._writes.add(write)
        write.add_done_callback(self._writes.discard)

    async def flush(self) -> None:
        if self._writes:
            await asyncio.wait(self._writes)

    async def close(self, thread: str) -> None:
        await self.open(thread, _CLOSED)

    async def partner(self, thread: str) -> str | None:
        await self.flush()
        with suppress(StoreUnavailable):
            return await self._store.get(key("floor", thread)) or None
        return self._known.get(thread) or None

    async def is_for_bot(self, thread: str, user: str, text: str, *, to_others: bool) -> bool:
        """Whether to take up a message with no mention.

        Once people address each other, the bot needs a mention again. `to_others` says that the
        message mentions, or replies to, someone else.
        """
        partner, text = await self.partner(thread), text.strip()
        if partner is None or (not to_others and _ACKNOWLEDGEMENT.fullmatch(text)):
            return False
        if not to_others and (user == partner or text.endswith("?") or _CARRIES_ON.match(text)):
            return True
        await self.close(thread)
        return False
