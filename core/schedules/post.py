"""Runs a schedule once, under today's access rules, and builds its post."""

from dataclasses import replace

from core.agent.graph import run_graph
from core.agent.pictures import PictureWish
from core.agent.state import State
from core.agent.tasks import Task
from core.call import Call
from core.errors import AccessDenied, BadInput
from core.formatting import value_for_people
from core.reply import Heading, Part, Query, Table, Text
from core.schedules.dates import has_outdated_dates
from core.schedules.status import OUTDATED_DATES, title
from core.schedules.thresholds import in_words, is_met, value_of
from core.text import counted, shorten
from memory.schedules import Entry


async def build_post(call: Call, entry: Entry) -> tuple[Part, ...]:
    schedule = entry.schedule
    if has_outdated_dates(schedule):
        resume = f"{call.command('schedule')} resume {schedule.id}"
        raise BadInput(f"I did not run it: {OUTDATED_DATES}. To get such a query: {resume}")
    call.own_timezone = schedule.timezone if schedule.has_own_timezone else None
    call.request = replace(call.request, source=schedule.source)
    if schedule.kind in ("health", "report"):
        task = Task("monitor" if schedule.kind == "health" else "synthesis", schedule.subject)
        parts = await run_graph(call, State(question=schedule.subject, tasks=[task]))
    else:
        call.converses = False
        picture = PictureWish(schedule.picture) if schedule.picture else None
        parts = await run_graph(
            call, State(question=schedule.subject, own_query=schedule.query, picture=picture)
        )
        heading = Heading(shorten(schedule.subject, 150))
        parts = _watch_post(call, entry, parts) if schedule.kind == "watch" else (heading, *parts)
    # Without an origin, the post has no Schedule button.
    call.trace.origin = None
    if call.request.unprompted and call.trace.private and not call.request.direct:
        call.trace.attempts.clear()
        raise AccessDenied("The access rules no longer let its channel see the answer.")
    return parts


def _watch_post(call: Call, entry: Entry, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    schedule, result = entry.schedule, call.trace.attempts[-1].result
    assert result is not None, "a query that fails raises"
    limit = schedule.threshold
    tripped = is_met(limit, result)
    # While `posting` is set, the channel may still see the watch as tripped.
    was_tripped = bool(entry.progress and (entry.progress.tripped or entry.progress.posting))
    call.trace.quality = {"tripped": tripped}
    # Recording every unchanged check would push all other runs out of the history.
    call.trace.is_recorded = tripped != was_tripped or not call.request.unprompted
    if limit:
        now = f"is {value_for_people('value', value_of(result))}"
    else:
        now = f"returns {counted(result.row_count, 'row')}"
    state = "🔴 Alert" if tripped else "🟢 Recovered" if was_tripped else "🟢 All is well"
    lead = Text(f"{state}: {title(schedule)} {now}. I alert when {in_words(limit)}.")
    kept = Query if limit else Query | Table
    return (lead, *(part for part in parts if isinstance(part, kept)))
