"""The whole record of one run, as a reply."""

from core.call import Call
from core.catalog import parameters_of
from core.cells import to_cell
from core.commands.naming import person, place
from core.reply import Notice, Part, Query, Table, Text
from core.text import counted
from memory.records import QueryRecord, Run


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
        f"Asked by {person(call, run.user)} in {place(call, run.channel, run.user)}, "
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
