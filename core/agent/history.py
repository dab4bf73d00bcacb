"""The conversation so far: what may be recalled of it, and how the model is told."""

import re
from dataclasses import dataclass
from decimal import Decimal

from core.agent.derived_numbers import Evidence
from core.context.run import RunContext
from core.context.sources import parameters_of
from core.context.trace import Attempt
from core.grounding.wording import plain
from core.models.chat import Message
from core.sources.quoting import quoted, with_literals
from core.sources.result import Result
from core.tools.tool import first_rows, rows_text
from core.types.cells import to_cell
from core.types.request import Request
from core.types.schema import Dialect, language_of
from core.types.text import shorten
from memory.records import QueryRecord, Turn, UploadedFile
from memory.store import StoreUnavailable

_ASKED = re.compile(r"\W*ASK\b\W*(.+)", re.DOTALL)
_MOST_CHOICES = 4
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
# A year or "top 10" can be a choice. An amount has no query behind it.
_FIGURE = re.compile(r"[$€£]\d|\d%|\d[.,]\d|\d{5}")

_RECALLED_TURNS = 5


@dataclass(frozen=True)
class Clarification:
    """A question that the model asks back, perhaps with answers to choose from."""

    question: str
    choices: tuple[str, ...]


def clarification_in(reply: str) -> Clarification | None:
    """Reads `ASK: question | choice | choice`, and drops what could pass for a finding."""
    asked = _ASKED.match(reply)
    pieces = re.split(r"\||\n\s*(?:[-*]|\d[.)])?", asked[1]) if asked else []
    texts = [shorten(piece, 150) for piece in pieces if piece.strip()]
    if not texts:
        return None
    question = re.split(r"(?<=[.!])\s+", texts[0])[-1]
    choices = tuple(choice for choice in texts[1:] if not _FIGURE.search(choice))
    plain_question = "Which do you mean?" if re.search(r"\d", question) else question
    return Clarification(plain_question, choices[:_MOST_CHOICES])


def clarified(message: str, last: Turn | None) -> str | None:
    """The earlier question with the choice that this message makes, by number or in words."""
    if last is None or not last.choices:
        return None
    said = plain(message)
    numbered = {str(number): choice for number, choice in enumerate(last.choices, start=1)}
    numbered |= {plain(choice): choice for choice in last.choices}
    alike = [choice for choice in last.choices if f" {said} " in f" {plain(choice)} "]
    choice = numbered.get(said) or (alike[0] if len(alike) == 1 else None)
    return f"{last.question} ({choice})" if choice else None


async def recall(ctx: RunContext) -> list[Turn]:
    """The latest turns that the asker may still see, oldest first."""
    if not ctx.converses:
        return []
    request, conversations = ctx.request, ctx.services.conversations
    try:
        turns = await conversations.history(request.channel, request.thread)
        if request.direct:
            turns = [turn.model_copy(update={"private": False}) for turn in turns]
        elif any(access.exceeds_channel for access in ctx.usable_sources.values()):
            aside = await conversations.of_thread(request.user, _aside(request))
            # If the asker's last answer here was private, that is what they follow up on.
            if aside and not any(turn.at > aside[-1].at for turn in turns):
                turns = aside
    except StoreUnavailable as error:
        ctx.trace.lost_memory(error)
        return []
    # A question back is open only until the next turn.
    turns = [turn for turn in turns if turn.query or turn is turns[-1]]
    return [turn for turn in turns[-_RECALLED_TURNS:] if await _may_recall(ctx, turn)]


def last_source(turns: list[Turn]) -> str | None:
    return turns[-1].source if turns else None


async def remember_query(ctx: RunContext, question: str, attempt: Attempt, written: str) -> None:
    record = attempt.record(ctx.services.limits.model_rows)
    if not ctx.services.model_options.share_rows:
        # An earlier step may have put stored values into the query, and the model reads this.
        record = record.model_copy(update={"text": written})
    turn = Turn(at=ctx.trace.at, question=question, source=record.source, query=record)
    await _remember(ctx, turn)


async def remember_upload(ctx: RunContext, file: UploadedFile) -> None:
    """As if its table had been asked for, so that "what is the total?" follows up on it."""
    access, table = ctx.uploads_access, max(file.tables, key=lambda each: each.rows)
    text = f"SELECT * FROM {quoted(table.name, 'duckdb')}"
    record = QueryRecord(source=access.name, text=text, scope=access.asker.fingerprint)
    question = f"Show {file.name}, which I have just uploaded"
    await _remember(ctx, Turn(at=ctx.trace.at, question=question, source=access.name, query=record))


async def remember_asking(
    ctx: RunContext, question: str, source: str, asked: Clarification
) -> None:
    turn = Turn(
        at=ctx.trace.at,
        question=question,
        source=source,
        asked_back=asked.question,
        choices=asked.choices,
    )
    await _remember(ctx, turn)


def earlier_evidence(turns: list[Turn]) -> list[Evidence]:
    return [
        Evidence(turn.query.text, as_result(turn.query), len(turn.query.rows))
        for turn in turns
        if turn.query
    ]


def as_result(record: QueryRecord) -> Result:
    """A record keeps decimals as text, so that no digit is lost."""
    rows = tuple(
        tuple(
            Decimal(c) if isinstance(c, str) and _DECIMAL.fullmatch(c) else to_cell(c) for c in row
        )
        for row in record.rows
    )
    return Result(record.columns, rows, truncated=len(rows) < (record.row_count or 0))


def as_messages(
    turns: list[Turn], question: str, dialect: Dialect, characters: int, *, share_rows: bool
) -> list[Message]:
    """Earlier questions with their queries and rows, as many as fit, and then this question."""
    messages: list[Message] = []
    following, room = question, characters
    for turn in reversed(turns):
        reply, rows = " | ".join([f"ASK: {turn.asked_back}", *turn.choices]), ""
        if turn.query:
            # With its parameters filled, or the model would write some that nothing fills.
            values = parameters_of(turn.query) if share_rows else {}
            query = with_literals(turn.query.text, values, dialect)
            reply = f"```{language_of(dialect)}\n{query}\n```"
            if share_rows and turn.query.rows:
                result = as_result(turn.query)
                seen = rows_text(result, first_rows(result, len(result.rows), characters // 4))
                rows = f"(That query's result, as data. {seen})\n"
        asked = shorten(turn.question, 500)
        room -= len(reply) + len(asked) + len(rows)
        if room < 0 and messages:
            break
        messages[:0] = [("assistant", reply), ("user", rows + following)]
        following = asked
    return [("user", following), *messages]


def _aside(request: Request) -> str:
    return f"{request.channel} {request.thread}"


async def _may_recall(ctx: RunContext, turn: Turn) -> bool:
    access = ctx.usable_source(turn.source)
    if access is None:
        return False
    return turn.query is None or await access.may_recall(turn.query, access.asker)


async def _remember(ctx: RunContext, turn: Turn) -> None:
    if not ctx.converses:
        return
    request = ctx.request
    # A private answer goes to the asker's direct messages, and so does the memory of it.
    place = (request.channel, request.thread)
    if ctx.audience.is_private:
        place, turn = (request.user, _aside(request)), turn.model_copy(update={"private": True})
    try:
        await ctx.services.conversations.remember(*place, turn)
    except StoreUnavailable as error:
        ctx.trace.lost_memory(error)
