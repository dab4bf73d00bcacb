"""Picks the specialist and the sources, and records why."""

from dataclasses import replace
from datetime import datetime

from core.agent.conversation import is_greeting, remark_in
from core.agent.explaining import asks_why, last_series, verified_series
from core.agent.handoff import hand_over, without_a_query
from core.agent.history import clarified, last_source, recall
from core.agent.pictures import ChartRequest, split_chart_request
from core.agent.state import State, Update
from core.agent.steps import MOST_STEPS, Step, steps_in
from core.agent.tasks import Task, subject_of, task_in
from core.context.documents import background_for, readable_documents, search_beside_sources
from core.context.routing import best_sources, reachable, source_for_query
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import find_verified
from core.documents.search import Fit, quotes
from core.grounding.audience_index import Grounding
from core.grounding.schema_text import DIALECT_NAMES
from core.models.extraction import find_query
from core.models.prompts import prompt
from core.tools.execution import Draft, draft_for
from core.types.errors import BadInput
from core.types.reply import Query
from core.types.text import shorten
from memory.records import Origin, Turn

_USUAL_PERIODS = {"why": ("month",), "watch": ("day",)}
_LOOSE_PASSAGES = 2


async def orchestrator(state: State, ctx: RunContext) -> Update:
    if state.tasks:
        return hand_over(ctx, state.assigned, "its command", state.tasks[1:])
    if state.own_query is None and (update := await _by_its_form(ctx, state)):
        return update
    ctx.trace.intent = "query" if state.own_query is None else "own query"
    candidates = ctx.candidates()
    turns = await recall(ctx)
    if question := clarified(state.question, turns[-1] if turns else None):
        state = replace(state, question=question)
        ctx.request = replace(ctx.request, text=question)
    if state.own_query is None:
        chart_request, question = split_chart_request(state.question)
        if chart_request and not question:
            again = _last_answer_again(ctx, turns)
            _note_origin(ctx, [turn.question for turn in turns], chart_request, turns[-1].at)
            return {**again, "picture": chart_request}
        purpose = state.purpose or ("why" if asks_why(question, turns, ctx) else None)
        state = replace(
            state, question=question, picture=chart_request, purpose=purpose, turns=turns
        )
        _note_origin(
            ctx, [*(turn.question for turn in turns), question], chart_request, ctx.trace.at
        )
    else:
        ctx.trace.origin = Origin(subject=state.question, at=ctx.trace.at)
    chosen = await _choose(ctx, state, candidates, last_source(turns))
    asked: Update = {"question": state.question, "picture": state.picture, "purpose": state.purpose}
    return {"turns": turns, **asked, **chosen}


def _note_origin(
    ctx: RunContext, questions: list[str], chart_request: ChartRequest | None, at: datetime
) -> None:
    ctx.trace.origin = Origin(
        subject=questions[-1],
        at=at,
        questions=tuple(reversed(questions)),
        picture=chart_request.kind if chart_request else None,
    )


def _last_answer_again(ctx: RunContext, turns: list[Turn]) -> Update:
    turn = next((turn for turn in reversed(turns) if turn.query), None)
    if turn is None or turn.query is None:
        raise BadInput(
            "There is no answer here to draw. Ask a question, and end it with “as a chart”."
        )
    access = ctx.access_to(turn.source)
    query = access.standing_alone(turn.query)
    # The conversation goes on from the question, and not from the request for a chart.
    ctx.converses = False
    ctx.audience.read("an earlier answer", channel_may_see=not turn.private)
    return {
        **_to_analyst(ctx, [Step(access, turn.question)], "the last answer, as a picture"),
        "question": turn.question,
        "draft": draft_for(access, query, "person"),
    }


async def _by_its_form(ctx: RunContext, state: State) -> Update | None:
    question = state.question
    if ctx.request.attachments:
        return hand_over(ctx, Task("ingestion", question, True), "a file is attached")
    if is_greeting(question):
        return {"remark": "small_talk"}
    if state.purpose or not ctx.converses:
        return None
    has_source = bool(ctx.usable_sources or ctx.request.source)
    if (subject := subject_of(question)) and await _has_something_to_search(ctx, subject):
        return hand_over(ctx, Task("searcher", subject, True), "it asks what I know")
    if not has_source and await readable_documents(ctx):
        return hand_over(ctx, Task("searcher", question, True), "there are only documents here")
    return None


async def _has_something_to_search(ctx: RunContext, subject: str) -> bool:
    """Otherwise "what do you know about Alder" is for the analyst, who may find that customer."""
    can_ask = ctx.services.model and ctx.usable_sources
    return not can_ask or bool(await background_for(ctx, subject, for_model=False))


