"""Replies with no new query behind them: a greeting, a refusal, a question back, an explanation."""

import re
from typing import assert_never

from core.agent.history import Clarification, remember_asking
from core.agent.sentence import without_bold
from core.agent.state import Proposal, Remark, State, Statement, Update
from core.agent.suggestions import introduction, suggestions
from core.context.run import RunContext
from core.models.chat import NO_MODEL
from core.models.extraction import first_word
from core.types.reply import Choices, Notice, Text

# The whole message: a greeting in front of a question leaves it a question.
_GREETING = re.compile(
    r"(hi|hello|hey|good (morning|afternoon|evening)|thanks|thank you|who are you|what can you do)"
    r"( there)?\W*",
    re.IGNORECASE,
)
_REMARKS: dict[str, Remark] = {"CHAT": "small_talk", "CANNOT": "off_topic"}


def is_greeting(message: str) -> bool:
    return bool(_GREETING.fullmatch(message))


def remark_in(reply: str) -> Remark | None:
    return _REMARKS.get(first_word(reply).upper())


async def converse(state: State, ctx: RunContext) -> Update:
    trace = ctx.trace
    if isinstance(state.remark, Clarification):
        return await _ask_back(ctx, state, state.remark)
    if isinstance(state.remark, Statement):
        return _say(ctx, state, state.remark)
    if isinstance(state.remark, Proposal):
        # The command `ask` puts it to the person, since only commands may store anything.
        return {}
    match state.remark:
        case "small_talk":
            trace.intent = "chat"
            trace.did("orchestrator", "small talk: say what I can do")
            return {"parts": await introduction(ctx)}
        case "no_model":
            trace.outcome, trace.error = "declined", NO_MODEL
            trace.did(
                "orchestrator", "decline: no verified question matches, and there is no model"
            )
            offers = await suggestions(ctx, state.question)
            nearest = [Text("In the documents, this comes nearest:")] * bool(state.quotes)
            return {"parts": (Notice(NO_MODEL, "warning"), *nearest, *state.quotes, *offers)}
        case "off_topic":
            trace.did("orchestrator", "decline: the data does not hold the answer")
            said = "I can't answer that from the data that I have here, and I can only read it."
        case "no_query" | None:
            trace.did("orchestrator", "decline: the model wrote no query")
            said = "The model wrote no query for that, and I answer only from the data."
        case _:
            assert_never(state.remark)
    trace.outcome = "declined"
    return {
        "parts": (
            Text(f"{said} {ctx.command('schema')} shows what it holds."),
            *await suggestions(ctx),
        )
    }


def _say(ctx: RunContext, state: State, statement: Statement) -> Update:
    ctx.audience.use_unvetted_text()
    # There is no query here to schedule or to verify.
    ctx.trace.origin = None
    text = without_bold(statement.text)
    if statement.declines:
        ctx.trace.outcome = "declined"
        ctx.trace.did("analyst", "decline: the data does not hold the answer")
        return {
            "parts": (Text(text), Notice(f"{ctx.command('schema')} shows what the data holds."))
        }
    ctx.trace.did("analyst", "answer in words, with no new query")
    return {"parts": (Text(text), *state.quotes)}


async def _ask_back(ctx: RunContext, state: State, asked: Clarification) -> Update:
    ctx.trace.outcome = "asked back"
    ctx.audience.use_unvetted_text()
    ctx.trace.did("analyst", "ask what was meant")
    await remember_asking(ctx, state.question, state.step.access.name, asked)
    return {
        "parts": (
            Choices(asked.question, asked.choices) if asked.choices else Text(asked.question),
        )
    }
