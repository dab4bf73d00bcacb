"""What is worked out in the background and kept in the store. Losing it costs only time."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from memory.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

Content = TypeVar("Content", bound=BaseModel)

_KEPT_SECONDS = 30 * 24 * 3600


class StoredCache(Generic[Content]):
    """One entry in the store, whose content can be worked out again if it is lost."""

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


class BackgroundTask:
    """One task at a time."""

    def __init__(self) -> None:
        self._task: asyncio.Task[None] | None = None
        self._awaited_until = 0.0

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def is_awaited(self) -> bool:
        return time.monotonic() < self._awaited_until

    def start(self, work: Coroutine[None, None, None], patience: float) -> None:
        """Questions wait for it during its first `patience` seconds, and never after."""
        self._awaited_until = time.monotonic() + patience
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(_log_failure)

    async def wait_briefly(self) -> None:
        if self._task and self.is_running and self.is_awaited:
            await asyncio.wait([self._task], timeout=self._awaited_until - time.monotonic())

    async def finish(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
        await self.finish()


def _log_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("Indexing failed", exc_info=error)
