"""One turn of a schedule: run it, post it at most once, and tell someone if that fails."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from bot.adapter import Adapter
from bot.app import App
from bot.outlet import ChannelGone, DeliveryError
from bot.schedule_notices import Messenger
from core.errors import ModelError, SourceUnavailable
from core.reply import Notice, Reply
from core.request import Request
from core.schedules.describing import title
from core.schedules.timing import MOST_COUNTED, Timing, owed_since
from core.text import counted
from memory.records import Progress, Switch, Untold
from memory.schedules import Entry
from memory.store import StoreUnavailable, key

logger = logging.getLogger(__name__)

_LATE = timedelta(minutes=5)
_REMINDER = timedelta(hours=20)
_RETRY_MINUTES = (1, 2, 5, 10)
_CLAIM_SECONDS = 7 * 24 * 3600
_PASSING = (SourceUnavailable, StoreUnavailable, ModelError)


class _Overtaken(Exception):
    """The schedule was deleted or paused, or another process took this turn."""


class ScheduledPost:
    def __init__(
        self, app: App, adapters: Mapping[str, Adapter], entry: Entry, now: datetime
    ) -> None:
        self._app, self._entry, self._now = app, entry, now
        self._schedule = schedule = entry.schedule
        self._messenger = Messenger(app, adapters, schedule)
        self._timing = Timing.of(schedule)
        since = owed_since(entry) or now
        self._slots = [] if entry.is_paused else self._timing.due(since, now)
        earlier = entry.progress or Progress(timing="", done_until=since)
        self._progress = earlier.model_copy(
            update={"timing": self._timing.key, "done_until": since}
        )
        self._name = f"Schedule {schedule.id} ({title(schedule)})"
        # The same for every try, so that a platform which can tell a repeat does.
        self._id = f"schedule:{schedule.id}:{since.timestamp():.0f}"

    async def make(self) -> None:
        try:
            if self._progress.posting:
                await self._in_doubt(self._progress.posting)
            elif self._slots:
                await self._try_posting()
        except _Overtaken:
            return
        untold = self._progress.untold
        untold = tuple(
            [n for n in untold if not await self._messenger.tell_owner(n.text, n.command)]
        )
        is_owed = untold or self._progress.tries
        wait = _RETRY_MINUTES[min(self._progress.tries, len(_RETRY_MINUTES)) - 1]
        retry_at = self._now + timedelta(minutes=wait) if is_owed else None
        await self._note(untold=untold, retry_at=retry_at, turn=self._progress.turn + 1)

    async def _try_posting(self) -> None:
        tripped = self._progress.tripped
        try:
            await self._post()
        except ChannelGone as error:
            await self._note(tripped=tripped, posting=None, done_until=self._now, tries=0)
            await self._pause(str(error))
        except DeliveryError as error:
            # The slot stays owed, however long the platform is down, and becomes the late post.
            await self._note(tripped=tripped, posting=None, tries=self._progress.tries + 1)
            if self._progress.tries > len(_RETRY_MINUTES):
                await self._failed(f"It could not be posted: {error}")
        except (_Overtaken, StoreUnavailable):
            raise
        except Exception:
            logger.exception("Schedule %s failed", self._schedule.id)
            await self._note(posting=None, done_until=self._now, tries=0)
            await self._failed("Something went wrong on my side. An admin can find it in the log.")

    async def _post(self) -> None:
        schedule, before = self._schedule, self._progress
        request = await self._messenger.request()
        request = replace(request, text=f"/schedule run {schedule.id}", id=self._id)
        answer = await self._app.assistant.answer(request)
        self._app.jobs.metrics.ran(answer.run)
        entry = (await self._app.services.schedules.entries()).get(schedule.id)
        if entry != self._entry:
            raise _Overtaken
        if error := answer.run.error:
            may_pass = isinstance(answer.failure, _PASSING) and before.tries < len(_RETRY_MINUTES)
            await self._note(**{"tries": before.tries + 1} if may_pass else self._done)
            await self._failed(error, is_new=not before.tries or not before.failures)
            return
        tripped = bool(answer.run.quality.get("tripped"))
        is_news = schedule.kind != "watch" or tripped != before.tripped
        if is_news and not await self._deliver_once(request, answer.reply, tripped=tripped):
            return
        await self._note(**self._done, failures=0, error="", told_at=None)
        if before.told_at:
            await self._tell_owner(f"{self._name} works again.")
            if schedule.kind == "watch":
                await self._messenger.tell_channel(f"{self._name} works again.")

    async def _deliver_once(self, request: Request, reply: Reply, *, tripped: bool) -> bool:
        # A lease can run out under a process that is still alive. This claim cannot.
        claim = key("schedule-post", self._id, str(self._progress.turn))
        if await self._app.services.store.count(claim, _CLAIM_SECONDS) > 1:
            await self._in_doubt(self._now)
            return False
        await self._note(posting=self._now, tripped=tripped)
        await self._messenger.deliver(request, self._framed(reply))
        return True

    def _framed(self, reply: Reply) -> Reply:
        parts = [*reply.parts, Notice(f"Schedule {self._schedule.id}, {self._timing}.")]
        if self._now - self._slots[0] > _LATE:
            late = f"This is late: it was due {self._timing.shown(self._slots[0])}."
            if (missed := len(self._slots)) > 1:
                count = "many slots" if missed >= MOST_COUNTED else counted(missed, "slot")
                late += f" It stands for {count}, and shows how things are now."
            parts.insert(0, Notice(late, "warning"))
        return replace(reply, parts=tuple(parts))

    async def _in_doubt(self, moment: datetime) -> None:
        """To post it again could post it twice, so a person decides."""
        await self._note(posting=None, done_until=moment, tries=0)
        doubt = (
            f"I was stopped while posting at {self._timing.shown(moment)}, so it may be missing."
        )
        await self._tell_owner(f"{self._name}: {doubt} To post it, say in its channel:", "run")

    async def _failed(self, error: str, *, is_new: bool = True) -> None:
        """The first failure is told at once, and a lasting one again each day."""
        logger.warning("Schedule %s failed: %s", self._schedule.id, error)
        told_at, failures = self._progress.told_at, self._progress.failures + is_new
        await self._note(failures=failures, error=error)
        if told_at and self._now - told_at < _REMINDER:
            return
        times = f" {failures:,} times in a row" if failures > 1 else ""
        failure = f"{self._name} in {self._schedule.channel} failed{times}. {error}"
        await self._tell_owner(f"{failure} I will try again. To stop it:", "pause")
        await self._note(told_at=self._now)
        # Its readers wait for it too, but the cause may be more than they may see.
        await self._messenger.tell_channel(f"{self._name} failed. Its owner or an admin gets why.")

    async def _pause(self, error: str) -> None:
        reason = f"its channel or its owner is gone ({error})"
        logger.warning("Schedule %s is paused: %s", self._schedule.id, reason)
        where = f"{self._name} in {self._schedule.channel}"
        await self._tell_owner(f"{where} is paused: {reason}. To start it again:", "resume")
        switch = Switch(at=self._now, paused=True, reason=reason)
        await self._app.services.schedules.switch(self._schedule.id, switch)
        await self._messenger.tell_channel(f"{self._name} is paused: {reason}.")

    async def _tell_owner(self, text: str, command: str = "") -> None:
        """It is stored first, and sent at the end of this turn or a later one."""
        await self._note(untold=(*self._progress.untold[-2:], Untold(text=text, command=command)))

    @property
    def _done(self) -> dict[str, object]:
        return {"done_until": self._now, "posting": None, "tries": 0}

    async def _note(self, **changes: object) -> None:
        self._progress = self._progress.model_copy(update=changes)
        await self._app.services.schedules.note(self._schedule.id, self._progress)
