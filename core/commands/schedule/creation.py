"""Turns what a person asks to have posted into a stored schedule."""

import hashlib
import re
from dataclasses import dataclass, replace
from itertools import islice

from core.agent.state import State
from core.commands.schedule.query import (
    PRIVATE,
    ScheduledQuestion,
    TrialRun,
    fixed_dates_notice,
    try_out,
    try_query,
    with_relative_dates,
)
from core.context.run import RunContext
from core.models.extraction import unfenced, whole_query
from core.reports.series import series_of
from core.schedules.thresholds import is_met
from core.schedules.timing import Timing, what_it_does
from core.sources.result import Result
from core.types.cells import is_number
from core.types.errors import AccessDenied, BadInput, Refused
from core.types.reply import Notice, Part, Query, Text
from core.types.text import counted
from memory.records import Origin, Run, Schedule, Threshold, Unusual

_REPORT = re.compile(r"/?(?:a )?report\s+(?:on |about )?(.+)", re.IGNORECASE | re.DOTALL)
_HEALTH = re.compile(r"/?(?:a |the )?health(?: report| check)?", re.IGNORECASE)
_COMMAND = re.compile(r"/(?:ask|query)\s+|query\s+(?=[`(]|select|with|match)", re.IGNORECASE)
_TRIPS_NOW = Notice("That is so right now, so the first check will alert.", "warning")


@dataclass(frozen=True)
class ScheduleRequest:
    """When a new schedule is to run and, for a watch, when it is to alert."""

    timing: Timing
    is_watch: bool = False
    threshold: Threshold | None = None
    on_any_row: bool = False
    """The person wrote "when it returns rows"."""
    unusual: Unusual | None = None
    has_timing: bool = True
    """Otherwise a watch for the unusual is checked as often as its series has a new period."""


async def schedule_text(ctx: RunContext, asked: ScheduleRequest, what: str) -> tuple[Part, ...]:
    """Schedule `what`, which is "health", "report TOPIC", a question or a query."""
    _begin(ctx, asked.timing)
    source = ctx.request.source and ctx.access_to(ctx.request.source).name
    if not asked.is_watch and _HEALTH.fullmatch(what):
        return await _save(ctx, asked.timing, kind="health", source=source)
    if not asked.is_watch and (report := _REPORT.fullmatch(what)):
        return await _save(ctx, asked.timing, kind="report", subject=report[1], source=source)
    prefix = _COMMAND.match(what)
    what = what[prefix.end() :] if prefix else what
    own = own_query(what)
    trial, shown = await try_out(
        ctx, State(question=own or what, own_query=own, purpose="watch" if asked.unusual else None)
    )
    if trial is None or (origin := ctx.trace.origin) is None:
        ctx.trace.outcome = "declined"
        return (
            Notice("I scheduled nothing: that needs an answer from one query.", "error"),
            *shown,
        )
    is_verified = any(attempt.query.verified for attempt in ctx.trace.attempts)
    return await _save_answer(ctx, asked, origin, trial, is_verified=is_verified)


async def schedule_run(ctx: RunContext, asked: ScheduleRequest, run: Run) -> tuple[Part, ...]:
    """Schedule what an earlier run did."""
    _begin(ctx, asked.timing)
    if run.private and not ctx.request.direct:
        raise AccessDenied(PRIVATE)
    origin, used = run.origin, [record for record in run.queries if record.used]
    if origin and run.intent in ("health", "report") and not asked.is_watch:
        return await _save(
            ctx, asked.timing, kind=run.intent, subject=origin.subject, source=origin.source
        )
    if origin is None or len(used) != 1:
        raise BadInput("I can schedule only an answer that came from one query.")
    query = ctx.access_to(used[0].source).standing_alone(used[0])
    trial = await try_query(ctx, origin.subject, used[0].source, query)
    # The channel has seen the rows already.
    trial = replace(trial, parts=tuple(part for part in trial.parts if isinstance(part, Query)))
    is_verified = run.verified or run.intent == "verify"
    return await _save_answer(ctx, asked, origin, trial, is_verified=is_verified)


