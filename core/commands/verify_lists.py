"""The lists behind `verify`: saved questions, and corrections that wait for an admin."""

import asyncio
from pathlib import Path

from core.context.directory import Directory
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.context_writing import export_questions
from core.types.errors import BadInput
from core.types.reply import Part, Query, Table, Text
from core.types.text import counted, shorten
from memory.records import Correction, SavedQuestion


async def _visible(ctx: RunContext) -> list[tuple[SourceAccess, SavedQuestion]]:
    """Broken ones too, so that they can be removed, but none that names a hidden thing."""
    found = []
    for access in ctx.candidates():
        for kept in await ctx.services.saved_questions.of(access.kept_as):
            if not await access.denies(kept.query):
                ctx.show_as_asker(access)
                found.append((access, kept))
    return found


async def list_kept(ctx: RunContext) -> tuple[Part, ...]:
    names = await Directory.of(ctx)
    rows = tuple(
        (k.id, c.name, k.question, k.query, names.person(k.by)) for c, k in await _visible(ctx)
    )
    written = sum(len(c.configured.context.verified) for c in ctx.candidates() if c.channel)
    more = (Text(f"Context files hold {counted(written, 'question')} besides."),) if written else ()
    if not rows:
        return (Text("No question has been verified in chat yet."), *more)
    return (Table(("id", "source", "question", "query", "by"), rows), *more)


async def remove_kept(ctx: RunContext, kept_id: str) -> tuple[Part, ...]:
    for access, kept in await _visible(ctx):
        if kept.id == kept_id:
            await ctx.services.saved_questions.remove(access.kept_as, kept.id)
            query = Query(kept.query, access.language, access.name)
            note = "If it was exported, take it out of the context file too."
            return (Text(f"I removed “{kept.question}”. {note}"), query)
    raise BadInput(f"No verified question has that id. {ctx.command('verify list')} shows them.")


def context_path(ctx: RunContext, access: SourceAccess) -> Path | None:
    """Where to export to. Without one, the reply warns."""
    if access.configured.context_path is None:
        ctx.trace.warn(
            "no-context-file",
            f"{access.name} has no context file. Draft one with threadquery context, and "
            "name it in SCHEMA_CONTEXT_PATH or as the source's context.",
        )
    return access.configured.context_path


async def export_kept(ctx: RunContext) -> tuple[Part, ...]:
    found = await _visible(ctx)
    parts: list[Part] = []
    for access in dict.fromkeys(access for access, _ in found):
        if (path := context_path(ctx, access)) is None:
            continue
        questions = [kept for owner, kept in reversed(found) if owner is access]
        await asyncio.to_thread(export_questions, path, questions)
        parts.append(
            Text(f"{path.name} now holds {counted(len(questions), 'question')} from chat.")
        )
    return tuple(parts) or (Text("Nothing was exported."),)


async def queue(ctx: RunContext) -> tuple[Part, ...]:
    waiting = await _visible_corrections(ctx)
    if not waiting:
        return (Text("No correction is waiting."),)
    # Someone typed these for an admin alone.
    ctx.audience.read("corrections", channel_may_see=False)
    names = await Directory.of(ctx)
    rows = tuple((c.id, c.run_id, c.question, c.query, c.note, names.person(c.by)) for c in waiting)
    verify = ctx.command("verify")
    return (
        Table(("id", "run", "question", "query", "note", "by"), rows),
        Text(
            f"{verify} accept ID runs its query and keeps it. You can add “as WORDING”, or a query "
            f"of your own. {verify} dismiss ID drops it."
        ),
    )


async def correction_called(ctx: RunContext, correction_id: str) -> Correction:
    for correction in await _visible_corrections(ctx, only=correction_id.casefold()):
        ctx.audience.read("a correction", channel_may_see=correction.channel == ctx.request.channel)
        return correction
    raise BadInput(f"No correction has that id. {ctx.command('verify queue')} lists them.")


async def dismiss(ctx: RunContext, correction_id: str) -> tuple[Part, ...]:
    correction = await correction_called(ctx, correction_id)
    await ctx.services.corrections.remove(correction.id)
    return (Text(f"I dropped the correction to “{shorten(correction.question, 200)}”."),)


async def _visible_corrections(ctx: RunContext, only: str | None = None) -> list[Correction]:
    found = []
    for correction in await ctx.services.corrections.waiting():
        source = correction.source
        is_open = source in ctx.usable_sources or source not in ctx.services.sources
        if source == ctx.services.files.name:
            is_open = correction.channel == ctx.request.channel
        if is_open and ctx.reaches(correction.channel) and only in (None, correction.id):
            found.append(correction)
    return found
