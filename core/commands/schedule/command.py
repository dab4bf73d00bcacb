"""The `schedule` and `watch` commands: make, list, pause, resume, run and delete."""

import re
from dataclasses import replace

from core.agent.graph import final_state, run_graph
from core.agent.pictures import ChartRequest
from core.agent.state import State
from core.agent.tasks import Task
from core.commands.runs import last_answer, visible_run
from core.commands.schedule.creation import (
    ScheduleRequest,
    own_query,
    schedule_run,
    schedule_text,
    with_new_query,
)
from core.commands.schedule.proposal import REPEATABLE
from core.commands.schedule.query import try_query
from core.commands.schedule.watch_post import watch_post
from core.context.directory import Directory
from core.context.run import RunContext
from core.reports.change.periods import direction_in
from core.schedules.dates import has_outdated_dates
from core.schedules.phrases import EXAMPLES, split_timing
from core.schedules.thresholds import (
    split_any_row,
    split_threshold,
    threshold,
)
from core.schedules.timing import OUTDATED_DATES, Timing, listed_as, status, title, what_it_does
from core.types.errors import AccessDenied, BadInput
from core.types.reply import Heading, Part, Table, Text
from core.types.text import shorten
from memory.records import PauseState, Unusual
from memory.repositories import ScheduleEntry

_MANAGING = re.compile(
    r"(pause|resume|run(?: now)?|delete|remove)(?:\s+([\w-]+)(?: now)?)?", re.IGNORECASE
)
_RESUMING_WITH_QUERY = re.compile(r"resume\s+([0-9a-f]{6})\s+(.+)", re.IGNORECASE | re.DOTALL)
_UNUSUAL = re.compile(r"unusual\b:?\s*", re.IGNORECASE)
_SENSITIVITY = re.compile(r"sensitivity\s+([\w-]+)\s+(low|normal|high)")
_HAS_TIME = re.compile(r"\d|\bat\b", re.IGNORECASE)
_LAST_ANSWER = ("", "this", "that", "it")
_RUN_ID = re.compile(r"[0-9a-f]{12}")
_WATCHED_EVERY = "*/15 * * * *"


async def build_post(ctx: RunContext, entry: ScheduleEntry) -> tuple[Part, ...]:
    schedule = entry.schedule
    if has_outdated_dates(schedule):
        resume = f"{ctx.command('schedule')} resume {schedule.id}"
        raise BadInput(f"I did not run it: {OUTDATED_DATES}. To get such a query: {resume}")
    ctx.own_timezone = schedule.timezone if schedule.has_own_timezone else None
    ctx.request = replace(ctx.request, source=schedule.source)
    if schedule.kind in ("health", "report"):
        task = Task("monitor" if schedule.kind == "health" else "synthesis", schedule.subject)
        parts = await run_graph(ctx, State(question=schedule.subject, tasks=[task]))
    else:
        ctx.converses = False
        picture = ChartRequest(schedule.picture) if schedule.picture else None
        asked = State(question=schedule.subject, own_query=schedule.query, picture=picture)
        state = await final_state(ctx, asked)
        if schedule.kind == "watch":
            parts = await watch_post(ctx, entry, state)
        else:
            parts = (Heading(shorten(schedule.subject, 150)), *state.parts)
    # Without an origin, the post has no Schedule button.
    ctx.trace.origin = None
    if ctx.request.unprompted and ctx.audience.is_private:
        ctx.trace.attempts.clear()
        raise AccessDenied("The access rules no longer let its channel see the answer.")
    return parts


