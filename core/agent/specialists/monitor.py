"""Writes the health report."""

from core.agent.state import Context, State, Update
from core.reports.health.report import health_report
from memory.records import Origin


async def monitor(state: State, runtime: Context) -> Update:
    call = runtime.context
    call.trace.origin = Origin(subject="", at=call.trace.at, source=call.request.source)
    await call.progress("Checking the sources")
    return {"parts": await health_report(call), "tasks": []}
