"""The commands that hand their argument to a specialist in the graph."""

from core.agent.graph import run_graph
from core.agent.state import State
from core.agent.tasks import Specialist, Task
from core.call import Call
from core.commands.catalog import Handler
from core.reply import Part


def _handing_to(specialist: Specialist) -> Handler:
    async def handle(call: Call, text: str) -> tuple[Part, ...]:
        tasks = [Task(specialist, text)]
        if specialist == "searcher" and call.request.attachments:
            tasks.insert(0, Task("ingestion", ""))
        return await run_graph(call, State(question=text, tasks=tasks))

    return handle


ingest = _handing_to("ingestion")
search = _handing_to("searcher")
validate = _handing_to("validator")
find_gaps = _handing_to("gap_finder")
health = _handing_to("monitor")
report = _handing_to("synthesis")
