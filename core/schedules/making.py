"""From what a person asks for to a stored schedule, which is first shown to work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.agent.graph import run_graph
from core.agent.state import State
from core.analysis.extraction import unfenced, whole_query
from core.call import Call
from core.cells import is_number
from core.errors import AccessDenied, BadInput
from core.reply import Chart, Network, Notice, Part
from core.schedules.dates import Rules, date_rules, dates_in, on_day
from core.schedules.keeping import keep
from core.schedules.thresholds import is_met
from core.schedules.timing import Timing
from core.sources.result import Result
from memory.records import Origin, Run, Threshold

_REPORT = re.compile(r"/?(?:a )?report\s+(?:on |about )?(.+)", re.IGNORECASE | re.DOTALL)
_HEALTH = re.compile(r"/?(?:a |the )?health(?: report| check)?", re.IGNORECASE)
_COMMAND = re.compile(r"/(?:ask|query)\s+|query\s+(?=[`(]|select|with|match)", re.IGNORECASE)
_PRIVATE = (
    "That answer holds more than this channel may see, so I cannot post it there. "
    "Schedule it in a direct message."
)


@dataclass(frozen=True)
class Wish:
    timing: Timing
    is_watch: bool = False
    threshold: Threshold | None = None
    on_any_row: bool = False
    """Said in so many words."""


async def schedule_text(call: Call, wish: Wish, what: str) -> tuple[Part, ...]:
    """`what` is health, a report's topic, a question or a query."""
    _check_may_schedule(call)
    source = call.request.source and call.clearance_for(call.request.source).name
    if not wish.is_watch and _HEALTH.fullmatch(what):
        return await keep(call, wish.timing, kind="health", source=source)
    if not wish.is_watch and (report := _REPORT.fullmatch(what)):
        return await keep(call, wish.timing, kind="report", subject=report[1], source=source)
    prefix = _COMMAND.match(what)
    what = what[prefix.end() :] if prefix else what
    own = unfenced(what) if what.startswith("`") or whole_query(what) else None
    shown = await _try(call, State(question=own or what, own_query=own))
    used = [attempt.record(0) for attempt in call.trace.attempts if attempt.used]
    origin = call.trace.origin
    if len(used) != 1 or origin is None or call.trace.intent not in ("query", "own query"):
        call.trace.outcome = "declined"
        return (
            Notice("I scheduled nothing: that needs an answer from one query.", "error"),
            *shown,
        )
    query = call.clearance_for(used[0].source).standing_alone(used[0])
    return (*await _keep_answer(call, wish, origin, query), *shown)


async def schedule_run(call: Call, wish: Wish, run: Run) -> tuple[Part, ...]:
    """What an earlier run did."""
    _check_may_schedule(call)
    if run.private and not call.request.direct:
        raise AccessDenied(_PRIVATE)
    origin, used = run.origin, [record for record in run.queries if record.used]
    if origin and run.intent in ("health", "report") and not wish.is_watch:
        return await keep(
            call, wish.timing, kind=run.intent, subject=origin.subject, source=origin.source
        )
    if origin is None or len(used) != 1:
        raise BadInput("I can schedule only an answer that came from one query.")
    call.request, call.converses = replace(call.request, source=used[0].source), False
    query = call.clearance_for(used[0].source).standing_alone(used[0])
    shown = await _try(call, State(question=origin.subject, own_query=query))
    return (*await _keep_answer(call, wish, origin, query), shown[-1])


def _check_may_schedule(call: Call) -> None:
    if call.request.outside_user:
        raise AccessDenied("Only members of this workspace can schedule a post.")
    if not call.request.takes_posts:
        raise BadInput("A forum takes no posts outside its threads. Schedule it in a text channel.")


async def _try(call: Call, state: State) -> tuple[Part, ...]:
    listener, call.listener = call.listener, None
    try:
        parts = await run_graph(call, state)
    finally:
        call.listener = listener
    if call.trace.private and not call.request.direct:
        raise AccessDenied(_PRIVATE)
    return tuple(part for part in parts if not isinstance(part, Chart | Network))


async def _keep_answer(call: Call, wish: Wish, origin: Origin, query: str) -> list[Part]:
    attempt = next(attempt for attempt in reversed(call.trace.attempts) if attempt.used)
    assert attempt.result is not None
    day = origin.at.astimezone(call.timezone).date()
    rules = date_rules(origin.questions, query, day) if origin.questions else {}
    notes = _date_notes(call, wish.timing, query, rules)
    if wish.is_watch and _trips_now(wish, attempt.result):
        notes.append(Notice("That is so right now, so the first check will alert.", "warning"))
    kept = await keep(
        call,
        wish.timing,
        kind="watch" if wish.is_watch else "answer",
        subject=origin.subject,
        source=attempt.query.source,
        query=query,
        dates=rules,
        threshold=wish.threshold,
        picture=origin.picture,
    )
    return [*kept, *notes]


def _date_notes(call: Call, timing: Timing, query: str, rules: Rules) -> list[Part]:
    def listed(places: Sequence[int], text: str) -> str:
        return ", ".join(dict.fromkeys(dates_in(text)[place][0] for place in places))

    notes: list[Part] = []
    if rules:
        first = next(timing.after(call.trace.at)).astimezone(timing.timezone).date()
        then = listed(list(rules), on_day(query, rules, first))
        notes.append(Notice(f"Its dates move with the calendar. On {first} they will be {then}."))
    if fixed := [place for place in range(len(dates_in(query))) if place not in rules]:
        notes.append(Notice(f"These dates stay as they are: {listed(fixed, query)}."))
    return notes


def _trips_now(wish: Wish, result: Result) -> bool:
    cells = result.rows[0] if len(result.rows) == 1 else ()
    is_total = bool(cells) and all(cell is None or is_number(cell) for cell in cells)
    if is_total and not (wish.threshold or wish.on_any_row):
        raise BadInput(
            'That gives a number. End it with a threshold, such as "above 0", or with '
            '"when it returns rows".'
        )
    try:
        return is_met(wish.threshold, result)
    except BadInput as error:
        advice = 'If the comparison is part of the question, end it with "when it returns rows".'
        raise BadInput(f"{error} {advice}") from None
