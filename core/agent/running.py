"""The analyst's stages that face the source: the guard, and the run."""

from core.agent.state import State, Update, Verdict
from core.context.run import RunContext
from core.tools.execution import Candidate, begin, execute, rejection_for_model, vet
from core.types.errors import QueryError, ThreadqueryError, Unsupported
from core.types.text import counted


async def guard(state: State, ctx: RunContext) -> Update:
    attempt = begin(ctx, state.step.access, state.drafted.query)
    try:
        await vet(ctx, state.step.access, attempt)
    except ThreadqueryError as error:
        return _failed(ctx, state, "guard the query", error, attempt.error or "")
    ctx.trace.did("analyst", "guard the query")
    return {"verdict": "passed", "problem": None}


async def run(state: State, ctx: RunContext) -> Update:
    access, attempt = state.step.access, ctx.trace.attempts[-1]
    await ctx.progress("Running the query")
    try:
        result = await execute(ctx, access, attempt, overflow=True)
    except ThreadqueryError as error:
        return _failed(ctx, state, "run the query", error, rejection_for_model(ctx, attempt))
    ctx.trace.did("analyst", f"run the query: {counted(result.row_count, 'row')}")
    candidate = Candidate(access, state.drafted, attempt, result, state.findings)
    return {"verdict": "passed", "candidate": candidate}


def _failed(
    ctx: RunContext, state: State, action: str, error: ThreadqueryError, hint: str
) -> Update:
    ctx.trace.failed("analyst", action)
    # A refused write is never repaired: a read in its place would look as if it had been done.
    again = isinstance(error, QueryError | Unsupported) and state.may_send_back
    verdict: Verdict = "sent back" if again else "failed"
    return {"verdict": verdict, "problem": error, "hint": hint}
