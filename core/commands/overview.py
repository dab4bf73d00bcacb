"""`help`, `sources` and `forget`."""

import asyncio
from collections import Counter

from core.agent.suggestions import introduction, suggestions
from core.commands.catalog import COMMANDS
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.schema_text import DIALECT_NAMES
from core.types.errors import ThreadqueryError
from core.types.reply import Part, Table, Text
from core.types.text import counted


async def help_(ctx: RunContext, _: str) -> tuple[Part, ...]:
    about, *rest = await introduction(ctx)
    commands = "\n".join(f"{ctx.command(command.usage)}: {command.summary}" for command in COMMANDS)
    naming = "To choose a source, put its name and a colon in front of the question."
    return (about, Text(commands), Text(naming), *rest)


async def forget(ctx: RunContext, _: str) -> tuple[Part, ...]:
    await ctx.services.conversations.forget(ctx.request.channel)
    return (Text("I have forgotten this conversation. The record of runs stays."),)


async def sources(ctx: RunContext, _: str) -> tuple[Part, ...]:
    usable_sources = ctx.candidates()
    for access in usable_sources:
        ctx.show_as_asker(access)
    contents = await asyncio.gather(*(_contents(ctx, access) for access in usable_sources))
    rows = [
        (c.name, DIALECT_NAMES[c.source.dialect], *holds)
        for c, holds in zip(usable_sources, contents, strict=True)
    ]
    width = 4 if any(description for *_, description in rows) else 3
    headers = ("source", "kind", "holds", "about")
    return (Table(headers[:width], tuple(row[:width] for row in rows)), *await suggestions(ctx))


async def _contents(ctx: RunContext, access: SourceAccess) -> tuple[str, str]:
    """What the source holds, and its description."""
    if access.configured.embedded:
        return "embedded graph", access.configured.context.description
    try:
        schema = await access.schema()
        description = await access.configured.grounder.description(access.asker)
    except ThreadqueryError as error:
        ctx.trace.warn("source-down", ctx.services.redact(str(error)))
        return "unavailable", ""
    kinds = Counter(table.kind for table in schema.tables)
    return ", ".join(
        counted(count, kind) for kind, count in kinds.items()
    ) or "nothing", description
