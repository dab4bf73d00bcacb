"""One turn of a schedule: run it, post it at most once, and tell someone if that fails."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.adapter import Adapter
from bot.app import App
from bot.outlet import ChannelGone, DeliveryError
from core.reply import Notice, Reply
from core.request import Request
from core.schedules.describing import title
from core.schedules.timing import Timing
from core.text import counted
from memory.records import Progress, Switch
from memory.schedules import Entry

logger = logging.getLogger(__name__)

RECORDED_ONLY = ("terminal", "http")
_LATE = timedelta(minutes=5)
_REMINDER = timedelta(hours=20)
_RETRY_MINUTES = (1, 2, 5, 10)
# Stands for an owner who is not on the platform, and so has no rights beyond the channel's.
_NOBODY = "0"


class ScheduledPost:
    def __init__(
        self,
        app: App,
        adapters: Mapping[str, Adapter],
        entry: Entry,
        since: datetime,
        now: datetime,
    ) -> None:
        self._app, self._adapters, self._now = app, adapters, now
        self._schedule = schedule = entry.schedule
        self._timing = Timing.of(schedule)
        self._slots = self._timing.due(since, now)
        self._progress = entry.progress or Progress(timing=self._timing.key, done_until=since)
        self._platform = schedule.channel.partition(":")[0]
        self._name = f"Schedule {schedule.id} ({title(schedule)})"
        # The same for every try, so that a platform which can tell a repeat does.
        self._id = f"schedule:{schedule.id}:{since.timestamp():.0f}"

    async def make(self) -> None:
        if slot := self._progress.posting:
            # To post it again could post it twice, so a person decides.
            doubt = (
                f"I was stopped while posting for {self._timing.shown(slot)}, so it may be missing."
            )
            await self._note(posting=None, done_until=slot, tries=0, retry_at=None)
            await self._tell_owner(
                f"{self._name}: {doubt} To post it now:", f"run {self._schedule.id}"
            )
            return
        try:
            await self._post()
        except ChannelGone as error:
            await self._pause(str(error))
        except DeliveryError as error:
            await self._retry(str(error))
        except Exception:
            logger.exception("Schedule %s failed", self._schedule.id)
            await self._retry("Something went wrong on my side; the log has it.")

    async def _post(self) -> None:
        schedule, progress = self._schedule, self._progress
        request = replace(await self._request(), text=f"/schedule run {schedule.id}", id=self._id)
        answer = await self._app.assistant.answer(request)
        if error := answer.run.error:
            await self._failed(error, request)
            return
        tripped = bool(answer.run.quality.get("tripped"))
        if schedule.kind != "watch" or tripped != progress.tripped:
            await self._note(posting=self._now)
            await self._deliver(request, self._framed(answer.reply))
        await self._finish(tripped=tripped, failures=0, error="", told_at=None)
        if progress.told_at:
            await self._tell_owner(f"{self._name} works again.")

    async def _request(self) -> Request:
        channel, owner = self._schedule.channel, self._schedule.owner
        if self._platform in RECORDED_ONLY:
            user = owner or f"{self._platform}:{_NOBODY}"
            return Request(text="", channel=channel, user=user, unprompted=True)
        if not (owner and owner.startswith(f"{self._platform}:")):
            owner = f"{self._platform}:{_NOBODY}"
        return await self._adapters[self._platform].request_in(channel, owner)

    async def _deliver(self, request: Request, reply: Reply) -> None:
        if adapter := self._adapters.get(request.platform):
            await self._app.jobs.deliver(adapter.outlet(request), reply)

    def _framed(self, reply: Reply) -> Reply:
        parts = [*reply.parts, Notice(f"Schedule {self._schedule.id}, {self._timing}.")]
        if self._slots and self._now - self._slots[0] > _LATE:
            late = f"This is late: it was due {self._timing.shown(self._slots[0])}."
            if (missed := len(self._slots)) > 1:
                count = "many slots" if missed >= 1_000 else counted(missed, "slot")
                late += f" It stands for {count}, and shows how things are now."
            parts.insert(0, Notice(late, "warning"))
        buttons = tuple(button for button in reply.buttons if button != "schedule")
        return replace(reply, parts=tuple(parts), buttons=buttons)

    async def _failed(self, error: str, request: Request | None = None) -> None:
        """The first failure is told at once, and a lasting one again each day."""
        told_at, failures = self._progress.told_at, self._progress.failures + 1
        logger.warning("Schedule %s failed: %s", self._schedule.id, error)
        await self._finish(failures=failures, error=error)
        if told_at and self._now - told_at < _REMINDER:
            return
        times = f" {failures:,} times in a row" if failures > 1 else ""
        is_told = await self._tell_owner(
            f"{self._name} in {self._schedule.channel} failed{times}. {error} "
            "I will try again at its next time. To stop it:",
            f"pause {self._schedule.id}",
        )
        if request and not request.direct:
            # Its readers wait for it too. The cause may be more than they may see.
            whom = "I have told its owner why." if is_told else "An admin can find why in my log."
            with suppress(DeliveryError):
                notice = Notice(f"{self._name} failed. {whom}", "error")
                await self._deliver(replace(request, id=f"{self._id}:failed"), Reply((notice,)))
                is_told = True
        if is_told:
            await self._note(told_at=self._now)

    async def _retry(self, error: str) -> None:
        tries = self._progress.tries
        if tries >= len(_RETRY_MINUTES):
            await self._failed(f"It could not be posted: {error}")
            return
        logger.warning(
            "Schedule %s was not posted, and will be again: %s", self._schedule.id, error
        )
        retry_at = self._now + timedelta(minutes=_RETRY_MINUTES[tries])
        await self._note(posting=None, tries=tries + 1, retry_at=retry_at)

    async def _pause(self, error: str) -> None:
        reason = f"its channel or its owner is gone ({error})"
        logger.warning("Schedule %s is paused: %s", self._schedule.id, reason)
        switch = Switch(at=self._now, paused=True, reason=reason)
        await self._app.services.schedules.switch(self._schedule.id, switch)
        await self._finish()
        await self._tell_owner(
            f"{self._name} in {self._schedule.channel} is paused: {reason}. To start it again:",
            f"resume {self._schedule.id}",
        )
        # It may be the owner who is gone, and then the channel can still hear of it.
        with suppress(DeliveryError):
            nobody = f"{self._platform}:{_NOBODY}"
            request = await self._adapters[self._platform].request_in(
                self._schedule.channel, nobody
            )
            notice = Notice(f"{self._name} is paused: {reason}.", "warning")
            await self._deliver(replace(request, id=f"{self._id}:paused"), Reply((notice,)))

    async def _finish(self, **changes: object) -> None:
        await self._note(done_until=self._now, posting=None, tries=0, retry_at=None, **changes)

    async def _note(self, **changes: object) -> None:
        self._progress = self._progress.model_copy(update={"timing": self._timing.key, **changes})
        await self._app.services.schedules.note(self._schedule.id, self._progress)

    async def _tell_owner(self, text: str, command: str = "") -> bool:
        """Or else the first admin who can be reached."""
        for person in filter(None, (self._schedule.owner, *self._app.services.access.admins)):
            if adapter := self._adapters.get(person.partition(":")[0]):
                with suppress(DeliveryError):
                    request = await adapter.request_in(person, person)
                    advice = f" {request.command_prefix}schedule {command}" if command else ""
                    request = replace(request, id=f"{self._id}:told:{len(text)}")
                    await self._deliver(request, Reply((Notice(text + advice, "warning"),)))
                    return True
        logger.error("Nobody could be told: %s", text)
        return False
