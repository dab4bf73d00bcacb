"""The health of the bot itself: its stores, its model, its schedules and its use."""

import asyncio
import time
from collections.abc import Awaitable

from core.call import Call
from core.errors import ThreadqueryError
from core.knowledge.quality.entities import assess_knowledge
from core.knowledge.spaces import chosen_space
from core.knowledge.store.entities import snapshot
from core.reports.health.findings import Findings
from core.reports.health.scores import with_score
from core.reports.quality import KNOWLEDGE_GRAPH
from core.schedules.status import title, trouble
from core.text import counted, duration
from memory.store import StoreUnavailable, try_writing

_LEAST_QUESTIONS = 5


async def check_memory(call: Call, findings: Findings) -> bool:
    return await _reach(call, findings, "memory", try_writing(call.services.store))


async def check_model(call: Call, findings: Findings) -> None:
    if call.services.model is None:
        findings.status.append(("model", "none set up"))
        return
    ping = asyncio.ensure_future(call.services.model.ping())
    if not await _reach(call, findings, "model", ping):
        return
    findings.checked.add("model shutdown")
    if shutdown := ping.result():
        notice = f"My model {shutdown.notice(call.today)}"
        if shutdown.is_near(call.today):
            findings.check("model shutdown", notice)
        else:
            findings.add("note", notice)


async def check_knowledge(
    call: Call, findings: Findings, earlier: tuple[float, ...]
) -> tuple[float, ...]:
    library, space = call.services.knowledge.documents, chosen_space(call)
    options = call.services.health_options
    if not library.graph.engine.may_hold_data():
        findings.status.append(("knowledge graph", "not in use"))
        return earlier
    try:
        # The time that an embedded server takes to start is no latency.
        await library.graph.connection.address()
        if not await _reach(call, findings, "knowledge graph", library.graph.is_set_up()):
            return earlier
        graph = await snapshot(
            library.graph, space, await library.documents(space), options.quality_rows
        )
    except ThreadqueryError as error:
        _note_down(call, findings, "knowledge graph", error)
        return earlier
    assessment = await asyncio.to_thread(assess_knowledge, graph, space)
    if not assessment.scores:
        return earlier
    score, validate = assessment.overall_health, call.command("validate documents")
    return with_score(findings, KNOWLEDGE_GRAPH, earlier, score, options, validate)


async def check_schedules(call: Call, findings: Findings, *, elsewhere: bool) -> None:
    by_id, unreadable = await call.services.schedules.read()
    entries = by_id.values()
    lost = f"I cannot read, and so do not post, the schedules {', '.join(unreadable)}. Upgrade me."
    findings.check("unreadable schedules", lost if unreadable else "")
    here = [entry for entry in entries if entry.schedule.channel == call.request.channel]
    for entry in here:
        # The schedule that is posting this very report is overdue no longer.
        is_running = call.request.id.startswith(f"schedule:{entry.schedule.id}:")
        problem = "" if is_running else trouble(entry, call.trace.at)
        name = f"Schedule {entry.schedule.id} ({title(entry.schedule)})"
        findings.check(f"schedule {entry.schedule.id}", problem and f"{name} {problem}")
    findings.status.append(("schedules", f"{len(here)} here" if here else "none here"))
    if elsewhere:
        failing = sum(bool(trouble(e, call.trace.at)) for e in entries if e not in here)
        problem = (
            f"Other channels have {counted(failing, 'failing schedule')}. "
            f"An admin can list them with {call.command('schedule all')}."
        )
        findings.check("other schedules", problem if failing else "")


async def check_use(call: Call, findings: Findings, before: dict[str, int]) -> dict[str, int]:
    totals = await call.services.usage.totals()
    used = {name: max(0, total - before.get(name, 0)) for name, total in totals.items()}
    questions, failures = used["questions"], used["failures"]
    line = (
        f"{counted(questions, 'question')}, {failures:,} failed, {used['good']:,} 👍, "
        f"{used['bad']:,} 👎, {counted(used['tokens'], 'token')}"
    )
    findings.status.append(("use since the last report" if before else "use so far", line))
    most = call.services.health_options.failure_percent
    if questions >= _LEAST_QUESTIONS and 100 * failures >= most * questions:
        findings.add("problem", f"{failures:,} of {counted(questions, 'question')} failed.")
    if waiting := len(await call.services.corrections.waiting()):
        queue = call.command("verify queue")
        findings.add("note", f"Waiting for an admin: {counted(waiting, 'correction')} ({queue}).")
    return totals


async def _reach(call: Call, findings: Findings, name: str, ping: Awaitable[object]) -> bool:
    started = time.perf_counter()
    try:
        await ping
    except (ThreadqueryError, StoreUnavailable) as error:
        _note_down(call, findings, name, error)
        return False
    seconds = time.perf_counter() - started
    is_slow = seconds > call.services.health_options.slow_seconds
    findings.check(f"own {name}", "")
    findings.check(
        f"own slow {name}", f"My {name} is slow: {duration(seconds)}." if is_slow else ""
    )
    findings.status.append((name, f"up, {duration(seconds)}"))
    return True


def _note_down(call: Call, findings: Findings, name: str, error: Exception) -> None:
    findings.check(f"own {name}", f"My {name} is down. {call.services.redact(str(error))}", "down")
    findings.status.append((name, "down"))
