"""What `validate` or `gaps` is to look at: the knowledge graph, or sources."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from core.analysis.routing import without_standby
from core.analysis.words import STOP_WORDS, stems
from core.call import Call
from core.catalog import Clearance
from core.knowledge.snapshot import Snapshot
from core.knowledge.spaces import chosen_space
from core.knowledge.store.entities import snapshot
from core.sources.visibility import Visibility

_OWN_NAMES = frozenset(stems("documents docs knowledge"))


@dataclass(frozen=True)
class Subject:
    sources: Sequence[Clearance]
    """Empty for the knowledge graph."""
    rest: str
    """The words that narrow it."""


async def subject_in(call: Call, text: str, *, graphs_only: bool = False) -> Subject:
    """What is named; else the channel's facts if it has any; else its sources."""
    if call.request.source:
        return Subject(call.candidates(), text)
    typed = [word.strip("?!.,:;'\"`") for word in text.split()]
    for word in typed:
        if name := call.source_called(word):
            return Subject([call.clearance_for(name)], _narrowing(w for w in typed if w != word))
    rest = [word for word in typed if not _OWN_NAMES.intersection(stems(word))]
    if "shared" in call.options or len(rest) < len(typed):
        return Subject([], _narrowing(word for word in rest if word.casefold() != "graph"))
    usable = [c for c in call.clearances.values() if c.language == "cypher" or not graphs_only]
    documents = await call.services.knowledge.documents.documents(chosen_space(call))
    if not usable or any(document.facts for document in documents):
        return Subject([], text)
    return Subject(without_standby([c for c in usable if c.room] or usable), text)


def mentions(text: str) -> Callable[[str], bool]:
    """Tells whether the text holds a name, in any of its words' forms."""
    said = f" {' '.join(stems(text))} "
    return lambda name: bool(text and (own := " ".join(stems(name))) and f" {own} " in said)


def _narrowing(words: Iterable[str]) -> str:
    kept = list(words)
    return " ".join(kept) if any(word.casefold() not in STOP_WORDS for word in kept) else ""


def widest_public_view(call: Call, clearance: Clearance) -> Visibility:
    """The channel's if it has one, so that the reply can stay there."""
    visibility = clearance.room or clearance.asker
    call.trace.scopes.setdefault(clearance.name, visibility.fingerprint)
    call.trace.private |= clearance.room is None
    return visibility


async def knowledge_snapshot(call: Call) -> Snapshot:
    library, space = call.services.knowledge.documents, chosen_space(call)
    most = call.services.knowledge_options.graph_edges
    return await snapshot(library.graph, space, await library.documents(space), most)
