"""The `schedule` and `watch` commands: make, list, pause, resume, run and delete."""

import re
from dataclasses import replace

from core.call import Call
from core.commands.naming import place
from core.commands.runs import last_answer
from core.errors import AccessDenied, BadInput
from core.reply import Part, Table, Text
from core.schedules.dates import has_outdated_dates
from core.schedules.phrases import EXAMPLES, split_timing
from core.schedules.post import build_post
from core.schedules.request import (
    ScheduleRequest,
    own_query,
    schedule_run,
    schedule_text,
    with_new_query,
)
from core.schedules.status import status, title, what_it_does
from core.schedules.thresholds import in_words, split_any_row, split_threshold, threshold
from core.schedules.timing import Timing
from core.text import shorten
from memory.records import Switch
from memory.schedules import Entry

_MANAGING = re.compile(
    r"(pause|resume|run(?: now)?|delete|remove)(?:\s+([\w-]+)(?: now)?)?", re.IGNORECASE
)
_RESUMING_WITH_QUERY = re.compile(r"resume\s+([0-9a-f]{6})\s+(.+)", re.IGNORECASE | re.DOTALL)
_LAST_ANSWER = ("", "this", "that", "it")
_REPEATABLE = ("query", "own query", "verify", "health", "report")
_WATCHED_EVERY = "*/15 * * * *"


async def schedule(call: Call, argument: str) -> tuple[Part, ...]:
    if (managed := await _manage(call, argument)) is not None:
        return managed
    timing, what = split_timing(argument, call.timezone)
    if timing is None:
        raise BadInput(
            f"Say when, at the start or the end, like {EXAMPLES}. For example: "
            f"{call.command('schedule')} health weekdays at 9:00"
        )
    return await _make(call, ScheduleRequest(timing), what)


async def watch(call: Call, argument: str) -> tuple[Part, ...]:
    if (managed := await _manage(call, argument)) is not None:
        return managed
    timing, what = split_timing(argument, call.timezone, is_optional=True)
    on_any_row, what = split_any_row(f" {what}")
    limit, what = (None, what) if on_any_row else split_threshold(what)
    if timing is None:
        timing, what = split_timing(what.strip(), call.timezone, is_optional=True)
    given = [(s, call.options[n]) for n, s in (("above", ">"), ("below", "<")) if n in call.options]
    if len(given) + bool(limit) > 1:
        raise BadInput("A watch has one threshold. Make one for each.")
    limit = threshold(*given[0]) if given else limit
    asked = ScheduleRequest(
        timing or Timing(_WATCHED_EVERY, call.timezone), True, limit, on_any_row
    )
    return await _make(call, asked, what.strip())


async def _make(call: Call, asked: ScheduleRequest, what: str) -> tuple[Part, ...]:
    if len(what) > 1 and what[0] + what[-1] in ('""', "“”") and what[0] not in what[1:-1]:
        what = what[1:-1]
    if what.casefold() not in _LAST_ANSWER:
        return await schedule_text(call, asked, what)
    if (run := await last_answer(call, _REPEATABLE)) is None:
        raise BadInput("Say what to post: health, report TOPIC, a question or a query.")
    return await schedule_run(call, asked, run)


async def _manage(call: Call, argument: str) -> tuple[Part, ...] | None:
    """List or change schedules. None if the argument asks for a new one."""
    words = argument.casefold().split()
    if words in ([], ["list"], ["all"], ["list", "all"]) and not call.options:
        return await _listing(call, everywhere="all" in words)
    if (given := _RESUMING_WITH_QUERY.fullmatch(argument)) and (query := own_query(given[2])):
        return await _resume(call, await _entry(call, given[1], "resume"), query)
    if not (found := _MANAGING.fullmatch(argument)):
        return None
    action = found[1].casefold().split()[0]
    entry = await _entry(call, found[2] or "", action)
    schedule = entry.schedule
    if action == "run":
        return await build_post(call, entry)
    if action == "resume":
        return await _resume(call, entry, None)
    if action == "pause":
        return (await _switch(call, entry, paused=True),)
    if schedule.created is None:
        raise AccessDenied(f"{schedule.id} stands in threadquery.toml. Pause it, or edit that.")
    await call.services.schedules.delete(schedule.id)
    return (Text(f"Deleted. I will no longer {what_it_does(schedule)}."),)


