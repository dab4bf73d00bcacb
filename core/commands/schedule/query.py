"""The query that a schedule will run: tried once, and made relative to the day of each run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from core.agent.graph import run_graph
from core.agent.state import State
from core.context.run import RunContext
from core.context.trace import Trace
from core.models.prompts import prompt
from core.schedules.dates import DateCheck, check_dates, fixed_dates
from core.sources.result import Result
from core.types.errors import AccessDenied, BadInput
from core.types.reply import Chart, Network, Notice, Part, Query, Table

PRIVATE = (
    "That answer holds more than this channel may see, so I cannot post it there. "
    "Schedule it in a direct message."
)
_REWRITES = 2
_STILL_FIXED = "Your last query still had the fixed dates {dates}."
_OTHER_ROWS = (
    "Your last query, below, returns other rows today than the one above. "
    "Check where its periods start and end.\n{query}"
)


@dataclass(frozen=True)
class TrialRun:
    """A query that has just run, with the parts of its answer."""

    source: str
    query: str
    """With its parameters written in."""
    result: Result
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class ScheduledQuestion:
    """The question behind a query, which says whether the query's dates should move."""

    wordings: Sequence[str]
    """The question and those before it in its thread, newest first."""
    asked_on: date
    is_verified: bool = False
    is_relative: bool = False
    """Known to be relative to the day of the run, whatever its words."""


async def try_out(ctx: RunContext, state: State) -> tuple[TrialRun | None, tuple[Part, ...]]:
    """Answer as usual. There is a trial only if exactly one query gave the answer."""
    listener, ctx.listener = ctx.listener, None
    try:
        answer = await run_graph(ctx, state)
    finally:
        ctx.listener = listener
    if ctx.audience.is_private:
        raise AccessDenied(PRIVATE)
    parts = tuple(part for part in answer if not isinstance(part, Chart | Network))
    used = [attempt for attempt in ctx.trace.attempts if attempt.used]
    if len(used) != 1 or used[0].result is None or ctx.trace.intent not in ("query", "own query"):
        return None, parts
    access = ctx.access_to(used[0].query.source)
    query = access.standing_alone(used[0].record(0))
    return TrialRun(access.name, query, used[0].result, parts), parts


async def try_query(ctx: RunContext, subject: str, source: str | None, query: str) -> TrialRun:
    ctx.request, ctx.converses = replace(ctx.request, source=source), False
    trial, _ = await try_out(ctx, State(question=subject, own_query=query))
    assert trial is not None, "a person's own query either runs or raises"
    return trial


async def with_relative_dates(
    ctx: RunContext, trial: TrialRun, question: ScheduledQuestion, advice: str
) -> TrialRun:
    """The trial itself if its dates may stay, or else that of a query which the model rewrote.

    If the dates must move and no such query can be had, the error asks the person for one, and
    ends with `advice` on how to give it.
    """
    check = _check(ctx, trial, question)
    if not check.unnamed and not question.is_relative:
        return trial
    services = ctx.services
    # A verified query can hold stored values, which such a model may not see.
    may_ask = services.model and (services.model_options.share_rows or not question.is_verified)
    if may_ask and (rewritten := await _rewritten(ctx, trial, question, check)):
        return rewritten
    if not (check.is_relative or question.is_relative):
        return trial
    cause = " The model did not write one." if may_ask else ""
    raise BadInput(
        f"The question is relative to the day of the run, but its query has fixed dates "
        f"({_listed(ctx, trial, check)}), so every run would show the same period. It needs a "
        f"query that starts from the current date.{cause} {advice}"
    )


def fixed_dates_notice(ctx: RunContext, trial: TrialRun) -> tuple[Part, ...]:
    dates = _listed(ctx, trial)
    return (Notice(f"These dates are the same on every run: {dates}."),) if dates else ()


def _listed(ctx: RunContext, trial: TrialRun, check: DateCheck | None = None) -> str:
    every = dict.fromkeys(found.text for found in fixed_dates(trial.query, ctx.today))
    return ", ".join((check and check.unnamed) or every)


def _check(ctx: RunContext, trial: TrialRun, question: ScheduledQuestion) -> DateCheck:
    definitions = ctx.access_to(trial.source).configured.context.definitions
    return check_dates(trial.query, question.wordings, question.asked_on, str(definitions))


async def _rewritten(
    ctx: RunContext, original: TrialRun, question: ScheduledQuestion, check: DateCheck
) -> TrialRun | None:
    """Ask the model, and once more with what was wrong. None if it keeps the fixed dates."""
    task = prompt(
        "relative_dates",
        question="\n".join(reversed(question.wordings)),
        day=f"{question.asked_on:%A, %Y-%m-%d}",
        language=ctx.access_to(original.source).language,
        query=original.query,
        dates=_listed(ctx, original, check),
    )
    best: tuple[TrialRun, Trace] | None = None
    finding = ""
    for _ in range(_REWRITES):
        trial, trace = await _ask_model(ctx, original.source, f"{task}\n{finding}".strip())
        is_kept = trial is None or trial.query.split() == original.query.split()
        if is_kept and not (check.is_relative or question.is_relative):
            return None
        if trial is None or is_kept or _check(ctx, trial, question).goes_stale:
            finding = _STILL_FIXED.format(dates=_listed(ctx, trial or original))
            continue
        best = trial, trace
        # On the day that the dates were written, both queries should cover the same period.
        if question.asked_on != ctx.today or _same_rows(trial.result, original.result):
            break
        trace.warn(
            "other-rows",
            "Today this query returns other rows than the one with fixed dates did. "
            "Check that it covers the period that you mean.",
        )
        finding = _OTHER_ROWS.format(query=trial.query)
    if best is None:
        return None
    trial, trace = best
    for attempt in ctx.trace.attempts:
        attempt.used = False
    ctx.trace.attempts += trace.attempts
    ctx.trace.plan += trace.plan
    ctx.trace.warnings = trace.warnings
    note = Notice("I had the model replace the query's fixed dates, so that they follow each run.")
    return replace(trial, parts=(note, *(p for p in trial.parts if isinstance(p, Table | Query))))


async def _ask_model(ctx: RunContext, source: str, task: str) -> tuple[TrialRun | None, Trace]:
    """In a run of its own, so that a rejected query leaves nothing in the reply."""
    request = replace(ctx.request, source=source, attachments=())
    own = ctx.child(request)
    try:
        trial, _ = await try_out(own, State(question=task, background=()))
    finally:
        ctx.trace.absorb_costs(own.trace)
    return trial if trial and trial.source == source else None, own.trace


def _same_rows(one: Result, other: Result) -> bool:
    return sorted(map(repr, one.rows)) == sorted(map(repr, other.rows))
