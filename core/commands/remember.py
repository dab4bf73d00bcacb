"""`remember`: anyone proposes a definition or a rule, and an admin makes it hold for a source."""

import asyncio
import re
import secrets
from contextlib import suppress

from core.agent.history import last_source, recall
from core.commands.verify_lists import context_path
from core.context.directory import Directory
from core.context.routing import best_sources, reachable
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.context_writing import export_notes
from core.grounding.layers import in_force, same_term
from core.grounding.taught import note_text, read_teaching
from core.types.errors import BadInput, Refused, ThreadqueryError
from core.types.reply import Choices, Notice, Part, Table, Text
from core.types.text import counted, printable
from core.types.visibility import Visibility
from memory.records import TaughtNote

LONGEST_NOTE = 1_000
_MOST_WAITING = 200
_ID = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8}\b")
_TERM_WORDS = 3
_ACTIONS = {
    **dict.fromkeys(("", "list", "help"), "list"),
    **dict.fromkeys(("accept", "approve"), "accept"),
    **dict.fromkeys(("remove", "delete", "reject", "dismiss", "forget", "undo"), "remove"),
    "export": "export",
}


async def remember(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    action, _, rest = " ".join(argument.casefold().split()).partition(" ")
    # Taken for a rule, a mistyped subcommand would go with every question from then on.
    if action in _ACTIONS and len(rest.split()) <= _TERM_WORDS:
        match _ACTIONS[action]:
            case "list":
                return await _list(ctx)
            case "export":
                return await _export(ctx)
            case "accept":
                ctx.require_admin("accept a definition or a rule")
                return await _accept(ctx, *await _note_called(ctx, rest))
            case "remove":
                return await _remove(ctx, *await _note_called(ctx, rest))
    if not read_teaching(argument)[0] and (len(rest.split()) < 2 or _ID.search(argument)):
        raise BadInput(
            f"Give a definition or a rule in a sentence, or use {ctx.command('remember')} list, "
            "accept ID, remove ID or export."
        )
    access = await source_for_note(ctx, argument)
    if ctx.services.access.is_admin(ctx.request):
        return await _accept(ctx, access, _new_note(ctx, access, *read_teaching(argument)))
    return await note_proposal_parts(ctx, access, *read_teaching(argument))


async def source_for_note(ctx: RunContext, text: str) -> SourceAccess:
    last = last_source(await recall(ctx))
    groundings = {
        access: await access.configured.grounder.ground(text, access.asker)
        for access in await reachable(
            ctx, [c for c in ctx.candidates() if not c.configured.channel] or ctx.candidates(), last
        )
    }
    best, *others = best_sources(groundings, text, last)
    if others:
        raise BadInput(
            f"Say which source that is about, as in: {ctx.command('remember')} {best.name}: …"
        )
    return best


def _new_note(ctx: RunContext, access: SourceAccess, term: str, text: str) -> TaughtNote:
    if access.configured.channel:
        raise BadInput(
            "A definition holds in every channel, so it cannot be about this channel's files. "
            f"Keep it as a note with {ctx.command('ingest')}."
        )
    if not text.strip(" .") or len(term + text) > LONGEST_NOTE:
        raise BadInput(
            f"A definition or a rule has 1 to {LONGEST_NOTE:,} characters. "
            f"{ctx.command('ingest')} keeps a longer text as a document."
        )
    request = ctx.request
    return TaughtNote(
        # Never reused, so that a press accepts just what was shown.
        id=secrets.token_hex(4),
        source=access.name,
        term=printable(term),
        text=printable(text),
        by=request.user,
        channel=request.user if ctx.audience.is_private else request.channel,
        at=ctx.trace.at,
    )


async def propose_note(ctx: RunContext, access: SourceAccess, term: str, text: str) -> TaughtNote:
    """The proposal, or the same note if it is there already."""
    note, notes = _new_note(ctx, access, term, text), ctx.services.taught_notes
    held = await notes.of(access.name)
    for known in (*in_force(held), *(each for each in held if not each.accepted_by)):
        is_known_here = known.accepted_by or known.channel == note.channel
        if is_known_here and (known.term, known.text) == (note.term, note.text):
            return known
    if sum(not each.accepted_by for each in held) >= _MOST_WAITING:
        raise Refused(
            f"{_MOST_WAITING} proposals are waiting, so I cannot take this one. "
            f"Ask an admin to work through {ctx.command('remember list')}."
        )
    await notes.keep(note)
    return note


async def note_proposal_parts(
    ctx: RunContext, access: SourceAccess, term: str, text: str
) -> tuple[Part, ...]:
    note = await propose_note(ctx, access, term, text)
    if note.accepted_by:
        return (Text(f"I already go by {note_text(note)}"),)
    ctx.trace.did("orchestrator", f"propose {note.id} to the admins")
    return (
        Text(f"Proposed for {access.name}, {note_text(note)}"),
        *await _replaced(ctx, access, note, "It would replace"),
        Choices(
            "It changes no answer until an admin accepts it. It then holds in every channel.",
            (ctx.command(f"remember accept {note.id}"),),
        ),
    )


def _readers(ctx: RunContext, access: SourceAccess) -> Visibility:
    ctx.audience.read(access.name, channel_may_see=access.channel is not None)
    return ctx.readers_of(access)


async def _replaced(
    ctx: RunContext, access: SourceAccess, note: TaughtNote, lead: str
) -> list[Part]:
    grounder, readers = access.configured.grounder, _readers(ctx, access)
    await grounder.layers.read_taught()
    shown, names = await grounder.definitions(readers), await Directory.of(ctx)
    origins = {each.term: names.origin(each) for each in await grounder.taught_notes(readers)}
    merged = await grounder.layers.merged(await access.source.schema(Visibility()))
    parts: list[Part] = []
    for term, old in merged.context.definitions.items():
        if note.term and same_term(term, note.term) and old.meaning != note.text:
            origin = origins.get(term, "from the context file")
            said = f"“{term}”: {old.meaning} ({origin})" if term in shown else None
            parts.append(
                Notice(f"{lead} {said or 'a definition that I may not show here.'}", "warning")
            )
    for metric in await grounder.metrics(readers):
        if note.term and any(same_term(name, note.term) for name in (metric.name, metric.label)):
            parts.append(
                Notice(
                    f"dbt governs a metric of that name, and it stays. {metric.summary}", "warning"
                )
            )
    return parts


async def _accept(ctx: RunContext, access: SourceAccess, note: TaughtNote) -> tuple[Part, ...]:
    notes, grounder = ctx.services.taught_notes, access.configured.grounder
    if not await grounder.may_show(f"{note.term} {note.text}", Visibility()):
        raise BadInput(
            "That names something which is hidden from everyone, so it could never be used."
        )
    replaced = await _replaced(ctx, access, note, "It replaces")
    await notes.keep(
        note.model_copy(update={"accepted_by": ctx.request.user, "accepted_at": ctx.trace.at})
    )
    ctx.trace.did("orchestrator", f"accept {note.id}")
    return (
        Text(f"From now on, answers from {access.name} go by {note_text(note)}"),
        *replaced,
        Notice(
            "It holds in every channel that may see what it names. Verified questions and "
            f"schedules keep their queries. To undo it: {ctx.command(f'remember remove {note.id}')}"
        ),
    )


async def _visible(ctx: RunContext) -> list[tuple[SourceAccess, TaughtNote]]:
    """A proposal is for admins, for its author, and for the channel in which it was made."""
    request, found = ctx.request, []
    is_admin = ctx.services.access.is_admin(request)
    for access in ctx.candidates():
        for note in await ctx.services.taught_notes.of(access.name):
            is_own = request.user == note.by or request.channel == note.channel
            may_know = note.accepted_by or is_own or (is_admin and ctx.reaches(note.channel))
            if may_know and (is_own or await _may_show(access, note, access.asker)):
                found.append((access, note))
    return found


async def _may_show(access: SourceAccess, note: TaughtNote, visibility: Visibility | None) -> bool:
    with suppress(ThreadqueryError):
        text = f"{note.term} {note.text}"
        return visibility is not None and await access.configured.grounder.may_show(
            text, visibility
        )
    return False


async def _report(ctx: RunContext, access: SourceAccess, note: TaughtNote) -> None:
    is_public = note.channel == ctx.request.channel or (
        bool(note.accepted_by) and await _may_show(access, note, access.channel)
    )
    ctx.audience.read("a definition or a rule", channel_may_see=is_public)


async def _note_called(ctx: RunContext, name: str) -> tuple[SourceAccess, TaughtNote]:
    """By its id, or by its term if only one has that."""
    found = [
        (access, note)
        for access, note in await _visible(ctx)
        if note.id == name or (note.term and same_term(note.term, name))
    ]
    if len(found) == 1:
        await _report(ctx, *found[0])
        return found[0]
    raise BadInput(f"Give the id of one entry. {ctx.command('remember list')} shows the ids.")


async def _remove(ctx: RunContext, access: SourceAccess, note: TaughtNote) -> tuple[Part, ...]:
    if note.accepted_by or note.by != ctx.request.user:
        ctx.require_admin("remove a definition or a rule")
    await ctx.services.taught_notes.remove(note)
    exported = Notice("If it was exported, take it out of the context file too.")
    return (
        Text(f"I removed from {access.name} {note_text(note)}"),
        *[exported] * bool(note.accepted_by),
    )


async def _list(ctx: RunContext) -> tuple[Part, ...]:
    names, rows, found = await Directory.of(ctx), [], await _visible(ctx)
    holding = in_force(note for _, note in found)
    for access, note in found:
        await _report(ctx, access, note)
        status = f"accepted by {names.person(note.accepted_by)}" if note.accepted_by else "proposed"
        status = "replaced" if note.accepted_by and note not in holding else status
        day = note.at.astimezone(ctx.timezone).date()
        rows.append(
            (
                note.id,
                access.name,
                note.term or "(rule)",
                note.text,
                names.person(note.by),
                day,
                status,
            )
        )
    command = ctx.command("remember")
    if not rows:
        example = f"{command} an active customer is one who has paid in the last 90 days"
        return (Text(f"Nothing has been taught in chat yet. For example: {example}"),)
    return (
        Table(("id", "source", "term", "meaning", "by", "on", "status"), tuple(rows)),
        Text(f"Admins can use {command} accept ID, remove ID and export."),
    )


async def _export(ctx: RunContext) -> tuple[Part, ...]:
    ctx.require_admin("export definitions and rules")
    visible = await _visible(ctx)
    holding = in_force(note for _, note in visible)
    found = [(access, note) for access, note in visible if note in holding]
    names, parts = await Directory.of(ctx), []
    for access in dict.fromkeys(access for access, _ in found):
        if path := context_path(ctx, access):
            notes = [(note, names.origin(note)) for owner, note in found if owner is access]
            await asyncio.to_thread(export_notes, path, notes)
            parts.append(Text(f"{path.name} now holds {counted(len(notes), 'entry')} from chat."))
    return tuple(parts) or (Text("Nothing was exported."),)
