"""The analyst: its stages, and which one follows which.

They are one node of the graph, because a step of LangGraph costs more than most stages do.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from core.agent.answer import answer
from core.agent.checking import check_meaning, check_names
from core.agent.running import guard, run
from core.agent.settling import settle
from core.agent.state import Context, State, Update
from core.agent.writing import choose_schema, repair, write
from core.call import Call
from core.errors import QueryError, Refused, Unsupported

Stage = Callable[[State, Call], Awaitable[Update]]


async def analyst(state: State, runtime: Context) -> Update:
    call = runtime.context
    changes: Update = {}
    stage: Stage | None = guard if state.draft else choose_schema
    # The orchestrator took the first step.
    steps_left = call.services.limits.run_steps - 1
    while stage:
        if not steps_left:
            raise out_of_steps(call)
        steps_left -= 1
        update = await stage(state, call)
        changes.update(update)
        state = replace(state, **update)
        stage = _NEXT[stage](state)
    return changes


def out_of_steps(call: Call) -> Refused:
    return Refused(
        f"This question went over its budget of {call.services.limits.run_steps} steps. "
        "Ask something narrower, or have an admin raise limits.run_steps."
    )


def _by_verdict(state: State, passed: Stage) -> Stage:
    setbacks: dict[str, Stage] = {"fixed": guard, "sent back": repair, "failed": settle}
    return passed if state.verdict == "passed" else setbacks[state.verdict]


def _after_write(state: State) -> Stage | None:
    return None if state.tasks or state.remark else _by_verdict(state, guard)


def _after_guard(state: State) -> Stage:
    # A name or function that the guard does not know may be one that the checks can fix or explain.
    if isinstance(state.problem, QueryError | Unsupported):
        return check_names
    return _by_verdict(state, check_names)


_NEXT: dict[Stage, Callable[[State], Stage | None]] = {
    choose_schema: lambda _: write,
    write: _after_write,
    guard: _after_guard,
    check_names: lambda state: _by_verdict(state, run),
    run: lambda state: _by_verdict(state, check_meaning),
    check_meaning: lambda state: _by_verdict(state, settle),
    repair: lambda _: write,
    settle: lambda state: None if state.parts else choose_schema if state.steps else answer,
    answer: lambda state: guard if state.steps else None,
}
