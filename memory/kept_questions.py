"""The questions that admins have verified, by source. They do not expire."""

from functools import lru_cache

from memory.records import KeptQuestion
from memory.store import Store, key


class KeptQuestions:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, source: str) -> list[KeptQuestion]:
        """Newest first."""
        stored = await self._store.fields(key("verified", source))
        return sorted(map(_parsed, stored.values()), key=lambda kept: kept.at, reverse=True)

    async def keep(self, source: str, kept: KeptQuestion) -> None:
        await self._store.put_field(key("verified", source), kept.id, kept.model_dump_json())

    async def remove(self, source: str, kept_id: str) -> None:
        await self._store.delete_field(key("verified", source), kept_id)


# Every question reads them all.
@lru_cache(maxsize=10_000)
def _parsed(stored: str) -> KeptQuestion:
    return KeptQuestion.model_validate_json(stored)
