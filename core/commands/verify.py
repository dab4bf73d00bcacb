"""`verify`: keep an answer as a verified question."""

import hashlib
import re
from dataclasses import replace

from core.analysis.extraction import unfenced
from core.analysis.keeping import check_fit_to_keep
from core.analysis.wording import plain
from core.call import Call
from core.commands.ask import query as run_query
from core.commands.corrections import correction_called, dismiss, queue
from core.commands.kept_questions import export_kept, list_kept, remove_kept
from core.commands.runs import visible_run
from core.errors import BadInput
from core.reply import Chart, Network, Notice, Part, Text
from memory.records import Correction, KeptQuestion, Origin, QueryRecord

_KEEP = re.compile(
    r"(?:(?P<run>[0-9a-f]{12})\b\s*)?(?:as\s+(?P<wording>[^\n]+?)\s*(?=```|\n|\Z))?(?P<query>.*)",
    re.DOTALL | re.IGNORECASE,
)


async def verify(call: Call, argument: str) -> tuple[Part, ...]:
    call.require_admin("verify questions")
    match argument.casefold().split():
        case ["list"]:
            return await list_kept(call)
        case ["export"]:
            return await export_kept(call)
        case ["remove", *ids]:
            return await remove_kept(call, "".join(ids))
        case ["queue"]:
            return await queue(call)
        case ["dismiss", correction_id]:
            return await dismiss(call, correction_id)
        case ["accept", correction_id, *_]:
            return await _accept(call, correction_id, "".join(argument.split(maxsplit=2)[2:]))
        case ["accept"] | ["dismiss", *_]:
            raise BadInput(f"Give one correction's id. {call.command('verify queue')} lists them.")
        case _:
            return await _keep(call, argument)


async def _accept(call: Call, correction_id: str, changes: str) -> tuple[Part, ...]:
    correction = await correction_called(call, correction_id)
    given = _KEEP.fullmatch(changes)
    assert given is not None, "every part of the pattern is optional"
    if not (query := unfenced(given["query"].strip()) or correction.query):
        raise BadInput(
            f"That correction has no query. Add one: {call.command('verify')} accept "
            f"{correction.id} ```query```"
        )
    is_private = call.trace.private and correction.channel != call.request.channel
    call.request = replace(call.request, source=call.request.source or correction.source)
    call.listener, wording = None, " ".join((given["wording"] or correction.question).split())
    try:
        parts = await _keep(call, f"as {wording}\n{query}", correction)
    finally:
        call.trace.private |= is_private
    await call.services.corrections.remove(correction.id)
    return parts


async def _keep(
    call: Call, argument: str, correction: Correction | None = None
) -> tuple[Part, ...]:
    given = _KEEP.fullmatch(argument)
    assert given is not None, "every part of the pattern is optional"
    text = unfenced(given["query"].strip())
    question, record = given["wording"], None
    asked = correction.question if correction else question
    if given["run"] or not (question and text):
        asked, record = await _answer_meant(call, given["run"], corrected=bool(text))
        question = question or asked
    question = question.strip('"“” ')
    if record is not None:
        call.request = replace(call.request, source=call.request.source or record.source)
        (clearance,) = call.candidates()
        text = text or clearance.standing_alone(record)
    # Advice to try again must lead to the same correction or run, and not to the last answer.
    meant = f"accept {correction.id}" if correction else given["run"] or ""
    check_fit_to_keep(question, text, call.command(f"verify {meant}".strip()), call.trace.at.date())

    # Running it shows the admin what they vouch for, with any warnings, under today's rules.
    _, *answer = await run_query(call, text)
    shown = [part for part in answer if not isinstance(part, Chart | Network)]
    call.trace.intent = "verify"
    call.trace.origin = Origin(subject=question, at=call.trace.at, questions=(question,))
    source = call.trace.attempts[-1].query.source
    kept = KeptQuestion(
        id=hashlib.sha256(f"{source}/{plain(question)}".encode()).hexdigest()[:8],
        question=question,
        query=text,
        by=call.request.user,
        at=call.trace.at,
    )
    await call.services.kept_questions.keep(source, kept)
    undo = call.command(f"verify remove {kept.id}")
    return (
        Text(f"“{question}” is now verified on {source}."),
        Notice(f"Anyone who may run its query can be offered this wording. To undo it: {undo}"),
        *await _left_behind(call, source, {plain(question), plain(asked)}, text),
        *shown,
    )


async def _left_behind(call: Call, source: str, wordings: set[str], query: str) -> list[Part]:
    """A schedule keeps the query that its owner saw, so a correction does not reach it."""
    ids = [
        schedule.id
        for entry in (await call.services.schedules.entries()).values()
        if call.request.reaches((schedule := entry.schedule).channel)
        and schedule.source == source
        and plain(schedule.subject) in wordings
        and schedule.query.split() not in ([], query.split())
    ]
    if not ids:
        return []
    warning = (
        f"This question is still scheduled with another query, as {', '.join(ids)}. "
        f"Use {call.command('schedule delete')} ID, and schedule it again in that channel."
    )
    return [Notice(warning, "warning")]


async def _answer_meant(
    call: Call, run_id: str | None, *, corrected: bool
) -> tuple[str, QueryRecord]:
    """The named run, or else the last question asked in this thread or channel."""
    request = call.request
    if run_id is None:
        async for run in call.services.runs.newest(request.channel):
            if run.intent == "query" and run.queries and request.thread in (None, run.thread):
                run_id = run.id
                break
        else:
            raise BadInput(
                "There is no answer here to verify. Ask the question first, name a run, or "
                f"write {call.command('verify')} as WORDING ```query```."
            )
    run = await visible_run(call, run_id)
    answering = [record for record in run.queries if record.used]
    if not run.queries or (not corrected and len(answering) != 1):
        raise BadInput(
            f"Run {run.id} was not answered by one query. "
            f"Give the right one: {call.command('verify')} {run.id} ```query```."
        )
    return run.question, (answering or run.queries)[-1]
