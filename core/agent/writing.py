"""The analyst's stages that call the model for a query: choose the schema, write, repair."""

from dataclasses import replace

from core.agent.handing_over import without_a_query
from core.agent.state import State, Update, draft_for
from core.analysis.clarifying import clarification_in
from core.analysis.extraction import find_query, language_of_query
from core.analysis.literals import with_literals
from core.analysis.planning import Step, passed_values
from core.analysis.prompting import opening_messages
from core.analysis.routing import source_for_query
from core.call import Call
from core.errors import ModelError, Refused
from core.knowledge.search.background import background_for
from core.models.prompts import prompt
from core.text import shorten


async def choose_schema(state: State, call: Call) -> Update:
    await call.progress("Reading the schema")
    earlier = [candidate.result for candidate in state.done]
    background = state.background
    if background is None:
        background = await background_for(call, state.question)
    messages, private_words = await opening_messages(
        call, state.steps, state.turns, earlier, background
    )
    # A follow-up to a private answer is private too.
    beyond_room = state.beyond_room or any(turn.private for turn in state.turns)
    call.trace.private |= beyond_room
    return {
        "background": background,
        "messages": messages,
        "private_words": private_words,
        "beyond_room": beyond_room,
    }


async def write(state: State, call: Call) -> Update:
    clearance = state.step.clearance
    await call.progress("Repairing the query" if state.repairs else "Writing the query")
    call.draw_on(clearance)
    try:
        reply = (await call.complete(state.messages)).text
    except (ModelError, Refused) as error:
        call.trace.failed("analyst", "write a query")
        return {"verdict": "failed", "problem": error}
    text = find_query(reply)
    if text is None:
        if state.repairs:
            call.trace.failed("analyst", "repair the query: the model wrote none")
            return {"verdict": "failed"}
        if asked := clarification_in(reply):
            return {"remark": asked}
        return await without_a_query(call, state, reply) or {"remark": "no_query"}
    if language_of_query(text) != clearance.language and not state.repairs:
        clearance = await source_for_query(call.candidates(), text, clearance.name)
        call.draw_on(clearance)
    call.trace.did("analyst", "repair the query" if state.repairs else "write a query")
    values = passed_values([candidate.result for candidate in state.done])
    draft = draft_for(clearance, with_literals(text, values, clearance.source.dialect), "model")
    return {
        "verdict": "passed",
        "draft": replace(draft, written=text),
        "steps": [Step(clearance, state.step.task), *state.steps[1:]],
    }


async def repair(state: State, call: Call) -> Update:
    draft = state.drafted
    # Only the latest failure is kept, so that the prompt does not outgrow a small context.
    opening = state.messages[:-2] if state.repairs else state.messages
    chosen: Update = {}
    if not opening:
        chosen = await choose_schema(state, call)
        opening = chosen["messages"]
    # An earlier step may have put stored values into the query.
    as_run = not state.done
    shown = f"```{draft.query.language}\n{draft.query.text if as_run else draft.written}\n```"
    # A finding alone does not prove a query wrong, so the model is free to keep it.
    name = "repair_query" if state.problem else "review_query"
    request = prompt(name, problem=shorten(state.hint, 600), question=state.step.task)
    return {
        **chosen,
        "messages": [*opening, ("assistant", shown), ("user", request)],
        "repairs": state.repairs + 1,
    }
