"""The analyst's stages that call the model for a query: choose the schema, write, repair."""

from dataclasses import replace

from core.agent.handoff import without_a_query
from core.agent.history import clarification_in
from core.agent.prompting import Step, opening_messages, passed_values
from core.agent.state import State, Update, draft_for
from core.context.documents import background_for
from core.context.routing import source_for_query
from core.context.run import RunContext
from core.models.extraction import find_query, language_of_query
from core.models.prompts import prompt
from core.sources.quoting import with_literals
from core.types.errors import ModelError, Refused
from core.types.text import shorten


async def choose_schema(state: State, ctx: RunContext) -> Update:
    await ctx.progress("Reading the schema")
    earlier = [candidate.result for candidate in state.done]
    background = state.background
    if background is None:
        background = await background_for(ctx, state.question)
    ctx.look_as_asker(state.step.access)
    ctx.audience.read("an earlier answer", channel_may_see=not any(t.private for t in state.turns))
    messages = await opening_messages(ctx, state.steps, state.turns, earlier, background)
    return {"background": background, "messages": messages}


async def write(state: State, ctx: RunContext) -> Update:
    access = state.step.access
    await ctx.progress("Repairing the query" if state.repairs else "Writing the query")
    try:
        reply = (await ctx.complete(state.messages)).text
    except (ModelError, Refused) as error:
        ctx.trace.failed("analyst", "write a query")
        return {"verdict": "failed", "problem": error}
    text = find_query(reply)
    if text is None:
        if state.repairs:
            ctx.trace.failed("analyst", "repair the query: the model wrote none")
            return {"verdict": "failed"}
        if asked := clarification_in(reply):
            return {"remark": asked}
        return await without_a_query(ctx, state, reply) or {"remark": "no_query"}
    if language_of_query(text) != access.language and not state.repairs:
        access = await source_for_query(ctx.candidates(), text, access.name)
        ctx.look_as_asker(access)
    ctx.trace.did("analyst", "repair the query" if state.repairs else "write a query")
    values = passed_values([candidate.result for candidate in state.done])
    draft = draft_for(access, with_literals(text, values, access.source.dialect), "model")
    return {
        "verdict": "passed",
        "draft": replace(draft, written=text),
        "steps": [Step(access, state.step.task), *state.steps[1:]],
    }


async def repair(state: State, ctx: RunContext) -> Update:
    draft = state.drafted
    # Only the latest failure is kept, so that the prompt does not outgrow a small context.
    opening = state.messages[:-2] if state.repairs else state.messages
    chosen: Update = {}
    if not opening:
        chosen = await choose_schema(state, ctx)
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
