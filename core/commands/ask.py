"""`ask` and `query`: both go through the graph."""

from core.agent.graph import run_graph
from core.agent.state import State
from core.analysis.extraction import unfenced
from core.call import Call
from core.commands.verify import open_proposal, verify
from core.reply import Part


async def ask(call: Call, question: str) -> tuple[Part, ...]:
    word = question.casefold().rstrip(" .!")
    if word in ("yes", "no") and not call.request.attachments and await open_proposal(call):
        call.trace.intent = "verify"
        return await verify(call, word)
    return await run_graph(call, State(question=question))


async def query(call: Call, text: str) -> tuple[Part, ...]:
    return await run_graph(call, State(question=text, own_query=unfenced(text)))
