"""Storing a new schedule, and repeating it to whoever made it."""

import hashlib
from itertools import islice

from core.call import Call
from core.errors import Refused
from core.reply import Notice, Part, Text
from core.schedules.describing import what_it_does
from core.schedules.timing import Timing
from core.text import counted
from memory.records import Schedule

RECORDED_ONLY = ("terminal", "http")
"""Platforms with no channel to post in."""


async def keep(call: Call, timing: Timing, **job: object) -> tuple[Part, ...]:
    request, schedules = call.request, call.services.schedules
    when = {"cron": timing.cron, "timezone": timing.timezone.key}
    draft = Schedule.model_validate(
        {"id": "", "channel": request.channel, "owner": None, **when, **job}
    )
    # Made of its content, so that a double click makes one.
    content = hashlib.sha256(
        draft.model_dump_json(exclude={"dates_checked", "has_own_timezone"}).encode()
    ).hexdigest()[:6]
    made = {"id": content, "owner": request.user, "created": call.trace.at}
    schedule = draft.model_copy(update=made)
    call.trace.intent = "watch" if schedule.kind == "watch" else "schedule"
    entries, command = await schedules.entries(), call.command(call.trace.intent)
    if known := entries.get(schedule.id):
        paused = f" It is paused: {command} resume {schedule.id}" if known.is_paused else ""
        return (Text(f"That is already scheduled here, as {schedule.id}.{paused}"),)
    most = call.services.limits.channel_schedules
    if sum(entry.schedule.channel == request.channel for entry in entries.values()) >= most:
        raise Refused(
            f"This channel has its {counted(most, 'schedule')} (limits.channel_schedules). "
            f"Delete one first; {call.command('schedule')} lists them."
        )
    await schedules.add(schedule)
    call.trace.did("scheduler", f"keep {schedule.id}: {timing.key}")
    coming = (f"• {timing.shown(slot)}" for slot in islice(timing.after(call.trace.at), 3))
    lines = [f"I will {what_it_does(schedule)}, {timing}. The next three times:", *coming]
    parts: list[Part] = [Text("\n".join(lines))]
    parts.append(Notice(f"Its id is {schedule.id}. To stop it: {command} delete {schedule.id}"))
    if request.platform in RECORDED_ONLY:
        parts.append(Notice("This is no chat channel, so serve will only record its runs."))
    return tuple(parts)
