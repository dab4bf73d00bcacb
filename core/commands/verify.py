"""`verify`: keep an answer as a verified question, and ask before guessing or replacing."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime

from core.agent.graph import run_graph
from core.agent.state import State
from core.analysis.extraction import unfenced
from core.analysis.keeping import check_fit_to_keep
from core.analysis.literals import with_literals
from core.analysis.verified import find_verified
from core.analysis.wording import plain
from core.call import Call
from core.catalog import Clearance
from core.commands.corrections import correction_called, dismiss, queue
from core.commands.kept_questions import export_kept, list_kept, remove_kept
from core.commands.runs import visible_run
from core.commands.verify_target import Wording, last_asked, recent_runs, wording_of
from core.errors import BadInput
from core.reply import Chart, Choices, Network, Notice, Part, Query, Text
from memory.records import KeptQuestion, Origin, Run

_ARGUMENT = re.compile(
    r"(?:(?P<run>[0-9a-f]{12})\b\s*)?"
    # The wording ends where a query starts: in backticks, on a new line, or with its keywords.
    r"(?:as\s+(?P<wording>[^\n]+?)(?:\s*(?=```|\n|\Z)|\s+(?=`?"
    r"(?:(?-i:SELECT)\s|select\s[^`]*\sfrom\s(?![^`]*```)|with\s+\w+\s+as\s*\(|match\s*\()"
    r")))?(?P<query>.*)",
    re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Proposal:
    """A wording and a query that are to be kept together."""

    wording: Wording
    query: str
    source: str | None
    asked: str = ""
    """The words in which it was first asked, and perhaps scheduled."""
    confirmed_as_of: datetime | None = None
    """When the admin was shown it, if they have since said yes."""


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
        case ["yes", *ids]:
            return await _confirm(call, "".join(ids))
        case ["no", *_]:
            return (Text("I changed nothing."),)
        case _:
            return await _from_answer(call, argument)


async def open_proposal(call: Call) -> Run | None:
    """The asker's last run here, if it asked them whether to verify something."""
    runs = await recent_runs(call)
    last = next((run for run in runs if run.user == call.request.user), None)
    return last if last and _is_proposal(last) else None


def _is_proposal(run: Run) -> bool:
    return run.intent == "verify" and run.outcome == "asked back"


def _read(argument: str) -> tuple[str, str, str]:
    """The run's id, the wording and the query. Each may be empty."""
    given = _ARGUMENT.fullmatch(argument)
    assert given is not None, "every part of the pattern is optional"
    wording = (given["wording"] or "").strip('"“” ')
    return given["run"] or "", wording, unfenced(given["query"].strip())


async def _from_answer(call: Call, argument: str) -> tuple[Part, ...]:
    run_id, words, query = _read(argument)
    if words and query and not run_id:
        return await _offer(call, Proposal(Wording(words), query, None), "verify")
    doubt, again = "", f"verify {run_id}".strip()
    if not run_id:
        last, doubt = await last_asked(call)
        if last is None:
            raise BadInput(
                "There is no answer here to verify. Ask the question first, name a run, or "
                f"write {call.command('verify')} as WORDING ```query```."
            )
        run_id = last.id
    run = await visible_run(call, run_id)
    used = [record for record in run.queries if record.used]
    if not query:
        if len(used) != 1:
            raise BadInput(
                f"Run {run.id} was not answered by one query, so I kept nothing. "
                f"Give the right one: {call.command('verify')} {run.id} ```query```."
            )
        query = call.clearance_for(used[0].source).standing_alone(used[0])
    asked = wording_of(run)
    wording = Wording(words, doubt) if words else Wording(asked.text, doubt or asked.doubt)
    source = (used or run.queries)[-1].source if run.queries else None
    return await _offer(call, Proposal(wording, query, source, asked.text), again)


async def _accept(call: Call, correction_id: str, changes: str) -> tuple[Part, ...]:
    correction = await correction_called(call, correction_id)
    _, words, query = _read(changes)
    if not (query := query or correction.query):
        raise BadInput(
            f"That correction has no query. Add one: {call.command('verify')} accept "
            f"{correction.id} ```query```"
        )
    if run := await call.services.runs.get(correction.run_id):
        asked = wording_of(run)
    else:
        asked = Wording(correction.question, "I no longer know what was asked before it.")
    call.trace.private &= correction.channel != call.request.channel
    proposal = Proposal(Wording(words) if words else asked, query, correction.source, asked.text)
    parts = await _offer(call, proposal, f"verify accept {correction.id}")
    if call.trace.outcome == "answered":
        await call.services.corrections.remove(correction.id)
    return parts


