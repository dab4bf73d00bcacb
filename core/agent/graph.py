"""The agent as a LangGraph graph: its nodes, and which one follows which."""

from collections.abc import Awaitable, Callable
from functools import cache, partial

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from core.agent.answer import answer
from core.agent.checking import check_meaning, check_names
from core.agent.conversation import converse
from core.agent.explaining import explain_answer
from core.agent.finishing import settle
from core.agent.looking import call_tools
from core.agent.orchestrator import orchestrator
from core.agent.running import guard, run
from core.agent.specialists.ingestion import ingestion
from core.agent.specialists.reporting import gap_finder, monitor, synthesis
from core.agent.specialists.searcher import searcher
from core.agent.specialists.validator import validator
from core.agent.state import State, Update
from core.agent.tasks import INTENTS
from core.agent.writing import choose_schema, repair, write
from core.context.run import RunContext
from core.types.errors import OverBudget, QueryError, Unsupported
from core.types.reply import Part

Node = Callable[[State, RunContext], Awaitable[Update]]

_AFTER_SETBACK = {"fixed": "guard", "sent back": "repair", "failed": "settle"}
_AFTER_WRITE = {
    "calls tools": "call_tools",
    "ask again": "write",
    "has shown": "settle",
    "failed": "settle",
}
_ELSEWHERE = ("converse", *INTENTS)


async def run_graph(ctx: RunContext, state: State) -> tuple[Part, ...]:
    return (await final_state(ctx, state)).parts


async def final_state(ctx: RunContext, state: State) -> State:
    steps = ctx.services.limits.run_steps
    try:
        final = await compiled_graph().ainvoke(state, {"recursion_limit": steps}, context=ctx)
    except GraphRecursionError as error:
        raise OverBudget(
            f"This question went over its budget of {steps} steps. "
            "Ask something narrower, or have an admin raise limits.run_steps."
        ) from error
    return State(**final)


async def _ask(ctx: RunContext, question: str) -> tuple[Part, ...]:
    return await run_graph(ctx, State(question=question))


@cache
def compiled_graph() -> CompiledStateGraph[State, RunContext, State, State]:
    graph = StateGraph(State, context_schema=RunContext)

    def add(name: str, node: Node, *to: str, by: Callable[[State], str] | None = None) -> None:
        async def step(state: State, runtime: Runtime[RunContext]) -> Update:
            return await node(state, runtime.context)

        async def choose(state: State) -> str:
            return by(state) if by else to[0]

        graph.add_node(name, step)
        graph.add_conditional_edges(name, choose, list(to))

    def add_check(name: str, node: Node, passed: str) -> None:
        add(name, node, passed, *_AFTER_SETBACK.values(), by=partial(_by_verdict, passed))

    graph.add_edge(START, "orchestrator")
    add("orchestrator", orchestrator, "choose_schema", "guard", *_ELSEWHERE, by=_after_routing)
    add("choose_schema", choose_schema, "write")
    add("write", write, "guard", *_AFTER_WRITE.values(), *_ELSEWHERE, by=_after_write)
    add("call_tools", call_tools, "write")
    add("guard", guard, "check_names", "repair", "settle", by=_after_guard)
    add_check("check_names", check_names, "run")
    add_check("run", run, "check_meaning")
    add_check("check_meaning", check_meaning, "settle")
    add("repair", repair, "write")
    add("settle", settle, "choose_schema", "explain", "answer", END, by=_after_settle)
    add("explain", explain_answer, "answer", END, by=lambda state: END if state.parts else "answer")
    add("answer", answer, "guard", END, by=lambda state: "guard" if state.steps else END)

    add("ingestion", ingestion, "validator", "searcher", "orchestrator", END, by=_next_task)
    add("validator", validator, "searcher", END, by=_next_task)
    add("gap_finder", gap_finder, "synthesis")
    add("synthesis", partial(synthesis, ask=_ask), END)
    add("searcher", searcher, END)
    add("monitor", monitor, END)
    add("converse", converse, END)
    return graph.compile()


def _handed_to(state: State) -> str | None:
    return state.assigned.specialist if state.tasks else "converse" if state.remark else None


def _by_verdict(passed: str, state: State) -> str:
    return _AFTER_SETBACK.get(state.verdict, passed)


def _after_routing(state: State) -> str:
    return _handed_to(state) or ("guard" if state.draft else "choose_schema")


def _after_write(state: State) -> str:
    return _handed_to(state) or _AFTER_WRITE.get(state.verdict, "guard")


def _after_guard(state: State) -> str:
    # A name or function that the guard does not know may be one that the checks can fix or explain.
    is_unknown = isinstance(state.problem, QueryError | Unsupported)
    return "check_names" if is_unknown else _by_verdict("check_names", state)


def _after_settle(state: State) -> str:
    if state.parts or state.steps:
        return END if state.parts else "choose_schema"
    return "explain" if state.explanation or state.purpose == "why" else "answer"


def _next_task(state: State) -> str:
    if state.verdict == "ask again" and not (state.tasks or state.parts):
        return "orchestrator"
    return state.assigned.specialist if state.tasks else END
