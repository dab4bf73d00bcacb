"""From what a person asks for to a stored schedule, which is first shown to work."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice

from core.agent.graph import run_graph
from core.agent.state import State
from core.analysis.extraction import unfenced, whole_query
from core.analysis.history import recall
from core.analysis.keeping import is_follow_up
from core.analysis.literals import with_literals
from core.call import Call
from core.catalog import parameters_of
from core.errors import AccessDenied, BadInput, Refused
from core.reply import Chart, Network, Notice, Part, Text
from core.schedules.dates import date_rules, fixed_dates
from core.schedules.describing import what_it_does
from core.schedules.thresholds import is_met
from core.schedules.timing import Timing
from core.sources.schema import Dialect
from core.text import counted
from memory.records import Run, Schedule, Threshold

_REPORT = re.compile(r"/?(?:a )?report\s+(?:on |about )?(.+)", re.IGNORECASE | re.DOTALL)
_HEALTH = re.compile(r"/?(?:a |the )?health(?: report| check)?", re.IGNORECASE)
_COMMAND = re.compile(r"/(?:ask|query)\s+|query\s+(?=[`(]|select|with|match)", re.IGNORECASE)
_POSTED_ON = ("slack", "discord")


@dataclass(frozen=True)
class Wish:
    timing: Timing
    is_watch: bool = False
    threshold: Threshold | None = None


async def schedule_text(call: Call, wish: Wish, what: str) -> tuple[Part, ...]:
    """`what` is health, a report's topic, a question or a query."""
    _check_may_schedule(call)
    if not wish.is_watch and _HEALTH.fullmatch(what):
        return await _keep(call, wish, kind="health", source=_named_source(call))
    if not wish.is_watch and (report := _REPORT.fullmatch(what)):
        return await _keep(call, wish, kind="report", subject=report[1], source=_named_source(call))
    prefix = _COMMAND.match(what)
    what = what[prefix.end() :] if prefix else what
    own = unfenced(what) if what.startswith("`") or whole_query(what) else None
    context = await _in_context(call, what) if own is None else ""
    shown = await _try(call, State(question=own or what, own_query=own))
    used = [attempt.record(0) for attempt in call.trace.attempts if attempt.used]
    if len(used) != 1 or call.trace.intent not in ("query", "own query"):
        call.trace.outcome = "declined"
        return (
            Notice("I scheduled nothing: that needs an answer from one query.", "error"),
            *shown,
        )
    query = with_literals(used[0].text, parameters_of(used[0]), _dialect(call, used[0].source))
    return await _keep_answer(call, wish, own or what, context, query, call.today, shown)


async def schedule_run(call: Call, wish: Wish, run: Run) -> tuple[Part, ...]:
    """What an earlier run did."""
    _check_may_schedule(call)
    if run.intent in ("health", "report") and not wish.is_watch:
        topic = re.sub(r"^/report\s+(?:--\w+\s+)*", "", run.question)
        return await schedule_text(
            call, wish, "health" if run.intent == "health" else f"report {topic}"
        )
    used = [record for record in run.queries if record.used]
    if len(used) != 1:
        raise BadInput("I can schedule only an answer that came from one query.")
    call.request = replace(call.request, source=used[0].source)
    query = with_literals(used[0].text, parameters_of(used[0]), _dialect(call, used[0].source))
    is_own = run.intent == "own query" and run.question.startswith("/query")
    question = query if is_own else run.question
    context = "" if is_own else await _in_context(call, question)
    shown = await _try(call, State(question=question, own_query=query))
    asked_on = run.at.astimezone(call.timezone).date()
    queries = shown[-1:]
    return await _keep_answer(call, wish, question, context, query, asked_on, queries)


def _check_may_schedule(call: Call) -> None:
    if call.request.outside_user:
        raise AccessDenied("Only members of this workspace can schedule a post.")
    if not call.request.takes_posts:
        raise BadInput("A forum takes no posts outside its threads. Schedule it in a text channel.")


def _named_source(call: Call) -> str | None:
    return call.request.source and call.clearance_for(call.request.source).name


def _dialect(call: Call, source: str) -> Dialect:
    return call.clearance_for(source).source.dialect


async def _in_context(call: Call, question: str) -> str:
    """A follow-up may owe its dates to the questions before it."""
    earlier = await recall(call) if is_follow_up(question) else []
    return " ".join([*(turn.question for turn in earlier), question])


async def _try(call: Call, state: State) -> tuple[Part, ...]:
    listener, call.listener = call.listener, None
    try:
        parts = await run_graph(call, state)
    finally:
        call.listener = listener
    if call.trace.private and not call.request.direct:
        raise AccessDenied(
            "That answer holds more than this channel may see, so I cannot post it there. "
            "Schedule it in a direct message."
        )
    return tuple(part for part in parts if not isinstance(part, Chart | Network))


async def _keep_answer(
    call: Call,
    wish: Wish,
    subject: str,
    context: str,
    query: str,
    day: date,
    shown: tuple[Part, ...],
) -> tuple[Part, ...]:
    """`context` holds the words that the query's dates came from. A person's own has none."""
    attempt = next(attempt for attempt in reversed(call.trace.attempts) if attempt.used)
    assert attempt.result is not None
    rules = date_rules(context, query, day) if context else {}
    notes: list[Part] = []
    if rules:
        notes.append(Notice(f"These dates move with the calendar: {', '.join(rules)}."))
    if fixed := [text for text in fixed_dates(query) if text not in rules]:
        notes.append(Notice(f"These stay as they are: {', '.join(fixed)}."))
    if wish.is_watch:
        rows = attempt.result.rows
        if not wish.threshold and len(rows) == 1 and _is_total(query):
            raise BadInput('A total is always a row. Add a threshold, such as "above 0".')
        if is_met(wish.threshold, attempt.result):
            notes.append(Notice("That is so right now, so the first check will alert.", "warning"))
    kept = await _keep(
        call,
        wish,
        kind="watch" if wish.is_watch else "answer",
        subject=subject,
        source=attempt.query.source,
        query=query,
        dates=rules,
    )
    return (*kept, *notes, *shown)


def _is_total(query: str) -> bool:
    has_total = re.search(r"(?:select|return)\s+(?:\w+\()?(?:count|sum|avg|min|max)\(", query, re.I)
    return bool(has_total) and not re.search(r"\b(?:having|group by)\b", query, re.I)


async def _keep(call: Call, wish: Wish, **job: object) -> tuple[Part, ...]:
    request, timing, schedules = call.request, wish.timing, call.services.schedules
    call.trace.intent = "watch" if wish.is_watch else "schedule"
    # Made of its content, so that a double click makes one.
    content = repr((request.channel, timing.key, wish.threshold, sorted(job.items())))
    schedule = Schedule.model_validate(
        {
            "id": hashlib.sha256(content.encode()).hexdigest()[:6],
            "channel": request.channel,
            "owner": request.user,
            "cron": timing.cron,
            "timezone": timing.timezone.key,
            "threshold": wish.threshold,
            "created": call.trace.at,
            **job,
        }
    )
    entries = await schedules.entries()
    command = call.command(call.trace.intent)
    if known := entries.get(schedule.id):
        paused = f" It is paused: {command} resume {schedule.id}" if known.is_paused else ""
        return (Text(f"That is already scheduled here, as {known.schedule.id}.{paused}"),)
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
    if request.platform not in _POSTED_ON:
        parts.append(Notice("This is no chat channel, so serve will only record its runs."))
    return tuple(parts)
