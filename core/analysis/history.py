"""The conversation so far: what may be recalled of it, and how the model is told."""

import json
import re

from core.call import Call
from core.models.chat import Message
from core.sources.source import Language
from core.text import shorten
from core.trace import Attempt
from memory.records import QueryRecord, Turn
from memory.store import StoreUnavailable

_RECALLED_TURNS = 3
_RECALLED_CHARACTERS = 3000
_REMEMBERED_ROWS = 5


async def recall(call: Call) -> list[Turn]:
    """The latest turns that the asker may still see, oldest first."""
    try:
        turns = await call.services.conversations.history(call.request.channel, call.request.thread)
    except StoreUnavailable as error:
        _warn(call, error)
        return []
    return [
        turn
        for turn in turns[-_RECALLED_TURNS:]
        if (clearance := call.clearances.get(turn.query.source))
        and await clearance.may_recall(turn.query, clearance.asker)
    ]


async def remember(call: Call, question: str, attempt: Attempt) -> None:
    request = call.request
    turn = Turn(at=call.trace.at, question=question, query=attempt.record(_REMEMBERED_ROWS))
    # A private answer goes to the asker's direct messages, and so does the memory of it.
    place = (request.user, None) if call.trace.private else (request.channel, request.thread)
    try:
        await call.services.conversations.remember(*place, turn)
    except StoreUnavailable as error:
        _warn(call, error)


def as_messages(
    turns: list[Turn], question: str, language: Language, *, share_rows: bool
) -> list[Message]:
    """Earlier questions with their queries, as many as fit, and then this question."""
    if turns and share_rows and (rows := turns[-1].query.rows):
        seen = shorten(json.dumps(rows, ensure_ascii=False), 400)
        question = f"(The last query's first rows, as data: {seen})\n{question}"
    messages: list[Message] = [("user", question)]
    room = _RECALLED_CHARACTERS
    for turn in reversed(turns):
        query = _with_values(turn.query) if share_rows else turn.query.text
        room -= len(query) + len(turn.question)
        if room < 0 and len(messages) > 1:
            break
        asked = shorten(turn.question, 500)
        messages[:0] = [("user", asked), ("assistant", f"```{language}\n{query}\n```")]
    return messages


def _with_values(record: QueryRecord) -> str:
    """Parameters as literals, or the model would write placeholders that nothing fills."""

    def literal(placeholder: re.Match[str]) -> str:
        if placeholder[2] not in record.parameters:
            return placeholder[0]
        value = record.parameters[placeholder[2]]
        if not isinstance(value, str):
            return json.dumps(value)
        return "'" + value.replace("'", "''" if placeholder[1] == ":" else "\\'") + "'"

    return re.sub(r"(?<![:\w])([:$])(\w+)", literal, record.text)


def _warn(call: Call, error: StoreUnavailable) -> None:
    call.trace.warn("memory", f"My memory is down, so each question stands alone. {error}")