async def _confirm(call: Call, run_id: str) -> tuple[Part, ...]:
    """The record of the run that asked holds the proposal, so a yes keeps just what was shown."""
    if not run_id and (last := await open_proposal(call)):
        run_id = last.id
    run = await visible_run(call, run_id) if run_id else None
    if run is None or run.origin is None or not _is_proposal(run):
        raise BadInput(f"Nothing is waiting for a yes. Start with {call.command('verify')}.")
    record = run.queries[-1]
    call.request = replace(call.request, source=record.source)
    proposal = Proposal(
        Wording(run.origin.subject), record.text, record.source, confirmed_as_of=run.at
    )
    parts = await _offer(call, proposal, f"verify {run.id}")
    accepted = re.search(r"\baccept\s+(\w+)", run.question.casefold())
    if accepted and call.trace.outcome == "answered":
        await call.services.corrections.remove(accepted[1])
    return parts


async def _offer(call: Call, proposal: Proposal, again: str) -> tuple[Part, ...]:
    """Keep it, or ask first. `again` is the command that leads to the same run or correction."""
    question = " ".join(proposal.wording.text.split())
    shown = await _show(call, proposal, question)
    record = call.trace.attempts[-1].query
    check_fit_to_keep(question, record.text, call.command(again), call.trace.at.date())
    clearance = call.clearance_for(record.source)
    kept = KeptQuestion(
        id=hashlib.sha256(f"{record.source}/{plain(question)}".encode()).hexdigest()[:8],
        question=question,
        query=record.text,
        by=call.request.user,
        at=call.trace.at,
    )
    replaced = await _replaced(call, clearance, kept, proposal.confirmed_as_of)
    if replaced or proposal.wording.doubt:
        call.trace.outcome = "asked back"
        doubt = f"{proposal.wording.doubt} For other words: {call.command(again)} as WORDING"
        return (
            Text(f"I have kept nothing yet. I would answer “{question}” like this:"),
            *shown,
            *([Notice(doubt, "warning")] if proposal.wording.doubt else []),
            *replaced,
            Choices("Shall I replace it?" if replaced else "Shall I keep it?", ("yes", "no")),
        )
    await call.services.kept_questions.keep(record.source, kept)
    undo = call.command(f"verify remove {kept.id}")
    wordings = {plain(question), plain(proposal.asked or question)}
    return (
        Text(f"“{question}” is now verified on {record.source}."),
        Notice(f"Anyone who may run its query can be offered this wording. To undo it: {undo}"),
        *await _left_behind(call, record.source, wordings, record.text),
        *shown,
    )


async def _show(call: Call, proposal: Proposal, question: str) -> list[Part]:
    """Running it shows the admin what they vouch for, with any warnings, under today's rules."""
    call.request = replace(call.request, source=call.request.source or proposal.source)
    call.listener, query = None, proposal.query
    try:
        state = State(question=query, own_query=query, beyond_room=call.trace.private)
        _, *answer = await run_graph(call, state)
    finally:
        # Also after a failure, so that the next `verify` goes on from this one.
        call.trace.intent = "verify"
        questions = (question,) if question else ()
        call.trace.origin = Origin(subject=question, at=call.trace.at, questions=questions)
    return [part for part in answer if not isinstance(part, Chart | Network)]


async def _replaced(
    call: Call, clearance: Clearance, new: KeptQuestion, confirmed_as_of: datetime | None
) -> list[Part]:
    """The other query that these words run now, unless the admin has agreed to replace it."""
    held = await call.services.kept_questions.of(clearance.name)
    old = next((kept for kept in held if kept.id == new.id), None)
    if confirmed_as_of and (old is None or old.at < confirmed_as_of):
        return []
    if old:
        query = old.query
    elif match := await find_verified(call, new.question, [clearance]):
        query = with_literals(match.query, match.parameters, clearance.source.dialect)
    else:
        return []
    if query.strip() == new.query.strip():
        return []
    said = f"“{new.question}” is already verified, with another query"
    if await clearance.denies(query) or not (
        call.trace.private or await clearance.suits_room(query)
    ):
        return [Notice(f"{said}, which I may not show here.", "warning")]
    return [Notice(f"{said}:", "warning"), Query(query, clearance.language, clearance.name)]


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
