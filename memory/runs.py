"""The record of every run."""

from collections.abc import AsyncIterator
from datetime import timedelta

from memory.records import Run
from memory.store import Store, key


class Runs:
    def __init__(self, store: Store, *, listed: int, lifetime: timedelta) -> None:
        self._store = store
        self._listed = listed
        self._seconds = lifetime.total_seconds()

    async def record(self, run: Run, channel: str) -> None:
        """Keep a run, listed under `channel`: a private one is not listed where it was asked."""
        await self._store.put(key("run", run.id), run.model_dump_json(), self._seconds)
        for listing in (key("runs", channel), key("runs")):
            await self._store.append(listing, run.id, self._listed, self._seconds)

    async def get(self, run_id: str) -> Run | None:
        stored = await self._store.get(key("run", run_id))
        return None if stored is None else Run.model_validate_json(stored)

    async def newest(self, channel: str | None = None) -> AsyncIterator[Run]:
        """The runs of one channel, or of all."""
        listing = key("runs") if channel is None else key("runs", channel)
        for run_id in reversed(await self._store.items(listing)):
            if run := await self.get(run_id):
                yield run
