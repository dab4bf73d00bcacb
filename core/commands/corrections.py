"""`verify queue`, `verify accept` and `verify dismiss`: the corrections that thumbs down left."""

from core.call import Call
from core.commands.naming import person
from core.errors import BadInput
from core.reply import Part, Table, Text
from core.text import shorten
from memory.records import Correction


async def queue(call: Call) -> tuple[Part, ...]:
    waiting = await _visible(call)
    if not waiting:
        return (Text("No correction is waiting."),)
    rows = tuple((c.id, c.run_id, c.question, c.query, c.note, person(call, c.by)) for c in waiting)
    verify = call.command("verify")
    return (
        Table(("id", "run", "question", "query", "note", "by"), rows),
        Text(
            f"{verify} accept ID runs its query and keeps it. You can add “as WORDING”, or a query "
            f"of your own. {verify} dismiss ID drops it."
        ),
    )


async def correction_called(call: Call, correction_id: str) -> Correction:
    for correction in await _visible(call, only=correction_id.casefold()):
        return correction
    raise BadInput(f"No correction has that id. {call.command('verify queue')} lists them.")


async def dismiss(call: Call, correction_id: str) -> tuple[Part, ...]:
    correction = await correction_called(call, correction_id)
    await call.services.corrections.remove(correction.id)
    return (Text(f"I dropped the correction to “{shorten(correction.question, 200)}”."),)


async def _visible(call: Call, only: str | None = None) -> list[Correction]:
    """Someone typed these for an admin alone, so a reply that holds one is private."""
    found = []
    for correction in await call.services.corrections.waiting():
        source = correction.source
        is_open = source in call.clearances or source not in call.services.sources
        if is_open and call.request.reaches(correction.channel) and only in (None, correction.id):
            found.append(correction)
            call.trace.private = not call.request.direct
    return found
