"""`schedule` and `watch`: make one, list them, pause, resume, run, delete."""

import re

from core.call import Call
from core.commands.runs import last_answer
from core.errors import AccessDenied, BadInput
from core.reply import Part, Table, Text
from core.schedules.describing import status, title, what_it_does
from core.schedules.making import Wish, schedule_run, schedule_text
from core.schedules.phrases import EXAMPLES, split_timing
from core.schedules.producing import produce
from core.schedules.thresholds import in_words, split_any_row, split_threshold, threshold
from core.schedules.timing import Timing
from core.text import shorten
from memory.records import Switch
from memory.schedules import Entry

_MANAGING = re.compile(
    r"(pause|resume|run(?: now)?|delete|remove)(?:\s+([\w-]+)(?: now)?)?", re.IGNORECASE
)
_LAST_ANSWER = ("", "this", "that", "it")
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
    return await _make(call, Wish(timing), what)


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
    wish = Wish(timing or Timing(_WATCHED_EVERY, call.timezone), True, limit, on_any_row)
    return await _make(call, wish, what.strip())


async def _make(call: Call, wish: Wish, what: str) -> tuple[Part, ...]:
    if len(what) > 1 and what[0] + what[-1] in ('""', "“”") and what[0] not in what[1:-1]:
        what = what[1:-1]
    if what.casefold() not in _LAST_ANSWER:
        return await schedule_text(call, wish, what)
    if (run := await last_answer(call, ("query", "own query", "health", "report"))) is None:
        raise BadInput("Say what to post: health, report TOPIC, a question or a query.")
    return await schedule_run(call, wish, run)


async def _manage(call: Call, argument: str) -> tuple[Part, ...] | None:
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


async def _entry(call: Call, schedule_id: str, *, is_run: bool) -> Entry:
    """Its owner or an admin can manage it from elsewhere, since its channel may be gone."""
    entry, request = (await call.services.schedules.entries()).get(schedule_id), call.request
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
        for entry in (await call.services.schedules.entries()).values()
        if everywhere
        or entry.schedule.channel == request.channel
        or (request.direct and entry.schedule.owner == request.user)
    ]
    if not entries:
        example = f"{call.command('schedule')} health weekdays at 9:00"
        return (Text(f"Nothing is scheduled here. For example: {example}"),)
    width = 5 if any(entry.schedule.channel != request.channel for entry in entries) else 4
    rows = tuple(
        (s.id, _job(entry), str(Timing.of(s)), state, s.channel)[:width]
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
