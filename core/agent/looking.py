"""The node that carries out the model's tool calls, side by side."""

import asyncio
import json

from core.agent.state import State, Update
from core.context.run import RunContext
from core.models.chat import ToolCall, ToolCalls, ToolMessage
from core.tools.registry import call_tool
from core.tools.tool import ToolContext, ToolResult

_CALLS_AT_ONCE = 8
_MOST_TABLES = 6
_RESULT_CHARACTERS = 8_000
_TOO_MANY = ToolResult(f"Error: Make at most {_CALLS_AT_ONCE} calls at once.", failed=True)


async def call_tools(state: State, ctx: RunContext) -> Update:
    request = state.exchange[-1]
    assert isinstance(request, ToolCalls), "only a reply with calls leads here"
    room = min(_RESULT_CHARACTERS, (await ctx.abilities()).schema_characters // 2)
    context = ToolContext(ctx, state.step.access, state.step.task, room)
    new = {_key(call): call for call in request.calls if _key(call) not in state.looks}
    taken = list(new)[:_CALLS_AT_ONCE]
    results = await asyncio.gather(*(call_tool(context, new[key]) for key in taken))
    looks = state.looks | dict(zip(taken, results, strict=True))
    explained = next((result.explanation for result in results if result.explanation), None)

    shown, answers = list(state.shown), []
    for call in request.calls:
        result, is_repeat = looks.get(_key(call), _TOO_MANY), _key(call) in state.looks
        remark = ""
        if result.show and (candidate := result.candidate):
            # A finding goes back once. A model that repeats its query has given its answer.
            if any(finding.check.sent_back for finding in candidate.findings) and not is_repeat:
                remark = "Not shown yet. Correct it or, if it is right, call this again unchanged."
            elif len(shown) == _MOST_TABLES and candidate not in shown:
                remark = f"Not shown: a reply holds at most {_MOST_TABLES} tables."
            else:
                remark = "The asker will get this table."
                shown += [candidate] * (candidate not in shown)
        elif is_repeat:
            remark = "You have made this call before. Go on from its result."
        answers.append(ToolMessage(call.id, f"{result.text}\n{remark}".strip()))
    # A query that was sent back is given up once the model runs another.
    given_up: Update = {"draft": None, "candidate": None, "problem": None, "findings": ()}
    return {
        **(given_up if any(result.candidate for result in results) else Update()),
        "exchange": [*state.exchange, *answers],
        "looks": {call: look for call, look in looks.items() if not look.may_repeat},
        "explanation": explained or state.explanation,
        "shown": shown,
        "quotes": list(dict.fromkeys([*state.quotes, *(q for r in results for q in r.quotes)])),
        "is_repeating": not new and len(shown) == len(state.shown) and _has_repeated(state),
    }


def _key(call: ToolCall) -> str:
    return json.dumps([call.name, call.arguments], sort_keys=True)


def _has_repeated(state: State) -> bool:
    """Whether the model has already been told that it repeats itself."""
    rounds = [{*map(_key, m.calls)} for m in state.exchange if isinstance(m, ToolCalls)]
    return len(rounds) > 2 and rounds[-2] <= set().union(*rounds[:-2])
