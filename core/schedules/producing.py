"""One post of a schedule, under the access rules of today."""

from dataclasses import replace

from core.agent.graph import run_graph
from core.agent.pictures import PictureWish
from core.agent.state import State
from core.agent.tasks import Task
from core.call import Call
from core.errors import AccessDenied
from core.formatting import value_for_people
from core.reply import Heading, Part, Query, Table, Text
from core.schedules.dates import on_day
from core.schedules.describing import title
from core.schedules.thresholds import in_words, is_met, value_of
from core.schedules.timing import Timing
from core.text import counted, shorten
from memory.schedules import Entry


async def produce(call: Call, entry: Entry) -> tuple[Part, ...]:
    schedule = entry.schedule
    call.request = replace(call.request, source=schedule.source)
    if schedule.kind in ("health", "report"):
        task = Task("monitor" if schedule.kind == "health" else "synthesis", schedule.subject)
        parts = await run_graph(call, State(question=schedule.subject, tasks=[task]))
    else:
        call.converses = False
        today = call.trace.at.astimezone(Timing.of(schedule).timezone).date()
        wish = PictureWish(schedule.picture) if schedule.picture else None
        query = on_day(schedule.query, schedule.dates, today)
        parts = await run_graph(
            call, State(question=schedule.subject, own_query=query, picture=wish)
        )
        heading = Heading(shorten(schedule.subject, 150))
        parts = _watched(call, entry, parts) if schedule.kind == "watch" else (heading, *parts)
    # It is scheduled already.
    call.trace.origin = None
    if call.request.unprompted and call.trace.private and not call.request.direct:
        call.trace.attempts.clear()
        raise AccessDenied("The access rules no longer let its channel see the answer.")
    return parts


def _watched(call: Call, entry: Entry, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    schedule, result = entry.schedule, call.trace.attempts[-1].result
    assert result is not None, "a query that fails raises"
    limit = schedule.threshold
    tripped = is_met(limit, result)
    # While `posting` is set, the channel may still see the watch as tripped.
    was_tripped = bool(entry.progress and (entry.progress.tripped or entry.progress.posting))
    call.trace.quality = {"tripped": tripped}
    # Checks with no news would crowd every other run out of the record.
    call.trace.is_recorded = tripped != was_tripped or not call.request.unprompted
    if limit:
        now = f"is {value_for_people('value', value_of(result))}"
    else:
        now = f"returns {counted(result.row_count, 'row')}"
    state = "🔴 Alert" if tripped else "🟢 Recovered" if was_tripped else "🟢 All is well"
    lead = Text(f"{state}: {title(schedule)} {now}. I alert when {in_words(limit)}.")
    kept = Query if limit else Query | Table
    return (lead, *(part for part in parts if isinstance(part, kept)))
