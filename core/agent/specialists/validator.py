"""Checks the knowledge graph or sources, and puts the scores on the run's record."""

import asyncio

from core.agent.state import State, Update
from core.context.documents import (
    chosen_space,
    knowledge_snapshot,
    mentions,
    subject_in,
    widest_public_view,
)
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.quality.assessment import Assessment
from core.quality.entities import assess_knowledge
from core.quality.source import assess_source
from core.reports.quality import KNOWLEDGE_GRAPH, quality_record, quality_report, quality_verdict
from core.types.errors import BadInput, SourceUnavailable
from core.types.reply import Part, Text
from core.types.text import counted, shorten


async def validator(state: State, ctx: RunContext) -> Update:
    task = state.assigned
    await ctx.progress("Checking the quality")
    parts = await (_after_ingestion(ctx) if state.parts else _on_request(ctx, task.text, state))
    return {"parts": (*state.parts, *parts), "tasks": state.tasks[1:]}


async def _after_ingestion(ctx: RunContext) -> list[Part]:
    try:
        assessment = await _of_knowledge(ctx)
    except SourceUnavailable as error:
        ctx.trace.failed("validator", f"check {KNOWLEDGE_GRAPH}")
        ctx.trace.warn("unchecked", f"It is kept, but I could not check it. {error}")
        return []
    ctx.trace.quality = quality_record({KNOWLEDGE_GRAPH: assessment})
    more = f" {ctx.command('validate')} lists them." if assessment.defects else ""
    return [Text(quality_verdict(KNOWLEDGE_GRAPH, assessment) + more)] if assessment.scores else []


async def _on_request(ctx: RunContext, text: str, state: State) -> list[Part]:
    subject = await subject_in(ctx, text)
    is_exact = not state.assigned.in_plain_words
    if not subject.sources and subject.rest and is_exact:
        raise BadInput(
            f"There is no source named {shorten(subject.rest, 60)}. Write "
            f"{ctx.command('validate')} documents, or name a source and perhaps its tables."
        )
    assessments = {} if subject.sources else {KNOWLEDGE_GRAPH: await _of_knowledge(ctx)}
    for access in subject.sources:
        try:
            if found := await _of_source(ctx, access, subject.rest, is_exact=is_exact):
                assessments[access.name] = found
        except SourceUnavailable as error:
            if len(subject.sources) == 1:
                raise
            ctx.trace.warn("source-down", ctx.services.redact(str(error)))
    if not assessments:
        raise BadInput(
            f"I found no table to check. {ctx.command('schema')} lists those that there are."
        )
    ctx.trace.quality = quality_record(assessments)
    return quality_report(assessments)


async def _of_knowledge(ctx: RunContext) -> Assessment:
    graph = await knowledge_snapshot(ctx)
    assessment = await asyncio.to_thread(assess_knowledge, graph, chosen_space(ctx))
    ctx.trace.did("validator", f"check {KNOWLEDGE_GRAPH}: {counted(len(graph.edges), 'fact')}")
    return assessment


async def _of_source(
    ctx: RunContext, access: SourceAccess, words: str, *, is_exact: bool
) -> Assessment | None:
    await access.check_hidden_names()
    visibility = widest_public_view(ctx, access)
    schema = await access.configured.grounder.schema(visibility)
    is_named = mentions(words)
    tables = [table.name for table in schema.tables if is_named(table.bare_name)]
    if is_exact and words and not tables:
        return None
    options = ctx.services.knowledge_options
    assessment = await assess_source(access.source, schema, visibility, options, tables)
    ctx.trace.did("validator", f"check {access.name}: {assessment.examined}")
    return assessment
