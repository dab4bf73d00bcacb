"""Words for what a schedule does, and for whether it works."""

from datetime import datetime, timedelta

from core.schedules.dates import has_outdated_dates
from core.schedules.thresholds import in_words
from core.schedules.timing import Timing, owed_since
from core.text import counted, shorten
from memory.records import Schedule
from memory.schedules import Entry

OUTDATED_DATES = "its query has fixed dates, and needs to start from the current date instead"
# Longer than any run, with its retries.
_OVERDUE = timedelta(minutes=30)


def title(schedule: Schedule) -> str:
    subject = f"“{shorten(schedule.subject, 120)}”"
    titles = {"health": "the health report", "report": f"a report on {subject}"}
    return titles.get(schedule.kind, subject)


def what_it_does(schedule: Schedule) -> str:
    if schedule.kind == "watch":
        return f"check {title(schedule)} and alert here when {in_words(schedule.threshold)}"
    return f"post {title(schedule)} here"


def trouble(entry: Entry, now: datetime, *, with_cause: bool = False) -> str:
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


def status(entry: Entry, now: datetime, *, with_cause: bool = False) -> str:
    if problem := trouble(entry, now, with_cause=with_cause):
        return problem
    if entry.is_paused:
        return "paused"
    timing = Timing.of(entry.schedule)
    slot = next(timing.after(now), None)
    tripped = "tripped; " if entry.progress and entry.progress.tripped else ""
    return f"{tripped}next {timing.shown(slot)}" if slot else "never again"
