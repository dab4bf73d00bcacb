"""Taking in one document, and saying what became of it."""

import hashlib
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from core.call import Call
from core.knowledge.extraction import extract, passages_to_examine
from core.knowledge.library import Draft, document_id
from core.knowledge.passages import Passage, Reading
from core.knowledge.store.documents import Document, Kind
from core.text import counted, listed

# What browsers and people add to the name of a later copy.
_VERSION_MARKS = re.compile(
    r"(?: ?\(\d{1,3}\)|[ _.-]{1,3}(?:(?:v|rev)\d{1,3}|copy|draft|final|new|revised|signed|updated))"
    r"{1,4}$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Arrival:
    name: str
    read: Callable[[], Awaitable[Reading]]
    """Raises `BadInput` with the name and the cause."""
    kind: Kind = "document"
    path: str = ""
    queries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    document: Document
    is_new: bool
    summary: str
    cautions: tuple[str, ...] = ()
    replaces: bool = False


async def ingest(call: Call, space: str, arrival: Arrival, held: list[Document]) -> Outcome:
    """`held` are the documents in the space, which has been prepared."""
    library, name = call.services.knowledge.documents, arrival.name
    reading = await arrival.read()
    digest = _digest(reading)
    old = next((d for d in held if d.id == document_id(space, name)), None)
    if old and old.digest == digest and not await _can_be_completed(call, old):
        return Outcome(old, False, f"{name} is already here, unchanged.")
    if not old and (twin := next((d for d in held if d.digest == digest), None)):
        return Outcome(twin, False, f"{name} is already here, as {twin.name}.")

    extraction = await extract(call, reading.passages) if arrival.kind == "document" else None
    draft = Draft(
        space=space,
        name=name,
        digest=digest,
        by=call.request.user,
        kind=arrival.kind,
        path=arrival.path,
        queries=arrival.queries,
        passages=_titled(extraction.passages, name) if extraction else reading.passages,
        examined=extraction.examined if extraction else len(reading.passages),
    )
    if old and old.digest == digest and draft.examined < old.examined:
        return Outcome(old, False, f"{name} is already here, unchanged.")
    added = await library.add(draft, call.progress)
    cautions = [f"{name}: {omission}" for omission in reading.omissions]
    if extraction and extraction.left_out:
        cautions.append(extraction.left_out)
    if added.no_vectors:
        cautions.append(f"I indexed by words, and not by meaning. {added.no_vectors}")
    if old is None and arrival.kind == "document":
        cautions += _beside_other_versions(call, name, held)
    replaces = old is not None and old.digest != digest
    return Outcome(
        added.document, True, _summary(call, added.document, old), tuple(cautions), replaces
    )


def contents(passages: int, entities: int, facts: int) -> str:
    graph = f", {counted(entities, 'entity')}, {counted(facts, 'fact')}"
    return counted(passages, "passage") + (graph if entities else "")


def _beside_other_versions(call: Call, name: str, held: list[Document]) -> list[str]:
    """Only a person knows whether the new file takes their place, so none is removed."""
    others = [d.name for d in held if _unversioned(d.name) == _unversioned(name)]
    if not others:
        return []
    return [
        f"{name} is kept beside {listed(others, 3)}, and answers may quote either. "
        f"If it is a newer version: {call.command('docs remove')} {others[0]}"
    ]


def _unversioned(name: str) -> str:
    """`Lease v2 (1).pdf` and `lease.docx` are both `lease`."""
    return _VERSION_MARKS.sub("", re.sub(r"\.\w+$", "", name)).casefold()


def _titled(passages: Sequence[Passage], name: str) -> list[Passage]:
    """So that "the notice period in the Acme lease" finds acme-lease.pdf."""
    title = re.sub(r"[_/-]+", " ", re.sub(r"\.\w+$|.*\(note \w+\)$", "", name))
    return [replace(p, heading=" > ".join(filter(None, (title, p.heading)))) for p in passages]


def _digest(reading: Reading) -> str:
    """Of the content, so that a file which was only saved again is the same."""
    content = hashlib.sha256()
    for passage in reading.passages:
        content.update(repr((passage.heading, passage.text, passage.triples)).encode())
    return content.hexdigest()


async def _can_be_completed(call: Call, document: Document) -> bool:
    """Whether it was taken in without a model that is here now."""
    if document.examined < passages_to_examine(call, document.passages):
        return True
    return not document.model and await call.services.knowledge.documents.vectoriser.can_write()


def _summary(call: Call, new: Document, old: Document | None) -> str:
    held = contents(new.passages, new.entities, new.facts)
    if old is None:
        return f"Added {new.name}: {held}."
    if old.digest == new.digest:
        return f"Completed {new.name}: {held}."
    when = datetime.fromtimestamp(old.at, call.timezone)
    return f"Revised {new.name}: {held}. It replaces the version of {when:%Y-%m-%d %H:%M}."
