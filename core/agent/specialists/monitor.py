"""Writes the health report."""

from core.agent.state import Context, State, Update
from core.reports.health.report import health_report


async def monitor(state: State, runtime: Context) -> Update:
    await runtime.context.progress("Checking the sources")
    return {"parts": await health_report(runtime.context), "tasks": []}
