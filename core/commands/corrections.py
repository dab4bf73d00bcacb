"""Corrections from a thumb down or from a reply in the thread. They wait for an admin."""

import hashlib
import re

from core.agent.state import State
from core.commands.remember import note_proposal_parts
from core.context.run import RunContext
from core.grounding.taught import read_teaching
from core.grounding.wording import COMPLAINT
from core.types.errors import BadInput, Refused
from core.types.reply import Choices, Part
from core.types.text import shorten
from core.types.words import stems
from memory.records import Correction
from memory.store import StoreUnavailable

_MOST_WAITING = 500


async def queue_correction(
    ctx: RunContext, run_id: str, question: str, source: str | None, query: str, note: str
) -> Correction:
    request, corrections = ctx.request, ctx.services.corrections
    if len(await corrections.waiting()) >= _MOST_WAITING:
        raise Refused(
            f"{_MOST_WAITING} corrections are waiting, so I cannot take this one. "
            f"Ask an admin to work through {ctx.command('verify queue')}."
        )
    correction = Correction(
        id=hashlib.sha256(f"{run_id} {request.user}".encode()).hexdigest()[:6],
        run_id=run_id,
        question=question,
        source=source,
        query=query,
        note=note,
        by=request.user,
        channel=request.user if ctx.audience.is_private else request.channel,
        at=ctx.trace.at,
    )
    await corrections.add(correction)
    return correction


def definition_in(correction: str, question: str) -> tuple[str, str] | None:
    """As in "No, an active customer is one who has paid", if the question used that term."""
    for start in (0, *(found.end() for found in re.finditer(r"[,.:;!—–] *", correction[:80]))):
        term, meaning = read_teaching(correction[start:])
        if term and set(stems(term)) <= set(stems(question)):
            return term, meaning
    return None


async def proposals_from_correction(ctx: RunContext, state: State) -> tuple[Part, ...]:
    """For an answer to a message that corrects the one before it."""
    asked = [turn.question for turn in state.turns if not COMPLAINT.match(turn.question)]
    is_one_query = len(state.done) == 1 and state.done[0].draft.author == "model"
    if ctx.request.by_agent or not (
        COMPLAINT.match(state.question) and asked and is_one_query and state.done[0].result.rows
    ):
        return ()
    access, question = state.done[0].access, asked[-1]
    try:
        if definition := definition_in(state.question, question):
            return await note_proposal_parts(ctx, access, *definition)
        query = state.done[0].attempt.query.text
        correction = await queue_correction(
            ctx, ctx.trace.id, question, access.name, query, state.question
        )
    # The answer stands without it.
    except (Refused, BadInput, StoreUnavailable):
        return ()
    prompt = f"An admin can keep this as the verified answer to “{shorten(question, 150)}”:"
    return (Choices(prompt, (ctx.command(f"verify accept {correction.id}"),)),)
