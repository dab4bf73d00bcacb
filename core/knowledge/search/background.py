"""What the documents say about a question to a source, such as what "key account" means."""

import asyncio

from core.call import Call
from core.errors import ThreadqueryError
from core.knowledge.access import readable_documents
from core.knowledge.search.citing import quotes
from core.knowledge.search.retrieval import Fit, retrieve
from core.reply import Notice, Quote

ALSO_GIVEN = Notice("The model was also given this:")
_SHOWN = 2
_SECONDS = 20


async def background_for(call: Call, question: str, *, for_model: bool = True) -> tuple[Quote, ...]:
    """The source's answer does not depend on the knowledge graph being up."""
    if for_model and not call.services.model_options.share_rows:
        return ()
    library = call.services.knowledge.documents
    try:
        async with asyncio.timeout(_SECONDS):
            # A kept report's figures are those of its day, and the source has today's.
            found = await retrieve(library, await readable_documents(call), question)
    except (ThreadqueryError, TimeoutError) as error:
        cause = str(error) or "The knowledge graph is slow to answer."
        call.trace.warn("no-documents", f"I did not consult the documents. {cause}")
        return ()
    hits = [hit for hit in found.hits if hit.fit == Fit.CLOSE][:_SHOWN]
    if hits:
        call.trace.did("searcher", "find what the documents say about it")
    return tuple(quotes(hits, question))
