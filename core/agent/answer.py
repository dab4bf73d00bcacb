"""The analyst's last stage: the table at once, and then the sentence."""

import asyncio

from core.agent.definitions import definition_notices
from core.agent.history import remember_query
from core.agent.pictures import picture_of
from core.agent.sentence import Summary, Words, found_nothing, plain_sentence
from core.agent.specialists.records import offer_of_search
from core.agent.state import State, Update
from core.agent.steps import MOST_STEPS, Step
from core.context.documents import ALSO_GIVEN
from core.context.routing import source_for_query
from core.context.run import RunContext
from core.grounding.wording import is_follow_up
from core.models.extraction import whole_query
from core.sources.result import Result
from core.tools.execution import Candidate, draft_for, row_limit_notices
from core.types.formatting import headers_in_words
from core.types.reply import Notice, Part, Reply, Table, Text

_ROW_CHARACTERS = 8_000
_NO_PICTURE = "These rows make no chart. That takes several, each with a number and a name or date."


async def answer(state: State, ctx: RunContext) -> Update:
    last = state.done[-1]
    query, result = last.attempt.query, last.result
    await remember_query(ctx, state.question, last.attempt, last.draft.written)

    *rows, _ = [part for each in state.done for part in await _parts(ctx, state, each)]
    if state.background:
        rows += [ALSO_GIVEN, *state.background]
    rows += [quote for quote in state.quotes if quote not in (state.background or ())]
    if state.picture and state.picture.alone:
        limits = await row_limit_notices(ctx, last.access, last.attempt)
        return {"parts": (*await _picture(state, last, ""), *limits, query)}

    words, further = Words(), None
    if _deserves_summary(ctx, state):
        await ctx.preview(Reply((*state.lead, *rows, *ctx.trace.notices, query)))
        words, further = await _summarize(ctx, state)
    plain = plain_sentence(query, last.access.source.dialect, result)
    lead = Text(
        words.text or (f"The answer has {state.tables} parts." if state.tables > 1 else plain)
    )
    basis = [Notice(words.basis)] if words.basis else []
    parts = (*state.lead, lead, *basis, *rows, *await _picture(state, last, words.title), query)
    if last.draft.author == "model" and not result.rows:
        return {"parts": (*parts, *offer_of_search(ctx, state.question))}
    return {"parts": parts, **(await _further_step(ctx, state, further) if further else {})}


async def _summarize(ctx: RunContext, state: State) -> tuple[Words, str | None]:
    """The model's words or, if it has seen that it needs one more query, that query."""
    room = min(_ROW_CHARACTERS, (await ctx.abilities()).schema_characters * 3 // 5)
    summary = Summary(ctx, state.question, state.done, room)
    # Words that were written beside the asker's wider schema might repeat some of it.
    may_keep = ctx.audience.is_private or not ctx.audience.has_wider_view
    if state.words and may_keep and (words := summary.accept(state.words)).text:
        return words, None
    reply = await summary.ask_model(state.turns[-1].question if state.turns else "")
    if not (text := whole_query(reply)):
        return summary.accept(reply), None
    return Words(), text if len(state.done) < MOST_STEPS and _is_new(text, ctx, state) else None


def _deserves_summary(ctx: RunContext, state: State) -> bool:
    return (
        state.done[-1].draft.author == "model"
        and ctx.services.model_options.share_rows
        and not all(found_nothing(each.result) for each in state.done)
        # Fluent words would make doubtful rows look reliable.
        and all(warning.kind != "refused" for warning in ctx.trace.warnings)
        and not any(each.findings or each.result.filtered_tables for each in state.done)
    )


def _table(state: State, result: Result) -> Table:
    """Whoever typed the query has chosen its headers."""
    headers = (
        result.columns if state.question == state.own_query else headers_in_words(result.columns)
    )
    return Table(
        headers, result.rows, result.overflow, result.columns * (headers != result.columns)
    )


async def _parts(ctx: RunContext, state: State, candidate: Candidate) -> list[Part]:
    result, attempt = candidate.result, candidate.attempt
    parts: list[Part] = [_table(state, result)] if result.rows else []
    parts += await row_limit_notices(ctx, candidate.access, attempt)
    parts += await definition_notices(ctx, candidate)
    if attempt.vetted and attempt.vetted.withheld and result.rows:
        parts.append(Notice("Hidden columns, if there are any, are left out."))
    if candidate.draft.changes:
        parts.append(Notice(" ".join(["I fixed the model's query.", *candidate.draft.changes])))
    return [*parts, attempt.query]


async def _picture(state: State, candidate: Candidate, title: str) -> list[Part]:
    result, chart_request = candidate.result, state.picture
    # A chart would make doubtful rows look reliable.
    if chart_request is None and (candidate.findings or result.truncated or len(result.rows) < 2):
        return []
    # A follow-up such as "and by region?" is no title.
    if not (title or state.question == state.own_query or is_follow_up(state.question)):
        title = state.question
    table, language = _table(state, result), candidate.access.language
    if picture := await asyncio.to_thread(picture_of, table, title, language, chart_request):
        return [picture]
    return [Notice(_NO_PICTURE)] if chart_request else []


def _is_new(text: str, ctx: RunContext, state: State) -> bool:
    tried = [c.draft.written for c in state.done] + [a.query.text for a in ctx.trace.attempts]
    return text.split() not in [query.split() for query in tried]


async def _further_step(ctx: RunContext, state: State, text: str) -> Update:
    """A query in place of the sentence: the model has seen the rows, and needs one more."""
    access = await source_for_query(ctx, ctx.candidates(), text, state.done[-1].access.name)
    ctx.look_as_asker(access)
    ctx.trace.did("analyst", f"write a further query, on {access.name}")
    return {
        "steps": [Step(access, state.question)],
        "draft": draft_for(access, text, "model"),
        "words": "",
    }