async def _resume(call: Call, entry: Entry, query: str | None) -> tuple[Part, ...]:
    schedule, shown = entry.schedule, tuple[Part, ...]()
    if query and not (schedule.query and schedule.created):
        raise BadInput(f"{schedule.id} has no query that can be replaced here.")
    if query or has_outdated_dates(schedule):
        # The new query must be tried under the rules of the channel that will see it.
        if schedule.channel != call.request.channel:
            raise BadInput(f"{schedule.id} needs a new query. Resume it in {schedule.channel}.")
        schedule, shown = await with_new_query(call, schedule, query)
    if entry.switch and entry.switch.reason and schedule.created:
        # It paused itself, perhaps because its owner has left.
        schedule = schedule.model_copy(update={"owner": call.request.user})
    if schedule != entry.schedule:
        await call.services.schedules.add(schedule)
    return (await _switch(call, replace(entry, schedule=schedule), paused=False), *shown)


async def _switch(call: Call, entry: Entry, *, paused: bool) -> Text:
    schedule, switch = entry.schedule, Switch(at=call.trace.at, paused=paused)
    if paused != entry.is_paused:
        await call.services.schedules.switch(schedule.id, switch)
    now = status(Entry(schedule, switch, None), call.trace.at)
    return Text(f"Schedule {schedule.id}, {title(schedule)}: {now}.")


async def _entry(call: Call, schedule_id: str, action: str) -> Entry:
    """The schedule with this id, if the asker may take this action on it."""
    entry, request = (await _reachable(call)).get(schedule_id.casefold()), call.request
    is_here = entry is not None and entry.schedule.channel == request.channel
    is_own = entry is not None and entry.schedule.owner == request.user
    # Its owner or an admin can manage it from elsewhere, since its channel may be gone.
    if entry is None or not (is_here or is_own or call.services.access.is_admin(request)):
        named = shorten(schedule_id, 40)
        missing = f"There is no schedule {named} here" if schedule_id else "Give its id"
        raise BadInput(f"{missing}. {call.command('schedule')} lists them.")
    if action == "run" and not is_here:
        raise BadInput(f"{schedule_id} posts in {entry.schedule.channel}. Run it there.")
    if action != "run" and not is_own:
        call.require_admin(f"{action} someone else's schedule")
    call.trace.private |= not (is_here or request.direct)
    return entry


async def _reachable(call: Call) -> dict[str, Entry]:
    entries = (await call.services.schedules.entries()).items()
    return {name: entry for name, entry in entries if call.request.reaches(entry.schedule.channel)}


async def _listing(call: Call, *, everywhere: bool) -> tuple[Part, ...]:
    request = call.request
    if everywhere:
        call.require_admin("list the schedules of all channels")
        call.trace.private = not request.direct
    entries = [
        entry
        for entry in (await _reachable(call)).values()
        if everywhere
        or entry.schedule.channel == request.channel
        or (request.direct and entry.schedule.owner == request.user)
    ]
    if not entries:
        example = f"{call.command('schedule')} health weekdays at 9:00"
        return (Text(f"Nothing is scheduled here. For example: {example}"),)
    width = 5 if any(entry.schedule.channel != request.channel for entry in entries) else 4
    rows = tuple(
        (s.id, _job(entry), str(Timing.of(s)), state, place(call, s.channel, s.owner))[:width]
        for entry in entries
        for s in [entry.schedule]
        for state in [
            status(entry, call.trace.at, with_cause=request.direct and s.owner == request.user)
        ]
    )
    return (
        Table(("id", "what", "when", "status", "where")[:width], rows),
        Text(f"{call.command('schedule')} takes pause, resume, run or delete, and an id."),
    )


def _job(entry: Entry) -> str:
    schedule = entry.schedule
    if schedule.kind == "watch":
        return f"watch {title(schedule)}: alert when {in_words(schedule.threshold)}"
    return title(schedule)
