"""The analyst's stages that face the source: the guard, and the run."""

from dataclasses import replace

from core.agent.state import Candidate, State, Update, Verdict
from core.context.run import RunContext
from core.context.trace import Attempt
from core.types.errors import QueryError, ThreadqueryError, Unsupported
from core.types.text import counted


async def guard(state: State, ctx: RunContext) -> Update:
    """`Source.query` vets again; this tells early what is wrong, and who may see the rows."""
    access, query = state.step.access, state.drafted.query
    attempt = Attempt(query, scope=access.asker.fingerprint)
    ctx.trace.attempts.append(attempt)
    parameters = dict(query.parameters) or None
    try:
        is_same = await access.suits_channel(query.text, parameters)
        ctx.audience.use_query(query.text, channel_gets_same=is_same)
        await access.check_hidden_names()
        attempt.withheld = (await access.source.vet(query.text, access.asker, parameters)).withheld
    except ThreadqueryError as error:
        return _failed(ctx, state, "guard the query", error)
    ctx.trace.did("analyst", "guard the query")
    return {"verdict": "passed", "problem": None}


async def run(state: State, ctx: RunContext) -> Update:
    access, query = state.step.access, state.drafted.query
    await ctx.progress("Running the query")
    attempt = ctx.trace.attempts[-1]
    try:
        result = await access.source.query(
            query.text,
            access.asker,
            dict(query.parameters) or None,
            overflow=True,
            timezone=ctx.query_timezone,
        )
    except ThreadqueryError as error:
        update = _failed(ctx, state, "run the query", error)
        if not ctx.services.model_options.share_rows:
            # A server's error can quote a row, as in "invalid input for integer: 'Smith'".
            update["hint"] = "The database rejected it."
        return update
    attempt.result = result
    attempt.query = replace(query, row_count=result.row_count, seconds=result.seconds)
    ctx.trace.did("analyst", f"run the query: {counted(result.row_count, 'row')}")
    candidate = Candidate(access, state.drafted, attempt, result, state.findings)
    return {"verdict": "passed", "candidate": candidate}


def _failed(ctx: RunContext, state: State, action: str, error: ThreadqueryError) -> Update:
    cause = ctx.services.redact(str(error))
    ctx.trace.attempts[-1].error = cause
    ctx.trace.failed("analyst", action)
    # A refused write is never repaired: a read in its place would look as if it had been done.
    again = isinstance(error, QueryError | Unsupported) and state.may_send_back
    verdict: Verdict = "sent back" if again else "failed"
    return {"verdict": verdict, "problem": error, "hint": cause}
