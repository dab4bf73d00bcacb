"""The analyst's stages that face the source: the guard, and the run."""

from dataclasses import replace

from core.agent.state import Candidate, State, Update, Verdict
from core.analysis.words import terms
from core.call import Call
from core.errors import QueryError, ThreadqueryError, Unsupported
from core.text import counted
from core.trace import Attempt


async def guard(state: State, call: Call) -> Update:
    """`Source.query` vets again; this tells early what is wrong, and who may see the rows."""
    clearance, query = state.step.clearance, state.drafted.query
    attempt = Attempt(query, scope=clearance.asker.fingerprint)
    call.trace.attempts.append(attempt)
    parameters = dict(query.parameters) or None
    beyond_room = state.beyond_room or not state.private_words.isdisjoint(terms(query.text))
    try:
        beyond_room |= not await clearance.suits_room(query.text, parameters)
        # A model's text that the guard cannot read may name anything that the model was shown.
        if state.drafted.author != "model":
            call.trace.private = beyond_room
        await clearance.check_hidden_names()
        vetted = await clearance.source.vet(query.text, clearance.asker, parameters)
    except ThreadqueryError as error:
        return {**_failed(call, state, "guard the query", error), "beyond_room": beyond_room}
    attempt.withheld = vetted.withheld
    call.trace.private = beyond_room
    call.trace.did("analyst", "guard the query")
    return {"verdict": "passed", "problem": None, "beyond_room": beyond_room}


async def run(state: State, call: Call) -> Update:
    clearance, query = state.step.clearance, state.drafted.query
    await call.progress("Running the query")
    attempt = call.trace.attempts[-1]
    try:
        result = await clearance.source.query(
            query.text,
            clearance.asker,
            dict(query.parameters) or None,
            overflow=True,
            timezone=call.query_timezone,
        )
    except ThreadqueryError as error:
        update = _failed(call, state, "run the query", error)
        if not call.services.model_options.share_rows:
            # A server's error can quote a row, as in "invalid input for integer: 'Smith'".
            update["hint"] = "The database rejected it."
        return update
    attempt.result = result
    attempt.query = replace(query, row_count=result.row_count, seconds=result.seconds)
    call.trace.did("analyst", f"run the query: {counted(result.row_count, 'row')}")
    candidate = Candidate(clearance, state.drafted, attempt, result, state.findings)
    return {"verdict": "passed", "candidate": candidate}


def _failed(call: Call, state: State, action: str, error: ThreadqueryError) -> Update:
    cause = call.services.redact(str(error))
    call.trace.attempts[-1].error = cause
    call.trace.failed("analyst", action)
    # A refused write is never repaired: a read in its place would look as if it had been done.
    again = isinstance(error, QueryError | Unsupported) and state.may_send_back
    verdict: Verdict = "sent back" if again else "failed"
    return {"verdict": verdict, "problem": error, "hint": cause}
