"""The end of a process that runs for good: what brings it about, and what is finished first."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress

from bot.jobs import Jobs

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
DRAIN_SECONDS = 60
_LAST_SECOND = 85


async def until_signalled(process: Coroutine[None, None, None]) -> None:
    """The first signal lets answers finish. A second ends the process, and leaves them queued."""
    loop = asyncio.get_running_loop()
    running = asyncio.create_task(process)

    def stop() -> None:
        # Cancelling, unlike a flag, also ends a start that is stuck on the network.
        running.cancel()
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # Whatever is stuck by then, the alarm ends the process.
        signal.alarm(_LAST_SECOND)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, stop)
    try:
        await running
    except asyncio.CancelledError:
        if (this := asyncio.current_task()) and this.cancelling():
            raise
    finally:
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
    logger.info("Stopped")


async def first_of(waits: list[Coroutine[None, None, None]]) -> None:
    tasks = [asyncio.create_task(each) for each in waits]
    try:
        await next(asyncio.as_completed(tasks))
    finally:
        for task in tasks:
            task.cancel()


class Drain:
    """A limited time for answering what this process has taken. The rest stays in the queue."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._deadline = 0.0

    def begin(self) -> None:
        logger.info("Stopping, once the answers under way are delivered")
        self._deadline = asyncio.get_running_loop().time() + DRAIN_SECONDS

    async def finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                # Nothing leaves the queue while its store is down.
                if not await self._jobs.store_problem():
                    await self._jobs.drain()
