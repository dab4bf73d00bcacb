"""Thumbs up and down. A thumb down waits for an admin, and changes no answer until then."""

import hashlib
import re

from core.analysis.extraction import find_query, unfenced
from core.call import Call
from core.errors import BadInput, QueryError, Refused
from core.reply import Notice, Part, Text
from memory.records import Correction, Run
from memory.store import key

_MOST_WAITING = 500


async def thumb_up(call: Call, run: Run, _: str) -> tuple[Part, ...]:
    await _count_once(call, run, "good")
    can_verify = run.intent == "query" and not run.verified
    if can_verify and call.services.access.is_admin(call.request):
        return (Text(f"Thanks. To keep it as verified: {call.command('verify')} {run.id}"),)
    return (Text("Thanks."),)


async def thumb_down(call: Call, run: Run, text: str) -> tuple[Part, ...]:
    request, corrections = call.request, call.services.corrections
    if len(text) > call.services.limits.message_characters:
        raise BadInput("That correction is too long (limits.message_characters).")
    await _count_once(call, run, "bad")
    source = run.queries[-1].source if run.queries else None
    typed = find_query(text) or ""
    query = unfenced(typed)
    if len(await corrections.waiting()) >= _MOST_WAITING:
        raise Refused(
            f"{_MOST_WAITING} corrections are waiting, so I cannot take this one. "
            f"Ask an admin to work through {call.command('verify queue')}."
        )
    await corrections.add(
        Correction(
            id=hashlib.sha256(f"{run.id} {request.user}".encode()).hexdigest()[:6],
            run_id=run.id,
            question=run.question,
            source=source,
            query=query,
            note=_without(typed, text),
            by=request.user,
            channel=request.user if call.trace.private else request.channel,
            at=call.trace.at,
        )
    )
    thanks = Text(
        f"Thanks. It waits for an admin, who finds it with {call.command('verify queue')}."
    )
    if query and source:
        clearance = call.clearance_for(source)
        try:
            await clearance.source.vet(query, clearance.asker)
        except (Refused, QueryError) as error:
            return thanks, Notice(f"Your query cannot run as it stands. {error}", "warning")
    return (thanks,)


def _without(query: str, text: str) -> str:
    """What the person said around their query, such as why it is the right one."""
    if not query:
        return text
    around = re.split(rf"(?:```\w*\s*|`)?{re.escape(query)}(?:\s*```|`)?", text, maxsplit=1)
    return " ".join(part.strip() for part in around).strip()


async def _count_once(call: Call, run: Run, verdict: str) -> None:
    seconds = call.services.limits.run_days * 24 * 3600
    if await call.services.store.count(key(verdict, run.id, call.request.user), seconds) == 1:
        await call.services.usage.add({verdict: 1})
