"""What each button does for whoever presses it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from core.agent.graph import run_graph
from core.agent.pictures import PictureWish
from core.agent.state import State
from core.call import Call
from core.commands.feedback import thumb_down, thumb_up
from core.commands.runs import visible_run
from core.commands.steps import steps_of
from core.errors import BadInput
from core.reply import Chart, Network, Notice, Part, Query, Table, Text
from core.reports.files import report_file
from core.request import Action, Press
from core.schedules.phrases import read_timing
from core.schedules.request import ScheduleRequest, schedule_run
from memory.records import Run


async def pressed(call: Call, press: Press) -> tuple[Part, ...]:
    trace = call.trace
    trace.intent = f"press {press.action}"
    # Until a button has something for the channel, even its refusal is for the presser alone.
    trace.is_aside = True
    if press.action == "delete":
        return await _delete(call, press.run_id)
    run = await visible_run(call, press.run_id)
    return await _HANDLERS[press.action](call, run, press.text.strip())


async def _delete(call: Call, run_id: str) -> tuple[Part, ...]:
    """It needs no right to the data: a reply may have to go because the rules have changed."""
    run = await call.services.runs.get(run_id)
    if run is None or run.user != call.request.user:
        call.require_admin("delete a reply to someone else")
    call.trace.retracts = run_id
    return (Text("Deleted."),)


async def _steps(call: Call, run: Run, _: str) -> tuple[Part, ...]:
    return steps_of(call, run, with_rows=False)


def _title(run: Run) -> str:
    return run.origin.subject if run.origin and run.origin.questions else ""


async def _again(call: Call, run: Run, picture: PictureWish | None) -> tuple[Part, ...]:
    """The rows are read anew, as the presser: the record keeps only the first few."""
    record = next((record for record in reversed(run.queries) if record.used), None)
    if record is None:
        raise BadInput("That reply has no rows.")
    query = call.clearance_for(record.source).standing_alone(record)
    call.request, call.converses = replace(call.request, source=record.source), False
    intent, is_private = call.trace.intent, call.trace.private
    state = State(
        question=_title(run) or query, own_query=query, picture=picture, beyond_room=is_private
    )
    parts = await run_graph(call, state)
    call.trace.intent = intent
    return parts


async def _chart(call: Call, run: Run, _: str) -> tuple[Part, ...]:
    parts = await _again(call, run, PictureWish(alone=True))
    call.trace.is_aside = not any(isinstance(part, Chart | Network) for part in parts)
    return tuple(part for part in parts if not isinstance(part, Query))


async def _csv(call: Call, run: Run, _: str) -> tuple[Part, ...]:
    tables = [part for part in await _again(call, run, None) if isinstance(part, Table)]
    if not tables:
        return (Notice("The query returns no rows now."),)
    call.trace.is_aside = False
    file = replace(report_file(_title(run) or "rows", tables), is_csv=True)
    return (Text("The rows, read again just now."), file)


async def _schedule(call: Call, run: Run, when: str) -> tuple[Part, ...]:
    parts = await schedule_run(call, ScheduleRequest(read_timing(when, call.timezone)), run)
    call.trace.is_aside = False
    return parts


_HANDLERS: dict[Action, Callable[[Call, Run, str], Awaitable[tuple[Part, ...]]]] = {
    "steps": _steps,
    "chart": _chart,
    "csv": _csv,
    "good": thumb_up,
    "bad": thumb_down,
    "schedule": _schedule,
}
