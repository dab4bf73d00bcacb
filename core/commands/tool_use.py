"""One of the analyst's tools as a run of its own, for another program's model."""

import json
from dataclasses import replace

from core.agent.definitions import definition_notices
from core.agent.finishing import warn_of_rows
from core.context.routing import source_for_query, without_standby
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.models.chat import ToolCall
from core.tools.execution import Candidate, row_limit_notices
from core.tools.registry import call_tool
from core.tools.tool import ToolContext
from core.types.errors import BadInput
from core.types.reply import Part, Text
from core.types.request import ToolUse

_RESULT_CHARACTERS = 16_000


async def use_tool(ctx: RunContext, use: ToolUse) -> tuple[Part, ...]:
    text = f"{use.name} {json.dumps(use.arguments, ensure_ascii=False)}"
    ctx.request, ctx.trace.intent = replace(ctx.request, text=text), "tool"
    call, results = ToolCall("", use.name, dict(use.arguments)), []
    sources = await _sources_for(ctx, use)
    for access in sources:
        room = _RESULT_CHARACTERS // (len(sources) if use.name == "search_schema" else 1)
        results.append(await call_tool(ToolContext(ctx, access, "", room, is_alone=True), call))
        if not results[-1].failed and use.name != "search_schema":
            if len(sources) > 1:
                results[-1] = replace(results[-1], text=f"In {access.name}:\n{results[-1].text}")
            break
    if not (worked := [result for result in results if not result.failed]):
        raise BadInput("\n".join(dict.fromkeys(r.text.removeprefix("Error: ") for r in results)))
    for attempt in (each for each in ctx.trace.attempts if each.result):
        for notice in await row_limit_notices(ctx, ctx.access_to(attempt.query.source), attempt):
            ctx.trace.warn("row-rules", notice.text)
    notices = await _notices(ctx, candidate) if (candidate := worked[0].candidate) else []
    return (Text("\n\n".join(result.text for result in worked)), *notices)


async def _sources_for(ctx: RunContext, use: ToolUse) -> list[SourceAccess]:
    """Without a `source`, a query goes where it fits, and anything else is tried on each."""
    if use.name == "search_documents":
        return [ctx.uploads_access]
    if source := use.arguments.get("source"):
        return [ctx.access_to(str(source))]
    if query := use.arguments.get("query"):
        return [await source_for_query(ctx, ctx.candidates(), str(query), None)]
    return without_standby(ctx.candidates())


async def _notices(ctx: RunContext, candidate: Candidate) -> list[Part]:
    candidate.attempt.used = True
    for finding in candidate.findings:
        ctx.trace.warn(finding.kind, finding.message)
    if not candidate.is_checked:
        ctx.trace.warn("unchecked", "Some checks on this query ran out of time and were skipped.")
    warn_of_rows(ctx, candidate)
    return [*await definition_notices(ctx, candidate)]
