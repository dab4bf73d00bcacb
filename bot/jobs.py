"""The queue: take a request, run it, deliver the reply once."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from bot.floor import Floor
from bot.metrics import Metrics
from bot.outlet import Outlet
from bot.queue.desk import Desk
from bot.queue.posts import Posts
from core.assistant import Assistant
from core.reply import Reply
from core.request import Request
from core.services import Services
from memory.backlog import Backlog
from memory.store import StoreUnavailable, try_writing

if TYPE_CHECKING:
    from bot.queue.platform_queue import PlatformQueue


class Jobs:
    """Each platform has a queue of its own, so a process takes only what it can deliver."""

    def __init__(self, assistant: Assistant, services: Services, place: str | Path) -> None:
        """`place` is the address of Redis or, without one, the home folder."""
        self._assistant, self._services, self._place = assistant, services, place
        self._posts = Posts(services.store, services.limits.run_days * 24 * 3600)
        self._queues: dict[str, PlatformQueue] = {}
        self._stopping = asyncio.Event()
        self.floor = Floor(services.store)
        self.metrics = Metrics()

    def register(self, platform: str, outlet_for: Callable[[Request], Outlet]) -> None:
        """Starts work on the platform's queue, with whatever an earlier process left in it."""
        # Docket is slow to import, and a shell command needs none of it.
        from bot.queue.platform_queue import PlatformQueue

        limits = self._services.limits
        desk = Desk(
            platform=platform,
            assistant=self._assistant,
            outlet_for=outlet_for,
            backlog=Backlog(self._services.store, platform),
            floor=self.floor,
            posts=self._posts,
            metrics=self.metrics,
            takeover_seconds=limits.takeover_seconds,
            stopping=self._stopping,
        )
        self._queues[platform] = PlatformQueue(desk, limits, self._place)

    async def submit(self, request: Request) -> bool:
        """Whether it may be acknowledged: it is stored, or has its reply.

        Otherwise this process is still at its reply, which a crash would lose.
        """
        return await self._queues[request.platform].submit(request)

    async def deliver(self, outlet: Outlet, reply: Reply) -> None:
        await self._posts.deliver(outlet, reply)

    async def completions(
        self, request: Request, command: str, field: str, typed: str
    ) -> list[tuple[str, str]]:
        """Labels and values for a command's `source` or `argument`. Quick, and never raises."""
        return await self._assistant.completions(request, command, field, typed)

    async def problem(self) -> str | None:
        """Why no request should be sent here now."""
        return "The process is stopping." if self._stopping.is_set() else await self.store_problem()

    async def store_problem(self) -> str | None:
        try:
            await try_writing(self._services.store)
        except StoreUnavailable as error:
            return str(error)
        return None

    async def lengths(self) -> dict[str, int]:
        return {name: len(await each.backlog.tickets()) for name, each in self._queues.items()}

    async def wait_until_broken(self) -> None:
        """Raises the fault that ended a queue's work. No outage does."""
        tasks = [queue.dispatcher.task for queue in self._queues.values()]
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()

    async def drain(self) -> None:
        """Until every request that was submitted here has its reply."""
        for queue in self._queues.values():
            await queue.drain()

    async def stop(self) -> None:
        """Finish the turns under way. The others stay stored, for whichever process comes next."""
        if not self._stopping.is_set():
            self._stopping.set()
            await asyncio.gather(*(queue.stop() for queue in self._queues.values()))
            await self.floor.settle()
