"""When a schedule is due, and words for what it does and whether it works."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from core.schedules.dates import has_outdated_dates
from core.schedules.thresholds import in_words
from core.types.text import counted, shorten
from memory.records import Schedule
from memory.repositories import ScheduleEntry

MOST_COUNTED = 1_000
_STEP = re.compile(r"^Every (\d+)\w\w (minute) of every hour")

OUTDATED_DATES = "its query has fixed dates, and needs to start from the current date instead"
# Longer than any run, with its retries.
_OVERDUE = timedelta(minutes=30)


@dataclass(frozen=True)
class Timing:
    """A cron line with its time zone. Each time that it gives is called a slot."""

    cron: str
    timezone: ZoneInfo

    @classmethod
    def of(cls, schedule: Schedule) -> "Timing":
        return cls(schedule.cron, schedule.timezone)

    def __str__(self) -> str:
        """The cron line in words, so that a person can see how their phrase was read."""
        words = CronSim(self.cron, datetime.now(UTC)).explain()
        words = _STEP.sub(r"Every \1 \2s", words)
        return f"{words[0].lower()}{words[1:]} ({self.timezone.key})"

    @property
    def key(self) -> str:
        return f"{self.cron} {self.timezone.key}"

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The slots after `moment`, in UTC.

        When the clocks change, a skipped time comes just after the gap, and a repeated time once.
        """
        last = moment
        for local in CronSim(self.cron, moment.astimezone(self.timezone)):
            # In the repeated hour, cronsim offers the time that has already passed.
            if (slot := local.astimezone(UTC)) > last:
                yield (last := slot)

    def due(self, since: datetime, now: datetime) -> list[datetime]:
        """The slots after `since` that have come, or the first thousand of them."""
        return list(islice(takewhile(lambda slot: slot <= now, self.after(since)), MOST_COUNTED))

    def shown(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.timezone):%a %Y-%m-%d %H:%M %Z}"


def owed_since(entry: ScheduleEntry) -> datetime | None:
    """The time after which slots are still to be posted. None for a new standing schedule."""
    progress, switch = entry.progress, entry.switch
    is_current = progress and progress.timing == Timing.of(entry.schedule).key
    start = progress.done_until if progress and is_current else entry.schedule.created
    # Slots that passed during a pause are not posted later.
    return max(start, switch.at) if start and switch else start


def title(schedule: Schedule) -> str:
    subject = f"“{shorten(schedule.subject, 120)}”"
    titles = {"health": "the health report", "report": f"a report on {subject}"}
    return titles.get(schedule.kind, subject)


def condition(watch: Schedule) -> str:
    if watch.unusual is None:
        return in_words(watch.threshold)
    how = {-1: "unusually low", 0: "unusual", 1: "unusually high"}[watch.unusual.direction]
    level = watch.unusual.sensitivity
    return f"its last whole period is {how} or missing" + f" ({level} sensitivity)" * (
        level != "normal"
    )


def listed_as(schedule: Schedule) -> str:
    if schedule.kind == "watch":
        return f"watch {title(schedule)}: alert when {condition(schedule)}"
    return title(schedule)


def what_it_does(schedule: Schedule) -> str:
    if schedule.kind == "watch":
        return f"check {title(schedule)} and alert here when {condition(schedule)}"
    return f"post {title(schedule)} here"


def trouble(entry: ScheduleEntry, now: datetime, *, with_cause: bool = False) -> str:
    """What is wrong with a schedule. Empty if it works, or if a person has paused it.

    A failure's cause can quote a row, so `with_cause` is only for the schedule's owner.
    """
    if entry.switch and entry.switch.paused:
        return f"paused itself: {entry.switch.reason}" if entry.switch.reason else ""
    if has_outdated_dates(entry.schedule):
        return f"is not posted: {OUTDATED_DATES}"
    if entry.progress and entry.progress.failures:
        cause = f": {entry.progress.error}" if with_cause else ". Its owner has been sent why."
        return f"failed {counted(entry.progress.failures, 'time')}{cause}"
    timing, since = Timing.of(entry.schedule), owed_since(entry)
    slot = since and next(timing.after(since), None)
    if slot and now - slot > _OVERDUE:
        return (
            f"overdue since {timing.shown(slot)}: is threadquery serve running, for its platform?"
        )
    return ""


def status(entry: ScheduleEntry, now: datetime, *, with_cause: bool = False) -> str:
    if problem := trouble(entry, now, with_cause=with_cause):
        return problem
    if entry.is_paused:
        return "paused"
    timing = Timing.of(entry.schedule)
    slot = next(timing.after(now), None)
    tripped = "tripped; " if entry.progress and entry.progress.tripped else ""
    return f"{tripped}next {timing.shown(slot)}" if slot else "never again"
