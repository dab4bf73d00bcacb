"""The commands that go through the agent's graph."""

from core.agent.graph import run_graph
from core.agent.state import State
from core.agent.tasks import Specialist, Task
from core.commands.catalog import Handler
from core.commands.verify import open_proposal, verify
from core.context.run import RunContext
from core.models.extraction import unfenced
from core.types.reply import Part


async def ask(ctx: RunContext, question: str) -> tuple[Part, ...]:
    word = question.casefold().rstrip(" .!")
    if word in ("yes", "no") and not ctx.request.attachments and await open_proposal(ctx):
        ctx.trace.intent = "verify"
        return await verify(ctx, word)
    return await run_graph(ctx, State(question=question))


async def query(ctx: RunContext, text: str) -> tuple[Part, ...]:
    return await run_graph(ctx, State(question=text, own_query=unfenced(text)))


def _handing_to(specialist: Specialist) -> Handler:
    async def handle(ctx: RunContext, text: str) -> tuple[Part, ...]:
        tasks = [Task(specialist, text)]
        if specialist == "searcher" and ctx.request.attachments:
            tasks.insert(0, Task("ingestion", ""))
        return await run_graph(ctx, State(question=text, tasks=tasks))

    return handle


ingest = _handing_to("ingestion")

search = _handing_to("searcher")

validate = _handing_to("validator")

find_gaps = _handing_to("gap_finder")

health = _handing_to("monitor")

report = _handing_to("synthesis")
