"""Connects a process to its chat platforms. One that cannot be reached holds up no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.adapters.adapter import Adapter
from bot.queue.sender import PlatformDown
from bot.queue.submit import RequestQueue
from core.types.errors import ThreadqueryError

logger = logging.getLogger(__name__)

# The start waits this long for a platform's first response, so that a bad token can stop it.
_FIRST_TRY_SECONDS = 10
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0

_Step = Callable[[Adapter], Awaitable[None]]


class Connections:
    """The chat platforms of one process, and the state of each connection.

    A platform is connected in two steps: `log_in`, after which the process can post, and for
    `serve` also `start_receiving`. Each step raises if a platform rejects its token at once. If
    the platform cannot be reached, the step returns and goes on trying in the background.
    """

    def __init__(self, adapters: list[Adapter], queue: RequestQueue, *, listens: bool) -> None:
        self.adapters = adapters
        self.logged_in: dict[str, Adapter] = {}
        self.working: list[str] = []
        """The platforms that have passed all their steps."""
        self._queue, self._listens = queue, listens
        self._latest_step: dict[str, asyncio.Task[None]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._failures: dict[str, str] = {}

    async def log_in(self) -> None:
        async def step(adapter: Adapter) -> None:
            await adapter.log_in()
            self._queue.register(adapter.platform, adapter.sender)
            self.logged_in[adapter.platform] = adapter
            if not self._listens:
                self._note_working(adapter)

        await self._on_each(step)

    async def start_receiving(self) -> None:
        async def step(adapter: Adapter) -> None:
            await adapter.start()
            self._note_working(adapter)

        for adapter in self.adapters:
            self._queue.metrics.connected.labels(adapter.platform).set_function(
                adapter.is_connected
            )
        await self._on_each(step)

    def start_problem(self) -> str | None:
        """Names each platform that this process has not connected to yet, with the cause."""
        names = [each.platform for each in self.adapters if each.platform not in self.working]
        lines = (f"{n.title()} is not connected yet. {self._failures.get(n, '')}" for n in names)
        return " ".join(map(str.strip, lines)) or None

    def connection_problem(self) -> str | None:
        """Names each platform whose messages do not arrive at the moment."""
        down = [each for each in self.adapters if self._listens and not each.is_connected()]
        return " ".join(f"{each.platform.title()} is not connected." for each in down) or None

    async def wait_until_all_lost(self) -> None:
        """Raises once every platform needs a restart. With no platform, it waits for ever."""
        if not self.adapters:
            await asyncio.Event().wait()
        await asyncio.gather(*map(self._wait_until_lost, self.adapters))
        raise ThreadqueryError("No platform is connected any more. The log above says why.")

    async def stop_trying(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def stop_receiving(self) -> None:
        await self.stop_trying()
        for adapter in self.adapters:
            await adapter.stop_receiving()

    async def _on_each(self, step: _Step) -> None:
        first_tries = []
        for adapter in self.adapters:
            earlier, tried = self._latest_step.get(adapter.platform), asyncio.Event()
            task = asyncio.create_task(self._keep_trying(step, adapter, earlier, tried))
            self._latest_step[adapter.platform] = task
            self._tasks.append(task)
            if earlier is None or earlier.done():
                first_tries.append(tried)
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_TRY_SECONDS):
                for tried in first_tries:
                    await tried.wait()
        for task in self._latest_step.values():
            if task.done():
                task.result()

    async def _keep_trying(
        self, step: _Step, adapter: Adapter, earlier: Awaitable[None] | None, tried: asyncio.Event
    ) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                if earlier is not None:
                    await earlier
                return await step(adapter)
            except PlatformDown as error:
                self._failures[adapter.platform] = str(error)
                logger.warning("%s Trying again in %.0f s.", error, pause)
            finally:
                tried.set()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _note_working(self, adapter: Adapter) -> None:
        self.working.append(adapter.platform)
        if self._failures.pop(adapter.platform, None):
            logger.info("%s is connected now", adapter.platform.title())

    async def _wait_until_lost(self, adapter: Adapter) -> None:
        try:
            await asyncio.shield(self._latest_step[adapter.platform])
        except ThreadqueryError as error:
            self._failures[adapter.platform] = str(error)
            logger.critical("%s needs a restart. %s", adapter.platform.title(), error)
            return
        await (adapter.wait_until_lost() if self._listens else asyncio.Event().wait())
