"""The health of the bot itself: its stores, its model, its schedules and its use."""

import asyncio
import time
from collections.abc import Awaitable

from core.context.documents import chosen_space
from core.context.run import RunContext
from core.documents.store.entities import snapshot
from core.quality.entities import assess_knowledge
from core.reports.health.findings import HealthFindings, with_score
from core.reports.quality import KNOWLEDGE_GRAPH
from core.schedules.timing import title, trouble
from core.types.errors import ThreadqueryError
from core.types.text import counted, duration
from memory.store import StoreUnavailable, try_writing

_LEAST_QUESTIONS = 5


async def check_memory(ctx: RunContext, findings: HealthFindings) -> bool:
    return await _reach(ctx, findings, "memory", try_writing(ctx.services.store))


async def check_model(ctx: RunContext, findings: HealthFindings) -> None:
    if ctx.services.model is None:
        findings.status.append(("model", "none set up"))
        return
    ping = asyncio.ensure_future(ctx.services.model.ping())
    if not await _reach(ctx, findings, "model", ping):
        return
    findings.checked.add("model shutdown")
    if shutdown := ping.result():
        notice = f"My model {shutdown.notice(ctx.today)}"
        if shutdown.is_near(ctx.today):
            findings.check("model shutdown", notice)
        else:
            findings.add("note", notice)


async def check_knowledge(
    ctx: RunContext, findings: HealthFindings, earlier: tuple[float, ...]
) -> tuple[float, ...]:
    library, space = ctx.services.knowledge.documents, chosen_space(ctx)
    options = ctx.services.health_options
    if not library.graph.engine.may_hold_data():
        findings.status.append(("knowledge graph", "not in use"))
        return earlier
    try:
        # The time that an embedded server takes to start is no latency.
        await library.graph.connection.address()
        if not await _reach(ctx, findings, "knowledge graph", library.graph.is_set_up()):
            return earlier
        graph = await snapshot(
            library.graph, space, await library.documents(space), options.quality_rows
        )
    except ThreadqueryError as error:
        _note_down(ctx, findings, "knowledge graph", error)
        return earlier
    assessment = await asyncio.to_thread(assess_knowledge, graph, space)
    if not assessment.scores:
        return earlier
    score, validate = assessment.overall_health, ctx.command("validate documents")
    return with_score(findings, KNOWLEDGE_GRAPH, earlier, score, options, validate)


async def check_schedules(ctx: RunContext, findings: HealthFindings, *, elsewhere: bool) -> None:
    by_id, unreadable = await ctx.services.schedules.read()
    entries = by_id.values()
    lost = f"I cannot read, and so do not post, the schedules {', '.join(unreadable)}. Upgrade me."
    findings.check("unreadable schedules", lost if unreadable else "")
    here = [entry for entry in entries if entry.schedule.channel == ctx.request.channel]
    for entry in here:
        # The schedule that is posting this very report is overdue no longer.
        is_running = ctx.request.id.startswith(f"schedule:{entry.schedule.id}:")
        problem = "" if is_running else trouble(entry, ctx.trace.at)
        name = f"Schedule {entry.schedule.id} ({title(entry.schedule)})"
        findings.check(f"schedule {entry.schedule.id}", problem and f"{name} {problem}")
    findings.status.append(("schedules", f"{len(here)} here" if here else "none here"))
    if elsewhere:
        failing = sum(bool(trouble(e, ctx.trace.at)) for e in entries if e not in here)
        problem = (
            f"Other channels have {counted(failing, 'failing schedule')}. "
            f"An admin can list them with {ctx.command('schedule all')}."
        )
        findings.check("other schedules", problem if failing else "")


async def check_use(
    ctx: RunContext, findings: HealthFindings, before: dict[str, int]
) -> dict[str, int]:
    totals = await ctx.services.usage.totals()
    used = {name: max(0, total - before.get(name, 0)) for name, total in totals.items()}
    questions, failures = used["questions"], used["failures"]
    line = (
        f"{counted(questions, 'question')}, {failures:,} failed, {used['good']:,} 👍, "
        f"{used['bad']:,} 👎, {counted(used['tokens'], 'token')}"
    )
    findings.status.append(("use since the last report" if before else "use so far", line))
    most = ctx.services.health_options.failure_percent
    if questions >= _LEAST_QUESTIONS and 100 * failures >= most * questions:
        findings.add("problem", f"{failures:,} of {counted(questions, 'question')} failed.")
    if waiting := len(await ctx.services.corrections.waiting()):
        queue = ctx.command("verify queue")
        findings.add("note", f"Waiting for an admin: {counted(waiting, 'correction')} ({queue}).")
    return totals


async def _reach(
    ctx: RunContext, findings: HealthFindings, name: str, ping: Awaitable[object]
) -> bool:
    started = time.perf_counter()
    try:
        await ping
    except (ThreadqueryError, StoreUnavailable) as error:
        _note_down(ctx, findings, name, error)
        return False
    seconds = time.perf_counter() - started
    is_slow = seconds > ctx.services.health_options.slow_seconds
    findings.check(f"own {name}", "")
    findings.check(
        f"own slow {name}", f"My {name} is slow: {duration(seconds)}." if is_slow else ""
    )
    findings.status.append((name, f"up, {duration(seconds)}"))
    return True


def _note_down(ctx: RunContext, findings: HealthFindings, name: str, error: Exception) -> None:
    findings.check(f"own {name}", f"My {name} is down. {ctx.services.redact(str(error))}", "down")
    findings.status.append((name, "down"))
