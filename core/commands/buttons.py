"""What each button does for whoever presses it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from core.agent.graph import run_graph
from core.agent.pictures import ChartRequest
from core.agent.prompting import Purpose
from core.agent.state import State
from core.commands.corrections import definition_in, queue_correction
from core.commands.remember import propose_note
from core.commands.runs import steps_of, visible_run
from core.commands.schedule.creation import ScheduleRequest, schedule_run
from core.context.run import RunContext
from core.models.extraction import find_query, unfenced
from core.schedules.phrases import read_timing
from core.types.errors import BadInput, QueryError, Refused
from core.types.reply import Chart, Network, Notice, Part, Query, Table, Text, report_file
from core.types.request import Action, Press
from memory.records import Run
from memory.store import key


async def thumb_up(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    await _count_once(ctx, run, "good")
    can_verify = run.intent == "query" and not run.verified
    if can_verify and ctx.services.access.is_admin(ctx.request):
        return (Text(f"Thanks. To keep it as verified: {ctx.command('verify')} {run.id}"),)
    return (Text("Thanks."),)


async def thumb_down(ctx: RunContext, run: Run, text: str) -> tuple[Part, ...]:
    if len(text) > ctx.services.limits.message_characters:
        raise BadInput("That correction is too long (limits.message_characters).")
    await _count_once(ctx, run, "bad")
    source = run.queries[-1].source if run.queries else None
    typed = find_query(text) or ""
    query, note = unfenced(typed), _without(typed, text)
    await queue_correction(ctx, run.id, run.question, source, query, note)
    if source and (definition := definition_in(note, run.question)):
        await propose_note(ctx, ctx.access_to(source), *definition)
    thanks = Text(
        f"Thanks. It waits for an admin, who finds it with {ctx.command('verify queue')}."
    )
    if query and source:
        access = ctx.access_to(source)
        try:
            await access.source.vet(query, access.asker)
        except (Refused, QueryError) as error:
            return thanks, Notice(f"Your query cannot run as it stands. {error}", "warning")
    return (thanks,)


def _without(query: str, text: str) -> str:
    """What the person said around their query, such as why it is the right one."""
    if not query:
        return text
    around = re.split(rf"(?:```\w*\s*|`)?{re.escape(query)}(?:\s*```|`)?", text, maxsplit=1)
    return " ".join(part.strip() for part in around).strip()


async def _count_once(ctx: RunContext, run: Run, verdict: str) -> None:
    seconds = ctx.services.limits.run_days * 24 * 3600
    if await ctx.services.store.count(key(verdict, run.id, ctx.request.user), seconds) == 1:
        await ctx.add_usage(run, {verdict: 1})


async def pressed(ctx: RunContext, press: Press) -> tuple[Part, ...]:
    trace = ctx.trace
    trace.intent = f"press {press.action}"
    # Until a button has something for the channel, even its refusal is for the presser alone.
    trace.is_ephemeral = True
    if press.action == "delete":
        return await _delete(ctx, press.run_id)
    run = await visible_run(ctx, press.run_id)
    return await _HANDLERS[press.action](ctx, run, press.text.strip())


async def _delete(ctx: RunContext, run_id: str) -> tuple[Part, ...]:
    """It needs no right to the data: a reply may have to go because the rules have changed."""
    run = await ctx.services.runs.get(run_id)
    if run is None or run.user != ctx.request.user:
        ctx.require_admin("delete a reply to someone else")
    ctx.trace.retracts = run_id
    return (Text("Deleted."),)


async def _steps(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    return await steps_of(ctx, run, with_rows=False)


async def _query(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    used = tuple(record for record in run.queries if record.used)
    steps = await steps_of(ctx, run.model_copy(update={"queries": used}), with_rows=False)
    return tuple(part for part in steps if isinstance(part, Query))


def _title(run: Run) -> str:
    return run.origin.subject if run.origin and run.origin.questions else ""


async def _again(
    ctx: RunContext, run: Run, picture: ChartRequest | None, purpose: Purpose | None = None
) -> tuple[Part, ...]:
    """The rows are read anew, as the presser: the record keeps only the first few."""
    record = next((record for record in reversed(run.queries) if record.used), None)
    if record is None:
        raise BadInput("That reply has no rows.")
    query = ctx.access_to(record.source).standing_alone(record)
    ctx.request, ctx.converses = replace(ctx.request, source=record.source), False
    intent = ctx.trace.intent
    state = State(
        question=query if purpose else _title(run) or query,
        own_query=query,
        picture=picture,
        purpose=purpose,
    )
    parts = await run_graph(ctx, state)
    ctx.trace.intent = purpose or intent
    return parts


async def _chart(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    parts = await _again(ctx, run, ChartRequest(alone=True))
    ctx.trace.is_ephemeral = not any(isinstance(part, Chart | Network) for part in parts)
    return tuple(part for part in parts if not isinstance(part, Query))


async def _why(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    parts = await _again(ctx, run, None, "why")
    ctx.trace.is_ephemeral = False
    return parts


async def _csv(ctx: RunContext, run: Run, _: str) -> tuple[Part, ...]:
    tables = [part for part in await _again(ctx, run, None) if isinstance(part, Table)]
    if not tables:
        return (Notice("The query returns no rows now."),)
    ctx.trace.is_ephemeral = False
    file = replace(report_file(_title(run) or "rows", tables), is_csv=True)
    return (Text("The rows, read again just now."), file)


async def _schedule(ctx: RunContext, run: Run, when: str) -> tuple[Part, ...]:
    parts = await schedule_run(ctx, ScheduleRequest(read_timing(when, ctx.timezone)), run)
    ctx.trace.is_ephemeral = False
    return parts


_HANDLERS: dict[Action, Callable[[RunContext, Run, str], Awaitable[tuple[Part, ...]]]] = {
    "query": _query,
    "steps": _steps,
    "why": _why,
    "chart": _chart,
    "csv": _csv,
    "good": thumb_up,
    "bad": thumb_down,
    "schedule": _schedule,
}
