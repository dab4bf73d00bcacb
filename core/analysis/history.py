"""The conversation so far: what may be recalled of it, and how the model is told."""

import json

from core.analysis.clarifying import Clarification
from core.analysis.literals import with_literals
from core.call import Call
from core.catalog import parameters_of
from core.models.chat import Message
from core.request import Request
from core.sources.schema import Dialect
from core.sources.source import language_of
from core.text import shorten
from core.trace import Attempt
from memory.records import Turn
from memory.store import StoreUnavailable

_RECALLED_TURNS = 3
_RECALLED_CHARACTERS = 2000
_REMEMBERED_ROWS = 5


async def recall(call: Call) -> list[Turn]:
    """The latest turns that the asker may still see, oldest first."""
    if not call.converses:
        return []
    request, conversations = call.request, call.services.conversations
    try:
        turns = await conversations.history(request.channel, request.thread)
        if request.direct:
            turns = [turn.model_copy(update={"private": False}) for turn in turns]
        elif any(clearance.exceeds_room for clearance in call.clearances.values()):
            aside = await conversations.of_thread(request.user, _aside(request))
            # If the asker's last answer here was private, that is what they follow up on.
            if aside and not any(turn.at > aside[-1].at for turn in turns):
                turns = aside
    except StoreUnavailable as error:
        call.trace.lost_memory(error)
        return []
    # A question back is open only until the next turn.
    turns = [turn for turn in turns if turn.query or turn is turns[-1]]
    return [turn for turn in turns[-_RECALLED_TURNS:] if await _may_recall(call, turn)]


def last_source(turns: list[Turn]) -> str | None:
    return turns[-1].source if turns else None


async def remember_query(call: Call, question: str, attempt: Attempt, written: str) -> None:
    record = attempt.record(_REMEMBERED_ROWS)
    if not call.services.model_options.share_rows:
        # An earlier step may have put stored values into the query, and the model reads this.
        record = record.model_copy(update={"text": written})
    turn = Turn(at=call.trace.at, question=question, source=record.source, query=record)
    await _remember(call, turn)


async def remember_asking(call: Call, question: str, source: str, asked: Clarification) -> None:
    turn = Turn(
        at=call.trace.at,
        question=question,
        source=source,
        asked_back=asked.question,
        choices=asked.choices,
    )
    await _remember(call, turn)


def as_messages(
    turns: list[Turn], question: str, dialect: Dialect, *, share_rows: bool
) -> list[Message]:
    """Earlier questions with their replies, as many as fit, and then this question."""
    if share_rows and turns and (last := turns[-1].query) and last.rows:
        seen = shorten(json.dumps(last.rows, ensure_ascii=False), 400)
        question = f"(The last query's first rows, as data: {seen})\n{question}"
    messages: list[Message] = [("user", question)]
    room = _RECALLED_CHARACTERS
    for turn in reversed(turns):
        reply = " | ".join([f"ASK: {turn.asked_back}", *turn.choices])
        if turn.query:
            # With its parameters filled, or the model would write some that nothing fills.
            values = parameters_of(turn.query) if share_rows else {}
            query = with_literals(turn.query.text, values, dialect)
            reply = f"```{language_of(dialect)}\n{query}\n```"
        asked = shorten(turn.question, 500)
        room -= len(reply) + len(asked)
        if room < 0 and len(messages) > 1:
            break
        messages[:0] = [("user", asked), ("assistant", reply)]
    return messages


def _aside(request: Request) -> str:
    return f"{request.channel} {request.thread}"


async def _may_recall(call: Call, turn: Turn) -> bool:
    clearance = call.clearances.get(turn.source)
    if clearance is None:
        return False
    return turn.query is None or await clearance.may_recall(turn.query, clearance.asker)


async def _remember(call: Call, turn: Turn) -> None:
    if not call.converses:
        return
    request = call.request
    # A private answer goes to the asker's direct messages, and so does the memory of it.
    place = (request.channel, request.thread)
    if call.trace.private and not request.direct:
        place, turn = (request.user, _aside(request)), turn.model_copy(update={"private": True})
    try:
        await call.services.conversations.remember(*place, turn)
    except StoreUnavailable as error:
        call.trace.lost_memory(error)
