"""Reads a reply in which the model called no tool, and decides what follows from it."""

import re
from dataclasses import replace

from core.agent.claims import is_supported
from core.agent.conversation import remark_in
from core.agent.derived_numbers import Evidence
from core.agent.handoff import without_a_query
from core.agent.history import clarification_in, earlier_evidence
from core.agent.sentence import split_words
from core.agent.state import NoteProposal, ScheduleProposal, State, Statement, Update
from core.agent.steps import Step, passed_values, with_steps
from core.agent.tasks import task_in
from core.context.files import calls_in
from core.context.routing import source_for_query
from core.context.run import RunContext
from core.models.chat import Message
from core.models.extraction import find_query, first_word, language_of_query, whole_query
from core.models.prompts import prompt
from core.sources.quoting import with_literals
from core.tools.execution import Candidate, draft_for
from core.types.errors import OverBudget
from core.types.numbers import stated_numbers
from core.types.text import one_line, shorten

_LABELLED = re.compile(r"\W*(SAY|CANNOT|SCHEDULE|WATCH|DEFINE)\b[*_ ]*:[*_ ]*(.+)", re.DOTALL)
_KEYWORDS = ("ASK", "CANNOT", "CHAT")
_INVENTED = re.compile(r"\d|<tool|tool_(?:call|response|result)")
_UNFINISHED = re.compile(r"\b(?:let me|I(?: will|'ll| need to))\b|:\Z", re.IGNORECASE)
_LONGEST_STATEMENT = 2_000


async def read_reply(ctx: RunContext, state: State, reply: str, *, is_last: bool) -> Update:
    label, said = found.groups() if (found := _LABELLED.match(reply)) else ("", reply)
    # Words about a result may hold keywords, and are no query.
    text = None if label else whole_query(reply) if state.looks else find_query(reply)
    given = [*state.shown, *([state.explanation.series] if state.explanation else [])]
    if text and all(text.split() != each.draft.written.split() for each in given):
        return await _query(ctx, state, text)
    if state.explanation and not state.draft:
        further = state.shown or _rested_on(state, said)
        return {"verdict": "has shown", "shown": further, "words": said, "problem": None}
    has_words = bool(reply) and first_word(reply) not in _KEYWORDS
    if state.shown or (state.tried and has_words and not state.draft):
        # The rows that the words rest on are always shown, even if the model did not ask for it.
        shown = state.shown or _rested_on(state, said)
        if not shown and not (is_last or state.repairs):
            return _ask_again(state, reply, "use_the_data")
        if not shown:
            return {"remark": "no_query"}
        words = said if has_words and not text else ""
        return {"verdict": "has shown", "shown": shown, "words": words, "problem": None}
    if state.draft:
        ctx.trace.failed("analyst", "repair the query: the model wrote none")
        return {"verdict": "failed"}
    if is_last and not reply:
        problem = OverBudget("The model kept looking, and gave no answer. Ask something narrower.")
        return {"verdict": "failed", "problem": problem}
    if asked := clarification_in(reply):
        return {"remark": asked}
    # Only the person's message may lead to a proposal, and nothing that a tool returned.
    if (
        label in ("SCHEDULE", "WATCH", "DEFINE")
        and ctx.converses
        and not (state.looks or state.done)
    ):
        return {"remark": _proposal(label, said, state)}
    return await _without_rows(ctx, state, reply, label, said)


def _proposal(label: str, said: str, state: State) -> ScheduleProposal | NoteProposal:
    first, bar, second = (one_line(part).strip(" .") for part in said.partition("|"))
    if label == "DEFINE":
        term, text = (first, second) if bar else ("", first)
        return NoteProposal(state.step.access.name, "" if term.casefold() == "rule" else term, text)
    return ScheduleProposal(label.lower(), first, "" if second.casefold() == "this" else second)


async def _without_rows(ctx: RunContext, state: State, reply: str, label: str, said: str) -> Update:
    # With nothing to go on, the model's words could only come from its training.
    is_prose = bool(reply) and not (label or task_in(reply, state.question) or remark_in(reply))
    is_statement = (label == "SAY" or is_prose) if state.looks else label == "SAY" and state.turns
    # After a call that failed, the words may speak of what it would have found or done.
    is_grounded = not any(look.failed for look in state.looks.values()) or state.quotes
    if is_statement and is_grounded and not _UNFINISHED.search(said) and _is_borne_out(state, said):
        return {"remark": Statement(said)}
    update = None if is_statement else await without_a_query(ctx, state, reply)
    # The reason might repeat the asker's wider view, and is not worth a private reply.
    may_tell = label and not ctx.audience.has_wider_view
    if (
        update == {"remark": "off_topic"}
        and may_tell
        and _is_borne_out(state, said, state.question)
    ):
        return {"remark": Statement(said, declines=True)}
    if update is None and not state.repairs and (is_statement or _INVENTED.search(reply)):
        return _ask_again(state, reply, "use_the_data")
    return update or {"remark": "no_query"}


def _rested_on(state: State, words: str) -> list[Candidate]:
    """The last of the tried queries, as few as bear the words out. Empty if none do."""
    tried, text = state.tried, split_words(words).text
    if _UNFINISHED.search(text):
        return []
    evidence = [Evidence(c.draft.query.text, c.result, len(c.result.rows)) for c in tried]
    for count in range(1, len(tried) + 1):
        # Words that cite nothing would make a mere probe pass for the answer.
        cites = any(stated_numbers(text)) or any(e.named_in(text) for e in evidence[-count:])
        if cites and is_supported(text, state.question, evidence[-count:]):
            return tried[-count:]
    # The model has never seen a governed metric's query, so it cannot reply with it.
    return [each for each in tried[-1:] if each.draft.metrics]


def _is_borne_out(state: State, text: str, *also_known: str) -> bool:
    """Its numbers must come from earlier rows and queries, or from passages that it quotes."""
    evidence = earlier_evidence(state.turns)
    known = [*also_known, *(each.query for each in evidence), *(q.text for q in state.quotes)]
    is_short = len(text) <= _LONGEST_STATEMENT
    return is_short and is_supported(text, state.question, evidence, also_known=known)


def _ask_again(state: State, reply: str, request: str) -> Update:
    said: list[Message] = [("assistant", shorten(reply, 600)), ("user", prompt(request))]
    return {
        "verdict": "ask again",
        "exchange": [*state.exchange, *said],
        "repairs": state.repairs + 1,
    }


async def _query(ctx: RunContext, state: State, text: str) -> Update:
    access = state.step.access
    # A query is for the source on which the model last tried one of its language, if that takes it.
    elsewhere = [c.access.name for c in state.tried if c.access.language == language_of_query(text)]
    is_open = (language_of_query(text) != access.language or state.looks) and not state.draft
    if is_open or calls_in(text):
        access = await source_for_query(
            ctx, ctx.candidates(), text, (elsewhere or [access.name])[-1]
        )
        ctx.look_as_asker(access)
    ctx.trace.did("analyst", "repair the query" if state.draft else "write a query")
    values = passed_values([candidate.result for candidate in state.done])
    filled = with_literals(text, values, access.source.dialect)
    draft = draft_for(
        access, with_steps(filled, state.done) if access.configured.channel else filled, "model"
    )
    return {
        "verdict": "passed",
        "draft": replace(draft, written=text),
        "steps": [Step(access, state.step.task), *state.steps[1:]],
    }
