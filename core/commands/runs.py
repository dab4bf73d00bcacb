"""`runs`: the record, as far as this audience could have asked for it."""

from collections.abc import Collection

from core.context.directory import Directory
from core.context.run import RunContext
from core.context.sources import parameters_of
from core.types.cells import to_cell
from core.types.errors import BadInput
from core.types.reply import Notice, Part, Query, Table, Text
from core.types.text import counted, shorten
from memory.records import QueryRecord, Run

_LISTED = 10


async def steps_of(ctx: RunContext, run: Run, *, with_rows: bool = True) -> tuple[Part, ...]:
    if not all(_same_scope(ctx, source, scope) for source, scope in run.scopes.items()):
        # Its reasons and discarded tries were worded under other rules, and may name anything.
        used = tuple(record for record in run.queries if record.used)
        stripped = {"plan": (), "relevant": (), "warnings": (), "error": None, "queries": used}
        run = run.model_copy(update=stripped)
        ctx.trace.warn("other-rules", "It ran under other rules, so its steps are left out.")
    parts: list[Part] = [Text(_summary(await Directory.of(ctx), run))]
    if run.error:
        parts.append(Text(f"Error: {run.error}"))
    if run.plan:
        steps = tuple((step.agent, step.action, step.status) for step in run.plan)
        parts.append(Table(("agent", "action", "status"), steps))
    if run.relevant:
        reasons = tuple((entry.table, entry.reason) for entry in run.relevant)
        parts.append(Table(("relevant", "why"), reasons))
    parts += [Notice(warning.message, "warning") for warning in run.warnings]
    for record in run.queries:
        shown = _query_parts(ctx, record, run.verified)
        parts += shown if with_rows or record.error else shown[:1]
    return tuple(parts)


def _summary(names: Directory, run: Run) -> str:
    cached = f" ({run.cached_tokens:,} cached)" if run.cached_tokens else ""
    return (
        f"Run {run.id}: {run.outcome} in {run.milliseconds:,} ms\n"
        f"Asked by {names.person(run.user)} in {names.place(run.channel, run.user)}, "
        f"{run.at.astimezone(names.ctx.timezone):%Y-%m-%d %H:%M:%S %Z}\n"
        f"Question: {run.question}\n"
        f"Model: {counted(run.model_calls, 'call')}, "
        f"{run.input_tokens:,} tokens in{cached} and {run.output_tokens:,} out"
    )


def _query_parts(ctx: RunContext, record: QueryRecord, verified: bool) -> list[Part]:
    query = Query(
        record.text,
        ctx.access_to(record.source).language,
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


def _same_scope(ctx: RunContext, source: str, scope: str) -> bool:
    access = ctx.access_to(source)
    visibility = access.asker if ctx.audience.is_private else access.channel
    return visibility is not None and visibility.fingerprint == scope


async def listing(ctx: RunContext) -> tuple[Part, ...]:
    rows, names = [], await Directory.of(ctx)
    async for run in ctx.services.runs.newest(ctx.request.channel):
        if run.intent != "runs" and await may_see(ctx, run):
            when = f"{run.at.astimezone(ctx.timezone):%Y-%m-%d %H:%M}"
            rows.append(
                (run.id, when, names.person(run.user), shorten(run.question, 80), run.outcome)
            )
        if len(rows) == _LISTED:
            break
    if not rows:
        return (Text("There are no runs to show here yet."),)
    table = Table(("run", "when", "who", "question", "outcome"), tuple(rows))
    ctx.trace.listings.append(table)
    return (table, Text(f"{ctx.command('runs')} with a run's id shows all of it."))


async def visible_run(ctx: RunContext, run_id: str) -> Run:
    """A run from elsewhere is for its asker or an admin, and makes the reply private."""
    request = ctx.request
    missing = BadInput(
        f"There is no run {shorten(run_id, 40)} to show here. {ctx.command('runs')} lists them."
    )
    run = await ctx.services.runs.get(run_id.casefold())
    if run is None:
        raise missing
    is_here = request.channel == (run.user if run.private else run.channel)
    if not (is_here or run.user == request.user or ctx.services.access.is_admin(request)):
        raise missing
    if not await may_see(ctx, run, as_asker=not is_here):
        raise missing
    ctx.audience.read("a run from elsewhere", channel_may_see=is_here)
    return run


async def last_answer(ctx: RunContext, intents: Collection[str]) -> Run | None:
    """The latest run of such a kind in this thread or, outside a conversation, this channel."""
    request, elsewhere = ctx.request, None
    async for run in ctx.services.runs.newest(request.channel):
        if run.origin and run.intent in intents and run.outcome == "answered":
            if request.thread in (None, run.thread):
                return await visible_run(ctx, run.id)
            elsewhere = elsewhere or (run if run.user == request.user else None)
    return await visible_run(ctx, elsewhere.id) if elsewhere else None


async def may_see(
    ctx: RunContext, run: Run, *, as_asker: bool = False, with_rows: bool = True
) -> bool:
    if not ctx.reaches(run.channel):
        return False
    for source, scope in run.scopes.items():
        access = ctx.usable_source(source)
        if access is None or (access.configured.channel and not _shares_uploads(ctx, run)):
            return False
        visibility = access.asker if as_asker or ctx.audience.is_private else access.channel
        if visibility is None:
            return False
        if scope == visibility.fingerprint:
            continue
        # Other rules held then, so only what can be checked against today's is shown.
        queries = [record for record in run.queries if record.source == source]
        if not with_rows:
            if any([await access.denies(record.text) for record in queries]):
                return False
        elif not queries or not all([await access.may_recall(q, visibility) for q in queries]):
            return False
    return True


def _shares_uploads(ctx: RunContext, run: Run) -> bool:
    """Not even an admin reads another channel's tables. A caller could just name that channel."""
    request = ctx.request
    is_own = run.user == request.user or run.channel in (request.channel, request.parent_channel)
    return (
        is_own or request.operator or ctx.services.platform_of(request.channel).callers_choose_names
    )