async def with_new_query(
    ctx: RunContext, schedule: Schedule, query: str | None
) -> tuple[Schedule, tuple[Part, ...]]:
    """The schedule with this query, or else a relative version of its own; and today's answer."""
    assert schedule.created is not None, "a standing schedule's query is in threadquery.toml"
    _begin(ctx, Timing.of(schedule))
    trial = await try_query(ctx, schedule.subject, schedule.source, query or schedule.query)
    if query is None:
        made_on = schedule.created.astimezone(schedule.timezone).date()
        # The record does not say who wrote its query, so it is guarded like a verified one.
        question = ScheduledQuestion(
            [schedule.subject], made_on, is_verified=True, is_relative=True
        )
        advice = f"Give one with: {ctx.command('schedule')} resume {schedule.id} QUERY"
        trial = await with_relative_dates(ctx, trial, question, advice)
    if schedule.unusual:
        series_of(trial.result)
    elif schedule.kind == "watch":
        is_met(schedule.threshold, trial.result)
    subject = trial.query if schedule.subject == schedule.query else schedule.subject
    changes = {"subject": subject, "query": trial.query, "dates": {}, **_flags(ctx)}
    ctx.trace.intent, ctx.trace.origin = "schedule", None
    return schedule.model_copy(update=changes), (*fixed_dates_notice(ctx, trial), *trial.parts)


def own_query(text: str) -> str | None:
    """The query that the text is, if it is one."""
    return unfenced(text) if text.startswith("`") or whole_query(text) else None


def _begin(ctx: RunContext, timing: Timing) -> None:
    """Check that the asker may schedule here, and make the first run use the schedule's zone."""
    if ctx.request.outside_user:
        raise AccessDenied("Only members of this workspace can schedule a post.")
    if not ctx.request.takes_posts:
        raise BadInput("A forum takes no posts outside its threads. Schedule it in a text channel.")
    if timing.timezone.key != ctx.timezone.key:
        ctx.own_timezone = timing.timezone


def _flags(ctx: RunContext) -> dict[str, bool]:
    return {"dates_checked": True, "has_own_timezone": ctx.own_timezone is not None}


async def _save_answer(
    ctx: RunContext, asked: ScheduleRequest, origin: Origin, trial: TrialRun, *, is_verified: bool
) -> tuple[Part, ...]:
    # A person's own query has no question, and is scheduled as they wrote it.
    if origin.questions:
        asked_on = origin.at.astimezone(ctx.timezone).date()
        command = ctx.command("watch" if asked.is_watch else "schedule")
        advice = f"I scheduled nothing. Give {command} such a query in place of the question."
        question = ScheduledQuestion(origin.questions, asked_on, is_verified)
        trial = await with_relative_dates(ctx, trial, question, advice)
    notes = list(fixed_dates_notice(ctx, trial))
    if asked.unusual:
        return await _save_unusual(ctx, asked, asked.unusual, origin, trial, notes)
    tripped = asked.is_watch and _trips_now(asked, trial.result)
    notes += [_TRIPS_NOW] * tripped
    saved = await _save(
        ctx,
        asked.timing,
        kind="watch" if asked.is_watch else "answer",
        subject=origin.subject,
        source=trial.source,
        query=trial.query,
        threshold=asked.threshold,
        tripped=tripped,
        picture=origin.picture,
    )
    return (*saved, *notes, *trial.parts)


