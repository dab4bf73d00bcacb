"""Picks the specialist and the source, and records why."""

import re

from core.agent.conversation import is_greeting, remark_in
from core.agent.state import Context, Draft, State, Update
from core.analysis.extraction import find_query, without_reasoning
from core.analysis.history import recall
from core.analysis.relevance import relevant_tables
from core.analysis.routing import best_sources, reachable, source_for_query
from core.analysis.verified import find_verified
from core.call import Call
from core.catalog import Clearance
from core.models.prompts import prompt
from core.reply import Query
from core.sources.schema import Schema
from core.text import shorten


async def orchestrator(state: State, runtime: Context) -> Update:
    call = runtime.context
    if is_greeting(state.question):
        return {"remark": "small_talk"}
    call.trace.intent = "query"
    candidates = call.candidates()
    turns = await recall(call)
    last = turns[-1].query.source if turns else None
    return {"turns": turns, **await _choose(call, state, candidates, last)}


async def _choose(
    call: Call, state: State, candidates: list[Clearance], last: str | None
) -> Update:
    if state.own_query is not None:
        clearance = await source_for_query(candidates, state.own_query, last)
        query = Query(state.own_query, clearance.language, clearance.name)
        return {
            **_to_analyst(call, clearance, "the asker's own query"),
            "draft": Draft(query, "person"),
        }

    if match := await find_verified(
        state.question, sorted(candidates, key=lambda c: c.name != last)
    ):
        clearance, parameters = match.clearance, tuple(match.parameters.items())
        query = Query(
            match.query, clearance.language, clearance.name, verified=True, parameters=parameters
        )
        return {
            **_to_analyst(call, clearance, "a verified question"),
            "draft": Draft(query, "verified"),
        }

    if call.services.model is None:
        return {"remark": "no_model"}
    if len(candidates) == 1:
        why = "the source was named" if call.request.source else "the only source"
        return _to_analyst(call, candidates[0], why)
    schemas = await reachable(call, candidates, last)
    best = best_sources(schemas, state.question, last)
    if len(best) == 1:
        why = "the conversation is about it" if best[0].name == last else "its schema fits best"
        return _to_analyst(call, best[0], why)
    return await _ask_model(call, state.question, {c: schemas[c] for c in best}, last)


async def _ask_model(
    call: Call, question: str, schemas: dict[Clearance, Schema], last: str | None
) -> Update:
    await call.progress("Choosing a source")
    sources = "\n".join(_summary(c, schema, question, last) for c, schema in schemas.items())
    completion = await call.complete(
        [("system", prompt("choose_source", sources=sources)), ("user", question)]
    )
    if text := find_query(completion.text):
        clearance = await source_for_query(list(schemas), text, last)
        draft = Draft(Query(text, clearance.language, clearance.name), "model")
        return {**_to_analyst(call, clearance, "the model wrote a query for it"), "draft": draft}
    if remark := remark_in(completion.text):
        return {"remark": remark}
    said = re.findall(r"[\w-]+", without_reasoning(completion.text).casefold())
    by_name = {clearance.name.casefold(): clearance for clearance in schemas}
    if named := [by_name[word] for word in said if word in by_name]:
        return _to_analyst(call, named[0], "the model chose it")
    return {"remark": "no_query"}


def _summary(clearance: Clearance, schema: Schema, question: str, last: str | None) -> str:
    tables = ", ".join(dict.fromkeys([*relevant_tables(schema, question), *schema.by_name]))
    about = clearance.configured.context.description
    used = " (used for the last question)" if clearance.name == last else ""
    return f"{clearance.name}{used}: {shorten(about, 200)} Holds {shorten(tables, 300)}"


def _to_analyst(call: Call, clearance: Clearance, why: str) -> Update:
    call.draw_on(clearance)
    call.trace.did("orchestrator", f"send to the analyst, on {clearance.name}: {why}")
    return {"clearance": clearance}
