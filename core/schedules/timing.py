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
    cron: str
    timezone: ZoneInfo

    @classmethod
    def of(cls, schedule: Schedule) -> "Timing":
        return cls(schedule.cron, schedule.timezone)

    def __str__(self) -> str:
        """In words, from the cron line itself, so that it shows what was understood."""
        words = CronSim(self.cron, datetime.now(UTC)).explain()
        words = _STEP.sub(r"Every \1 \2s", words)
        return f"{words[0].lower()}{words[1:]} ({self.timezone.key})"

    @property
    def key(self) -> str:
        return f"{self.cron} {self.timezone.key}"

    def after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC. A time that the clocks skip comes just after the gap; a repeated one, once."""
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
    """Slots after this are still to be posted. None for a schedule that is new in the settings."""
    progress, switch = entry.progress, entry.switch
    is_current = progress and progress.timing == Timing.of(entry.schedule).key
    start = progress.done_until if progress and is_current else entry.schedule.created
    # Slots that passed during a pause were not missed.
    return max(start, switch.at) if start and switch else start