async def _save_unusual(
    ctx: RunContext,
    asked: ScheduleRequest,
    settings: Unusual,
    origin: Origin,
    trial: TrialRun,
    notes: list[Part],
) -> tuple[Part, ...]:
    # Here, since it loads numpy and scipy.
    from core.commands.schedule.unusual import JudgedSeries

    judged = await JudgedSeries.of(ctx, trial.result, settings)
    saved = await _save(
        ctx,
        asked.timing if asked.has_timing else replace(asked.timing, cron=judged.cron),
        kind="watch",
        subject=origin.subject,
        source=trial.source,
        query=trial.query,
        unusual=settings,
        tripped=judged.is_tripped,
    )
    adjust = Notice(
        f"To have it alert more or less readily: {ctx.command('watch sensitivity')} ID high, or low"
    )
    now = Text(f"Right now, it {judged.state}")
    shown = (part for part in trial.parts if isinstance(part, Query))
    chart = judged.chart(origin.subject if origin.questions else "", most=180)
    return (
        *saved,
        judged.past,
        now,
        *[_TRIPS_NOW] * judged.is_tripped,
        chart,
        adjust,
        *notes,
        *shown,
    )


def _trips_now(asked: ScheduleRequest, result: Result) -> bool:
    cells = result.rows[0] if len(result.rows) == 1 else ()
    is_total = bool(cells) and all(cell is None or is_number(cell) for cell in cells)
    if is_total and not (asked.threshold or asked.on_any_row):
        raise BadInput(
            'That gives a number. End it with a threshold, such as "above 0", or with '
            '"when it returns rows".'
        )
    try:
        return is_met(asked.threshold, result)
    except BadInput as error:
        advice = 'If the comparison is part of the question, end it with "when it returns rows".'
        raise BadInput(f"{error} {advice}") from None


async def _save(
    ctx: RunContext, timing: Timing, *, tripped: bool = False, **job: object
) -> tuple[Part, ...]:
    """Store a new schedule, and tell its maker what was understood."""
    request, schedules = ctx.request, ctx.services.schedules
    when = {"cron": timing.cron, "timezone": timing.timezone.key}
    draft = Schedule.model_validate(
        {"id": "", "channel": request.channel, "owner": None, **when, **job}
    )
    # The id is a hash of the content, so that a double click makes only one schedule.
    flags = _flags(ctx)
    content = hashlib.sha256(
        draft.model_dump_json(exclude={*flags, *["unusual"] * (draft.unusual is None)}).encode()
    ).hexdigest()[:6]
    made = {"id": content, "owner": request.user, "created": ctx.trace.at}
    schedule = draft.model_copy(update={**made, **flags})
    ctx.trace.intent = "watch" if schedule.kind == "watch" else "schedule"
    if schedule.kind == "watch":
        ctx.trace.extras["watch"] = {"id": schedule.id, "tripped": tripped}
    entries, command = await schedules.entries(), ctx.command(ctx.trace.intent)
    if known := entries.get(schedule.id):
        paused = f" It is paused: {command} resume {schedule.id}" if known.is_paused else ""
        return (Text(f"That is already scheduled here, as {schedule.id}.{paused}"),)
    most = ctx.services.limits.channel_schedules
    if sum(entry.schedule.channel == request.channel for entry in entries.values()) >= most:
        raise Refused(
            f"This channel has its {counted(most, 'schedule')} (limits.channel_schedules). "
            f"Delete one first; {ctx.command('schedule')} lists them."
        )
    await schedules.add(schedule)
    ctx.trace.did("scheduler", f"keep {schedule.id}: {timing.key}")
    coming = (f"• {timing.shown(slot)}" for slot in islice(timing.after(ctx.trace.at), 3))
    lines = [f"I will {what_it_does(schedule)}, {timing}. The next three times:", *coming]
    parts: list[Part] = [Text("\n".join(lines))]
    parts.append(Notice(f"Its id is {schedule.id}. To stop it: {command} delete {schedule.id}"))
    if not (request.on_page or ctx.services.platform_of(request.channel).is_chat):
        parts.append(Notice("This is no chat channel, so serve will only record its runs."))
    return tuple(parts)
