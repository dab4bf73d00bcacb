"""Corrections that wait for an admin, and running totals of the bot's use."""

from collections.abc import Mapping

from memory.records import Correction
from memory.store import Store, key

MEASURES = ("questions", "failures", "good", "bad", "tokens")
_CORRECTIONS = key("corrections")
_TOTAL_SECONDS = 100 * 365 * 24 * 3600


class Corrections:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def waiting(self) -> list[Correction]:
        stored = (await self._store.fields(_CORRECTIONS)).values()
        return sorted(map(Correction.model_validate_json, stored), key=lambda each: each.at)

    async def add(self, correction: Correction) -> None:
        await self._store.put_field(_CORRECTIONS, correction.id, correction.model_dump_json())

    async def remove(self, correction_id: str) -> None:
        await self._store.delete_field(_CORRECTIONS, correction_id)


class Usage:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, amounts: Mapping[str, int]) -> None:
        for measure, amount in amounts.items():
            if amount:
                await self._store.count(key("usage", measure), _TOTAL_SECONDS, amount)

    async def totals(self) -> dict[str, int]:
        return {name: int(await self._store.get(key("usage", name)) or 0) for name in MEASURES}
