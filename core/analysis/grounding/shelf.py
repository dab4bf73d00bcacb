"""One entry of the store that holds what can be worked out again, so losing it only costs time."""

import asyncio
import logging
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from memory.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

Content = TypeVar("Content", bound=BaseModel)

_KEPT_SECONDS = 30 * 24 * 3600


class Shelf(Generic[Content]):
    def __init__(self, store: Store | None, key: str, form: type[Content]) -> None:
        self._store = store
        self._key = key
        self._form = form

    async def load(self) -> Content | None:
        try:
            text = await self._store.get(self._key) if self._store else None
            return await asyncio.to_thread(self._form.model_validate_json, text) if text else None
        except StoreUnavailable as error:
            log.info("%s is worked out anew: %s", self._key, error)
        except ValidationError:
            log.info("%s is worked out anew: another version wrote it", self._key)
        return None

    async def save(self, content: Content) -> bool:
        """False if the store is down."""
        if self._store is None:
            return True
        text = await asyncio.to_thread(content.model_dump_json)
        try:
            await self._store.put(self._key, text, _KEPT_SECONDS)
        except StoreUnavailable as error:
            log.info("%s is kept only in memory: %s", self._key, error)
            return False
        return True