async def schedule(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    if (managed := await _manage(ctx, argument)) is not None:
        return managed
    timing, what = split_timing(argument, ctx.timezone)
    if timing is None:
        raise BadInput(
            f"Say when, at the start or the end, like {EXAMPLES}. For example: "
            f"{ctx.command('schedule')} health weekdays at 9:00"
        )
    return await _make(ctx, ScheduleRequest(timing), what)


async def watch(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    if (managed := await _manage(ctx, argument)) is not None:
        return managed
    if found := _UNUSUAL.match(argument):
        return await _watch_unusual(ctx, argument[found.end() :])
    if {"sensitivity", "only"} & ctx.options.keys():
        raise BadInput(f"--sensitivity and --only are for {ctx.command('watch unusual')}.")
    timing, what = split_timing(argument, ctx.timezone, is_optional=True)
    on_any_row, what = split_any_row(f" {what}")
    limit, what = (None, what) if on_any_row else split_threshold(what)
    if timing is None:
        timing, what = split_timing(what.strip(), ctx.timezone, is_optional=True)
    given = [(s, ctx.options[n]) for n, s in (("above", ">"), ("below", "<")) if n in ctx.options]
    if len(given) + bool(limit) > 1:
        raise BadInput("A watch has one threshold. Make one for each.")
    limit = threshold(*given[0]) if given else limit
    asked = ScheduleRequest(timing or Timing(_WATCHED_EVERY, ctx.timezone), True, limit, on_any_row)
    return await _make(ctx, asked, what.strip())


async def _watch_unusual(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    # In "signups each day" or "hourly errors", such words give the series' period.
    timing, what = split_timing(argument, ctx.timezone, is_optional=True)
    if not (own_query(what.strip()) or _HAS_TIME.search(argument.replace(what, ""))):
        timing, what = None, argument
    said = 0 if own_query(what.strip()) else direction_in(what)
    direction = {"drops": -1, "rises": 1}.get(ctx.options.get("only", ""), said)
    settings = Unusual.model_validate(
        {"sensitivity": ctx.options.get("sensitivity", "normal"), "direction": direction}
    )
    asked = ScheduleRequest(
        timing or Timing(_WATCHED_EVERY, ctx.timezone),
        True,
        unusual=settings,
        has_timing=bool(timing),
    )
    return await _make(ctx, asked, what.strip())


async def _set_sensitivity(ctx: RunContext, entry: ScheduleEntry, level: str) -> tuple[Part, ...]:
    if not (entry.schedule.unusual and entry.schedule.created):
        raise BadInput(f"{entry.schedule.id} is no watch for the unusual.")
    unusual = entry.schedule.unusual.model_copy(update={"sensitivity": level})
    schedule = entry.schedule.model_copy(update={"unusual": unusual})
    await ctx.services.schedules.add(schedule)
    said = Text(f"The sensitivity of {schedule.id} is now {level}.")
    if schedule.channel != ctx.request.channel:
        return (said,)
    from core.commands.schedule.unusual import JudgedSeries

    trial = await try_query(ctx, schedule.subject, schedule.source, schedule.query)
    ctx.trace.intent, ctx.trace.origin = "watch", None
    return said, (await JudgedSeries.of(ctx, trial.result, unusual)).past


async def _make(ctx: RunContext, asked: ScheduleRequest, what: str) -> tuple[Part, ...]:
    if len(what) > 1 and what[0] + what[-1] in ('""', "“”") and what[0] not in what[1:-1]:
        what = what[1:-1]
    if _RUN_ID.fullmatch(what):
        return await schedule_run(ctx, asked, await visible_run(ctx, what))
    if what.casefold() not in _LAST_ANSWER:
        return await schedule_text(ctx, asked, what)
    if (run := await last_answer(ctx, REPEATABLE)) is None:
        raise BadInput("Say what to post: health, report TOPIC, a question or a query.")
    return await schedule_run(ctx, asked, run)


async def _manage(ctx: RunContext, argument: str) -> tuple[Part, ...] | None:
    """List or change schedules. None if the argument asks for a new one."""
    words = argument.casefold().split()
    if words in ([], ["list"], ["all"], ["list", "all"]) and not ctx.options:
        return await _listing(ctx, everywhere="all" in words)
    if (given := _RESUMING_WITH_QUERY.fullmatch(argument)) and (query := own_query(given[2])):
        return await _resume(ctx, await _entry(ctx, given[1], "resume"), query)
    if given := _SENSITIVITY.fullmatch(argument.casefold()):
        return await _set_sensitivity(ctx, await _entry(ctx, given[1], "change"), given[2])
    if not (found := _MANAGING.fullmatch(argument)):
        return None
    action = found[1].casefold().split()[0]
    entry = await _entry(ctx, found[2] or "", action)
    schedule = entry.schedule
    if action == "run":
        return await build_post(ctx, entry)
    if action == "resume":
        return await _resume(ctx, entry, None)
    if action == "pause":
        return (await _switch(ctx, entry, paused=True),)
    if schedule.created is None:
        raise AccessDenied(f"{schedule.id} stands in threadquery.toml. Pause it, or edit that.")
    await ctx.services.schedules.delete(schedule.id)
    return (Text(f"Deleted. I will no longer {what_it_does(schedule)}."),)


async def _resume(ctx: RunContext, entry: ScheduleEntry, query: str | None) -> tuple[Part, ...]:
    schedule, shown = entry.schedule, tuple[Part, ...]()
    if query and not (schedule.query and schedule.created):
        raise BadInput(f"{schedule.id} has no query that can be replaced here.")
    if query or has_outdated_dates(schedule):
        # The new query must be tried under the rules of the channel that will see it.
        if schedule.channel != ctx.request.channel:
            raise BadInput(f"{schedule.id} needs a new query. Resume it in {schedule.channel}.")
        schedule, shown = await with_new_query(ctx, schedule, query)
    if entry.switch and entry.switch.reason and schedule.created:
        # It paused itself, perhaps because its owner has left.
        schedule = schedule.model_copy(update={"owner": ctx.request.user})
    if schedule != entry.schedule:
        await ctx.services.schedules.add(schedule)
    return (await _switch(ctx, replace(entry, schedule=schedule), paused=False), *shown)


async def _switch(ctx: RunContext, entry: ScheduleEntry, *, paused: bool) -> Text:
    schedule, switch = entry.schedule, PauseState(at=ctx.trace.at, paused=paused)
    if paused != entry.is_paused:
        await ctx.services.schedules.switch(schedule.id, switch)
    now = status(ScheduleEntry(schedule, switch, None), ctx.trace.at)
    return Text(f"Schedule {schedule.id}, {title(schedule)}: {now}.")


async def _entry(ctx: RunContext, schedule_id: str, action: str) -> ScheduleEntry:
    """The schedule with this id, if the asker may take this action on it."""
    entry, request = (await _reachable(ctx)).get(schedule_id.casefold()), ctx.request
    is_here = entry is not None and entry.schedule.channel == request.channel
    is_own = entry is not None and entry.schedule.owner == request.user
    # Its owner or an admin can manage it from elsewhere, since its channel may be gone.
    if entry is None or not (is_here or is_own or ctx.services.access.is_admin(request)):
        named = shorten(schedule_id, 40)
        missing = f"There is no schedule {named} here" if schedule_id else "Give its id"
        raise BadInput(f"{missing}. {ctx.command('schedule')} lists them.")
    if action == "run" and not is_here:
        raise BadInput(f"{schedule_id} posts in {entry.schedule.channel}. Run it there.")
    if action != "run" and not is_own:
        ctx.require_admin(f"{action} someone else's schedule")
    ctx.audience.read("a schedule", channel_may_see=is_here)
    return entry


async def _reachable(ctx: RunContext) -> dict[str, ScheduleEntry]:
    entries = (await ctx.services.schedules.entries()).items()
    return {name: entry for name, entry in entries if ctx.reaches(entry.schedule.channel)}


async def _listing(ctx: RunContext, *, everywhere: bool) -> tuple[Part, ...]:
    request = ctx.request
    if everywhere:
        ctx.require_admin("list the schedules of all channels")
        ctx.audience.read("all channels' schedules", channel_may_see=False)
    entries = [
        entry
        for entry in (await _reachable(ctx)).values()
        if everywhere
        or entry.schedule.channel == request.channel
        or (request.direct and entry.schedule.owner == request.user)
    ]
    if not entries:
        example = f"{ctx.command('schedule')} health weekdays at 9:00"
        return (Text(f"Nothing is scheduled here. For example: {example}"),)
    names = await Directory.of(ctx)
    width = 5 if any(entry.schedule.channel != request.channel for entry in entries) else 4
    rows = tuple(
        (
            s.id,
            listed_as(entry.schedule),
            str(Timing.of(s)),
            state,
            names.place(s.channel, s.owner),
        )[:width]
        for entry in entries
        for s in [entry.schedule]
        for state in [
            status(entry, ctx.trace.at, with_cause=request.direct and s.owner == request.user)
        ]
    )
    return (
        Table(("id", "what", "when", "status", "where")[:width], rows),
        Text(f"{ctx.command('schedule')} takes pause, resume, run or delete, and an id."),
    )
