"""The documents that a run may read or write, and what `validate` and `gaps` look at."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from core.context.routing import without_standby
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.documents.passages import GraphSnapshot, digest
from core.documents.search import Fit, SearchResult, quotes, retrieve
from core.documents.store.documents import Document
from core.documents.store.entities import snapshot
from core.types.errors import AccessDenied, ThreadqueryError
from core.types.reply import Notice, Quote
from core.types.text import listed
from core.types.visibility import Visibility
from core.types.words import STOP_WORDS, stems
from memory.records import QueryRecord
from memory.store import StoreUnavailable

SHARED = digest("shared")

ALSO_GIVEN = Notice("The model was also given this:")
_SHOWN = 2
_SECONDS = 20

_OWN_NAMES = frozenset(stems("documents docs knowledge"))


def space_of(channel: str) -> str:
    return digest("channel", channel)


def readable_spaces(ctx: RunContext) -> list[str]:
    """Everyone who can read the channel can read these, so no reply about them is private."""
    request = ctx.request
    channels = filter(None, (request.channel, request.parent_channel))
    return [*map(space_of, channels), *([SHARED] if _sees_shared(ctx) else [])]


async def find_uploads(ctx: RunContext) -> None:
    """Makes the tables that this channel can read the run's source `files`."""
    try:
        ctx.use_uploads(await ctx.services.files.library.tables(readable_spaces(ctx)))
    except StoreUnavailable as error:
        ctx.trace.lost_memory(error)


def chosen_space(ctx: RunContext) -> str:
    """The channel's own, or with `--shared` the one that all channels read."""
    if "shared" not in ctx.options:
        return space_of(ctx.request.channel)
    if not _sees_shared(ctx):
        raise AccessDenied("The shared documents are for this workspace alone, so not for here.")
    return SHARED


def writable_space(ctx: RunContext) -> str:
    ctx.require_person()
    if "shared" in ctx.options:
        ctx.require_admin("change the shared documents")
    if ctx.request.outside_user and not ctx.request.direct:
        raise AccessDenied(
            "Only members of this workspace can change a channel's documents and files."
        )
    return chosen_space(ctx)


def _sees_shared(ctx: RunContext) -> bool:
    request = ctx.request
    return not request.has_outsiders and ctx.services.access.on_listed_server(request)


async def readable_documents(ctx: RunContext, *, generated: bool = False) -> list[Document]:
    """A kept report holds rows, so it counts only while the channel may still run its queries."""
    held = await ctx.services.knowledge.documents.documents(*readable_spaces(ctx))
    return [
        document
        for document in held
        if document.kind == "document" or (generated and await _may_recall(ctx, document))
    ]


async def _may_recall(ctx: RunContext, document: Document) -> bool:
    for record in map(QueryRecord.model_validate_json, document.queries):
        access = ctx.usable_source(record.source)
        if not (access and access.channel and await access.may_recall(record, access.channel)):
            return False
    return True


async def background_for(
    ctx: RunContext, question: str, *, for_model: bool = True
) -> tuple[Quote, ...]:
    if for_model and not ctx.services.model_options.share_rows:
        return ()
    found = await search_beside_sources(ctx, question)
    hits = [hit for hit in found.hits if hit.fit == Fit.CLOSE][:_SHOWN]
    if hits:
        ctx.trace.did("searcher", "find what the documents say about it")
    return tuple(quotes(hits, question))


async def search_beside_sources(ctx: RunContext, question: str) -> SearchResult:
    """The source's answer does not depend on the knowledge graph being up."""
    library = ctx.services.knowledge.documents
    try:
        async with asyncio.timeout(_SECONDS):
            # A kept report's figures are those of its day, and the source has today's.
            return await retrieve(library, await readable_documents(ctx), question)
    except (ThreadqueryError, TimeoutError) as error:
        cause = str(error) or "The knowledge graph is slow to answer."
        ctx.trace.warn("no-documents", f"I did not consult the documents. {cause}")
        return SearchResult()


@dataclass(frozen=True)
class Subject:
    """The sources that a `validate` or `gaps` request names, and the rest of its words."""

    sources: Sequence[SourceAccess]
    """Empty for the knowledge graph."""
    rest: str
    """The words that narrow it."""


async def subject_in(ctx: RunContext, text: str, *, graphs_only: bool = False) -> Subject:
    """What is named; else the channel's facts if it has any; else its sources."""
    if ctx.request.source:
        return Subject(ctx.candidates(), text)
    typed = [word.strip("?!.,:;'\"`") for word in text.split()]
    for word in typed:
        if name := ctx.source_called(word):
            return Subject([ctx.access_to(name)], _narrowing(w for w in typed if w != word))
    rest = [word for word in typed if not _OWN_NAMES.intersection(stems(word))]
    if "shared" in ctx.options or len(rest) < len(typed):
        return Subject([], _narrowing(word for word in rest if word.casefold() != "graph"))
    usable = [c for c in ctx.usable_sources.values() if c.language == "cypher" or not graphs_only]
    documents = await ctx.services.knowledge.documents.documents(chosen_space(ctx))
    if not usable or any(document.facts for document in documents):
        return Subject([], text)
    return Subject(without_standby([c for c in usable if c.channel] or usable), text)


def mentions(text: str) -> Callable[[str], bool]:
    """Tells whether the text holds a name, in any of its words' forms."""
    said = f" {' '.join(stems(text))} "
    return lambda name: bool(text and (own := " ".join(stems(name))) and f" {own} " in said)


def _narrowing(words: Iterable[str]) -> str:
    kept = list(words)
    return " ".join(kept) if any(word.casefold() not in STOP_WORDS for word in kept) else ""


def widest_public_view(ctx: RunContext, access: SourceAccess) -> Visibility:
    """The channel's if it has one, so that the reply can stay there."""
    visibility = access.channel or access.asker
    ctx.trace.scopes.setdefault(access.name, visibility.fingerprint)
    ctx.audience.read(access.name, channel_may_see=access.channel is not None)
    if limited := sorted({r.table for r in visibility.rows if visibility.sees_table(r.table)}):
        ctx.trace.warn("row-rules", f"Access rules limit this to part of {listed(limited, 5)}.")
    return visibility


async def knowledge_snapshot(ctx: RunContext) -> GraphSnapshot:
    library, space = ctx.services.knowledge.documents, chosen_space(ctx)
    most = ctx.services.knowledge_options.graph_edges
    return await snapshot(library.graph, space, await library.documents(space), most)
