"""Checks the knowledge graph or sources, and puts the scores on the run's record."""

import asyncio

from core.agent.state import Context, State, Update
from core.call import Call
from core.catalog import Clearance
from core.errors import BadInput, SourceUnavailable
from core.knowledge.quality.assessment import Assessment
from core.knowledge.quality.entities import assess_knowledge
from core.knowledge.quality.source import assess_source
from core.knowledge.spaces import chosen_space
from core.knowledge.subjects import knowledge_snapshot, mentions, subject_in, widest_public_view
from core.reply import Part, Text
from core.reports.quality import KNOWLEDGE_GRAPH, quality_record, quality_report, quality_verdict
from core.text import counted, shorten


async def validator(state: State, runtime: Context) -> Update:
    call, task = runtime.context, state.assigned
    await call.progress("Checking the quality")
    parts = await (_after_ingestion(call) if state.parts else _on_request(call, task.text, state))
    return {"parts": (*state.parts, *parts), "tasks": state.tasks[1:]}


async def _after_ingestion(call: Call) -> list[Part]:
    try:
        assessment = await _of_knowledge(call)
    except SourceUnavailable as error:
        call.trace.failed("validator", f"check {KNOWLEDGE_GRAPH}")
        call.trace.warn("unchecked", f"It is kept, but I could not check it. {error}")
        return []
    call.trace.quality = quality_record({KNOWLEDGE_GRAPH: assessment})
    more = f" {call.command('validate')} lists them." if assessment.defects else ""
    return [Text(quality_verdict(KNOWLEDGE_GRAPH, assessment) + more)] if assessment.scores else []


async def _on_request(call: Call, text: str, state: State) -> list[Part]:
    subject = await subject_in(call, text)
    is_exact = not state.assigned.in_plain_words
    if not subject.sources and subject.rest and is_exact:
        raise BadInput(
            f"There is no source named {shorten(subject.rest, 60)}. Write "
            f"{call.command('validate')} documents, or name a source and perhaps its tables."
        )
    assessments = {} if subject.sources else {KNOWLEDGE_GRAPH: await _of_knowledge(call)}
    for clearance in subject.sources:
        try:
            if found := await _of_source(call, clearance, subject.rest, is_exact=is_exact):
                assessments[clearance.name] = found
        except SourceUnavailable as error:
            if len(subject.sources) == 1:
                raise
            call.trace.warn("source-down", call.services.redact(str(error)))
    if not assessments:
        raise BadInput(
            f"I found no table to check. {call.command('schema')} lists those that there are."
        )
    call.trace.quality = quality_record(assessments)
    return quality_report(assessments)


async def _of_knowledge(call: Call) -> Assessment:
    graph = await knowledge_snapshot(call)
    assessment = await asyncio.to_thread(assess_knowledge, graph, chosen_space(call))
    call.trace.did("validator", f"check {KNOWLEDGE_GRAPH}: {counted(len(graph.edges), 'fact')}")
    return assessment


async def _of_source(
    call: Call, clearance: Clearance, words: str, *, is_exact: bool
) -> Assessment | None:
    await clearance.check_hidden_names()
    visibility = widest_public_view(call, clearance)
    schema = await clearance.configured.grounder.schema(visibility)
    is_named = mentions(words)
    tables = [table.name for table in schema.tables if is_named(table.bare_name)]
    if is_exact and words and not tables:
        return None
    options = call.services.knowledge_options
    assessment = await assess_source(clearance.source, schema, visibility, options, tables)
    call.trace.did("validator", f"check {clearance.name}: {assessment.examined}")
    return assessment
