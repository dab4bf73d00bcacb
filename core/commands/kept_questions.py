"""`verify list`, `verify remove` and `verify export`: the questions verified in chat."""

import asyncio

from core.analysis.context_export import export_questions
from core.call import Call
from core.catalog import Clearance
from core.commands.naming import person
from core.errors import BadInput
from core.reply import Part, Query, Table, Text
from core.text import counted
from memory.records import KeptQuestion


async def _visible(call: Call) -> list[tuple[Clearance, KeptQuestion]]:
    """Broken ones too, so that they can be removed, but none that names a hidden thing."""
    found = []
    for clearance in call.candidates():
        for kept in await call.services.kept_questions.of(clearance.name):
            if not await clearance.denies(kept.query):
                call.draw_on(clearance)
                found.append((clearance, kept))
    return found


async def list_kept(call: Call) -> tuple[Part, ...]:
    rows = tuple(
        (k.id, c.name, k.question, k.query, person(call, k.by)) for c, k in await _visible(call)
    )
    written = sum(len(c.configured.context.verified) for c in call.candidates() if c.room)
    more = (Text(f"Context files hold {counted(written, 'question')} besides."),) if written else ()
    if not rows:
        return (Text("No question has been verified in chat yet."), *more)
    return (Table(("id", "source", "question", "query", "by"), rows), *more)


async def remove_kept(call: Call, kept_id: str) -> tuple[Part, ...]:
    for clearance, kept in await _visible(call):
        if kept.id == kept_id:
            await call.services.kept_questions.remove(clearance.name, kept.id)
            query = Query(kept.query, clearance.language, clearance.name)
            note = "If it was exported, take it out of the context file too."
            return (Text(f"I removed “{kept.question}”. {note}"), query)
    raise BadInput(f"No verified question has that id. {call.command('verify list')} shows them.")


async def export_kept(call: Call) -> tuple[Part, ...]:
    found = await _visible(call)
    parts: list[Part] = []
    for clearance in dict.fromkeys(clearance for clearance, _ in found):
        path = clearance.configured.context_path
        if path is None:
            call.trace.warn(
                "no-context-file",
                f"{clearance.name} has no context file. Draft one with threadquery context, and "
                "name it in SCHEMA_CONTEXT_PATH or as the source's context.",
            )
            continue
        questions = [kept for owner, kept in reversed(found) if owner is clearance]
        await asyncio.to_thread(export_questions, path, questions)
        parts.append(
            Text(f"{path.name} now holds {counted(len(questions), 'question')} from chat.")
        )
    return tuple(parts) or (Text("Nothing was exported."),)
