"""The nodes that write reports: on a topic, on missing relations, and on health."""

import re

from core.agent.specialists.ingestion import ingest
from core.agent.specialists.uploads import IncomingDocument
from core.agent.specialists.versions import Holdings
from core.agent.state import State, Update
from core.agent.tasks import Task
from core.context.documents import space_of, subject_in, writable_space
from core.context.run import RunContext
from core.documents.passages import ParsedDocument, Passage
from core.documents.readers.text import split_text
from core.reports.health.report import health_report
from core.reports.missing_relations import gaps_in_knowledge, gaps_in_source, gaps_report
from core.reports.written import Ask, write_report
from core.types.cells import to_text
from core.types.errors import ThreadqueryError
from core.types.reply import File, Heading, Notice, Table, Text
from core.types.text import counted
from memory.records import Origin

_ROWS_KEPT = 50

_ASKING = re.compile(
    r"\A(?:\w+ ){0,6}?(?:(?:report|summary|overview) (?:on|about|of|for)|write up|summari[sz]e) ",
    re.IGNORECASE,
)


async def keep_report(ctx: RunContext, report: File) -> Notice:
    library = ctx.services.knowledge.documents

    async def read() -> ParsedDocument:
        return ParsedDocument(tuple(_passages(report)))

    try:
        ctx.require_person()
        # What the channel may not see is kept with the asker's own documents.
        space = space_of(ctx.request.user) if ctx.audience.is_private else writable_space(ctx)
        await library.prepare()
        queries = tuple(a.record(0).model_dump_json() for a in ctx.trace.attempts if a.used)
        arrival = IncomingDocument(report.title, read, "generated", queries=queries)
        outcome = await ingest(ctx, space, arrival, Holdings(await library.documents(space)))
    except ThreadqueryError as error:
        ctx.trace.failed("ingestion", "keep the report")
        return Notice(f"I could not keep the report. {error}", "warning")
    ctx.trace.did("ingestion", "keep the report, marked as generated")
    return Notice(f"{outcome.summary} It is marked as generated.")


def _passages(report: File) -> list[Passage]:
    """Without its quotes, which must go when their documents are removed."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for part in report.parts:
        if isinstance(part, Heading):
            lines = sections.setdefault(part.text, [])
        elif isinstance(part, Text | Notice):
            lines.append(part.text)
        elif isinstance(part, Table):
            for row in part.rows[:_ROWS_KEPT]:
                cells = zip(part.columns, map(to_text, row), strict=True)
                lines.append(", ".join(f"{column}: {cell}" for column, cell in cells))
    return [
        passage
        for title, lines in sections.items()
        for passage in split_text("\n\n".join(lines), title, f"{report.title} > {title}")
    ]


async def synthesis(state: State, ctx: RunContext, ask: Ask) -> Update:
    if state.gaps:
        ctx.trace.did("synthesis", "write up the proposals")
        return {"parts": tuple(gaps_report(ctx, state.gaps)), "tasks": []}
    task = state.assigned
    topic = _ASKING.sub("", task.text).rstrip("?.! ") if task.in_plain_words else task.text
    ctx.trace.origin = Origin(subject=topic, at=ctx.trace.at, source=ctx.request.source)
    posted, whole = await write_report(ctx, topic, ask)
    kept = [await keep_report(ctx, whole)] if "keep" in ctx.options else []
    return {"parts": (*posted, *kept, whole), "tasks": []}


async def gap_finder(state: State, ctx: RunContext) -> Update:
    task = state.assigned
    await ctx.progress("Looking for missing relations")
    subject = await subject_in(ctx, task.text, graphs_only=True)
    is_exact = not task.in_plain_words
    found = [await gaps_in_source(ctx, c, subject.rest, is_exact=is_exact) for c in subject.sources]
    found = found or [await gaps_in_knowledge(ctx, subject.rest, is_exact=is_exact)]
    gaps = [gap for each in found for gap in each.gaps]
    edges = sum(each.edges for each in found)
    ctx.trace.did(
        "gap_finder", f"weigh {counted(edges, 'relation')}: {counted(len(gaps), 'proposal')}"
    )
    ctx.trace.quality = {
        "relations": edges,
        "proposals": len(gaps),
        "best_score": round(max((gap.proposal.score for gap in gaps), default=0), 4),
        "sampled": any(each.sampled for each in found),
    }
    return {"gaps": found, "tasks": [Task("synthesis", task.text)]}


async def monitor(state: State, ctx: RunContext) -> Update:
    ctx.trace.origin = Origin(subject="", at=ctx.trace.at, source=ctx.request.source)
    await ctx.progress("Checking the sources")
    return {"parts": await health_report(ctx), "tasks": []}
