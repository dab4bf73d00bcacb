"""Work that goes on between questions, which wait for it only briefly."""

import asyncio
import logging
import time
from collections.abc import Coroutine

log = logging.getLogger(__name__)


class Background:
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
