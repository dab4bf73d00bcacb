"""Answers from the documents, with citations, and finds records by description."""

import re
from collections.abc import Sequence
from typing import cast

from core.agent.history import remember_query
from core.agent.specialists.records import FoundRecords, declared, search_records
from core.agent.state import State, Update
from core.context.documents import readable_documents
from core.context.run import RunContext
from core.documents.passages import search_terms
from core.documents.search import Fit, Hit, SearchResult, Strategy, citation, quotes, retrieve
from core.documents.store.entities import ACCEPTED
from core.models.prompts import prompt
from core.tools.execution import row_limit_notices
from core.types.errors import ModelError, Refused
from core.types.numbers import borne_out, has_same_units, numbers_in
from core.types.reply import Notice, Part, Table, Text
from core.types.text import counted
from core.types.words import STOP_WORDS, words

_MARK = re.compile(r"\s*\[(\d+(?:\s*,\s*\d+)*)\]")
_SENTENCE = re.compile(r".+?(?:[.!?](?:\s*\[[\d, ]+\])*(?=\s+[A-Z]|\s*$)|$)", re.MULTILINE)
_NAME = re.compile(r"\b[A-Z]\w+")
_OPENINGS = STOP_WORDS | {"according", "after", "before", "both", "he", "she", "under", "yes"}
_SHARED_TERMS = 0.5
NOT_THERE = "NONE"

_READ_BY_MODEL = 3
_REMOVAL = re.compile(r"(?:(?:please|can you|could you) )*(?:remove|delete|forget)\b", re.I)


async def answer_from(ctx: RunContext, question: str, hits: Sequence[Hit]) -> str | None:
    """`NOT_THERE` if the model finds no answer in them, and None if it gave none to keep."""
    if ctx.services.model is None or not ctx.services.model_options.share_rows:
        return None
    texts = [hit.passage.with_heading for hit in hits]
    shown = "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, start=1))
    await ctx.progress("Reading the passages")
    try:
        reply = await ctx.complete(
            [
                ("system", prompt("answer_from_passages")),
                ("user", f"{shown}\n\nQuestion: {question}"),
            ]
        )
    except (ModelError, Refused) as error:
        ctx.trace.warn("no-sentence", f"The passages stand, but have no summary. {error}")
        return None
    text = reply.text.replace("**", "")
    if re.match(rf"\W*{NOT_THERE}\b", text):
        return NOT_THERE
    answer = cited(text, texts, question)
    if answer:
        ctx.trace.did("searcher", "write an answer from the passages")
    else:
        ctx.trace.failed("searcher", "write an answer: dropped, as the passages do not bear it out")
    return answer


def cited(answer: str, texts: Sequence[str], question: str) -> str | None:
    """Each sentence with the passages that bear it out, or None if one has none."""
    sentences = []
    for sentence in filter(None, map(str.strip, _SENTENCE.findall(answer))):
        claim = _MARK.sub("", sentence).strip()
        marked = {int(n) for mark in _MARK.findall(sentence) for n in mark.split(",")}
        own = sorted(marked & set(range(1, len(texts) + 1)))
        # A model's marks may be missing or wrong, so any one passage will do in their place.
        choices = [own] * bool(own) + [[number] for number in range(1, len(texts) + 1)]
        bearing = (c for c in choices if _bears_out([texts[n - 1] for n in c], claim, question))
        if (numbers := next(bearing, None)) is None:
            return None
        sentences.append(f"{claim} {''.join(f'[{number}]' for number in numbers)}")
    return " ".join(sentences) or None


def _bears_out(texts: Sequence[str], claim: str, question: str) -> bool:
    whole = " ".join(texts)
    if not (borne_out(claim, numbers_in(texts)) and has_same_units(claim, whole)):
        return False
    if not set(words(" ".join(_NAME.findall(claim)))) <= {
        *words(f"{whole} {question}"),
        *_OPENINGS,
    }:
        return False
    stated, held = set(search_terms(claim)), set(search_terms(whole))
    new = stated - set(search_terms(question)) or stated
    return bool(new) and len(new & held) >= _SHARED_TERMS * len(new)


async def searcher(state: State, ctx: RunContext) -> Update:
    question = state.assigned.text
    strategy = cast(Strategy, ctx.options.get("strategy", "hybrid"))
    await ctx.progress("Searching")
    library = ctx.services.knowledge.documents
    records_only = ctx.request.source and not state.assigned.in_plain_words
    documents = [] if records_only else await readable_documents(ctx, generated=True)
    found = await retrieve(library, documents, question, strategy)
    for warning in found.warnings:
        ctx.trace.warn("search", warning)
    ctx.trace.did("searcher", f"{strategy} search of {counted(len(documents), 'document')}")
    # A question that came with a file is about that file.
    records = [] if ctx.request.attachments else await search_records(ctx, question, strategy)
    parts, is_answered = await _from_documents(ctx, question, found, has_records=bool(records))
    for each in () if is_answered else records:
        parts += await _from_records(ctx, question, each)
    if documents and state.assigned.in_plain_words and _REMOVAL.match(question):
        how = f"{ctx.command('docs remove')} NAME"
        parts.insert(0, Notice(f"I removed nothing. To remove a document: {how}", "warning"))
    if not parts:
        ctx.trace.outcome = "declined"
        parts = [Text(_nothing(ctx, len(documents)))]
    return {"parts": (*state.parts, *parts), "tasks": state.tasks[1:]}


async def _from_documents(
    ctx: RunContext, question: str, found: SearchResult, *, has_records: bool
) -> tuple[list[Part], bool]:
    """With whether the model has answered the question from them."""
    hits = found.relevant
    is_close = any(hit.fit == Fit.CLOSE for hit in hits)
    facts = _facts(found)
    if not hits or (has_records and not is_close):
        return facts, False
    answer = await answer_from(ctx, question, hits[:_READ_BY_MODEL])
    is_answered = answer not in (None, NOT_THERE)
    if answer == NOT_THERE or not (answer or is_close):
        answer = "I found nothing that answers that. These passages come nearest:"
    return [
        Text(answer or "These passages match best:"),
        *quotes(hits, question),
        *facts,
    ], is_answered


def _facts(found: SearchResult) -> list[Part]:
    rows = tuple(
        (fact.subject, fact.relation, fact.object, citation(hit) if hit else "accepted by an admin")
        for fact, hit in found.facts
        if hit or fact.passage == ACCEPTED
    )
    return [Table(("subject", "relation", "object", "stated in"), rows)] if rows else []


async def _from_records(ctx: RunContext, question: str, records: FoundRecords) -> list[Part]:
    attempt, source = records.attempt, records.access.name
    assert attempt.result is not None
    ctx.trace.scopes[source] = attempt.scope
    ctx.audience.read(source, channel_may_see=not records.is_private)
    ctx.trace.attempts.append(attempt)
    ctx.trace.did("searcher", f"search the records of {source}")
    await remember_query(ctx, question, attempt, attempt.query.text)
    lead = Text(f"The {records.name} in {source} that come nearest:")
    limits = await row_limit_notices(ctx, records.access, attempt)
    return [lead, Table(attempt.result.columns, attempt.result.rows), *limits, attempt.query]


def _nothing(ctx: RunContext, documents: int) -> str:
    places = [counted(documents, "document")] if documents else []
    places += [f"{c.name}'s {name}" for c, name, _ in declared(ctx) if c.channel]
    if places:
        return f"I found nothing relevant in {' or '.join(places)}."
    if ctx.request.source:
        return f"{ctx.request.source} has no records to search. An admin can declare some."
    return f"There are no documents here yet. Add one with {ctx.command('ingest')}."
