"""Values to offer while a command is typed. Only the person who types sees them."""

import asyncio
from collections.abc import Awaitable, Callable

from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.knowledge.spaces import chosen_space
from core.schedules.status import title
from core.text import fold

Offers = list[tuple[str, str]]
"""Labels, each with the value that it stands for."""

_OFFERED = 25
_SCHEMA_SECONDS = 1.5
# A schema that is slow to read goes on being read, so that the next keystroke finds it cached.
_reading: set[asyncio.Task[list[str]]] = set()


async def completions(call: Call, command: str, field: str, typed: str) -> Offers:
    find = _sources if field == "source" else _BY_COMMAND.get(command)
    words = fold(typed).split()
    offers = [
        (label, value)
        for label, value in (await find(call) if find else [])
        if all(word in fold(f"{label} {value}") for word in words)
    ]
    return sorted(offers, key=lambda offer: not fold(offer[1]).startswith(fold(typed)))[:_OFFERED]


async def _sources(call: Call) -> Offers:
    return [(name, name) for name in call.clearances]


async def _tables(call: Call) -> dict[str, list[str]]:
    named = call.request.source
    tasks = {
        clearance.name: asyncio.create_task(_table_names(clearance))
        for clearance in call.candidates()
        if named or not clearance.configured.standby
    }
    for task in tasks.values():
        _reading.add(task)
        task.add_done_callback(_reading.discard)
    if tasks:
        await asyncio.wait(tasks.values(), timeout=_SCHEMA_SECONDS)
    return {name: task.result() for name, task in tasks.items() if task.done()}


async def _table_names(clearance: Clearance) -> list[str]:
    try:
        return [table.name for table in (await clearance.schema()).tables]
    except ThreadqueryError:
        return []


async def _schema_topics(call: Call) -> Offers:
    tables = await _tables(call)
    named = [(f"{name} ({source})", name) for source, names in tables.items() for name in names]
    return [*await _sources(call), *named]


async def _validated(call: Call) -> Offers:
    tables = await _tables(call)
    named = [f"{source} {name}" for source, names in tables.items() for name in names]
    return [(each, each) for each in ("documents", *call.clearances, *named)]


async def _documents(call: Call) -> Offers:
    documents = await call.services.knowledge.documents.documents(chosen_space(call))
    return [(f"remove {each.name}", f"remove {each.short_id}") for each in reversed(documents)]


async def _schedules(call: Call) -> Offers:
    return [
        (f"{action} {entry.schedule.id}: {title(entry.schedule)}", f"{action} {entry.schedule.id}")
        for entry in (await call.services.schedules.entries()).values()
        if entry.schedule.channel == call.request.channel
        for action in ("run", "resume" if entry.is_paused else "pause", "delete")
    ]


_BY_COMMAND: dict[str, Callable[[Call], Awaitable[Offers]]] = {
    "schema": _schema_topics,
    "validate": _validated,
    "docs": _documents,
    "schedule": _schedules,
    "watch": _schedules,
}
