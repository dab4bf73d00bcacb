"""Listing, pausing, resuming, running and deleting schedules and watches."""

import re

from core.call import Call
from core.commands.naming import place
from core.errors import AccessDenied, BadInput
from core.reply import Part, Table, Text
from core.schedules.describing import status, title, what_it_does
from core.schedules.producing import produce
from core.schedules.thresholds import in_words
from core.schedules.timing import Timing
from core.text import shorten
from memory.records import Switch
from memory.schedules import Entry

_MANAGING = re.compile(
    r"(pause|resume|run(?: now)?|delete|remove)(?:\s+([\w-]+)(?: now)?)?", re.IGNORECASE
)


async def manage(call: Call, argument: str) -> tuple[Part, ...] | None:
    """None if the argument asks for a new one."""
    words = argument.casefold().split()
    if words in ([], ["list"], ["all"], ["list", "all"]) and not call.options:
        return await _listing(call, everywhere="all" in words)
    if not (found := _MANAGING.fullmatch(argument)):
        return None
    action = found[1].casefold().split()[0]
    entry = await _entry(call, (found[2] or "").casefold(), is_run=action == "run")
    if action == "run":
        return await produce(call, entry)
    schedule, request = entry.schedule, call.request
    if schedule.owner != request.user:
        call.require_admin(f"{action} someone else's schedule")
    call.trace.private = schedule.channel != request.channel and not request.direct
    if action in ("delete", "remove"):
        if schedule.created is None:
            raise AccessDenied(f"{schedule.id} stands in threadquery.toml. Pause it, or edit that.")
        await call.services.schedules.delete(schedule.id)
        return (Text(f"Deleted. I will no longer {what_it_does(schedule)}."),)
    switch = Switch(at=call.trace.at, paused=action == "pause")
    if not switch.paused and entry.switch and entry.switch.reason and schedule.created:
        # It paused itself, perhaps because its owner has left.
        await call.services.schedules.add(schedule.model_copy(update={"owner": request.user}))
    if switch.paused != entry.is_paused:
        await call.services.schedules.switch(schedule.id, switch)
    now = status(Entry(schedule, switch, None), call.trace.at)
    return (Text(f"Schedule {schedule.id}, {title(schedule)}: {now}."),)


async def _reachable(call: Call) -> dict[str, Entry]:
    entries = (await call.services.schedules.entries()).items()
    return {name: entry for name, entry in entries if call.request.reaches(entry.schedule.channel)}


async def _entry(call: Call, schedule_id: str, *, is_run: bool) -> Entry:
    """Its owner or an admin can manage it from elsewhere, since its channel may be gone."""
    entry, request = (await _reachable(call)).get(schedule_id), call.request
    if entry and entry.schedule.channel == request.channel:
        return entry
    if entry and (entry.schedule.owner == request.user or call.services.access.is_admin(request)):
        if is_run:
            raise BadInput(f"{schedule_id} posts in {entry.schedule.channel}. Run it there.")
        return entry
    missing = (
        f"There is no schedule {shorten(schedule_id, 40)} here" if schedule_id else "Give its id"
    )
    raise BadInput(f"{missing}. {call.command('schedule')} lists them.")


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
