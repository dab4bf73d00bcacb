"""`runs`: the record, as far as this audience could have asked for it."""

from collections.abc import Collection

from core.call import Call
from core.commands.naming import person, place
from core.commands.steps import steps_of
from core.errors import BadInput
from core.reply import Part, Table, Text
from core.text import shorten
from memory.records import Run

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
            who, where = person(call, run.user), place(call, run.channel, run.user)
            row = (run.id, when, who, shorten(run.question, 80), run.outcome, where)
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


async def _may_see(call: Call, run: Run) -> bool:
    if not call.request.reaches(run.channel):
        return False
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
