"""The tool that searches the team's documents."""

from core.context.documents import readable_documents
from core.documents.search import quotes, retrieve
from core.tools.tool import ToolContext, ToolResult
from core.types.text import one_line

_PASSAGES = 3


async def search_documents(tool: ToolContext, words: str) -> ToolResult:
    """Search the team's documents, and get passages with their origins."""
    ctx = tool.run
    await ctx.progress("Searching the documents")
    found = await retrieve(ctx.services.knowledge.documents, await readable_documents(ctx), words)
    cited = tuple(quotes(found.hits[:_PASSAGES], words))
    passages = "\n".join(f"{quote.origin}: {one_line(quote.text)}" for quote in cited)
    return ToolResult(passages or "No document speaks of that.", quotes=cited)
