"""The analyst's nodes: choose the schema, write, guard, run, repair."""

from dataclasses import replace

from core.agent.conversation import remark_in
from core.agent.state import Context, Draft, State, Update
from core.analysis.extraction import find_query, language_of_query, without_reasoning
from core.analysis.prompting import opening_messages
from core.analysis.routing import source_for_query
from core.errors import ModelError, QueryError, ThreadqueryError
from core.models.prompts import prompt
from core.reply import Query
from core.text import counted, shorten
from core.trace import Attempt


async def choose_schema(state: State, runtime: Context) -> Update:
    call = runtime.context
    await call.progress("Reading the schema")
    return {"messages": await opening_messages(call, state.chosen, state.question, state.turns)}


async def write(state: State, runtime: Context) -> Update:
    call, clearance = runtime.context, state.chosen
    await call.progress("Repairing the query" if state.repairs else "Writing the query")
    call.draw_on(clearance)
    completion = await call.complete(state.messages)
    if completion.cut_off and without_reasoning(completion.text).count("```") < 2:
        # Half a query can be a valid one that has lost its filter.
        raise ModelError(
            "The model's reply was cut off before the query ended. "
            "Try again, or have an admin raise model.output_tokens."
        )
    text = find_query(completion.text)
    if text is None:
        if state.problem is not None:
            raise state.problem
        return {"remark": remark_in(completion.text) or "no_query"}
    if language_of_query(text) != clearance.language and not state.repairs:
        clearance = await source_for_query(call.candidates(), text, clearance.name)
        call.draw_on(clearance)
    call.trace.did("analyst", "repair the query" if state.repairs else "write a query")
    draft = Draft(Query(text, clearance.language, clearance.name), "model")
    return {"draft": draft, "clearance": clearance}


async def guard(state: State, runtime: Context) -> Update:
    """`Source.query` vets again; this tells early what is wrong, and who may see the rows."""
    trace, clearance, query = runtime.context.trace, state.chosen, state.drafted.query
    attempt = Attempt(query, scope=clearance.asker.fingerprint)
    trace.attempts.append(attempt)
    parameters = dict(query.parameters) or None
    suits_room = await clearance.suits_room(query.text, parameters)
    if state.drafted.author != "model":
        trace.private = not suits_room
    try:
        await clearance.check_hidden_names()
        vetted = await clearance.source.vet(query.text, clearance.asker, parameters)
    except ThreadqueryError as error:
        return _failed(runtime, "check the query", error)
    attempt.withheld = vetted.withheld
    trace.private = not suits_room
    trace.did("analyst", "check the query")
    return {"problem": None}


async def run(state: State, runtime: Context) -> Update:
    call, clearance, query = runtime.context, state.chosen, state.drafted.query
    await call.progress("Running the query")
    attempt = call.trace.attempts[-1]
    try:
        result = await clearance.source.query(
            query.text, clearance.asker, dict(query.parameters) or None
        )
    except ThreadqueryError as error:
        update = _failed(runtime, "run the query", error)
        if isinstance(error, QueryError) and not call.services.model_options.share_rows:
            # A server's error can quote a row, as in "invalid input for integer: 'Smith'".
            return {**update, "hint": "The database rejected it."}
        return update
    attempt.result = result
    attempt.query = replace(query, row_count=len(result.rows), seconds=result.seconds)
    call.trace.did("analyst", f"run the query: {counted(len(result.rows), 'row')}")
    return {"problem": None}


async def repair(state: State, runtime: Context) -> Update:
    call, query = runtime.context, state.drafted.query
    opening = state.messages[: len(state.messages) - 2 * bool(state.repairs)]
    if not opening:
        opening = await opening_messages(call, state.chosen, state.question, state.turns)
    request = prompt("repair_query", problem=shorten(state.hint, 500), question=state.question)
    return {
        # Only the latest failure is kept, so that the prompt does not outgrow a small context.
        "messages": [
            *opening,
            ("assistant", f"```{query.language}\n{query.text}\n```"),
            ("user", request),
        ],
        "repairs": state.repairs + 1,
    }


async def give_up(state: State, runtime: Context) -> Update:
    assert state.problem is not None, "only a failed draft is given up"
    if not state.repairs:
        raise state.problem
    tries = f"The model's query still failed after {counted(state.repairs, 'repair')}."
    raise type(state.problem)(f"{tries} {state.problem}")


def _failed(runtime: Context, action: str, error: ThreadqueryError) -> Update:
    call = runtime.context
    cause = call.services.redact(str(error))
    call.trace.attempts[-1].error = cause
    call.trace.failed("analyst", action)
    return {"problem": error, "hint": cause}
