"""Answers from the documents, with citations, and finds records by description."""

import re
from typing import cast

from core.agent.state import Context, State, Update
from core.analysis.history import remember_query
from core.call import Call
from core.knowledge.access import readable_documents
from core.knowledge.search.answering import NOT_THERE, answer_from
from core.knowledge.search.citing import citation, quotes
from core.knowledge.search.records import Records, declared, search_records
from core.knowledge.search.retrieval import Fit, Found, Strategy, retrieve
from core.knowledge.store.entities import ACCEPTED
from core.reply import Notice, Part, Table, Text
from core.text import counted

_READ_BY_MODEL = 3
_REMOVAL = re.compile(r"(?:(?:please|can you|could you) )*(?:remove|delete|forget)\b", re.I)


async def searcher(state: State, runtime: Context) -> Update:
    call, question = runtime.context, state.assigned.text
    strategy = cast(Strategy, call.options.get("strategy", "hybrid"))
    await call.progress("Searching")
    library = call.services.knowledge.documents
    records_only = call.request.source and not state.assigned.in_plain_words
    documents = [] if records_only else await readable_documents(call, generated=True)
    found = await retrieve(library, documents, question, strategy)
    for caution in found.cautions:
        call.trace.warn("search", caution)
    call.trace.did("searcher", f"{strategy} search of {counted(len(documents), 'document')}")
    # A question that came with a file is about that file.
    records = [] if call.request.attachments else await search_records(call, question, strategy)
    parts, is_answered = await _from_documents(call, question, found, has_records=bool(records))
    for each in () if is_answered else records:
        parts += await _from_records(call, question, each)
    if documents and state.assigned.in_plain_words and _REMOVAL.match(question):
        how = f"{call.command('docs remove')} NAME"
        parts.insert(0, Notice(f"I removed nothing. To remove a document: {how}", "warning"))
    if not parts:
        call.trace.outcome = "declined"
        parts = [Text(_nothing(call, len(documents)))]
    return {"parts": (*state.parts, *parts), "tasks": state.tasks[1:]}


async def _from_documents(
    call: Call, question: str, found: Found, *, has_records: bool
) -> tuple[list[Part], bool]:
    """With whether the model has answered the question from them."""
    hits = found.relevant
    is_close = any(hit.fit == Fit.CLOSE for hit in hits)
    facts = _facts(found)
    if not hits or (has_records and not is_close):
        return facts, False
    answer = await answer_from(call, question, hits[:_READ_BY_MODEL])
    is_answered = answer not in (None, NOT_THERE)
    if answer == NOT_THERE or not (answer or is_close):
        answer = "I found nothing that answers that. These passages come nearest:"
    return [
        Text(answer or "These passages match best:"),
        *quotes(hits, question),
        *facts,
    ], is_answered


def _facts(found: Found) -> list[Part]:
    rows = tuple(
        (fact.subject, fact.relation, fact.object, citation(hit) if hit else "accepted by an admin")
        for fact, hit in found.facts
        if hit or fact.passage == ACCEPTED
    )
    return [Table(("subject", "relation", "object", "stated in"), rows)] if rows else []


async def _from_records(call: Call, question: str, records: Records) -> list[Part]:
    attempt, source = records.attempt, records.clearance.name
    assert attempt.result is not None
    call.trace.scopes[source] = attempt.scope
    call.trace.private |= records.is_private
    call.trace.attempts.append(attempt)
    call.trace.did("searcher", f"search the records of {source}")
    await remember_query(call, question, attempt, attempt.query.text)
    lead = Text(f"The {records.name} in {source} that come nearest:")
    return [lead, Table(attempt.result.columns, attempt.result.rows), attempt.query]


def _nothing(call: Call, documents: int) -> str:
    places = [counted(documents, "document")] if documents else []
    places += [f"{c.name}'s {name}" for c, name, _ in declared(call) if c.room]
    if places:
        return f"I found nothing relevant in {' or '.join(places)}."
    if call.request.source:
        return f"{call.request.source} has no records to search. An admin can declare some."
    return f"There are no documents here yet. Add one with {call.command('ingest')}."
