"""`runs`: the record, as far as this audience could have asked for it."""

from collections.abc import Collection

from core.call import Call
from core.catalog import parameters_of
from core.cells import to_cell
from core.errors import BadInput
from core.reply import Notice, Part, Query, Table, Text
from core.text import counted, shorten
from memory.records import QueryRecord, Run

_LISTED = 10
_LISTED_FOR_ADMINS = 50


async def runs(call: Call, argument: str) -> tuple[Part, ...]:
    if not argument:
        return await _listing(call, call.request.channel, _LISTED)
    if argument.casefold() != "all":
        return steps_of(call, await visible_run(call, argument))
    call.require_admin("list the runs of all channels")
    call.trace.private = not call.request.direct
    return await _listing(call, None, _LISTED_FOR_ADMINS)


async def _listing(call: Call, channel: str | None, count: int) -> tuple[Part, ...]:
    headers = ("run", "when", "who", "question", "outcome", "where")
    width = len(headers) if channel is None else -1
    rows = []
    async for run in call.services.runs.newest(channel):
        if run.intent != "runs" and await _may_see(call, run):
            when = f"{run.at.astimezone(call.timezone):%Y-%m-%d %H:%M}"
            row = (run.id, when, run.user, shorten(run.question, 80), run.outcome, run.channel)
            rows.append(row[:width])
        if len(rows) == count:
            break
    if not rows:
        return (Text("There are no runs to show here yet."),)
    return (
        Table(headers[:width], tuple(rows)),
        Text(f"{call.command('runs')} with a run's id shows all of it."),
    )


async def visible_run(call: Call, run_id: str) -> Run:
    """A run from elsewhere is for its asker or an admin, and makes the reply private."""
    request = call.request
    missing = BadInput(
        f"There is no run {shorten(run_id, 40)} to show here. {call.command('runs')} lists them."
    )
    run = await call.services.runs.get(run_id.casefold())
    if run is None:
        raise missing
    if request.channel != (run.user if run.private else run.channel):
        if run.user != request.user and not call.services.access.is_admin(request):
            raise missing
        call.trace.private = not request.direct
    if not await _may_see(call, run):
        call.trace.private = False
        raise missing
    return run


async def last_answer(call: Call, intents: Collection[str]) -> Run | None:
    """The latest run of such a kind in this thread or, outside a conversation, this channel."""
    request, elsewhere = call.request, None
    async for run in call.services.runs.newest(request.channel):
        if run.origin and run.intent in intents and run.outcome == "answered":
            if request.thread in (None, run.thread):
                return await visible_run(call, run.id)
            elsewhere = elsewhere or (run if run.user == request.user else None)
    return await visible_run(call, elsewhere.id) if elsewhere else None


def steps_of(call: Call, run: Run, *, with_rows: bool = True) -> tuple[Part, ...]:
    if not all(_same_scope(call, source, scope) for source, scope in run.scopes.items()):
        # Its reasons and discarded tries were worded under other rules, and may name anything.
        used = tuple(record for record in run.queries if record.used)
        stripped = {"plan": (), "relevant": (), "warnings": (), "error": None, "queries": used}
        run = run.model_copy(update=stripped)
        call.trace.warn("other-rules", "It ran under other rules, so its steps are left out.")
    parts: list[Part] = [Text(_summary(call, run))]
    if run.error:
        parts.append(Text(f"Error: {run.error}"))
    if run.plan:
        steps = tuple((step.agent, step.action, step.status) for step in run.plan)
        parts.append(Table(("agent", "action", "status"), steps))
    if run.relevant:
        reasons = tuple((entry.table, entry.reason) for entry in run.relevant)
        parts.append(Table(("relevant", "why"), reasons))
    parts += [Notice(caution.message, "warning") for caution in run.warnings]
    for record in run.queries:
        shown = _query_parts(call, record, run.verified)
        parts += shown if with_rows or record.error else shown[:1]
    return tuple(parts)


def _summary(call: Call, run: Run) -> str:
    return (
        f"Run {run.id}: {run.outcome} in {run.milliseconds:,} ms\n"
        f"Asked by {run.user} in {run.channel}, "
        f"{run.at.astimezone(call.timezone):%Y-%m-%d %H:%M:%S %Z}\n"
        f"Question: {run.question}\n"
        f"Model: {counted(run.model_calls, 'call')}, "
        f"{run.input_tokens:,} tokens in and {run.output_tokens:,} out"
    )


def _query_parts(call: Call, record: QueryRecord, verified: bool) -> list[Part]:
    query = Query(
        record.text,
        call.clearances[record.source].language,
        record.source,
        row_count=record.row_count,
        seconds=None if record.milliseconds is None else record.milliseconds / 1000,
        verified=verified,
        parameters=tuple(parameters_of(record).items()),
    )
    if record.error:
        return [query, Notice(record.error, "warning")]
    rows = tuple(tuple(map(to_cell, row)) for row in record.rows)
    parts: list[Part] = [query, Table(record.columns, rows)] if rows else [query]
    if len(record.rows) < (record.row_count or 0):
        parts.append(Notice(f"The record keeps the first {counted(len(record.rows), 'row')}."))
    return parts


def _same_scope(call: Call, source: str, scope: str) -> bool:
    clearance = call.clearances[source]
    visibility = clearance.asker if call.trace.private else clearance.room
    return visibility is not None and visibility.fingerprint == scope


async def _may_see(call: Call, run: Run) -> bool:
    for source, scope in run.scopes.items():
        clearance = call.clearances.get(source)
        if clearance is None:
            return False
        visibility = clearance.asker if call.trace.private else clearance.room
        if visibility is None:
            return False
        if scope == visibility.fingerprint:
            continue
        # Other rules held then, so only what can be checked against today's is shown.
        queries = [record for record in run.queries if record.source == source]
        if not queries or not all([await clearance.may_recall(q, visibility) for q in queries]):
            return False
    return True
