"""`ask` and `query`: both go through the graph."""

from core.agent.graph import run_graph
from core.agent.state import State
from core.analysis.extraction import unfenced
from core.call import Call
from core.reply import Part


async def ask(call: Call, question: str) -> tuple[Part, ...]:
    return await run_graph(call, State(question=question))


async def query(call: Call, text: str) -> tuple[Part, ...]:
    return await run_graph(call, State(question=text, own_query=unfenced(text)))
