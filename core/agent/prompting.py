"""The messages that ask a model for a query."""

import asyncio
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from core.agent.history import as_messages
from core.agent.steps import Step, step_request
from core.context.routing import is_resting, without_standby
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import similar_examples
from core.grounding.audience_index import Grounding
from core.grounding.schema_text import DIALECT_NAMES, SchemaText, nearest_tables, schema_text
from core.models.chat import Message
from core.models.prompts import prompt
from core.sources.result import Result
from core.sources.sql.engines import ENGINES
from core.types.errors import ThreadqueryError
from core.types.reply import Quote
from core.types.text import counted, one_line, shorten
from core.types.words import is_ordinary, terms
from memory.records import RelevantTable, Turn

_RECALLED_CHARACTERS = 12_000
_NEAREST_CHARACTERS = 2_000
_OTHER_SOURCE_CHARACTERS = 600
_LEAST_ROOM_TO_JOIN = 15_000
_SMALL_NUMBER = re.compile(r"\d\d?|100|(?:19|20)\d\d")

VERIFIED_EXAMPLES = "Verified examples:"

Purpose = Literal["why", "watch"]


async def opening_messages(
    ctx: RunContext,
    steps: Sequence[Step],
    turns: list[Turn],
    earlier: Sequence[Result],
    background: Sequence[Quote],
    purpose: Purpose | None = None,
) -> list[Message]:
    """The messages that ask for the query of the first of `steps`.

    The system message holds only what is the same for every question of this audience, so that a
    provider can cache it.
    """
    access, task = steps[0].access, steps[0].task
    share_rows, abilities = ctx.services.model_options.share_rows, await ctx.abilities()
    room = abilities.schema_characters
    turns = [t for t in turns if t.query is None or t.query.source == access.name]
    grounding = await _ground(ctx, access, task, turns[-1] if turns else None)
    schema = await asyncio.to_thread(schema_text, grounding, room, values=share_rows)
    ctx.trace.did("analyst", f"choose the schema: {counted(len(schema.tables), 'table')}")
    ctx.audience.look_as_asker(access, await _private_words(ctx, access, task, schema))

    instructions = prompt(
        "write_query",
        dialect=DIALECT_NAMES[grounding.schema.dialect],
        language=access.language,
        specialists=prompt("specialists"),
        timezone=await _timezone_rule(ctx, access),
    )
    # A model without tools is mostly a small one, which examples help more than advice does.
    style = prompt("use_tools") if abilities.tools else prompt(f"style_{access.language}")
    joinable = (
        [] if earlier else await _joinable_schemas(ctx, access, task, room - len(str(schema)))
    )
    others = await _other_sources(ctx, access) if abilities.tools else []
    if (others or joinable) and len(steps) == 1:
        others.append(prompt("join_sources", rows=f"{ctx.services.limits.export_rows:,}"))
    system = [instructions, style, f"The source {access.name}:\n{schema.fixed}", *others]
    system.append(f"Today is {ctx.today:%A, %Y-%m-%d}.")

    if earlier:
        task = step_request(steps[0], earlier, share_rows=share_rows)
    if len(steps) > 1:
        task = prompt("earlier_step", task=task, following=steps[1].task)
    if purpose:
        name = "why_with_tools" if purpose == "why" and abilities.tools else f"series_for_{purpose}"
        task = f"{task}\n{prompt(name)}"
    facts = [schema.for_question, *joinable, _asker(ctx)]
    if not abilities.tools and len(schema.tables) > len(grounding.tables):
        # A small model heeds what stands next to the question.
        facts.append(nearest_tables(grounding, min(room // 4, _NEAREST_CHARACTERS)))
    if share_rows and (examples := await similar_examples(ctx, access, steps[0].task)):
        facts += [VERIFIED_EXAMPLES, *examples]
    if background:
        passages = "\n".join(one_line(quote.text) for quote in background)
        facts.append(prompt("from_documents", passages=passages))
    request = prompt("ask", schema="\n".join(filter(None, facts)), question=task)
    dialect, recalled = grounding.schema.dialect, min(_RECALLED_CHARACTERS, room * 2 // 5)
    return [
        ("system", "\n\n".join(system).strip()),
        *as_messages(turns, request, dialect, recalled, share_rows=share_rows),
    ]


def _asker(ctx: RunContext) -> str:
    request = ctx.request
    known = [shorten(fact, 100) for fact in (request.user_name, request.user_email) if fact]
    return f"The asker, for “I” and “my”: {json.dumps([*known, request.user])}" if known else ""


async def _other_sources(ctx: RunContext, chosen: SourceAccess) -> list[str]:
    """Only as the channel sees them, so that naming one gives nothing away."""
    lines = []
    for access in without_standby(ctx.candidates(), chosen.name):
        if access != chosen and access.channel and not is_resting(access):
            with suppress(ThreadqueryError):
                await access.check_hidden_names()
                names = ", ".join((await access.source.schema(access.channel)).by_name)
                kind = DIALECT_NAMES[access.source.dialect]
                lines.append(f"{access.name} ({kind}): {shorten(names, _OTHER_SOURCE_CHARACTERS)}")
    return ["\n".join(["Other sources, for a tool's `source`:", *lines])] if lines else []


async def _joinable_schemas(
    ctx: RunContext, chosen: SourceAccess, task: str, room: int
) -> list[str]:
    """A question about an upload often needs a database too, with its rules and definitions."""
    if not chosen.configured.channel or room < _LEAST_ROOM_TO_JOIN:
        return []
    others = [c for c in ctx.usable_sources.values() if c != chosen and not c.configured.standby]
    texts = []
    for access in others:
        if access.channel and not is_resting(access):
            with suppress(ThreadqueryError):
                await access.check_hidden_names()
                grounding = await access.configured.grounder.ground(task, access.channel)
                values, share = ctx.services.model_options.share_rows, room // 2 // len(others)
                text = await asyncio.to_thread(schema_text, grounding, share, values=values)
                kind = DIALECT_NAMES[access.source.dialect]
                texts.append(f"The source {access.name} ({kind}), for from_source:\n{text}")
    return texts


async def _timezone_rule(ctx: RunContext, access: SourceAccess) -> str:
    if ctx.query_timezone is None:
        return ""
    source, zone = access.source, ctx.query_timezone.key
    if engine := ENGINES.get(source.dialect):
        return " " + engine.timezone_rule(zone, await source.own_timezone())
    return " " + prompt("timezone_cypher", zone=zone)


async def _private_words(
    ctx: RunContext, access: SourceAccess, task: str, schema: SchemaText
) -> frozenset[str]:
    """The words in `schema` that neither the channel's view nor the query language has."""
    if access.channel is None or not access.exceeds_channel:
        return frozenset()
    public = await access.configured.grounder.ground(task, access.channel)
    values = ctx.services.model_options.share_rows
    engine = ENGINES.get(public.schema.dialect)
    language = engine.functions | engine.reserved if engine else ()

    def difference() -> frozenset[str]:
        whole = schema_text(public, sys.maxsize, values=values)
        known = terms(" ".join([task, str(whole), *language]))
        private = terms(str(schema)).keys() - known.keys()
        return frozenset(word for word in private if not _is_common(word))

    return await asyncio.to_thread(difference)


def _is_common(term: str) -> bool:
    """Any query may hold it, as it may a year, a day of the month or "total"."""
    return bool(_SMALL_NUMBER.fullmatch(term)) if term.isdigit() else is_ordinary(term)


async def _ground(ctx: RunContext, access: SourceAccess, task: str, last: Turn | None) -> Grounding:
    schema = await access.schema()
    last_query = last.query.text if last and last.query else ""
    used = [
        table.name
        for table in schema.tables
        if table.bare_name in last_query
        and re.search(rf"(?<![\w.]){re.escape(table.name)}(?!\w)", last_query)
    ]
    # The answer to a question back says little by itself.
    subject = f"{last.question} {task}" if last and last.query is None else task
    grounding = await access.configured.grounder.ground(subject, access.asker, used)
    for table, reason in grounding.tables.items():
        entry = RelevantTable(source=access.name, table=table, reason=reason)
        ctx.trace.relevant += [entry] * (entry not in ctx.trace.relevant)
    # The reply will name them, so they are those that the channel may see.
    grounder, readers = access.configured.grounder, access.channel or access.asker
    for note in await grounder.taught_notes(readers):
        if (not note.term or note.term in grounding.definitions) and note not in ctx.trace.notes:
            ctx.trace.notes.append(note)
    for notice in grounding.notices:
        ctx.trace.warn("grounding", notice)
    return grounding
