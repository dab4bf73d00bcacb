"""One source's health, as far as the channel may see it."""

import time

from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.evaluation.regression import broken_verified
from core.knowledge.quality.source import assess_source
from core.reports.health.census import Census
from core.reports.health.findings import Findings
from core.reports.health.scores import with_score
from core.reports.health.tables import expected_fresh, note_changes, with_staleness
from core.sources.visibility import Visibility
from core.text import counted, duration, shorten
from memory.records import SourceState

_BROKEN_NAMED = 5


async def source_health(
    call: Call, clearance: Clearance, visibility: Visibility, old: SourceState | None
) -> tuple[Findings, SourceState]:
    findings, name = Findings(), clearance.name
    old = old or SourceState()
    try:
        state = await _examine(call, findings, clearance, visibility, old)
    except ThreadqueryError as error:
        cause = call.services.redact(str(error))
        findings = Findings(status=[(name, "down")])
        findings.check(f"up {name}", f"{name} is down. {cause}", "down")
        call.trace.failed("monitor", f"check {name}")
        return findings, old.model_copy(update={"is_up": False})
    findings.check(f"up {name}", "")
    call.trace.did("monitor", f"check {name}")
    return findings, state


async def _examine(
    call: Call, findings: Findings, clearance: Clearance, visibility: Visibility, old: SourceState
) -> SourceState:
    source, name, options = clearance.source, clearance.name, call.services.health_options
    source.forget_schema()
    await clearance.check_hidden_names()
    schema = await source.schema(visibility)
    ping = await source.query("RETURN 1" if schema.dialect == "cypher" else "SELECT 1", visibility)
    slow = f"{name} is slow: it took {duration(ping.seconds)} to answer the simplest query."
    findings.check(f"slow {name}", slow if ping.seconds > options.slow_seconds else "")

    deadline = time.monotonic() + options.source_seconds
    watched = expected_fresh(name, options)
    first = [table.name for table in schema.tables if table.name.casefold() in watched]
    if visibility == clearance.configured.visibility and len(first) < len(watched):
        findings.add("problem", f"health.fresh_hours names a table that {name} does not have.")
    tables = await Census(source, schema, visibility, options, call.timezone).take(deadline, first)
    if old.tables is not None:
        note_changes(findings, name, old.tables, tables, options)
    tables = with_staleness(findings, name, old.tables or {}, tables, options, call.trace.at)
    stored = [tables[table.name] for table in schema.tables if table.kind != "view"]
    if uncounted := sum(state.rows is None for state in stored):
        findings.add("note", f"I could not count {counted(uncounted, 'table')} of {name}.")
    rows = f"{'about ' * any(s.is_estimate for s in stored)}{sum(s.rows or 0 for s in stored):,}"
    size = (
        f"{rows} nodes and relationships"
        if schema.dialect == "cypher"
        else f"{counted(len(stored), 'table')}, {rows} rows"
    )
    findings.status.append((name, f"up, {duration(ping.seconds)}; {size}"))

    await _note_broken_questions(
        call, findings, Clearance(clearance.configured, visibility, visibility)
    )
    quality = await _quality(call, findings, clearance, visibility, old.quality, deadline)
    return SourceState(tables=tables, quality=quality)


async def _note_broken_questions(call: Call, findings: Findings, clearance: Clearance) -> None:
    broken = [f"“{shorten(each.question, 80)}”" for each in await broken_verified(call, clearance)]
    problem = (
        f"{counted(len(broken), 'verified question')} on {clearance.name} no longer "
        f"{'works' if len(broken) == 1 else 'work'}: {', '.join(broken[:_BROKEN_NAMED])}. "
        "threadquery eval says why."
    )
    findings.check(f"verified {clearance.name}", problem if broken else "")


async def _quality(
    call: Call,
    findings: Findings,
    clearance: Clearance,
    visibility: Visibility,
    earlier: tuple[float, ...],
    deadline: float,
) -> tuple[float, ...]:
    options, name = call.services.health_options, clearance.name
    if not options.quality_rows:
        return earlier
    if (left := deadline - time.monotonic()) > 0:
        limits = {"sample_rows": options.quality_rows, "validate_seconds": left}
        schema = await clearance.configured.grounder.schema(visibility)
        sampling = call.services.knowledge_options.model_copy(update=limits)
        assessment = await assess_source(clearance.source, schema, visibility, sampling)
        if not assessment.scores and not assessment.skipped:
            return earlier
        # A score of as much as there was time for would make a trend of the server's mood.
        if assessment.scores and time.monotonic() < deadline:
            score, validate = assessment.overall_health, call.command(f"validate {name}")
            return with_score(findings, name, earlier, score, options, validate)
    findings.add(
        "note", f"There was no time to score the quality of {name} (health.source_seconds)."
    )
    return earlier
