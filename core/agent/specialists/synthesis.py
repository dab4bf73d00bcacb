"""Writes a report: on a topic, or on what the gap finder proposed."""

import re

from core.agent.state import Context, State, Update
from core.call import Call
from core.reply import Part
from core.reports.keeping import keep_report
from core.reports.missing_relations import gaps_report
from core.reports.written import write_report
from memory.records import Origin

_ASKING = re.compile(
    r"\A(?:\w+ ){0,6}?(?:(?:report|summary|overview) (?:on|about|of|for)|write up|summari[sz]e) ",
    re.IGNORECASE,
)


async def synthesis(state: State, runtime: Context) -> Update:
    call = runtime.context
    if state.gaps:
        call.trace.did("synthesis", "write up the proposals")
        return {"parts": tuple(gaps_report(call, state.gaps)), "tasks": []}
    task = state.assigned
    topic = _ASKING.sub("", task.text).rstrip("?.! ") if task.in_plain_words else task.text
    call.trace.origin = Origin(subject=topic, at=call.trace.at, source=call.request.source)
    posted, whole = await write_report(call, topic, _ask)
    kept = [await keep_report(call, whole)] if "keep" in call.options else []
    return {"parts": (*posted, *kept, whole), "tasks": []}


async def _ask(call: Call, question: str) -> tuple[Part, ...]:
    # Here, because the graph holds this node.
    from core.agent.graph import run_graph

    return await run_graph(call, State(question=question))
