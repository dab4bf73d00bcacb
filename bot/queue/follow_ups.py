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
        self._giving: set[asyncio.Task[None]] = set()

    async def give(self, thread: str, user: str) -> None:
        self._known[thread] = user
        with suppress(StoreUnavailable):
            await self._store.put(key("floor", thread), user, _OPEN_SECONDS)

    def give_soon(self, thread: str, user: str) -> None:
        """Without holding up an acknowledgement."""
        giving = asyncio.create_task(self.give(thread, user))
        self._giving.add(giving)
        giving.add_done_callback(self._giving.discard)

    async def settle(self) -> None:
        if self._giving:
            await asyncio.wait(self._giving)

    async def close(self, thread: str) -> None:
        await self.give(thread, _CLOSED)

    async def holder(self, thread: str) -> str | None:
        await self.settle()
        with suppress(StoreUnavailable):
            return await self._store.get(key("floor", thread)) or None
        return self._known.get(thread) or None

    async def is_for_bot(self, thread: str, user: str, text: str, *, to_others: bool) -> bool:
        """Whether to take up a message with no mention. Once people talk, it takes a mention again.

        `to_others` says that it mentions, or replies to, someone else.
        """
        holder, text = await self.holder(thread), text.strip()
        if holder is None or (not to_others and _ACKNOWLEDGEMENT.fullmatch(text)):
            return False
        if not to_others and (user == holder or text.endswith("?") or _CARRIES_ON.match(text)):
            return True
        await self.close(thread)
        return False
