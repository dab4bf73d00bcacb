"""One more producer of requests: it takes each schedule's turn when that is due.

Any number of processes may run one. The store gives a turn to one of them, for as long as that
one lives.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from bot.adapter import Adapter
from bot.app import App
from bot.scheduled_post import ScheduledPost
from core.schedules.keeping import RECORDED_ONLY
from core.schedules.timing import Timing, owed_since
from memory.schedules import Entry
from memory.store import StoreUnavailable, key

logger = logging.getLogger(__name__)

_TICK_SECONDS = 5
_LEASE_SECONDS = 90
_POSTS_AT_ONCE = 8


class Scheduler:
    def __init__(
        self,
        app: App,
        adapters: Mapping[str, Adapter],
        lease_seconds: float = _LEASE_SECONDS,
    ) -> None:
        self._app = app
        self._adapters = adapters
        self._now = app.services.clock
        self._lease_seconds = lease_seconds
        self._turns: dict[str, asyncio.Task[None]] = {}
        self._room = asyncio.Semaphore(_POSTS_AT_ONCE)

    async def run(self) -> None:
        """Until it is cancelled. Whatever goes wrong, the next tick comes."""
        last_fault = ""
        while True:
            try:
                await self.tick()
                last_fault = ""
            except Exception as error:
                if repr(error) != last_fault:
                    is_bug = not isinstance(error, StoreUnavailable)
                    logger.error("Schedules will be posted late. %s", error, exc_info=is_bug)
                last_fault = repr(error)
            await asyncio.sleep(_TICK_SECONDS)

    async def tick(self) -> None:
        """Start the turns that are due. A slow one holds up no other."""
        entries = await self._app.services.schedules.entries()
        failing = sum(bool(each.progress and each.progress.failures) for each in entries.values())
        self._app.jobs.metrics.failing_schedules.set(failing)
        for schedule_id, entry in entries.items():
            if schedule_id not in self._turns and self._needs_turn(entry):
                self._turns[schedule_id] = asyncio.create_task(self._turn(entry))

    async def drain(self) -> None:
        while self._turns:
            await asyncio.wait(self._turns.values())

    def _needs_turn(self, entry: Entry) -> bool:
        now, since, progress = self._now(), owed_since(entry), entry.progress
        if since is None:
            # It is noted even by a process that cannot post it, so that it can become overdue.
            return True
        platform = entry.schedule.channel.partition(":")[0]
        if not (platform in self._adapters or platform in RECORDED_ONLY):
            return False
        if progress and progress.tries and now < (progress.retry_at or now):
            return False
        if progress and (
            progress.posting or (progress.untold and now >= (progress.retry_at or now))
        ):
            return True
        slot = next(Timing.of(entry.schedule).after(since), None)
        return not entry.is_paused and slot is not None and slot <= now

    async def _turn(self, entry: Entry) -> None:
        try:
            async with self._room:
                await self._take(entry)
        except Exception:
            logger.exception("Schedule %s failed, and will be tried again", entry.schedule.id)
        finally:
            del self._turns[entry.schedule.id]

    async def _take(self, seen: Entry) -> None:
        services, schedule, progress = self._app.services, seen.schedule, seen.progress
        turn = str(progress.turn if progress else 0)
        lease = key("schedule-turn", schedule.id, str(schedule.created), turn)
        if await services.store.count(lease, self._lease_seconds) > 1:
            return
        entry = (await services.schedules.entries()).get(schedule.id)
        if entry is None or entry.progress != progress or not self._needs_turn(entry):
            return
        renewing = asyncio.create_task(self._renew(lease))
        try:
            await ScheduledPost(self._app, self._adapters, entry, self._now()).make()
        finally:
            renewing.cancel()

    async def _renew(self, lease: str) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 4)
            with suppress(StoreUnavailable):
                await self._app.services.store.put(lease, "1", self._lease_seconds)
