"""`verify`: keep an answer as a verified question, and ask before guessing or replacing."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime

from core.agent.graph import run_graph
from core.agent.state import State
from core.commands.runs import visible_run
from core.commands.verify_lists import (
    correction_called,
    dismiss,
    export_kept,
    list_kept,
    queue,
    remove_kept,
)
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import find_verified
from core.grounding.wording import COMPLAINT, check_fit_to_keep, plain
from core.models.extraction import find_query, unfenced
from core.sources.quoting import with_literals
from core.types.errors import BadInput
from core.types.reply import Chart, Choices, Network, Notice, Part, Query, Text
from memory.records import Origin, Run, SavedQuestion

_QUESTIONS = ("ask", "query", "own query", "search", "report", "ingest")
_LOOKING_AROUND = ("chat", "help", "runs", "schema", "sources", "verify", "unknown")

_ARGUMENT = re.compile(
    r"(?:(?P<run>[0-9a-f]{12})\b\s*)?"
    # The wording ends where a query starts: in backticks, on a new line, or with its keywords.
    r"(?:as\s+(?P<wording>[^\n]+?)(?:\s*(?=```|\n|\Z)|\s+(?=`?"
    r"(?:(?-i:SELECT)\s|select\s[^`]*\sfrom\s(?![^`]*```)|with\s+\w+\s+as\s*\(|match\s*\()"
    r")))?(?P<query>.*)",
    re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Wording:
    """The words under which a query would be kept. Empty if the run had none."""

    text: str
    doubt: str = ""
    """Why an admin has to confirm them."""


async def last_asked(ctx: RunContext) -> tuple[Run | None, str]:
    """The last question or query here, answered or not, and why it may not be the one meant."""
    doubt = ""
    for run in await recent_runs(ctx):
        if run.intent in _QUESTIONS or (run.intent == "verify" and run.queries):
            if ctx.request.thread not in (None, run.thread):
                doubt = "That answer is from another thread."
            return run, doubt
        if run.intent not in _LOOKING_AROUND:
            doubt = "That is not the last reply here."
    return None, ""


async def recent_runs(ctx: RunContext) -> list[Run]:
    """This thread's runs or, if it has none, the channel's. Newest first."""
    request = ctx.request
    runs = [run async for run in ctx.services.runs.newest(request.channel)]
    if not request.direct:
        # A run that was answered privately is listed under its asker.
        own = ctx.services.runs.newest(request.user)
        runs += [run async for run in own if run.channel == request.channel]
    runs.sort(key=lambda run: run.at, reverse=True)
    return [run for run in runs if run.thread == request.thread] or runs


def wording_of(run: Run) -> Wording:
    if run.origin is None:
        text = "" if run.question.startswith("/") else run.question
        return Wording(text, "That question was not put to a database.")
    questions = run.origin.questions
    asked = next((each for each in questions if not COMPLAINT.match(each)), "")
    if not asked or find_query(asked) == asked.strip("` \n"):
        return Wording("")
    if asked != questions[0]:
        return Wording(asked, f"I took “{questions[0]}” as a correction of the question before it.")
    if run.intent == "verify":
        return Wording(asked, "I took the wording from the last time that you used verify.")
    if len(questions) > 1:
        # No list of words tells a follow-up from a new question, so a person decides.
        return Wording(
            asked, f"It was asked after “{questions[1]}”, so its words may mean less on their own."
        )
    return Wording(asked)


@dataclass(frozen=True)
class VerifyProposal:
    """A wording and a query that are to be kept together."""

    wording: Wording
    query: str
    source: str | None
    asked: str = ""
    """The words in which it was first asked, and perhaps scheduled."""
    confirmed_as_of: datetime | None = None
    """When the admin was shown it, if they have since said yes."""


async def verify(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    ctx.require_admin("verify questions")
    match argument.casefold().split():
        case ["list"]:
            return await list_kept(ctx)
        case ["export"]:
            return await export_kept(ctx)
        case ["remove", *ids]:
            return await remove_kept(ctx, "".join(ids))
        case ["queue"]:
            return await queue(ctx)
        case ["dismiss", correction_id]:
            return await dismiss(ctx, correction_id)
        case ["accept", correction_id, *_]:
            return await _accept(ctx, correction_id, "".join(argument.split(maxsplit=2)[2:]))
        case ["accept"] | ["dismiss", *_]:
            raise BadInput(f"Give one correction's id. {ctx.command('verify queue')} lists them.")
        case ["yes", *ids]:
            return await _confirm(ctx, "".join(ids))
        case ["no", *_]:
            return (Text("I changed nothing."),)
        case _:
            return await _from_answer(ctx, argument)


async def own_last_run(ctx: RunContext) -> Run | None:
    """The asker's last run here, which a plain "yes" or "no" answers."""
    return next((run for run in await recent_runs(ctx) if run.user == ctx.request.user), None)


