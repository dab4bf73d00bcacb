"""Values to offer while a command is typed. Only the person who types sees them."""

import asyncio
from collections.abc import Awaitable, Callable

from core.context.documents import chosen_space
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.schedules.timing import title
from core.types.errors import ThreadqueryError
from core.types.text import fold

Offers = list[tuple[str, str]]
"""Labels, each with the value that it stands for."""

_OFFERED = 25
_SCHEMA_SECONDS = 1.5
# A schema that is slow to read goes on being read, so that the next keystroke finds it cached.
_reading: set[asyncio.Task[list[str]]] = set()


async def completions(ctx: RunContext, command: str, field: str, typed: str) -> Offers:
    find = _sources if field == "source" else _BY_COMMAND.get(command)
    words = fold(typed).split()
    offers = [
        (label, value)
        for label, value in (await find(ctx) if find else [])
        if all(word in fold(f"{label} {value}") for word in words)
    ]
    return sorted(offers, key=lambda offer: not fold(offer[1]).startswith(fold(typed)))[:_OFFERED]


async def _sources(ctx: RunContext) -> Offers:
    return [(name, name) for name in ctx.usable_sources]


async def _tables(ctx: RunContext) -> dict[str, list[str]]:
    named = ctx.request.source
    tasks = {
        access.name: asyncio.create_task(_table_names(access))
        for access in ctx.candidates()
        if named or not access.configured.standby
    }
    for task in tasks.values():
        _reading.add(task)
        task.add_done_callback(_reading.discard)
    if tasks:
        await asyncio.wait(tasks.values(), timeout=_SCHEMA_SECONDS)
    return {name: task.result() for name, task in tasks.items() if task.done()}


async def _table_names(access: SourceAccess) -> list[str]:
    try:
        return [table.name for table in (await access.schema()).tables]
    except ThreadqueryError:
        return []


async def _schema_topics(ctx: RunContext) -> Offers:
    tables = await _tables(ctx)
    named = [(f"{name} ({source})", name) for source, names in tables.items() for name in names]
    return [*await _sources(ctx), *named]


async def _validated(ctx: RunContext) -> Offers:
    tables = await _tables(ctx)
    named = [f"{source} {name}" for source, names in tables.items() for name in names]
    return [(each, each) for each in ("documents", *ctx.usable_sources, *named)]


async def _documents(ctx: RunContext) -> Offers:
    documents = await ctx.services.knowledge.documents.documents(chosen_space(ctx))
    return [(f"remove {each.name}", f"remove {each.short_id}") for each in reversed(documents)]


async def _schedules(ctx: RunContext) -> Offers:
    return [
        (f"{action} {entry.schedule.id}: {title(entry.schedule)}", f"{action} {entry.schedule.id}")
        for entry in (await ctx.services.schedules.entries()).values()
        if entry.schedule.channel == ctx.request.channel
        for action in ("run", "resume" if entry.is_paused else "pause", "delete")
    ]


_BY_COMMAND: dict[str, Callable[[RunContext], Awaitable[Offers]]] = {
    "schema": _schema_topics,
    "validate": _validated,
    "docs": _documents,
    "schedule": _schedules,
    "watch": _schedules,
}
