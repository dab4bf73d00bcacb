"""The graph: its nodes, and the rules of its edges."""

from functools import cache

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from core.agent.analyst import analyst, out_of_steps
from core.agent.conversation import converse
from core.agent.orchestrator import orchestrator
from core.agent.specialists.gap_finder import gap_finder
from core.agent.specialists.ingestion import ingestion
from core.agent.specialists.monitor import monitor
from core.agent.specialists.searcher import searcher
from core.agent.specialists.synthesis import synthesis
from core.agent.specialists.validator import validator
from core.agent.state import State
from core.agent.tasks import INTENTS
from core.call import Call
from core.reply import Part


async def run_graph(call: Call, state: State) -> tuple[Part, ...]:
    steps = call.services.limits.run_steps
    try:
        final = await compiled_graph().ainvoke(state, {"recursion_limit": steps}, context=call)
    except GraphRecursionError as error:
        raise out_of_steps(call) from error
    return tuple(final["parts"])


@cache
def compiled_graph() -> CompiledStateGraph[State, Call, State, State]:
    graph = StateGraph(State, context_schema=Call)
    specialists = (analyst, ingestion, searcher, validator, gap_finder, synthesis, monitor)
    for node in (orchestrator, converse, *specialists):
        graph.add_node(node)
    graph.add_edge(START, "orchestrator")
    graph.add_conditional_edges(
        "orchestrator", _after_orchestrator, ["converse", "analyst", *INTENTS]
    )
    graph.add_conditional_edges("analyst", _after_analyst, ["converse", *INTENTS, END])
    graph.add_conditional_edges("ingestion", _next_task, ["validator", "searcher", END])
    graph.add_conditional_edges("validator", _next_task, ["searcher", END])
    graph.add_edge("gap_finder", "synthesis")
    return graph.compile()


# These are coroutines because LangGraph sends a plain function to a thread.
async def _next_task(state: State) -> str:
    return state.assigned.specialist if state.tasks else END


async def _after_orchestrator(state: State) -> str:
    return state.assigned.specialist if state.tasks else "converse" if state.remark else "analyst"


async def _after_analyst(state: State) -> str:
    return state.assigned.specialist if state.tasks else "converse" if state.remark else END
