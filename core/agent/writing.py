"""The analyst's stages that prepare and make a call to the model."""

from dataclasses import replace

from core.agent.prompting import opening_messages
from core.agent.replies import read_reply
from core.agent.state import State, Update
from core.context.documents import background_for
from core.context.run import RunContext
from core.models.chat import Completion, Message, ToolCalls, ToolMessage, characters_in
from core.models.prompts import prompt
from core.tools.registry import offered_tools
from core.types.errors import BeyondModel, ModelError, OverBudget
from core.types.text import shorten

_MOST_ROUNDS = 20
# What the rest of a run may take, if its query is fixed and repaired. A round takes two steps.
_STEPS_KEPT = 40
# Each try is smaller than the last, down to a context of about 2,000 tokens.
_MOST_TRIES = 7
_DROPPED = "(Dropped, to save room.)"


async def choose_schema(state: State, ctx: RunContext) -> Update:
    await ctx.progress("Reading the schema")
    earlier = [candidate.result for candidate in state.done]
    background = state.background
    if background is None:
        background = await background_for(ctx, state.question)
    ctx.look_as_asker(state.step.access)
    ctx.audience.read("an earlier answer", channel_may_see=not any(t.private for t in state.turns))
    opening = await opening_messages(
        ctx, state.steps, state.turns, earlier, background, state.purpose
    )
    return {"background": background, "opening": opening}


async def write(state: State, ctx: RunContext) -> Update:
    """Call the model. It may call tools, write the query that answers, or say why it has none."""
    if not state.looks:
        await ctx.progress("Repairing the query" if state.repairs else "Writing the query")
    rebuilt: Update = {}
    for tries_left in reversed(range(_MOST_TRIES)):
        try:
            completion, is_last = await _complete(state, ctx)
        except (ModelError, OverBudget) as error:
            if not (isinstance(error, BeyondModel) and tries_left):
                ctx.trace.failed("analyst", "write a query")
                return {"verdict": "failed", "problem": error}
            ctx.trace.failed("analyst", "call the model: the request is beyond it")
            rebuilt = await choose_schema(state, ctx)
            state = replace(state, opening=rebuilt["opening"])
        else:
            break
    if completion.calls and not is_last:
        exchange = [*state.exchange, ToolCalls(completion.calls)]
        return {**rebuilt, "verdict": "calls tools", "exchange": exchange}
    return {**rebuilt, **await read_reply(ctx, state, completion.text, is_last=is_last)}


async def _complete(state: State, ctx: RunContext) -> tuple[Completion, bool]:
    """The model's reply, and whether it was told that it may look no further."""
    abilities = await ctx.abilities()
    offered = offered_tools(ctx)
    tools = [tool.schema for tool in offered if abilities.tools]
    room = abilities.context_characters
    exchange = _fitted(state.exchange, room and room * 4 // 5 - characters_in(state.opening, tools))
    messages = [*state.opening, *(exchange if tools else map(_as_text, exchange))]
    spent = _spent_budget(state, ctx, characters_in(messages, tools))
    if not (spent or state.is_repeating):
        return await ctx.complete(messages, tools), False
    if spent:
        ctx.trace.warn("budget", f"I stopped looking at {spent}, and answer with what I had found.")
    messages.append(("user", prompt("last_turn")))
    return await ctx.complete(messages, tools, may_call=False, within_budget=False), True


def _spent_budget(state: State, ctx: RunContext, characters: int) -> str:
    """The budget that leaves room for only one more call to a model that is looking around."""
    limits = ctx.services.limits
    rounds = sum(isinstance(message, ToolCalls) for message in state.exchange)
    if not rounds:
        return ""
    if not ctx.can_afford(2 * characters):
        return f"the budget of {limits.run_tokens:,} tokens (limits.run_tokens)"
    if 2 * rounds >= limits.run_steps - min(_STEPS_KEPT, limits.run_steps * 2 // 3):
        return f"the budget of {limits.run_steps} steps (limits.run_steps)"
    return f"the limit of {_MOST_ROUNDS} rounds" if rounds >= _MOST_ROUNDS else ""


def _as_text(message: Message) -> Message:
    """For an endpoint that has turned out to refuse tools in the middle of a run."""
    if isinstance(message, ToolCalls):
        return "assistant", f"Looking with {', '.join(call.name for call in message.calls)}."
    return (
        ("user", f"Found, as data: {message.text}") if isinstance(message, ToolMessage) else message
    )


def _fitted(exchange: list[Message], characters: int | None) -> list[Message]:
    """For a small context, the oldest results and repairs lose their text."""
    messages = list(exchange)
    for place, message in enumerate(messages[:-2]):
        if characters is None or characters_in(messages) <= characters:
            break
        if isinstance(message, ToolMessage):
            messages[place] = replace(message, text=_DROPPED)
        elif isinstance(message, tuple):
            messages[place] = (message[0], _DROPPED)
    return messages


async def repair(state: State, ctx: RunContext) -> Update:
    draft = state.drafted
    chosen: Update = {} if state.opening else await choose_schema(state, ctx)
    # An earlier step may have put stored values into the query.
    as_run = not state.done
    shown = f"```{draft.query.language}\n{draft.query.text if as_run else draft.written}\n```"
    # A finding alone does not prove a query wrong, so the model is free to keep it.
    name = "repair_query" if state.problem else "review_query"
    request = prompt(name, problem=shorten(state.hint, 1200), question=state.step.task)
    return {
        **chosen,
        "exchange": [*state.exchange, ("assistant", shown), ("user", request)],
        "repairs": state.repairs + 1,
    }