async def _choose(
    ctx: RunContext, state: State, candidates: list[SourceAccess], last: str | None
) -> Update:
    question = state.question
    if state.own_query is not None:
        access = await source_for_query(ctx, candidates, state.own_query, last)
        update = _to_analyst(ctx, [Step(access, question)], "the asker's own query")
        draft = draft_for(access, state.own_query, "person")
        return {**update, "draft": draft}

    turn = last_series(question, state.turns, ctx) if state.purpose == "why" else None
    if (
        turn
        and turn.query
        and ctx.request.source in (None, (access := ctx.access_to(turn.source)).name)
    ):
        ctx.audience.read("an earlier answer", channel_may_see=not turn.private)
        update = _to_analyst(ctx, [Step(access, question)], "the series of the last answer")
        return {**update, "draft": draft_for(access, access.standing_alone(turn.query), "person")}

    ranked = sorted(candidates, key=lambda c: c.name != last)
    match = await find_verified(ctx, question, ranked)
    if state.purpose and not match:
        match = await verified_series(ctx, question, ranked, _USUAL_PERIODS[state.purpose])
    if match:
        access, parameters = match.access, tuple(match.parameters.items())
        query = Query(
            match.query, access.language, access.name, verified=True, parameters=parameters
        )
        update = _to_analyst(ctx, [Step(access, question)], "a verified question")
        return {**update, "draft": Draft(query, "verified", written=match.query)}

    if ctx.services.model is None:
        return await _without_a_model(ctx, state)
    if len(candidates) == 1:
        why = "the source was named" if ctx.request.source else "the only source"
        return _to_analyst(ctx, [Step(candidates[0], question)], why)
    groundings = {
        access: await access.configured.grounder.ground(question, access.asker)
        for access in await reachable(ctx, candidates, last)
    }
    best = best_sources(groundings, question, last)
    if len(best) == 1:
        why = "the conversation is about it" if best[0].name == last else "its schema fits best"
        return _to_analyst(ctx, [Step(best[0], question)], why)
    return await _ask_model(ctx, state, {c: groundings[c] for c in best}, last)


async def _without_a_model(ctx: RunContext, state: State) -> Update:
    """No verified question matches, so only a document can still answer."""
    is_for_a_source = state.purpose or state.picture or ctx.request.source or not ctx.converses
    hits = [] if is_for_a_source else (await search_beside_sources(ctx, state.question)).relevant
    if any(hit.fit == Fit.CLOSE for hit in hits):
        task = Task("searcher", state.question, in_plain_words=True)
        return hand_over(ctx, task, "there is no model, and a document speaks of it")
    return {"remark": "no_model", "quotes": quotes(hits[:_LOOSE_PASSAGES], state.question)}


async def _ask_model(
    ctx: RunContext, state: State, groundings: dict[SourceAccess, Grounding], last: str | None
) -> Update:
    question = state.question
    await ctx.progress("Choosing a source")
    sources = "\n".join(_summary(c, grounding, last) for c, grounding in groundings.items())
    system = prompt(
        "choose_source", sources=sources, steps=MOST_STEPS, specialists=prompt("specialists")
    )
    completion = await ctx.complete([("system", system), ("user", question)])
    if text := find_query(completion.text):
        access = await source_for_query(ctx, list(groundings), text, last)
        update = _to_analyst(ctx, [Step(access, question)], "the model wrote a query for it")
        ctx.look_as_asker(access)
        return {**update, "draft": draft_for(access, text, "model")}
    declined = remark_in(completion.text) or task_in(completion.text, question)
    if not declined and (steps := steps_in(completion.text, question, list(groundings))):
        return _to_analyst(ctx, steps, "the model chose it")
    return await without_a_query(ctx, state, completion.text) or {"remark": "no_query"}


def _summary(access: SourceAccess, grounding: Grounding, last: str | None) -> str:
    schema = grounding.schema
    tables = ", ".join(dict.fromkeys([*grounding.tables, *schema.by_name]))
    kind = "a graph" if schema.dialect == "cypher" else DIALECT_NAMES[schema.dialect]
    used = ", used for the last question" if access.name == last else ""
    about = shorten(grounding.description, 200)
    return f"{access.name} ({kind}{used}): {about} Holds {shorten(tables, 300)}"


def _to_analyst(ctx: RunContext, steps: list[Step], why: str) -> Update:
    for step in steps:
        ctx.trace.scopes[step.access.name] = step.access.asker.fingerprint
        task = shorten(step.task, 200) if len(steps) > 1 else why
        ctx.trace.did("orchestrator", f"send to the analyst, on {step.access.name}: {task}")
    if len(steps) > 1:
        # A step's wording is the model's, and may name what only the asker sees.
        for step in steps:
            ctx.show_as_asker(step.access)
    return {"steps": steps}
