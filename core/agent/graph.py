"""The graph: its nodes, and the rules of its edges."""

from collections.abc import Hashable
from functools import cache

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from core.agent.answer import answer
from core.agent.checking import check_meaning, check_names
from core.agent.conversation import converse
from core.agent.orchestrator import orchestrator
from core.agent.running import guard, run
from core.agent.settling import settle
from core.agent.specialists.gap_finder import gap_finder
from core.agent.specialists.ingestion import ingestion
from core.agent.specialists.monitor import monitor
from core.agent.specialists.searcher import searcher
from core.agent.specialists.synthesis import synthesis
from core.agent.specialists.validator import validator
from core.agent.state import State
from core.agent.tasks import INTENTS
from core.agent.writing import choose_schema, repair, write
from core.call import Call
from core.errors import QueryError, Refused, Unsupported
from core.reply import Part

_SETBACKS: dict[Hashable, str] = {"sent back": "repair", "failed": "settle"}


async def run_graph(call: Call, state: State) -> tuple[Part, ...]:
    steps = call.services.limits.run_steps
    try:
        final = await compiled_graph().ainvoke(state, {"recursion_limit": steps}, context=call)
    except GraphRecursionError as error:
        raise Refused(
            f"This question went over its budget of {steps} steps. "
            "Ask something narrower, or have an admin raise limits.run_steps."
        ) from error
    return tuple(final["parts"])


@cache
def compiled_graph() -> CompiledStateGraph[State, Call, State, State]:
    graph = StateGraph(State, context_schema=Call)
    analyst = (choose_schema, write, guard, check_names, run, check_meaning, repair, settle, answer)
    specialists = (ingestion, searcher, validator, gap_finder, synthesis, monitor)
    for node in (orchestrator, converse, *analyst, *specialists):
        graph.add_node(node)
    graph.add_edge(START, "orchestrator")
    graph.add_conditional_edges(
        "orchestrator", _after_orchestrator, ["converse", "guard", "choose_schema", *INTENTS]
    )
    graph.add_conditional_edges("ingestion", _next_task, ["validator", "searcher", END])
    graph.add_conditional_edges("validator", _next_task, ["searcher", END])
    graph.add_edge("gap_finder", "synthesis")
    graph.add_edge("choose_schema", "write")
    graph.add_conditional_edges("write", _after_write, ["converse", "guard", "settle", *INTENTS])
    graph.add_conditional_edges("guard", _after_guard, {"passed": "check_names", **_SETBACKS})
    graph.add_conditional_edges(
        "check_names", _verdict, {"passed": "run", "mended": "guard", **_SETBACKS}
    )
    graph.add_conditional_edges("run", _verdict, {"passed": "check_meaning", **_SETBACKS})
    graph.add_conditional_edges(
        "check_meaning", _verdict, {"passed": "settle", "mended": "guard", **_SETBACKS}
    )
    graph.add_edge("repair", "write")
    graph.add_conditional_edges("settle", _after_settle, ["choose_schema", "answer", END])
    graph.add_conditional_edges("answer", _after_answer, ["guard", END])
    return graph.compile()


# These are coroutines because LangGraph sends a plain function to a thread.
async def _verdict(state: State) -> str:
    return state.verdict


async def _next_task(state: State) -> str:
    return state.assigned.specialist if state.tasks else END


async def _after_orchestrator(state: State) -> str:
    if state.tasks:
        return state.assigned.specialist
    return "converse" if state.remark else "guard" if state.draft else "choose_schema"


async def _after_write(state: State) -> str:
    if state.tasks:
        return state.assigned.specialist
    return "converse" if state.remark else "settle" if state.verdict == "failed" else "guard"


async def _after_guard(state: State) -> str:
    # A name or function that the guard does not know may be one that the checks can mend.
    return "passed" if isinstance(state.problem, QueryError | Unsupported) else state.verdict


async def _after_settle(state: State) -> str:
    return END if state.parts else "choose_schema" if state.steps else "answer"


async def _after_answer(state: State) -> str:
    return "guard" if state.steps else END
