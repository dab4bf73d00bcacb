"""The analyst's last stage: the table at once, and then the sentence."""

import asyncio

from core.agent.history import remember_query
from core.agent.pictures import picture_of
from core.agent.prompting import MOST_STEPS, Step
from core.agent.sentence import Summary, found_nothing, plain_sentence
from core.agent.specialists.records import offer_of_search
from core.agent.state import Candidate, State, Update, draft_for
from core.context.documents import ALSO_GIVEN
from core.context.routing import source_for_query
from core.context.run import RunContext
from core.models.extraction import whole_query
from core.types.reply import Notice, Part, Reply, Table, Text

_NO_PICTURE = "These rows make no chart. That takes several, each with a number and a name or date."


async def answer(state: State, ctx: RunContext) -> Update:
    last = state.done[-1]
    query, result = last.attempt.query, last.result
    await remember_query(ctx, state.question, last.attempt, last.draft.written)

    shown = [part for candidate in state.done for part in _parts(candidate)]
    if state.background:
        shown[-1:-1] = [ALSO_GIVEN, *state.background]
    rows = list(shown)
    shown[-1:-1] = picture = await _picture(state, last)
    if state.picture and state.picture.alone:
        return {"parts": (*picture, query)}
    plain = (Text(plain_sentence(query, last.access.source.dialect, result)), *shown)
    if last.draft.author == "model" and not result.rows:
        return {"parts": (*plain, *offer_of_search(ctx, state.question))}
    if not _deserves_summary(ctx, state):
        return {"parts": plain}
    await ctx.preview(Reply((*rows[:-1], *ctx.trace.notices, query)))
    summary = Summary(ctx, state.question, query, result)
    reply = await summary.ask_model()
    text = whole_query(reply)
    if text and len(state.done) < MOST_STEPS and _is_new(text, ctx, state):
        return {"parts": plain, **await _further_step(ctx, state, text)}
    sentence = None if text else summary.accept(reply)
    return {"parts": (Text(sentence), *shown) if sentence else plain}


def _deserves_summary(ctx: RunContext, state: State) -> bool:
    last = state.done[-1]
    # A call spent on routing comes out of the two that an ordinary question may cost.
    routed = ctx.trace.routed_by_model and len(state.done) == 1
    return (
        last.draft.author == "model"
        and ctx.services.model_options.share_rows
        and not (routed or found_nothing(last.result))
        # A fluent sentence would lend rows in doubt more weight than they deserve.
        and not (last.findings or last.result.filtered_tables)
    )


def _parts(candidate: Candidate) -> list[Part]:
    result, attempt = candidate.result, candidate.attempt
    parts: list[Part] = [Table(result.columns, result.rows, result.overflow)] if result.rows else []
    if attempt.withheld and result.rows:
        parts.append(Notice("Hidden columns, if there are any, are left out."))
    if candidate.draft.changes:
        parts.append(Notice(" ".join(["I fixed the model's query.", *candidate.draft.changes])))
    return [*parts, attempt.query]


async def _picture(state: State, candidate: Candidate) -> list[Part]:
    result, chart_request = candidate.result, state.picture
    # Like a fluent sentence, a chart would lend rows in doubt more weight than they deserve.
    if chart_request is None and (candidate.findings or result.truncated or len(result.rows) < 2):
        return []
    title = "" if state.question == state.own_query else state.question
    table = Table(result.columns, result.rows, result.overflow)
    language = candidate.access.language
    if picture := await asyncio.to_thread(picture_of, table, title, language, chart_request):
        return [picture]
    return [Notice(_NO_PICTURE)] if chart_request else []


def _is_new(text: str, ctx: RunContext, state: State) -> bool:
    tried = [c.draft.written for c in state.done] + [a.query.text for a in ctx.trace.attempts]
    return text.split() not in [query.split() for query in tried]


async def _further_step(ctx: RunContext, state: State, text: str) -> Update:
    """A query in place of the sentence: the model has seen the rows, and needs one more."""
    access = await source_for_query(ctx.candidates(), text, state.done[-1].access.name)
    ctx.look_as_asker(access)
    ctx.trace.did("analyst", f"write a further query, on {access.name}")
    return {
        "steps": [Step(access, state.question)],
        "draft": draft_for(access, text, "model"),
    }
