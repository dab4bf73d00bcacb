"""Each channel's recent turns, bounded and expiring."""

from datetime import UTC, datetime, timedelta

from memory.records import Turn
from memory.store import Store, key


class Conversations:
    def __init__(self, store: Store, *, turns: int, lifetime: timedelta) -> None:
        self._store = store
        self._turns = turns
        self._lifetime = lifetime

    async def history(self, channel: str, thread: str | None) -> list[Turn]:
        """The thread's own turns or, for a new thread, the channel's latest. Oldest first."""
        own = await self.of_thread(channel, thread) if thread else []
        return own or await self._read(key("turns", channel))

    async def of_thread(self, channel: str, thread: str) -> list[Turn]:
        return await self._read(key("turns", channel, thread))

    async def remember(self, channel: str, thread: str | None, turn: Turn) -> None:
        names = [key("turns", channel), *([key("turns", channel, thread)] if thread else [])]
        for name in names:
            await self._store.append(
                name, turn.model_dump_json(), self._turns, self._lifetime.total_seconds()
            )

    async def forget(self, channel: str) -> None:
        await self._store.delete_under(key("turns", channel))

    async def _read(self, name: str) -> list[Turn]:
        # Redis expires a list as a whole, so a busy channel's old turns are dropped here.
        oldest = datetime.now(UTC) - self._lifetime
        turns = map(Turn.model_validate_json, await self._store.items(name))
        return [turn for turn in turns if turn.at > oldest]
