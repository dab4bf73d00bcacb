"""`gaps`, and an admin's decisions on what it proposes."""

import re
import time
from datetime import datetime

from core.call import Call
from core.commands.naming import person
from core.commands.specialists import find_gaps
from core.errors import BadInput
from core.knowledge.proposing import offered
from core.knowledge.spaces import chosen_space, writable_space
from core.knowledge.store.decisions import Decision, decide, decisions_in, undo
from core.knowledge.store.entities import named
from core.reply import Part, Table, Text
from core.text import shorten

_DECISION = re.compile(r"(accept|reject|undo)\b(.*)", re.IGNORECASE | re.DOTALL)


async def gaps(call: Call, argument: str) -> tuple[Part, ...]:
    if argument.casefold() == "decisions":
        return await _listing(call)
    if not (found := _DECISION.fullmatch(argument)):
        return await find_gaps(call, argument)
    action, ids = found[1].casefold(), re.findall(r"\w+", found[2].casefold())
    call.require_admin(f"{action} a proposal")
    if call.request.source:
        raise BadInput("I never write to a source. Run the proposal's Cypher yourself.")
    if not ids:
        raise BadInput(f"Name the proposal: {call.command('gaps')} {action} ID.")
    space = writable_space(call)
    graph = call.services.knowledge.documents.graph
    earlier = {decision.id: decision for decision in await _decisions(call, space)}
    # All are looked up first, so that one mistyped id changes nothing.
    decisions = [await _decision(call, space, action, each, earlier) for each in dict.fromkeys(ids)]
    facts = await _as_text(call, space, decisions)
    if gone := [decision.id for decision in decisions if decision.id not in facts]:
        raise BadInput(f"Proposal {gone[0]} rests on a document that is no longer here.")
    for decision in decisions:
        await (undo if action == "undo" else decide)(graph, decision)
    done = {"accept": "Accepted", "reject": "Rejected", "undo": "Undone"}[action]
    lines = [f"{done}: {facts[decision.id]}" for decision in decisions]
    if action != "undo":
        command = call.command("gaps --shared" if "shared" in call.options else "gaps")
        lines.append(f"To take it back: {command} undo {' '.join(ids)}")
    return (Text("\n".join(lines)),)


async def _decisions(call: Call, space: str) -> list[Decision]:
    graph = call.services.knowledge.documents.graph
    return await decisions_in(graph, space) if await graph.is_set_up() else []


async def _decision(
    call: Call, space: str, action: str, proposal_id: str, earlier: dict[str, Decision]
) -> Decision:
    gaps, shown = call.command("gaps"), shorten(proposal_id, 20)
    if action == "undo":
        if proposal_id not in earlier:
            raise BadInput(f"There is no decision on {shown} here. {gaps} decisions lists them.")
        return earlier[proposal_id]
    accepted = action == "accept"
    if (before := earlier.get(proposal_id)) and before.accepted != accepted:
        raise BadInput(f"{shown} was decided the other way. First say {gaps} undo {shown}.")
    if (fact := await offered(call, space, proposal_id)) is None:
        raise BadInput(f"There is no proposal {shown} here. {gaps} makes them anew.")
    return before or Decision(proposal_id, *fact, accepted, call.request.user, time.time())


async def _as_text(call: Call, space: str, decisions: list[Decision]) -> dict[str, str]:
    """By id, for those whose entities a document still names."""
    library = call.services.knowledge.documents
    ends = sorted({end for decision in decisions for end in (decision.start, decision.end)})
    entities = await named(library.graph, await library.documents(space), ends)
    return {
        d.id: f"{entities[d.start].name} → {d.relation} → {entities[d.end].name}"
        for d in decisions
        if d.start in entities and d.end in entities
    }


async def _listing(call: Call) -> tuple[Part, ...]:
    space = chosen_space(call)
    decisions = await _decisions(call, space)
    facts = await _as_text(call, space, decisions)
    rows = tuple(
        (d.id, facts[d.id], "accepted" if d.accepted else "rejected", person(call, d.by), day)
        for d in decisions
        if d.id in facts
        for day in [datetime.fromtimestamp(d.at, call.timezone).date()]
    )
    if not rows:
        return (Text("No proposal has been accepted or rejected here."),)
    return (Table(("id", "proposal", "decision", "by", "on"), rows),)
