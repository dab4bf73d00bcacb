"""Totals of questions, votes, tokens and money. They outlive the records of the runs."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from memory.store import FOREVER, Store, key

MEASURES = ("questions", "failures", "good", "bad", "tokens")
COST_UNIT = Decimal("1e-9")
"""The store adds whole numbers, so `cost` is counted in these."""

_MONTHS = key("usage-months")


class UsageKey(NamedTuple):
    """What one set of totals is about."""

    day: str
    person: str
    channel: str
    source: str


class Usage:
    """Running totals of `MEASURES`, and of any measure by day, person, channel and source."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, about: UsageKey, amounts: Mapping[str, int]) -> None:
        month, amounts = about.day[:7], {name: n for name, n in amounts.items() if n}
        if not amounts:
            return
        fields = {json.dumps([*about, name]): amount for name, amount in amounts.items()}
        await self._store.add_to_fields(key("usage-by-day", month), fields)
        await self._store.add_to_fields(_MONTHS, {month: amounts.get("cost", 0)})
        for name in amounts.keys() & MEASURES:
            await self._store.count(key("usage", name), FOREVER, amounts[name])

    async def totals(self) -> dict[str, int]:
        return {name: int(await self._store.get(key("usage", name)) or 0) for name in MEASURES}

    async def spent(self, day: date) -> Decimal:
        """In that day's month."""
        return int(await self._store.field(_MONTHS, f"{day:%Y-%m}") or 0) * COST_UNIT

    async def since(self, day: date) -> dict[UsageKey, Counter[str]]:
        found: dict[UsageKey, Counter[str]] = defaultdict(Counter)
        for month in await self._store.fields(_MONTHS):
            if month >= day.isoformat()[:7]:
                for name, amount in (await self._store.fields(key("usage-by-day", month))).items():
                    *about, measure = json.loads(name)
                    if about[0] >= day.isoformat():
                        found[UsageKey(*about)][measure] = int(amount)
        return found
