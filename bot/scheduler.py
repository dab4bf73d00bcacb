"""Runs schedules and watches when they are due, and delivers their posts at least once.

A slot is one time at which a schedule is due. A turn is one attempt at everything that a schedule
owes: its post, and its notices about failures and pauses.

Any number of processes may run a scheduler. A lease in the store gives each turn to one of them.
A post or notice is marked as done only after the platform has taken it, so after a crash the next
turn sends it again.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.adapters.adapter import Adapter
from bot.adapters.http.models import request_in
from bot.adapters.http.page_conversation import PAGE_USER, Conversation
from bot.app.wiring import App
from bot.queue.sender import ChannelGone, DeliveryError
from bot.reminders import remind_admins
from core.schedules.dates import has_outdated_dates
from core.schedules.timing import MOST_COUNTED, OUTDATED_DATES, Timing, owed_since, title
from core.types.errors import ModelError, SourceUnavailable
from core.types.reply import Notice, Part, Reply
from core.types.request import Request
from core.types.text import counted
from memory.records import PauseState, PendingNotice, Schedule, ScheduleProgress
from memory.repositories import ScheduleEntry
from memory.store import StoreUnavailable, key

logger = logging.getLogger(__name__)

_TICK_SECONDS = 5
_LEASE_SECONDS = 90
_TURNS_AT_ONCE = 8
_LATE = timedelta(minutes=5)
_REMINDER = timedelta(hours=20)
_RETRY_MINUTES = (1, 2, 5, 10)
# Each try at a report can cost tokens, so later tries are rarer, and end if the model is at fault.
_REPORT_RETRY_MINUTES = (*_RETRY_MINUTES, 60)
_MODEL_RETRIES = 28
_HOW_TO_UPDATE = (
    "This version does not shift dates, because that could give wrong numbers. To have the model "
    "rewrite the query, say this in that channel, or follow it with a query of your own:"
)
# A user id that no access rule names, so the run has only the channel's rights.
_NOBODY = "0"


class Scheduler:
    """Polls the store, and starts a turn for each schedule that owes a post or a notice."""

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
        self._capacity = asyncio.Semaphore(_TURNS_AT_ONCE)

    async def run(self) -> None:
        """Tick until cancelled. An error is logged once, and does not stop the ticks."""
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
        """Start the turns that are due, each in its own task."""
        entries = await self._app.services.schedules.entries()
        failing = sum(bool(each.progress and each.progress.failures) for each in entries.values())
        self._app.queue.metrics.failing_schedules.set(failing)
        for schedule_id, entry in entries.items():
            if schedule_id not in self._turns and self._needs_turn(entry):
                self._turns[schedule_id] = asyncio.create_task(self._turn(entry))
        await remind_admins(self._app, self._adapters)

    async def drain(self) -> None:
        """Wait for the turns that have started."""
        while self._turns:
            await asyncio.wait(self._turns.values())

    def _needs_turn(self, entry: ScheduleEntry) -> bool:
        now, since, progress = self._now(), owed_since(entry), entry.progress
        if since is None:
            # Any process records the start of a new schedule, so that it can show as overdue.
            return True
        platform = self._app.services.platform_of(entry.schedule.channel)
        if platform.is_chat and platform.name not in self._adapters:
            return False
        may_retry = not (progress and progress.retry_at and now < progress.retry_at)
        if progress and progress.tries and not may_retry:
            return False
        if progress and progress.untold and may_retry:
            return True
        if entry.is_paused:
            return False
        slot = next(Timing.of(entry.schedule).after(since), None)
        return (slot is not None and slot <= now) or has_outdated_dates(entry.schedule)

    async def _turn(self, entry: ScheduleEntry) -> None:
        try:
            async with self._capacity:
                await self._run_with_lease(entry)
        except Exception:
            logger.exception("Schedule %s failed, and will be tried again", entry.schedule.id)
        finally:
            del self._turns[entry.schedule.id]

    async def _run_with_lease(self, seen: ScheduleEntry) -> None:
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
            with suppress(_Superseded):
                await _Turn(self._app, self._adapters, entry, self._now()).run()
        finally:
            renewing.cancel()

    async def _renew(self, lease: str) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 4)
            with suppress(StoreUnavailable):
                await self._app.services.store.put(lease, "1", self._lease_seconds)


class Messenger:
    """Sends a schedule's posts and notices to its channel or its owner."""

    def __init__(self, app: App, adapters: Mapping[str, Adapter], schedule: Schedule) -> None:
        self._app, self._adapters, self._schedule = app, adapters, schedule
        self._platform = schedule.channel.partition(":")[0]
        self._conversation = Conversation.of_channel(app.services, schedule.channel)

    async def request(self, *, as_owner: bool = True) -> Request:
        """An empty request in the schedule's channel, with today's facts about who reads it."""
        channel, owner = self._schedule.channel, self._schedule.owner
        # One that a program made in the same thread keeps that caller's rights.
        if self._conversation and owner == PAGE_USER:
            return replace(self._conversation.request(), unprompted=True)
        if not (as_owner and owner and owner.startswith(f"{self._platform}:")):
            owner = f"{self._platform}:{_NOBODY}"
        if of_caller := request_in(channel):
            return replace(of_caller, unprompted=True)
        if not self._app.services.platform_of(channel).is_chat:
            return Request(text="", channel=channel, user=owner, unprompted=True)
        return await self._adapters[self._platform].request_in(channel, owner)

    async def deliver(self, request: Request, reply: Reply) -> None:
        if adapter := self._adapters.get(request.platform):
            await self._app.queue.deliver(adapter.sender(request), reply)
        elif self._conversation:
            await self._conversation.post(request.id, reply)

    async def notify(self, notice: PendingNotice) -> bool:
        """False if it was not delivered, and a later try may succeed."""
        try:
            return await (self._tell_channel if notice.for_channel else self._tell_owner)(notice)
        except Exception:
            # One broken notice must not hold up the others, or the next post.
            logger.exception("A notice of schedule %s failed", self._schedule.id)
            return False

    async def _tell_channel(self, notice: PendingNotice) -> bool:
        try:
            await self.deliver(await self.request(as_owner=False), _warning(notice.text))
        except DeliveryError as error:
            logger.warning("%s could not be told: %s", self._schedule.channel, error)
            return isinstance(error, ChannelGone)
        return True

    async def _tell_owner(self, notice: PendingNotice) -> bool:
        """If the owner cannot be reached, tell the first admin who can."""
        if self._conversation:
            await self.deliver(request := await self.request(), self._advice(notice, request))
            return True
        is_final = True
        for person in filter(None, (self._schedule.owner, *self._app.services.access.admins)):
            if adapter := self._adapters.get(person.partition(":")[0]):
                try:
                    request = await adapter.request_in(person, person)
                    await self.deliver(request, self._advice(notice, request))
                except DeliveryError as error:
                    is_final &= isinstance(error, ChannelGone)
                else:
                    return True
        logger.error("Nobody could be told: %s", notice.text)
        return is_final

    def _advice(self, notice: PendingNotice, request: Request) -> Reply:
        command = f" {request.command_prefix}schedule {notice.command} {self._schedule.id}"
        return _warning(notice.text + command * bool(notice.command))


