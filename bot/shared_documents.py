"""Makes sure that all processes on one Redis keep their documents in the same place.

Any of them may get any question. One with a knowledge graph of its own would answer that there
are no documents.
"""

import asyncio
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from bot.settings import Settings
from core.errors import SettingsError
from memory.store import Store, StoreUnavailable, key

_NEO4J = "neo4j"
# The lease is held while a `serve` runs. The field stays, for a worker that starts without one.
_LEASE = key("documents", "lease")
_FIELD = (key("documents", "place"), "serve")


class SharedDocuments:
    """`serve` records in Redis where its documents are, and other processes compare theirs."""

    def __init__(self, store: Store, settings: Settings, *, is_worker: bool) -> None:
        self._store, self._settings, self._is_worker = store, settings, is_worker
        # Two machines may know one Neo4j by different addresses, so those are not compared.
        is_in_home = settings.redis_url is not None and settings.knowledge_url is None
        self._place = _home_id(settings.home) if is_in_home else _NEO4J

    async def check(self) -> None:
        """Raises `SettingsError` if they differ. While Redis is down, it cannot tell."""
        if self._settings.redis_url is None:
            return
        with suppress(StoreUnavailable):
            if self._is_worker:
                if await self._store.field(*_FIELD) not in (None, self._place):
                    raise self._refusal("If you have just changed that, restart `serve` first.")
            elif await self._store.claim(_LEASE, self._place, self._lease_seconds):
                await self._store.put_field(*_FIELD, self._place)
            else:
                raise self._refusal(
                    "If you have just changed that, stop the other `serve`, and start this one "
                    f"{self._lease_seconds:g} seconds later."
                )

    async def keep_checking(self) -> None:
        """For a worker that started before `serve` did, or while Redis was down."""
        while True:
            await asyncio.sleep(self._lease_seconds / 4)
            await self.check()

    async def release(self) -> None:
        if self._settings.redis_url is not None and not self._is_worker:
            with suppress(StoreUnavailable):
                await self._store.release(_LEASE, self._place)

    @property
    def _lease_seconds(self) -> float:
        return self._settings.limits.takeover_seconds

    def _refusal(self, after_a_change: str) -> SettingsError:
        here = "at KNOWLEDGE_URL" if self._place == _NEO4J else f"in {self._settings.home}"
        return SettingsError(
            f"This process keeps its documents {here}, but a `threadquery serve` on the same Redis "
            "keeps them elsewhere, so each would miss the other's. Set KNOWLEDGE_URL to the same "
            "Neo4j for every process, or run them all on one machine with the same "
            f"THREADQUERY_HOME. {after_a_change}"
        )


def _home_id(home: Path) -> str:
    """A random name, because folders on two machines can have the same path."""
    path = home / "id"
    with FileLock(home / "id.lock"):
        if not path.exists():
            path.write_text(uuid4().hex, encoding="ascii")
        return path.read_text(encoding="ascii")
