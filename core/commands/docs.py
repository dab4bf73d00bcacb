"""`docs`: list, remove, embed again."""

from datetime import datetime
from difflib import get_close_matches
from pathlib import PurePosixPath

from core.call import Call
from core.errors import BadInput
from core.knowledge.ingestion import contents
from core.knowledge.library import document_id
from core.knowledge.spaces import SHARED, chosen_space, readable_spaces, writable_space
from core.knowledge.store.documents import Document
from core.reply import Part, Table, Text
from core.text import bare, counted, fold, shorten


async def docs(call: Call, argument: str) -> tuple[Part, ...]:
    action, _, name = argument.partition(" ")
    match action.casefold():
        case "" | "list" if not name:
            return await _listing(call)
        case "remove" | "delete" if name:
            return await _remove(call, name.strip(" \"'`“”"))
        case "reindex" if not name:
            call.require_admin("embed the documents again")
            count = await call.services.knowledge.documents.reindex(call.progress)
            done = f"I embedded {counted(count, 'document')}. " if count else ""
            return (Text(f"{done}Every document has vectors of the current model."),)
    docs = call.command("docs")
    raise BadInput(f"Write {docs}, {docs} remove NAME or {docs} reindex.")


async def _listing(call: Call) -> tuple[Part, ...]:
    spaces = [chosen_space(call)] if "shared" in call.options else readable_spaces(call)
    documents = await call.services.knowledge.documents.documents(*spaces)
    if not documents:
        return (Text(f"There are no documents here yet. Add one with {call.command('ingest')}."),)
    rows = tuple(
        (
            document.short_id,
            _title(document),
            document.passages,
            document.facts,
            datetime.fromtimestamp(document.at, call.timezone).date(),
        )
        for document in reversed(documents)
    )
    return (Table(("id", "document", "passages", "facts", "added"), rows),)


def _title(document: Document) -> str:
    marks = ["shared"] * (document.space == SHARED) + ["generated"] * (document.kind == "generated")
    return f"{document.name} ({', '.join(marks)})" if marks else document.name


async def _remove(call: Call, name: str) -> tuple[Part, ...]:
    library, space = call.services.knowledge.documents, writable_space(call)
    documents = await library.documents(space)
    matches = _called(name, documents)
    if len(matches) > 1:
        names = shorten(", ".join(document.name for document in matches), 300)
        raise BadInput(f"{counted(len(matches), 'document')} fit: {names}. Give the whole name.")
    if not matches:
        if SHARED in readable_spaces(call) and _called(name, await library.documents(SHARED)):
            raise BadInput(
                f"It is shared. An admin can use {call.command('docs')} --shared remove."
            )
        nearest = get_close_matches(name[:200], [document.name for document in documents], n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else f"{call.command('docs')} lists them."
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
