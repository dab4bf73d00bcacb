"""A report on a topic. Each of its statements is one answer's, or one document's."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from core.context.documents import ALSO_GIVEN, readable_documents, widest_public_view
from core.context.routing import reachable
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import example_values, verified_questions
from core.documents.search import Fit, quotes, retrieve
from core.grounding.context_file import VerifiedQuestion
from core.grounding.schema_text import schema_text
from core.models.extraction import find_query
from core.models.prompts import prompt
from core.sources.source import Vetted
from core.types.errors import (
    BadInput,
    BeyondModel,
    ModelError,
    OverBudget,
    SourceUnavailable,
    ThreadqueryError,
)
from core.types.formatting import for_people
from core.types.reply import (
    Choices,
    File,
    Heading,
    Notice,
    Part,
    Query,
    Quote,
    Table,
    Text,
    report_file,
)
from core.types.text import counted, shorten, without_list_mark
from core.types.words import is_ordinary, terms

MOST_QUESTIONS = 4
_MOST_FOLLOW_UPS = 2
_ROWS_SEEN = 24
_FINDING_CHARACTERS = 1_500
_LEAST_SCHEMA_CHARACTERS = 500
_FIGURE = re.compile(r"[$€£]\d+|\d+ ?(?:%|percent)|\d[.,]\d+|\b(?!(?:19|20)\d\d\b)\d{3,}")

Ask = Callable[[RunContext, str], Awaitable[tuple[Part, ...]]]

_QUOTED = 4
_ROWS_POSTED = 10


@dataclass(frozen=True)
class ReportQuestion:
    """A question that a report will ask."""

    text: str
    source: str | None = None


async def plan(ctx: RunContext, topic: str) -> list[ReportQuestion]:
    """The model's questions or, failing those, the verified ones that share the topic's words."""
    if not (usable_sources := await _sources(ctx)):
        return []
    planned = await _from_model(ctx, topic, usable_sources) if ctx.services.model else []
    return planned or await _verified(ctx, topic, usable_sources)


async def _sources(ctx: RunContext) -> list[SourceAccess]:
    if not ctx.usable_sources:
        return []
    candidates = ctx.candidates()
    try:
        return list(await reachable(ctx, [c for c in candidates if c.channel] or candidates))
    except SourceUnavailable as error:
        ctx.trace.warn("source-down", ctx.services.redact(str(error)))
        return []


async def _follow_ups(
    ctx: RunContext, topic: str, found: Sequence["Section"]
) -> list[ReportQuestion]:
    """Further questions on what stands out, for a model that can look into it."""
    model = ctx.services.model
    if not (found and model and ctx.services.model_options.share_rows):
        return []
    if not ((await model.abilities()).tools and (usable_sources := await _sources(ctx))):
        return []
    findings = [f"Topic: {topic}"]
    for section in found:
        tables = [part for part in section.parts if isinstance(part, Table)]
        rows = [
            row for t in tables for row in (t.columns, *for_people(t.columns, t.rows[:_ROWS_SEEN]))
        ]
        findings += [_gist(section), shorten("; ".join(map(", ".join, rows)), _FINDING_CHARACTERS)]
    asked = await _from_model(ctx, topic, usable_sources, "\n".join(findings))
    known = {section.title.casefold() for section in found}
    return [each for each in asked if each.text.casefold() not in known][:_MOST_FOLLOW_UPS]


async def _from_model(
    ctx: RunContext, topic: str, usable_sources: list[SourceAccess], findings: str = ""
) -> list[ReportQuestion]:
    described, room = [], (await ctx.abilities()).schema_characters // len(usable_sources)
    for access in usable_sources:
        visibility = widest_public_view(ctx, access)
        grounding = await access.configured.grounder.ground(topic, visibility)
        described.append(f"{access.name}:\n{schema_text(grounding, room, values=False)}")
    name, count = (
        ("follow_up_report", _MOST_FOLLOW_UPS) if findings else ("plan_report", MOST_QUESTIONS)
    )
    system = prompt(name, count=count, sources="\n\n".join(described))
    try:
        reply = await ctx.complete(
            [("system", system), ("user", findings or f"Topic: {topic}")], partial=True
        )
    except BeyondModel:
        if room < _LEAST_SCHEMA_CHARACTERS:
            raise
        return await _from_model(ctx, topic, usable_sources, findings)
    except (ModelError, OverBudget) as error:
        ctx.trace.warn(
            "no-plan", f"The model could not plan {'all of ' * bool(findings)}the report. {error}"
        )
        return []
    lines = reply.text.split("```")[0].splitlines()
    texts = (without_list_mark(line).strip(' *"') for line in lines[: -reply.cut_off or None])
    asked = [t for t in texts if " " in t and not t.endswith(":") and find_query(t) != t]
    # A question becomes a heading, where a figure of the model's would pass for a finding.
    asked = [t for t in asked if all(figure in topic for figure in _FIGURE.findall(t))]
    only = usable_sources[0].name if len(usable_sources) == 1 else None
    return [ReportQuestion(shorten(text, 200), only) for text in dict.fromkeys(asked)][
        :MOST_QUESTIONS
    ]


async def _is_public(ctx: RunContext, access: SourceAccess, entry: VerifiedQuestion) -> bool:
    """Its wording becomes a heading, whether or not it can be answered."""
    slots = await example_values(access, entry)
    view = widest_public_view(ctx, access)
    return isinstance(await access.verdict(entry.query, view, slots), Vetted)


async def _verified(
    ctx: RunContext, topic: str, usable_sources: list[SourceAccess]
) -> list[ReportQuestion]:
    wanted = {term for term in terms(topic) if not is_ordinary(term)}
    scored = []
    for access in usable_sources:
        for entry in await verified_questions(ctx, access):
            shared = wanted & terms(" ".join(entry.questions)).keys()
            is_askable = entry.slots.keys() <= entry.example.keys()
            if shared and is_askable and await _is_public(ctx, access, entry):
                # One that is not about a single example, such as one customer, comes first.
                is_general = all(kind == "integer" for kind in entry.slots.values())
                scored.append(
                    ((len(shared), is_general), ReportQuestion(entry.suggestion, access.name))
                )
    scored.sort(key=lambda pair: pair[0], reverse=True)
    return [question for _, question in scored[:MOST_QUESTIONS]]


@dataclass(frozen=True)
class Section:
    """One part of a report: a question with its answer, or the quoted documents."""

    title: str
    parts: tuple[Part, ...]
    is_answered: bool = True


async def write_report(ctx: RunContext, topic: str, ask: Ask) -> tuple[list[Part], File]:
    """What to post, and the whole."""
    await ctx.progress("Planning the report")
    questions = await plan(ctx, topic)
    ctx.trace.did("synthesis", f"plan {counted(len(questions), 'question')} and a search")
    sections = []
    for number, question in enumerate(questions, start=1):
        await ctx.progress(f"Answering question {number} of {len(questions)}")
        sections.append(await _answer(ctx, question, ask))
    further = await _follow_ups(ctx, topic, [each for each in sections if each.is_answered])
    for question in further:
        await ctx.progress("Following up on what stands out")
        sections.append(await _answer(ctx, question, ask))
    questions += further
    if cited := await _cited(ctx, topic):
        sections.append(Section("From the documents", tuple(cited)))
    answered = [section for section in sections if section.is_answered]
    if not answered:
        raise BadInput(_nothing(ctx, topic, sections))
    if missed := [section.title for section in sections if not section.is_answered]:
        ctx.trace.warn("unanswered", f"I could not answer: {' '.join(missed)}")
    ctx.trace.did("synthesis", f"write the report: {counted(len(sections), 'section')}")
    ctx.trace.quality = {
        "questions": len(questions),
        "unanswered": len(missed),
        "citations": len(cited),
    }

    title = f"Report: {shorten(topic, 150)}"
    written = ctx.trace.at.astimezone(ctx.timezone)
    whole: list[Part] = [Notice(f"Generated by threadquery on {written:%Y-%m-%d at %H:%M %Z}.")]
    whole += [*ctx.trace.notices, Heading("Summary"), Text("\n".join(map(_gist, answered)))]
    whole += [part for section in sections for part in (Heading(section.title), *section.parts)]
    posted = [p for each in answered for p in (Heading(each.title), *_abridged(each))]
    return [Heading(title), *posted], report_file(title, whole)


async def _answer(ctx: RunContext, question: ReportQuestion, ask: Ask) -> Section:
    request = replace(ctx.request, text=question.text, source=question.source or ctx.request.source)
    own = ctx.child(request)
    try:
        parts = await ask(own, question.text)
    except ThreadqueryError as error:
        parts = (Notice(ctx.services.redact(str(error)), "error"),)
        own.audience.use_unvetted_text()
    is_answered = any(attempt.used for attempt in own.trace.attempts)
    if own.audience.is_private and not ctx.audience.is_private:
        # The report stays in the channel, so this part does not go in it.
        ctx.trace.absorb_costs(own.trace)
        withheld = Notice("Its answer holds more than this channel may see. Ask it by itself.")
        return Section(_capitalised(question.text), (withheld,), is_answered=False)
    ctx.trace.absorb(own.trace)
    shown = [part for part in parts if not isinstance(part, Query | Choices)]
    queries = [part for part in parts if isinstance(part, Query)]
    return Section(_capitalised(question.text), (*shown, *own.trace.notices, *queries), is_answered)


async def _cited(ctx: RunContext, topic: str) -> list[Quote]:
    library = ctx.services.knowledge.documents
    try:
        # An earlier report is no evidence for the next.
        found = await retrieve(library, await readable_documents(ctx), topic)
    except ThreadqueryError as error:
        ctx.trace.warn("search", f"I left out the documents. {error}")
        return []
    for warning in found.warnings:
        ctx.trace.warn("search", warning)
    hits = [hit for hit in found.hits if hit.fit == Fit.CLOSE][:_QUOTED]
    ctx.trace.did("searcher", f"search the documents: {counted(len(hits), 'passage')}")
    return quotes(hits, topic)


def _only_counts_rows(section: Section) -> bool:
    first = section.parts[0]
    return isinstance(first, Text) and bool(re.fullmatch(r"I found [\d,]+ rows?\.", first.text))


def _gist(section: Section) -> str:
    first = section.parts[0]
    if isinstance(first, Quote):
        origins = (part.origin for part in section.parts if isinstance(part, Quote))
        return f"The documents say more: {'; '.join(origins)}."
    gist = f"{section.title.rstrip('?.')}: {first.text if isinstance(first, Text) else ''}"
    table = next((part for part in section.parts if isinstance(part, Table)), None)
    if table and _only_counts_rows(section):
        row = shorten(", ".join(for_people(table.columns, table.rows[:1])[0]), 120)
        gist += f" The first: {row}." if table.row_count > 1 else f" It is {row}."
    if any(isinstance(part, Notice) and part.level == "warning" for part in section.parts):
        gist += " See the warning below."
    return gist


def _abridged(section: Section) -> list[Part]:
    """Without the queries, and without what the model was given to write them."""
    if all(isinstance(part, Quote) for part in section.parts):
        return list(section.parts)
    kept: list[Part] = []
    for part in section.parts[_only_counts_rows(section) :]:
        if isinstance(part, Table) and len(part.rows) > _ROWS_POSTED:
            more = f"The first {_ROWS_POSTED} of {part.row_count:,} rows. The report has more."
            kept += [Table(part.columns, part.rows[:_ROWS_POSTED], whole=part), Notice(more)]
        elif not isinstance(part, Query | Quote) and part != ALSO_GIVEN:
            kept.append(part)
    return kept


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _nothing(ctx: RunContext, topic: str, failed: Sequence[Section]) -> str:
    causes = (p.text for each in failed for p in each.parts[:1] if isinstance(p, Text | Notice))
    cause = next(causes, None) or (
        "No question or document fits it."
        if ctx.services.model
        else "With no model I use verified questions and documents, and none fits it."
    )
    return f"I have nothing to report on {shorten(topic, 80)}. {cause}"
