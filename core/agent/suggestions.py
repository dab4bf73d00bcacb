"""What to offer someone who has not asked anything that can be answered."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from rapidfuzz.fuzz import token_set_ratio

from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import example_values, verified_questions
from core.grounding.context_file import VerifiedQuestion
from core.models.chat import NO_MODEL
from core.sources.quoting import table_name
from core.sources.source import Vetted
from core.types.errors import ThreadqueryError
from core.types.reply import Choices, Notice, Part, Text
from core.types.schema import Dialect, TableSchema
from core.types.words import terms, words

_OFFERED = 4
_SCHEMA_SECONDS = 2


async def introduction(ctx: RunContext) -> tuple[Part, ...]:
    names = ", ".join(name for name, access in ctx.usable_sources.items() if access.channel)
    about = Text(
        f"I answer questions about your data{f' ({names})' if names else ''} and show the query "
        "behind each answer. I only read: I cannot change anything."
    )
    no_model = () if ctx.services.model else (Notice(NO_MODEL),)
    return (about, *no_model, *await suggestions(ctx))


async def suggestions(ctx: RunContext, question: str = "") -> tuple[Choices, ...]:
    """The verified questions nearest to `question` that this channel can really ask."""
    named = ctx.request.source and ctx.source_called(ctx.request.source)
    usable_sources = [
        access
        for access in ctx.usable_sources.values()
        if (access.name == named if named else not access.configured.embedded)
    ]
    entries = [(c, entry) for c in usable_sources for entry in await verified_questions(ctx, c)]
    entries.sort(key=lambda pair: _nearness(question, pair[1]), reverse=True)
    offered: list[str] = []
    with suppress(ThreadqueryError):
        for access, entry in entries:
            if access.channel is None or len(offered) == _OFFERED:
                continue
            slots = await example_values(access, entry)
            if isinstance(await access.verdict(entry.query, access.channel, slots), Vetted):
                offered.append(entry.suggestion)
    if not (question or offered):
        offered = await _from_schemas(ctx, usable_sources)
    prompt = "The nearest verified questions:" if question else "You could ask:"
    return (Choices(prompt, tuple(offered)),) if offered else ()


async def _from_schemas(ctx: RunContext, usable_sources: list[SourceAccess]) -> list[str]:
    """Counts of the best connected tables. With no model, they are written as queries."""
    offered: list[str] = []
    for access in (c for c in usable_sources if c.configured.down_until < time.monotonic()):
        if access.channel is None or len(offered) >= _OFFERED:
            continue
        # A source that is down or slow is no reason for help to be.
        with suppress(ThreadqueryError, TimeoutError):
            async with asyncio.timeout(_SCHEMA_SECONDS):
                await access.check_hidden_names()
                schema = await access.source.schema(access.channel)
            links = Counter(end for link in schema.links for end in (link.start, link.end))
            tables = [table for table in schema.tables if table.kind in ("table", "label")]
            tables.sort(key=lambda table: -links[table.name])
            label = f"{access.name}: " if len(ctx.usable_sources) > 1 else ""
            share = max(1, (_OFFERED - 1) // len(usable_sources))
            offered += [_counting(ctx, label, table, schema.dialect) for table in tables[:share]]
    return offered


def _counting(ctx: RunContext, label: str, table: TableSchema, dialect: Dialect) -> str:
    if ctx.services.model:
        return f"{label}How many {' '.join(words(table.bare_name))} records are there?"
    name = table_name(table, dialect)
    query = (
        f"MATCH (n:{name}) RETURN count(n)"
        if dialect == "cypher"
        else f"SELECT COUNT(*) FROM {name}"
    )
    return f"{ctx.command('query')} {label}{query}"


def _nearness(question: str, entry: VerifiedQuestion) -> float:
    asked = " ".join(terms(question))
    return max(token_set_ratio(asked, " ".join(terms(wording))) for wording in entry.questions)
