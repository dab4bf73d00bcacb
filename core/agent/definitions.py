"""Which definitions an answer rests on: governed metrics, and what was taught in chat."""

import hashlib
import json
from contextlib import suppress

from core.context.directory import Directory
from core.context.run import RunContext
from core.grounding.taught import note_text
from core.tools.execution import Candidate
from core.types.reply import Notice
from core.types.words import is_ordinary, terms
from memory.store import StoreUnavailable, key

_KEPT_SECONDS = 400 * 24 * 3600


async def definition_notices(ctx: RunContext, candidate: Candidate) -> list[Notice]:
    return await _governed(ctx, candidate) or await _taught(ctx, candidate)


async def _governed(ctx: RunContext, candidate: Candidate) -> list[Notice]:
    """A verified question or a schedule keeps only its SQL, so the store notes its origin."""
    access, draft = candidate.access, candidate.draft
    grounder, compiled = access.configured.grounder, {m.name: m.summary for m in draft.metrics}
    if not grounder.layers.folder:
        return []
    place = key("governed", access.name, hashlib.sha256(draft.written.strip().encode()).hexdigest())
    with suppress(StoreUnavailable):
        compiled = compiled or json.loads(await ctx.services.store.get(place) or "{}")
        if compiled:
            await ctx.services.store.put(place, json.dumps(compiled), _KEPT_SECONDS)
    if not compiled:
        return []
    readers = ctx.readers_of(access)
    current = {metric.name: metric.summary for metric in await grounder.metrics(readers)}
    if any(current.get(name) != summary for name, summary in compiled.items()):
        ctx.trace.warn(
            "metric",
            "This query was compiled from a governed metric whose definition is no longer the "
            "same.",
        )
        return []
    return [Notice(f"Governed metric {summary}") for summary in compiled.values()]


async def _taught(ctx: RunContext, candidate: Candidate) -> list[Notice]:
    """Every rule goes to the model, so one is named only if the query shares a word with it."""
    in_query = terms(candidate.draft.written).keys()
    used = [
        note
        for note in ctx.trace.notes
        if note.source == candidate.access.name
        and (note.term or any(not is_ordinary(word) for word in terms(note.text).keys() & in_query))
    ]
    if not used or candidate.draft.author != "model":
        return []
    names = await Directory.of(ctx)
    return [Notice(f"Uses {note_text(note)} ({names.origin(note)})") for note in used]
