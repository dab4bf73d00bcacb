"""The graph: its nodes, and the rules of its edges."""

from functools import cache
from typing import Literal

from langgraph.errors import GraphRecursionError
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from core.agent.analyst import choose_schema, give_up, guard, repair, run, write
from core.agent.answer import answer
from core.agent.conversation import converse
from core.agent.orchestrator import orchestrator
from core.agent.state import State
from core.call import Call
from core.errors import QueryError, Refused, Unsupported
from core.reply import Part

MOST_REPAIRS = 2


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
    for node in (orchestrator, converse, choose_schema, write, guard, run, repair, give_up, answer):
        graph.add_node(node)
    graph.add_edge(START, "orchestrator")
    graph.add_conditional_edges("orchestrator", _after_orchestrator)
    graph.add_edge("choose_schema", "write")
    graph.add_conditional_edges("write", _after_write)
    graph.add_conditional_edges("guard", _after_guard)
    graph.add_conditional_edges("run", _after_run)
    graph.add_edge("repair", "write")
    return graph.compile()


# These are coroutines because LangGraph sends a plain function to a thread.
async def _after_orchestrator(state: State) -> Literal["converse", "guard", "choose_schema"]:
    return "converse" if state.remark else "guard" if state.draft else "choose_schema"


async def _after_write(state: State) -> Literal["converse", "guard"]:
    return "converse" if state.remark else "guard"


async def _after_guard(state: State) -> Literal["run", "repair", "give_up"]:
    return _after_failure(state) if state.problem else "run"


async def _after_run(state: State) -> Literal["answer", "repair", "give_up"]:
    return _after_failure(state) if state.problem else "answer"


def _after_failure(state: State) -> Literal["repair", "give_up"]:
    # A refused write is never repaired: a read in its place would look as if it had been done.
    repairable = isinstance(state.problem, QueryError | Unsupported)
    by_model = state.drafted.author == "model"
    return "repair" if repairable and by_model and state.repairs < MOST_REPAIRS else "give_up"