def _warning(text: str) -> Reply:
    return Reply((Notice(text, "warning"),))


class _Superseded(Exception):
    """During the run, the schedule was changed or deleted, or another process took the turn."""


class _Turn:
    """One attempt at a schedule's post and notices.

    Each outcome is saved in one write together with its notices, so that a crash cannot keep the
    outcome and lose the notices.
    """

    def __init__(
        self, app: App, adapters: Mapping[str, Adapter], entry: ScheduleEntry, now: datetime
    ) -> None:
        self._app, self._entry, self._now = app, entry, now
        self._schedule = schedule = entry.schedule
        self._messenger = Messenger(app, adapters, schedule)
        self._timing = Timing.of(schedule)
        since = owed_since(entry) or now
        self._slots = [] if entry.is_paused else self._timing.due(since, now)
        earlier = entry.progress or ScheduleProgress(timing="", done_until=since)
        self._progress = earlier.model_copy(
            update={"timing": self._timing.key, "done_until": since}
        )
        self._name = f"Schedule {schedule.id} ({title(schedule)})"
        # Every try has the same id, which lets Discord drop a repeated post.
        self._id = f"schedule:{schedule.id}:{since.timestamp():.0f}"

    async def run(self) -> None:
        if has_outdated_dates(self._schedule) and not self._entry.is_paused:
            await self._pause(OUTDATED_DATES, _HOW_TO_UPDATE)
        elif self._slots:
            await self._try_posting()
        left = tuple([n for n in self._progress.untold if not await self._messenger.notify(n)])
        tries = self._progress.tries
        waits = _REPORT_RETRY_MINUTES if self._schedule.kind == "report" else _RETRY_MINUTES
        wait = waits[min(tries, len(waits)) - 1] if tries else _RETRY_MINUTES[-1]
        retry_at = self._now + timedelta(minutes=wait) if left or tries else None
        self._update(untold=left, retry_at=retry_at, turn=self._progress.turn + 1)
        await self._save()

    async def _try_posting(self) -> None:
        tries = self._progress.tries
        try:
            await self._post()
        except ChannelGone as error:
            await self._pause(f"its channel or its owner is gone ({error})", "To start it again:")
        except DeliveryError as error:
            if tries >= len(_RETRY_MINUTES):
                # The channel needs no notice: its post will say that it is late.
                cause = f"It could not be posted: {error}"
                self._record_failure(cause, will_retry=True, tell_channel=False)
            else:
                self._update(tries=tries + 1)
        except (_Superseded, StoreUnavailable):
            raise
        except Exception:
            logger.exception("Schedule %s failed", self._schedule.id)
            fault = "Something went wrong on my side. An admin can find it in the log."
            self._record_failure(fault, will_retry=tries < len(_RETRY_MINUTES))
        await self._save()

    async def _post(self) -> None:
        schedule, before = self._schedule, self._progress
        request = await self._messenger.request()
        request = replace(request, text=f"/schedule run {schedule.id}", id=self._id)
        answer = await self._app.assistant.answer(request)
        self._app.queue.metrics.ran(answer.run)
        if (await self._app.services.schedules.entries()).get(schedule.id) != self._entry:
            raise _Superseded
        if error := answer.run.error:
            is_outage = isinstance(answer.failure, SourceUnavailable | StoreUnavailable) or (
                isinstance(answer.failure, ModelError) and before.tries < _MODEL_RETRIES
            )
            self._record_failure(error, will_retry=is_outage)
            return
        if schedule.kind == "watch":
            await self._announce(request, answer.reply, bool(answer.run.quality.get("tripped")))
        else:
            await self._messenger.deliver(request, self._with_notes(answer.reply))
        self._update(
            done_until=self._now, posting=None, tries=0, failures=0, error="", told_at=None
        )
        if before.told_at:
            works = f"{self._name} works again."
            # Otherwise the post that has just arrived shows the channel that it works.
            needs_words = schedule.kind == "watch" or any(n.for_channel for n in before.untold)
            self._add_notices(works, to_channel=works if needs_words else "")

    async def _announce(self, request: Request, reply: Reply, tripped: bool) -> None:
        """Post a watch's state if it has changed, or if its last change may not have arrived."""
        if tripped == self._progress.tripped and not self._progress.posting:
            return
        if missed := self._missed_alert():
            reply = reply if tripped else replace(reply, parts=(Notice(missed), *reply.parts))
        else:
            # Saved first, so that the alert is still posted if the value recovers after a crash.
            self._update(posting=self._now, tripped=tripped)
            await self._save()
        # With one id for both, Discord would drop a recovery as a repeat of the alert.
        request = replace(request, id=f"{self._id}:{'alert' if tripped else 'recovery'}")
        await self._messenger.deliver(request, self._with_notes(reply))
        self._update(tripped=tripped)

    def _missed_alert(self) -> str:
        """Words for an alert that the platform has not confirmed. Empty if there is none."""
        if not (self._progress.posting and self._progress.tripped):
            return ""
        when = self._timing.shown(self._progress.posting)
        return f"🔴 Alert: this watch tripped on {when}, which may not have been posted then."

    def _with_notes(self, reply: Reply) -> Reply:
        """Add which schedule the post comes from, and whether it is late."""
        parts: list[Part] = [*reply.parts, Notice(f"Schedule {self._schedule.id}, {self._timing}.")]
        if self._now - self._slots[0] > _LATE:
            late = f"This is late: it was due {self._timing.shown(self._slots[0])}."
            if (missed := len(self._slots)) > 1:
                count = "many slots" if missed >= MOST_COUNTED else counted(missed, "slot")
                late += f" It stands for {count}, and shows how things are now."
            parts.insert(0, Notice(late, "warning"))
        return replace(reply, parts=tuple(parts))

    def _record_failure(self, error: str, *, will_retry: bool, tell_channel: bool = True) -> None:
        """The first failure is reported at once, and a lasting one again each day."""
        logger.warning("Schedule %s failed: %s", self._schedule.id, error)
        before = self._progress
        # A failure is counted for each slot, and not for each retry.
        failures = max(before.failures, len(self._slots)) if before.tries else before.failures + 1
        self._update(failures=failures, error=error, tries=before.tries + 1 if will_retry else 0)
        if not will_retry:
            self._update(done_until=self._now)
        if before.told_at and self._now - before.told_at < _REMINDER:
            return
        self._update(told_at=self._now)
        times = f" {failures:,} times in a row" if failures > 1 else ""
        failure = f"{self._name} in {self._schedule.channel} failed{times}. {error}"
        missed = self._missed_alert()
        # The cause can quote data that the channel may not see.
        line = f"{self._name} failed. Its owner or an admin gets why. {missed}".rstrip()
        self._add_notices(
            f"{missed} {failure} I will try again. To stop it:".lstrip(),
            command="pause",
            to_channel=line if tell_channel else "",
        )

    async def _pause(self, reason: str, advice: str) -> None:
        logger.warning("Schedule %s is paused: %s", self._schedule.id, reason)
        self._update(tries=0, retry_at=None)
        self._add_notices(
            f"{self._name} in {self._schedule.channel} is paused: {reason}. {advice}",
            command="resume",
            to_channel=f"{self._name} is paused: {reason}.",
        )
        # The notices are saved first, so that a crash cannot leave a pause that nobody hears of.
        await self._save()
        switch = PauseState(at=self._now, paused=True, reason=reason)
        await self._app.services.schedules.switch(self._schedule.id, switch)

    def _add_notices(self, to_owner: str, *, command: str = "", to_channel: str = "") -> None:
        """They are sent at the end of this turn or, if that fails, of a later one."""
        notices = [*self._progress.untold, PendingNotice(text=to_owner, command=command)]
        if to_channel and self._schedule.owner not in (self._schedule.channel, PAGE_USER):
            notices.append(PendingNotice(text=to_channel, for_channel=True))
        # Of two equal notices the later one stays, so that the last notice is the latest news.
        self._update(untold=tuple(dict.fromkeys(reversed(notices)))[::-1])

    def _update(self, **changes: object) -> None:
        self._progress = self._progress.model_copy(update=changes)

    async def _save(self) -> None:
        await self._app.services.schedules.save_progress(self._schedule.id, self._progress)