def is_proposal(run: Run) -> bool:
    return run.intent == "verify" and run.outcome == "asked back"


def _read(argument: str) -> tuple[str, str, str]:
    """The run's id, the wording and the query. Each may be empty."""
    given = _ARGUMENT.fullmatch(argument)
    assert given is not None, "every part of the pattern is optional"
    wording = (given["wording"] or "").strip('"“” ')
    return given["run"] or "", wording, unfenced(given["query"].strip())


async def _from_answer(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    run_id, words, query = _read(argument)
    if words and query and not run_id:
        return await _offer(ctx, VerifyProposal(Wording(words), query, None), "verify")
    doubt, again = "", f"verify {run_id}".strip()
    if not run_id:
        last, doubt = await last_asked(ctx)
        if last is None:
            raise BadInput(
                "There is no answer here to verify. Ask the question first, name a run, or "
                f"write {ctx.command('verify')} as WORDING ```query```."
            )
        run_id = last.id
    run = await visible_run(ctx, run_id)
    used = [record for record in run.queries if record.used]
    if not query:
        if len(used) != 1:
            raise BadInput(
                f"Run {run.id} was not answered by one query, so I kept nothing. "
                f"Give the right one: {ctx.command('verify')} {run.id} ```query```."
            )
        query = ctx.access_to(used[0].source).standing_alone(used[0])
    asked = wording_of(run)
    wording = Wording(words, doubt) if words else Wording(asked.text, doubt or asked.doubt)
    source = (used or run.queries)[-1].source if run.queries else None
    return await _offer(ctx, VerifyProposal(wording, query, source, asked.text), again)


async def _accept(ctx: RunContext, correction_id: str, changes: str) -> tuple[Part, ...]:
    correction = await correction_called(ctx, correction_id)
    _, words, query = _read(changes)
    if not (query := query or correction.query):
        raise BadInput(
            f"That correction has no query. Add one: {ctx.command('verify')} accept "
            f"{correction.id} ```query```"
        )
    if run := await ctx.services.runs.get(correction.run_id):
        asked = wording_of(run)
    else:
        asked = Wording(correction.question, "I no longer know what was asked before it.")
    proposal = VerifyProposal(
        Wording(words) if words else asked, query, correction.source, asked.text
    )
    parts = await _offer(ctx, proposal, f"verify accept {correction.id}")
    if ctx.trace.outcome == "answered":
        await ctx.services.corrections.remove(correction.id)
    return parts


async def _confirm(ctx: RunContext, run_id: str) -> tuple[Part, ...]:
    """The record of the run that asked holds the proposal, so a yes keeps just what was shown."""
    if not run_id and (last := await own_last_run(ctx)) and is_proposal(last):
        run_id = last.id
    run = await visible_run(ctx, run_id) if run_id else None
    if run is None or run.origin is None or not is_proposal(run):
        raise BadInput(f"Nothing is waiting for a yes. Start with {ctx.command('verify')}.")
    record = run.queries[-1]
    ctx.request = replace(ctx.request, source=record.source)
    proposal = VerifyProposal(
        Wording(run.origin.subject), record.text, record.source, confirmed_as_of=run.at
    )
    parts = await _offer(ctx, proposal, f"verify {run.id}")
    accepted = re.search(r"\baccept\s+(\w+)", run.question.casefold())
    if accepted and ctx.trace.outcome == "answered":
        await ctx.services.corrections.remove(accepted[1])
    return parts


async def _offer(ctx: RunContext, proposal: VerifyProposal, again: str) -> tuple[Part, ...]:
    """Keep it, or ask first. `again` is the command that leads to the same run or correction."""
    question = " ".join(proposal.wording.text.split())
    shown = await _show(ctx, proposal, question)
    record = ctx.trace.attempts[-1].query
    check_fit_to_keep(question, record.text, ctx.command(again), ctx.trace.at.date())
    access = ctx.access_to(record.source)
    kept = SavedQuestion(
        id=hashlib.sha256(f"{record.source}/{plain(question)}".encode()).hexdigest()[:8],
        question=question,
        query=record.text,
        by=ctx.request.user,
        at=ctx.trace.at,
    )
    replaced = await _replaced(ctx, access, kept, proposal.confirmed_as_of)
    if replaced or proposal.wording.doubt:
        ctx.trace.outcome = "asked back"
        doubt = f"{proposal.wording.doubt} For other words: {ctx.command(again)} as WORDING"
        return (
            Text(f"I have kept nothing yet. I would answer “{question}” like this:"),
            *shown,
            *([Notice(doubt, "warning")] if proposal.wording.doubt else []),
            *replaced,
            Choices("Shall I replace it?" if replaced else "Shall I keep it?", ("yes", "no")),
        )
    await ctx.services.saved_questions.keep(ctx.access_to(record.source).kept_as, kept)
    undo = ctx.command(f"verify remove {kept.id}")
    wordings = {plain(question), plain(proposal.asked or question)}
    return (
        Text(f"“{question}” is now verified on {record.source}."),
        Notice(f"Anyone who may run its query can be offered this wording. To undo it: {undo}"),
        *await _left_behind(ctx, record.source, wordings, record.text),
        *shown,
    )


async def _show(ctx: RunContext, proposal: VerifyProposal, question: str) -> list[Part]:
    """Running it shows the admin what they vouch for, with any warnings, under today's rules."""
    ctx.request = replace(ctx.request, source=ctx.request.source or proposal.source)
    ctx.listener, query = None, proposal.query
    try:
        state = State(question=query, own_query=query)
        _, *answer = await run_graph(ctx, state)
    finally:
        # Also after a failure, so that the next `verify` goes on from this one.
        ctx.trace.intent = "verify"
        questions = (question,) if question else ()
        ctx.trace.origin = Origin(subject=question, at=ctx.trace.at, questions=questions)
    return [part for part in answer if not isinstance(part, Chart | Network)]


async def _replaced(
    ctx: RunContext, access: SourceAccess, new: SavedQuestion, confirmed_as_of: datetime | None
) -> list[Part]:
    """The other query that these words run now, unless the admin has agreed to replace it."""
    held = await ctx.services.saved_questions.of(access.kept_as)
    old = next((kept for kept in held if kept.id == new.id), None)
    if confirmed_as_of and (old is None or old.at < confirmed_as_of):
        return []
    if old:
        query = old.query
    elif match := await find_verified(ctx, new.question, [access]):
        query = with_literals(match.query, match.parameters, access.source.dialect)
    else:
        return []
    if query.strip() == new.query.strip():
        return []
    said = f"“{new.question}” is already verified, with another query"
    if await access.denies(query) or not (
        ctx.audience.is_private or await access.suits_channel(query)
    ):
        return [Notice(f"{said}, which I may not show here.", "warning")]
    return [Notice(f"{said}:", "warning"), Query(query, access.language, access.name)]


async def _left_behind(ctx: RunContext, source: str, wordings: set[str], query: str) -> list[Part]:
    """A schedule keeps the query that its owner saw, so a correction does not reach it."""
    ids = [
        schedule.id
        for entry in (await ctx.services.schedules.entries()).values()
        if ctx.reaches((schedule := entry.schedule).channel)
        and schedule.source == source
        and plain(schedule.subject) in wordings
        and schedule.query.split() not in ([], query.split())
    ]
    if not ids:
        return []
    warning = (
        f"This question is still scheduled with another query, as {', '.join(ids)}. "
        f"Use {ctx.command('schedule delete')} ID, and schedule it again in that channel."
    )
    return [Notice(warning, "warning")]
