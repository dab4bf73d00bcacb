"""Picks the specialist and the sources, and records why."""

from dataclasses import replace
from datetime import datetime

from core.agent.conversation import is_greeting, remark_in
from core.agent.handing_over import hand_over, without_a_query
from core.agent.pictures import PictureWish, split_wish
from core.agent.state import Context, Draft, State, Update, draft_for
from core.agent.tasks import Task, subject_of, task_in
from core.analysis.clarifying import clarified
from core.analysis.extraction import find_query
from core.analysis.grounding.grounding import Grounding
from core.analysis.history import last_source, recall
from core.analysis.planning import MOST_STEPS, Step, steps_in
from core.analysis.routing import best_sources, reachable, source_for_query
from core.analysis.schema_text import DIALECT_NAMES
from core.analysis.verified import find_verified
from core.call import Call
from core.catalog import Clearance
from core.errors import BadInput
from core.knowledge.access import readable_documents
from core.knowledge.search.background import background_for
from core.models.prompts import prompt
from core.reply import Query
from core.text import shorten
from memory.records import Origin, Turn


async def orchestrator(state: State, runtime: Context) -> Update:
    call = runtime.context
    if state.tasks:
        return hand_over(call, state.assigned, "its command", state.tasks[1:])
    if state.own_query is None and (update := await _by_its_form(call, state)):
        return update
    call.trace.intent = "query" if state.own_query is None else "own query"
    candidates = call.candidates()
    turns = await recall(call)
    if question := clarified(state.question, turns[-1] if turns else None):
        state = replace(state, question=question)
        call.request = replace(call.request, text=question)
    if state.own_query is None:
        wish, question = split_wish(state.question)
        if wish and not question:
            again = _last_answer_again(call, turns)
            _note_origin(call, [turn.question for turn in turns], wish, turns[-1].at)
            return {**again, "picture": wish}
        state = replace(state, question=question, picture=wish)
        _note_origin(call, [*(turn.question for turn in turns), question], wish, call.trace.at)
    else:
        call.trace.origin = Origin(subject=state.question, at=call.trace.at)
    chosen = await _choose(call, state, candidates, last_source(turns))
    return {"turns": turns, "question": state.question, "picture": state.picture, **chosen}


def _note_origin(call: Call, questions: list[str], wish: PictureWish | None, at: datetime) -> None:
    call.trace.origin = Origin(
        subject=questions[-1],
        at=at,
        questions=tuple(reversed(questions)),
        picture=wish.kind if wish else None,
    )


def _last_answer_again(call: Call, turns: list[Turn]) -> Update:
    turn = next((turn for turn in reversed(turns) if turn.query), None)
    if turn is None or turn.query is None:
        raise BadInput(
            "There is no answer here to draw. Ask a question, and end it with “as a chart”."
        )
    clearance = call.clearances[turn.source]
    query = clearance.standing_alone(turn.query)
    # The conversation goes on from the question, and not from the wish for its picture.
    call.converses = False
    return {
        **_to_analyst(call, [Step(clearance, turn.question)], "the last answer, as a picture"),
        "question": turn.question,
        "draft": draft_for(clearance, query, "person"),
        "beyond_room": turn.private,
    }


async def _by_its_form(call: Call, state: State) -> Update | None:
    question = state.question
    if call.request.attachments:
        return hand_over(call, Task("ingestion", question, True), "a file is attached")
    if is_greeting(question):
        return {"remark": "small_talk"}
    if not call.converses:
        return None
    has_source = bool(call.clearances or call.request.source)
    if (subject := subject_of(question)) and await _has_something_to_search(call, subject):
        return hand_over(call, Task("searcher", subject, True), "it asks what I know")
    if not has_source and await readable_documents(call):
        return hand_over(call, Task("searcher", question, True), "there are only documents here")
    return None


async def _has_something_to_search(call: Call, subject: str) -> bool:
    """Otherwise "what do you know about Alder" is for the analyst, who may find that customer."""
    can_ask = call.services.model and call.clearances
    return not can_ask or bool(await background_for(call, subject, for_model=False))


async def _choose(
    call: Call, state: State, candidates: list[Clearance], last: str | None
) -> Update:
    question = state.question
    if state.own_query is not None:
        clearance = await source_for_query(candidates, state.own_query, last)
        update = _to_analyst(call, [Step(clearance, question)], "the asker's own query")
        draft = draft_for(clearance, state.own_query, "person")
        return {**update, "draft": draft, "beyond_room": state.beyond_room}

    if match := await find_verified(
        call, question, sorted(candidates, key=lambda c: c.name != last)
    ):
        clearance, parameters = match.clearance, tuple(match.parameters.items())
        query = Query(
            match.query, clearance.language, clearance.name, verified=True, parameters=parameters
        )
        update = _to_analyst(call, [Step(clearance, question)], "a verified question")
        return {**update, "draft": Draft(query, "verified", written=match.query)}

    if call.services.model is None:
        return {"remark": "no_model"}
    if len(candidates) == 1:
        why = "the source was named" if call.request.source else "the only source"
        return _to_analyst(call, [Step(candidates[0], question)], why)
    groundings = {
        clearance: await clearance.configured.grounder.ground(question, clearance.asker)
        for clearance in await reachable(call, candidates, last)
    }
    best = best_sources(groundings, question, last)
    if len(best) == 1:
        why = "the conversation is about it" if best[0].name == last else "its schema fits best"
        return _to_analyst(call, [Step(best[0], question)], why)
    return await _ask_model(call, state, {c: groundings[c] for c in best}, last)


async def _ask_model(
    call: Call, state: State, groundings: dict[Clearance, Grounding], last: str | None
) -> Update:
    question = state.question
    await call.progress("Choosing a source")
    sources = "\n".join(_summary(c, grounding, last) for c, grounding in groundings.items())
    system = prompt(
        "choose_source", sources=sources, steps=MOST_STEPS, specialists=prompt("specialists")
    )
    completion = await call.complete([("system", system), ("user", question)])
    if text := find_query(completion.text):
        clearance = await source_for_query(list(groundings), text, last)
        update = _to_analyst(call, [Step(clearance, question)], "the model wrote a query for it")
        return {**update, "draft": draft_for(clearance, text, "model")}
    call.trace.routed_by_model = True
    declined = remark_in(completion.text) or task_in(completion.text, question)
    if not declined and (steps := steps_in(completion.text, question, list(groundings))):
        return _to_analyst(call, steps, "the model chose it")
    return await without_a_query(call, state, completion.text) or {"remark": "no_query"}


def _summary(clearance: Clearance, grounding: Grounding, last: str | None) -> str:
    schema = grounding.schema
    tables = ", ".join(dict.fromkeys([*grounding.tables, *schema.by_name]))
    kind = "a graph" if schema.dialect == "cypher" else DIALECT_NAMES[schema.dialect]
    used = ", used for the last question" if clearance.name == last else ""
    about = shorten(grounding.description, 200)
    return f"{clearance.name} ({kind}{used}): {about} Holds {shorten(tables, 300)}"


def _to_analyst(call: Call, steps: list[Step], why: str) -> Update:
    for step in steps:
        call.draw_on(step.clearance)
        task = shorten(step.task, 200) if len(steps) > 1 else why
        call.trace.did("orchestrator", f"send to the analyst, on {step.clearance.name}: {task}")
    # A step's wording is the model's, and may name what only the asker sees.
    return {"steps": steps, "beyond_room": call.trace.private and len(steps) > 1}
