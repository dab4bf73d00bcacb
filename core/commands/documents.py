"""`docs` and `gaps`: manage the documents, and decide on proposed relations."""

import re
import time
from datetime import datetime
from pathlib import PurePosixPath

from core.agent.specialists.ingestion import contents
from core.commands.ask import find_gaps
from core.context.directory import Directory
from core.context.documents import SHARED, chosen_space, readable_spaces, writable_space
from core.context.run import RunContext
from core.documents.library import document_id
from core.documents.store.documents import Document
from core.documents.store.entities import Decision, decide, decisions_in, named, undo
from core.reports.missing_relations import offered
from core.types.errors import BadInput
from core.types.reply import Part, Table, Text
from core.types.text import bare, closest, counted, fold, shorten

_DECISION = re.compile(r"(accept|reject|undo)\b(.*)", re.IGNORECASE | re.DOTALL)


async def docs(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    action, _, name = argument.partition(" ")
    match action.casefold():
        case "" | "list" if not name:
            return await _listing(ctx)
        case "remove" | "delete" if name:
            return await _remove(ctx, name.strip(" \"'`“”"))
        case "reindex" if not name:
            ctx.require_person()
            ctx.require_admin("embed the documents again")
            count = await ctx.services.knowledge.documents.reindex(ctx.progress)
            done = f"I embedded {counted(count, 'document')}. " if count else ""
            return (Text(f"{done}Every document has vectors of the current model."),)
    docs = ctx.command("docs")
    raise BadInput(f"Write {docs}, {docs} remove NAME or {docs} reindex.")


async def _listing(ctx: RunContext) -> tuple[Part, ...]:
    spaces = [chosen_space(ctx)] if "shared" in ctx.options else readable_spaces(ctx)
    documents = await ctx.services.knowledge.documents.documents(*spaces)
    if not documents:
        return (Text(f"There are no documents here yet. Add one with {ctx.command('ingest')}."),)
    rows = tuple(
        (
            document.short_id,
            _title(document),
            document.passages,
            document.facts,
            datetime.fromtimestamp(document.at, ctx.timezone).date(),
        )
        for document in reversed(documents)
    )
    return (Table(("id", "document", "passages", "facts", "added"), rows),)


def _title(document: Document) -> str:
    marks = ["shared"] * (document.space == SHARED) + ["generated"] * (document.kind == "generated")
    return f"{document.name} ({', '.join(marks)})" if marks else document.name


async def _remove(ctx: RunContext, name: str) -> tuple[Part, ...]:
    library, space = ctx.services.knowledge.documents, writable_space(ctx)
    documents = await library.documents(space)
    matches = _called(name, documents)
    if len(matches) > 1:
        names = shorten(", ".join(document.name for document in matches), 300)
        raise BadInput(f"{counted(len(matches), 'document')} fit: {names}. Give the whole name.")
    if not matches:
        if SHARED in readable_spaces(ctx) and _called(name, await library.documents(SHARED)):
            raise BadInput(f"It is shared. An admin can use {ctx.command('docs')} --shared remove.")
        nearest = closest(name[:200], [document.name for document in documents])
        advice = f"Did you mean {nearest[0]}?" if nearest else f"{ctx.command('docs')} lists them."
        raise BadInput(f"There is no document {shorten(name, 80)} here. {advice}")
    (document,) = matches
    await library.remove(document)
    held = contents(document.passages, document.entities, document.facts)
    return (Text(f"Removed {document.name}: {held}."),)


def _called(name: str, documents: list[Document]) -> list[Document]:
    exact = [d for d in documents if d.id == document_id(d.space, name)]
    fitting = exact or [
        d
        for d in documents
        if fold(name) in (d.short_id, fold(PurePosixPath(d.name).stem))
        or f"/{fold(d.name)}".endswith(f"/{fold(name)}")
        or (d.path and f"/{d.path}".endswith(f"/{name.removeprefix('./')}"))
    ]
    return fitting or [d for d in documents if bare(PurePosixPath(d.name).stem) == bare(name) != ""]


async def gaps(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    if argument.casefold() == "decisions":
        return await _list_decisions(ctx)
    if not (found := _DECISION.fullmatch(argument)):
        return await find_gaps(ctx, argument)
    action, ids = found[1].casefold(), re.findall(r"\w+", found[2].casefold())
    ctx.require_admin(f"{action} a proposal")
    if ctx.request.source:
        raise BadInput("I never write to a source. Run the proposal's Cypher yourself.")
    if not ids:
        raise BadInput(f"Name the proposal: {ctx.command('gaps')} {action} ID.")
    space = writable_space(ctx)
    graph = ctx.services.knowledge.documents.graph
    earlier = {decision.id: decision for decision in await _decisions(ctx, space)}
    # All are looked up first, so that one mistyped id changes nothing.
    decisions = [await _decision(ctx, space, action, each, earlier) for each in dict.fromkeys(ids)]
    facts = await _as_text(ctx, space, decisions)
    if gone := [decision.id for decision in decisions if decision.id not in facts]:
        raise BadInput(f"Proposal {gone[0]} rests on a document that is no longer here.")
    for decision in decisions:
        await (undo if action == "undo" else decide)(graph, decision)
    done = {"accept": "Accepted", "reject": "Rejected", "undo": "Undone"}[action]
    lines = [f"{done}: {facts[decision.id]}" for decision in decisions]
    if action != "undo":
        command = ctx.command("gaps --shared" if "shared" in ctx.options else "gaps")
        lines.append(f"To take it back: {command} undo {' '.join(ids)}")
    return (Text("\n".join(lines)),)


async def _decisions(ctx: RunContext, space: str) -> list[Decision]:
    graph = ctx.services.knowledge.documents.graph
    return await decisions_in(graph, space) if await graph.is_set_up() else []


async def _decision(
    ctx: RunContext, space: str, action: str, proposal_id: str, earlier: dict[str, Decision]
) -> Decision:
    gaps, shown = ctx.command("gaps"), shorten(proposal_id, 20)
    if action == "undo":
        if proposal_id not in earlier:
            raise BadInput(f"There is no decision on {shown} here. {gaps} decisions lists them.")
        return earlier[proposal_id]
    accepted = action == "accept"
    if (before := earlier.get(proposal_id)) and before.accepted != accepted:
        raise BadInput(f"{shown} was decided the other way. First say {gaps} undo {shown}.")
    if (fact := await offered(ctx, space, proposal_id)) is None:
        raise BadInput(f"There is no proposal {shown} here. {gaps} makes them anew.")
    return before or Decision(proposal_id, *fact, accepted, ctx.request.user, time.time())


async def _as_text(ctx: RunContext, space: str, decisions: list[Decision]) -> dict[str, str]:
    """By id, for those whose entities a document still names."""
    library = ctx.services.knowledge.documents
    ends = sorted({end for decision in decisions for end in (decision.start, decision.end)})
    entities = await named(library.graph, await library.documents(space), ends)
    return {
        d.id: f"{entities[d.start].name} → {d.relation} → {entities[d.end].name}"
        for d in decisions
        if d.start in entities and d.end in entities
    }


async def _list_decisions(ctx: RunContext) -> tuple[Part, ...]:
    space = chosen_space(ctx)
    decisions = await _decisions(ctx, space)
    facts = await _as_text(ctx, space, decisions)
    names = await Directory.of(ctx)
    rows = tuple(
        (d.id, facts[d.id], "accepted" if d.accepted else "rejected", names.person(d.by), day)
        for d in decisions
        if d.id in facts
        for day in [datetime.fromtimestamp(d.at, ctx.timezone).date()]
    )
    if not rows:
        return (Text("No proposal has been accepted or rejected here."),)
    return (Table(("id", "proposal", "decision", "by", "on"), rows),)
