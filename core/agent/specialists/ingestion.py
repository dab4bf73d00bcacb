"""Takes documents in, one by one: a file that is refused does not stop the others."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from core.agent.specialists.facts import extract, passages_to_examine
from core.agent.specialists.tables import add_tables
from core.agent.specialists.uploads import IncomingDocument, incoming_documents
from core.agent.specialists.versions import (
    Holdings,
    beside_other_versions,
    offer_to_replace,
    older_versions,
    says_new_version,
    without_version_words,
)
from core.agent.state import State, Update
from core.agent.tasks import Task
from core.context.documents import writable_space
from core.context.run import RunContext
from core.documents.library import NewDocument, document_id
from core.documents.passages import ParsedDocument, Passage
from core.documents.store.documents import Document
from core.types.errors import BadInput, SourceUnavailable
from core.types.reply import Part, Text
from core.types.text import counted
from core.types.words import stems, terms

_NAMED_ONE_BY_ONE = 10
_ABOUT_KEEPING = frozenset(
    stems(
        "add attached doc document file fyi here index ingest keep learn new note read remember "
        "save store thanks updated version csv data excel load import sheet spreadsheet table "
        "upload"
    )
)
_UNANSWERED = (
    "I did not answer your message, since it may be about that file. To ask it anyway, send it "
    "again without the file."
)
_REQUEST = re.compile(
    r"\A[\w ,]{0,40}\b(?:this|these|following|text|note|keep|remember|save|ingest):\s+", re.I
)


@dataclass(frozen=True)
class IngestResult:
    """What became of one document."""

    document: Document
    is_new: bool
    summary: str
    warnings: tuple[str, ...] = ()
    replaces: bool = False


async def ingest(
    ctx: RunContext, space: str, arrival: IncomingDocument, held: Holdings
) -> IngestResult:
    """`held` are the documents in the space, which has been prepared."""
    library, name = ctx.services.knowledge.documents, arrival.name
    reading = await arrival.read()
    digest = _digest(reading)
    old = held.by_id.get(document_id(space, name))
    if old and old.digest == digest and not await _can_be_completed(ctx, old):
        return IngestResult(old, False, f"{name} is already here, unchanged.")
    if not old and (twin := held.with_digest(digest)):
        return IngestResult(twin, False, f"{name} is already here, as {twin.name}.")

    extraction = await extract(ctx, reading.passages) if arrival.kind == "document" else None
    draft = NewDocument(
        space=space,
        name=name,
        digest=digest,
        by=ctx.request.user,
        kind=arrival.kind,
        path=arrival.path,
        queries=arrival.queries,
        passages=_titled(extraction.passages, name) if extraction else reading.passages,
        examined=extraction.examined if extraction else len(reading.passages),
    )
    if old and old.digest == digest and draft.examined < old.examined:
        return IngestResult(old, False, f"{name} is already here, unchanged.")
    added = await library.add(draft, ctx.progress)
    warnings = [f"{name}: {omission}" for omission in reading.omissions]
    if extraction and extraction.left_out:
        warnings.append(extraction.left_out)
    if added.no_vectors:
        warnings.append(f"I indexed by words, and not by meaning. {added.no_vectors}")
    if old is None and arrival.kind == "document":
        warnings += beside_other_versions(ctx, name, held)
    replaces = old is not None and old.digest != digest
    return IngestResult(
        added.document, True, _summary(ctx, added.document, old), tuple(warnings), replaces
    )


def contents(passages: int, entities: int, facts: int) -> str:
    graph = f", {counted(entities, 'entity')}, {counted(facts, 'fact')}"
    return counted(passages, "passage") + (graph if entities else "")


def _titled(passages: Sequence[Passage], name: str) -> list[Passage]:
    """So that "the notice period in the Acme lease" finds acme-lease.pdf."""
    title = re.sub(r"[_/-]+", " ", re.sub(r"\.\w+$|.*\(note \w+\)$", "", name))
    return [replace(p, heading=" > ".join(filter(None, (title, p.heading)))) for p in passages]


def _digest(reading: ParsedDocument) -> str:
    """Of the content, so that a file which was only saved again is the same."""
    content = hashlib.sha256()
    for passage in reading.passages:
        content.update(repr((passage.heading, passage.text, passage.triples)).encode())
    return content.hexdigest()


async def _can_be_completed(ctx: RunContext, document: Document) -> bool:
    """Whether it was taken in without a model that is here now."""
    if document.examined < passages_to_examine(ctx, document.passages):
        return True
    return not document.model and await ctx.services.knowledge.documents.embedder.can_write()


def _summary(ctx: RunContext, new: Document, old: Document | None) -> str:
    held = contents(new.passages, new.entities, new.facts)
    if old is None:
        return f"Added {new.name}: {held}."
    if old.digest == new.digest:
        return f"Completed {new.name}: {held}."
    when = datetime.fromtimestamp(old.at, ctx.timezone)
    return f"Revised {new.name}: {held}. It replaces the version of {when:%Y-%m-%d %H:%M}."


async def ingestion(state: State, ctx: RunContext) -> Update:
    task = state.assigned
    space = writable_space(ctx)
    library = ctx.services.knowledge.documents
    await ctx.progress("Checking the knowledge graph")
    held = await library.documents(space)
    incoming = await incoming_documents(ctx, _pasted(ctx, task), held)
    tables = await add_tables(ctx, space, incoming)
    if tables.documents:
        await library.prepare()
        ctx.trace.did("ingestion", "check the store's health")
    outcomes, refusals = await _ingest_each(ctx, space, tables.documents, held)
    refusals += tables.refusals
    older = await _older_versions(ctx, outcomes, held)
    later = (
        _tasks_about_files(ctx, task, [*older, *(o.document for o in outcomes)]) + state.tasks[1:]
    )
    if refusals and later:
        # Without one of its files, the question would be answered from other data.
        refusals.append(_UNANSWERED)
        later = []
    if not (outcomes or tables.added):
        raise BadInput("\n".join(refusals))
    for refusal in refusals:
        ctx.trace.warn("not-ingested", refusal)
    for outcome in outcomes:
        for warning in outcome.warnings:
            ctx.trace.warn("left-out", warning)
    validation = [Task("validator", "")] if any(outcome.is_new for outcome in outcomes) else []
    offer = (offer_to_replace(ctx, older),) if older else ()
    parts = (*_report(outcomes), *offer) if outcomes else ()
    # Without a model no query can be written, but a document that came too can be searched.
    if tables.added and later and (ctx.services.model or not outcomes):
        # The message now starts again, as a question about the tables.
        ctx.request = replace(ctx.request, attachments=(), source=ctx.uploads_access.name)
        ctx.trace.lead += parts
        return {"tasks": [], "verdict": "ask again"}
    return {"parts": parts, "tasks": validation + later}


async def _older_versions(
    ctx: RunContext, outcomes: list[IngestResult], held: list[Document]
) -> list[Document]:
    if not says_new_version(ctx):
        return []
    sent = {outcome.document.id for outcome in outcomes}
    # One that came before without these words is "already here", and may still replace another.
    added = [outcome.document for outcome in outcomes if not outcome.replaces]
    earlier = [d for d in held if d.kind == "document" and d.id not in sent]
    with suppress(SourceUnavailable):
        return await older_versions(ctx, added, earlier) if added else []
    return []


def _tasks_about_files(ctx: RunContext, task: Task, documents: list[Document]) -> list[Task]:
    """Words that come with a file are a question about it, unless they only ask to keep it."""
    said = set(terms(task.text))
    if says_new_version(ctx) and "?" not in task.text:
        said = without_version_words(task.text, (document.name for document in documents))
    if not ctx.request.attachments or said <= _ABOUT_KEEPING:
        return []
    if task.in_plain_words:
        return [replace(task, specialist="searcher")]
    ctx.trace.warn(
        "left-out",
        "I kept no words that came with the file. To name a file, use --name. "
        f"To ask about it, use {ctx.command('search')}.",
    )
    return []


def _pasted(ctx: RunContext, task: Task) -> str:
    if ctx.request.attachments or not task.in_plain_words:
        return task.text
    # Without a colon, there is no telling where the request ends, so all of it is kept.
    return _REQUEST.sub("", task.text) or task.text


async def _ingest_each(
    ctx: RunContext, space: str, incoming: list[IncomingDocument], documents: list[Document]
) -> tuple[list[IngestResult], list[str]]:
    held = Holdings(documents)
    outcomes: list[IngestResult] = []
    refusals = []
    for number, arrival in enumerate(incoming, start=1):
        await ctx.progress(f"Reading file {number:,} of {len(incoming):,}")
        try:
            outcome = await ingest(ctx, space, arrival, held)
        except BadInput as error:
            ctx.trace.failed("ingestion", f"read file {number}")
            refusals.append(str(error))
            continue
        except SourceUnavailable as error:
            if not outcomes:
                raise
            left = counted(len(incoming) - number + 1, "file")
            refusals.append(f"I stopped at {arrival.name}, with {left} to go. {error}")
            break
        held.add(outcome.document)
        outcomes.append(outcome)
        action = "chunk, index and link" if outcome.is_new else "skip, as a duplicate,"
        ctx.trace.did("ingestion", f"{action} file {number}")
    return outcomes, refusals


def _report(outcomes: list[IngestResult]) -> tuple[Part, ...]:
    if len(outcomes) <= _NAMED_ONE_BY_ONE:
        return (Text("\n".join(outcome.summary for outcome in outcomes)),)
    new = [outcome.document for outcome in outcomes if outcome.is_new]
    held = contents(
        sum(d.passages for d in new), sum(d.entities for d in new), sum(d.facts for d in new)
    )
    unchanged = len(outcomes) - len(new)
    lines = [f"Added or revised {counted(len(new), 'document')}: {held}."] if new else []
    if replaced := [outcome.document.name for outcome in outcomes if outcome.replaces]:
        lines.append(f"These replace earlier versions: {', '.join(replaced)}.")
    lines += [f"Already here: {counted(unchanged, 'document')}."] if unchanged else []
    return (Text("\n".join(lines)),)
