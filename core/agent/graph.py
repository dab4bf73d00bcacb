"""The graph: its nodes, and the rules of its edges."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from typing import TypedDict

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from core.agent.analyst import analyst, out_of_steps
from core.agent.conversation import converse
from core.agent.orchestrator import orchestrator
from core.agent.specialists.gap_finder import gap_finder
from core.agent.specialists.ingestion import ingestion
from core.agent.specialists.monitor import monitor
from core.agent.specialists.searcher import searcher
from core.agent.specialists.synthesis import synthesis
from core.agent.specialists.validator import validator
from core.agent.state import Context, State, Update
from core.agent.tasks import INTENTS
from core.call import Call
from core.reply import Part

Node = Callable[[State, Context], Awaitable[Update]]


class _Carried(TypedDict):
    """The whole state in one channel, since each step takes time for every channel."""

    state: State


async def run_graph(call: Call, state: State) -> tuple[Part, ...]:
    steps = call.services.limits.run_steps
    try:
        final = await compiled_graph().ainvoke(
            _Carried(state=state), {"recursion_limit": steps}, context=call
        )
    except GraphRecursionError as error:
        raise out_of_steps(call) from error
    return tuple(final["state"].parts)


@cache
def compiled_graph() -> CompiledStateGraph[_Carried, Call, _Carried, _Carried]:
    graph = StateGraph(_Carried, context_schema=Call)

    def add(node: Node, *destinations: str, choose: Callable[[State], str] | None = None) -> None:
        async def step(state: _Carried, runtime: Context) -> Command[str]:
            after = replace(state["state"], **await node(state["state"], runtime))
            following = choose(after) if choose else destinations[0]
            return Command(update=_Carried(state=after), goto=following)

        graph.add_node(node.__name__, step, destinations=destinations)

    graph.add_edge(START, "orchestrator")
    add(orchestrator, "analyst", "converse", *INTENTS, choose=lambda s: _handed_to(s) or "analyst")
    add(analyst, "converse", *INTENTS, END, choose=lambda s: _handed_to(s) or END)
    add(ingestion, "validator", "searcher", END, choose=_next_task)
    add(validator, "searcher", END, choose=_next_task)
    add(gap_finder, "synthesis")
    for last in (converse, searcher, synthesis, monitor):
        add(last, END)
    return graph.compile()


def _handed_to(state: State) -> str | None:
    return state.assigned.specialist if state.tasks else "converse" if state.remark else None


def _next_task(state: State) -> str:
    return state.assigned.specialist if state.tasks else END
