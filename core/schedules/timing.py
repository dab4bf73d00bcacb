"""When a schedule is due."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from memory.records import Schedule
from memory.schedules import Entry

MOST_COUNTED = 1_000
_STEP = re.compile(r"^Every (\d+)\w\w (minute) of every hour")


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


def owed_since(entry: Entry) -> datetime | None:
    """The time after which slots are still to be posted. None for a new standing schedule."""
    progress, switch = entry.progress, entry.switch
    is_current = progress and progress.timing == Timing.of(entry.schedule).key
    start = progress.done_until if progress and is_current else entry.schedule.created
    # Slots that passed during a pause are not posted later.
    return max(start, switch.at) if start and switch else start
