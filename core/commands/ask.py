"""The commands that go through the agent's graph."""

import re
from dataclasses import replace

from core.agent.graph import final_state, run_graph
from core.agent.specialists.versions import is_offer_to_replace
from core.agent.state import NoteProposal, Proposal, ScheduleProposal, State
from core.agent.tasks import Specialist, Task
from core.commands.catalog import Handler
from core.commands.corrections import proposals_from_correction
from core.commands.parsing import parse
from core.commands.remember import LONGEST_NOTE, note_proposal_parts, source_for_note
from core.commands.schedule.creation import own_query
from core.commands.schedule.proposal import propose
from core.commands.schedule.query import PRIVATE
from core.commands.verify import is_proposal, own_last_run, verify
from core.context.run import RunContext
from core.grounding.taught import is_instruction, read_teaching
from core.models.extraction import unfenced
from core.types.errors import AccessDenied
from core.types.reply import Choices, Part, Text
from memory.records import Run

_REMEMBER = re.compile(r"(?:please,? )?remember\b(?![,:]? (?:this|the following)\b)", re.IGNORECASE)
_ALERT_IF_UNUSUAL = re.compile(
    r"(?:please,? )?(?:(?:alert|tell|warn|notify|ping) (?:me|us)|let (?:me|us) know) "
    r"(?:if|when(?:ever)?) "
    r"(.*\b(?:unusual|abnormal|anomal|unexpected).*)",
    re.IGNORECASE,
)
_LAST_ANSWER = re.compile(
    r"(?:it|they|(?:th(?:is|at|ese|ose))(?: (?:one|number|figure)s?)?)"
    r"(?:'s|’s| (?:ever )?(?:is|are|gets?|goes|go|looks?|seems?|becomes?|(?:drop|fall|dip|rise"
    r"|jump|spike|change|move)s?))\b",
    re.IGNORECASE,
)
_NOTHING_DONE = (Text("I scheduled nothing."),)


async def ask(ctx: RunContext, question: str) -> tuple[Part, ...]:
    word = re.sub(r",? (?:please|thanks|thank you)$", "", question.casefold().rstrip(" .!"))
    is_reply = word in ("yes", "no") and not ctx.request.attachments
    if is_reply and (parts := await _decide(ctx, word)) is not None:
        return parts
    if _is_teaching(ctx, question):
        ctx.require_person()
        ctx.trace.intent = "remember"
        access = await source_for_note(ctx, question)
        return await note_proposal_parts(ctx, access, *read_teaching(question))
    if (asked := _ALERT_IF_UNUSUAL.fullmatch(question)) and not ctx.request.attachments:
        ctx.require_person()
        what = asked[1].rstrip(".?! ")
        if _LAST_ANSWER.match(what):
            return await propose(ctx, ScheduleProposal("watch", f"unusual {what}", ""))
        return await propose(ctx, ScheduleProposal("watch", "unusual", what))
    state = await final_state(ctx, State(question=question))
    if isinstance(state.remark, Proposal):
        ctx.require_person()
    match state.remark:
        case ScheduleProposal():
            return await propose(ctx, state.remark)
        case NoteProposal(source, term, text):
            ctx.trace.intent, ctx.trace.origin = "remember", None
            ctx.audience.use_query(f"{term} {text}", channel_gets_same=True)
            if not ctx.audience.is_private:
                # It repeats nothing of the asker's view, and any admin must be able to accept it.
                ctx.trace.plan, ctx.trace.relevant, ctx.trace.scopes = [], [], {}
            return await note_proposal_parts(ctx, ctx.access_to(source), term, text)
    return (*state.parts, *await proposals_from_correction(ctx, state))


async def _decide(ctx: RunContext, word: str) -> tuple[Part, ...] | None:
    """None if the asker's last run left nothing to say yes or no to."""
    ctx.require_person()
    last = await own_last_run(ctx)
    if last and is_proposal(last):
        ctx.trace.intent = "verify"
        return await verify(ctx, word)
    if last and last.intent == "proposal" and last.choices:
        return await _confirm(ctx, last) if word == "yes" else _NOTHING_DONE
    if last and is_offer_to_replace(last.choices):
        return await _replace(ctx, last) if word == "yes" else (Text("I removed nothing."),)
    return None


def _is_teaching(ctx: RunContext, message: str) -> bool:
    """A long text is a document. Other wordings are left to the model, if there is one."""
    if not (_REMEMBER.match(message) and ctx.usable_sources) or ctx.request.attachments:
        return False
    is_note = len(message) <= LONGEST_NOTE and "\n\n" not in message and not message.endswith("?")
    term, text = read_teaching(message)
    return is_note and bool(term or is_instruction(text) or ctx.services.model is None)


async def _replace(ctx: RunContext, offer: Run) -> tuple[Part, ...]:
    # With no run in this thread, the last run is another thread's, which this is no answer to.
    if len(offer.choices) > 1 or ctx.request.thread not in (None, offer.thread):
        return (Choices("Which shall I remove?", offer.choices),)
    return await _confirm(ctx, offer)


async def _confirm(ctx: RunContext, proposal: Run) -> tuple[Part, ...]:
    if proposal.private:
        raise AccessDenied(PRIVATE)
    text = "/" + proposal.choices[0].removeprefix(ctx.request.command_prefix)
    command, argument, options = parse(replace(ctx, request=replace(ctx.request, text=text)))
    ctx.request, ctx.trace.intent = replace(ctx.request, options=options), command.name
    return await command.handler(ctx, argument)


async def query(ctx: RunContext, text: str) -> tuple[Part, ...]:
    return await run_graph(ctx, State(question=text, own_query=unfenced(text)))


async def why(ctx: RunContext, text: str) -> tuple[Part, ...]:
    query = own_query(text)
    question = query or (text if text.casefold().startswith("why") else f"Why {text}".strip())
    return await run_graph(ctx, State(question=question, own_query=query, purpose="why"))


def _handing_to(specialist: Specialist) -> Handler:
    async def handle(ctx: RunContext, text: str) -> tuple[Part, ...]:
        tasks = [Task(specialist, text)]
        if specialist == "searcher" and ctx.request.attachments:
            tasks.insert(0, Task("ingestion", ""))
        return await run_graph(ctx, State(question=text, tasks=tasks))

    return handle


ingest = _handing_to("ingestion")

search = _handing_to("searcher")

validate = _handing_to("validator")

find_gaps = _handing_to("gap_finder")

health = _handing_to("monitor")

report = _handing_to("synthesis")
