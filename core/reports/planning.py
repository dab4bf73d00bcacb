"""The few questions that a report on a topic will ask."""

import re
from dataclasses import dataclass

from core.analysis.context_file import VerifiedQuestion
from core.analysis.extraction import find_query
from core.analysis.routing import reachable
from core.analysis.schema_text import schema_text
from core.analysis.verified import example_values, verified_questions
from core.analysis.words import is_ordinary, terms
from core.call import Call
from core.catalog import Clearance
from core.errors import ModelError, SourceUnavailable
from core.knowledge.subjects import widest_public_view
from core.models.prompts import prompt
from core.sources.source import Vetted
from core.text import shorten, without_list_mark

MOST_QUESTIONS = 4
_SCHEMA_CHARACTERS = 4_000
_FIGURE = re.compile(r"[$€£]\d+|\d+ ?(?:%|percent)|\d[.,]\d+|\b(?!(?:19|20)\d\d\b)\d{3,}")


@dataclass(frozen=True)
class Question:
    text: str
    source: str | None = None


async def plan(call: Call, topic: str) -> list[Question]:
    """The model's questions or, failing those, the verified ones that share the topic's words."""
    if not call.clearances:
        return []
    candidates = call.candidates()
    try:
        clearances = list(await reachable(call, [c for c in candidates if c.room] or candidates))
    except SourceUnavailable as error:
        call.trace.warn("source-down", call.services.redact(str(error)))
        return []
    planned = await _from_model(call, topic, clearances) if call.services.model else []
    return planned or await _verified(call, topic, clearances)


async def _from_model(call: Call, topic: str, clearances: list[Clearance]) -> list[Question]:
    described, room = [], _SCHEMA_CHARACTERS // len(clearances)
    for clearance in clearances:
        visibility = widest_public_view(call, clearance)
        grounding = await clearance.configured.grounder.ground(topic, visibility)
        described.append(f"{clearance.name}:\n{schema_text(grounding, room, values=False)}")
    system = prompt("plan_report", count=MOST_QUESTIONS, sources="\n\n".join(described))
    try:
        reply = await call.complete([("system", system), ("user", f"Topic: {topic}")], partial=True)
    except ModelError as error:
        call.trace.warn("no-plan", f"The model could not plan the report. {error}")
        return []
    lines = reply.text.split("```")[0].splitlines()
    texts = (without_list_mark(line).strip(' *"') for line in lines[: -reply.cut_off or None])
    asked = [t for t in texts if " " in t and not t.endswith(":") and find_query(t) != t]
    # A question becomes a heading, where a figure of the model's would pass for a finding.
    asked = [t for t in asked if all(figure in topic for figure in _FIGURE.findall(t))]
    only = clearances[0].name if len(clearances) == 1 else None
    return [Question(shorten(text, 200), only) for text in dict.fromkeys(asked)][:MOST_QUESTIONS]


async def _is_public(call: Call, clearance: Clearance, entry: VerifiedQuestion) -> bool:
    """Its wording becomes a heading, whether or not it can be answered."""
    slots = await example_values(clearance, entry)
    view = widest_public_view(call, clearance)
    return isinstance(await clearance.verdict(entry.query, view, slots), Vetted)


async def _verified(call: Call, topic: str, clearances: list[Clearance]) -> list[Question]:
    wanted = {term for term in terms(topic) if not is_ordinary(term)}
    scored = []
    for clearance in clearances:
        for entry in await verified_questions(call, clearance):
            shared = wanted & terms(" ".join(entry.questions)).keys()
            is_askable = entry.slots.keys() <= entry.example.keys()
            if shared and is_askable and await _is_public(call, clearance, entry):
                # One that is not about a single example, such as one customer, comes first.
                is_general = all(kind == "integer" for kind in entry.slots.values())
                scored.append(
                    ((len(shared), is_general), Question(entry.suggestion, clearance.name))
                )
    scored.sort(key=lambda pair: pair[0], reverse=True)
    return [question for _, question in scored[:MOST_QUESTIONS]]
