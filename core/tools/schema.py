"""The tools that look at tables and columns."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from core.checks.names import suggestion
from core.context.sources import SourceAccess
from core.grounding.profiles import read_profiles
from core.grounding.schema_text import DIALECT_NAMES, link_text, schema_text, table_text
from core.sources.result import Result
from core.tools.tool import ToolContext, ToolResult
from core.types.errors import BadInput, ThreadqueryError
from core.types.schema import Schema, TableSchema
from core.types.text import shorten
from core.types.visibility import Visibility

_FOUND_TABLES = 8
_PROFILE_SECONDS = 5


async def search_schema(tool: ToolContext, words: str, source: str = "") -> ToolResult:
    """Find the tables and columns nearest to these words."""
    access = tool.access(source)
    await tool.run.progress("Searching the schema")

    async def search(visibility: Visibility) -> str:
        found = await access.configured.grounder.ground(words, visibility)
        if tool.is_alone or access != tool.default:
            # No prompt has told of this source, its rules and its definitions.
            values = tool.run.services.model_options.share_rows
            text = await asyncio.to_thread(
                schema_text, found, tool.characters * 4 // 5, values=values
            )
            return f"The source {access.name} ({DIALECT_NAMES[found.schema.dialect]}):\n{text}"
        names = [*found.tables, *found.nearby][:_FOUND_TABLES]
        return "\n".join(table_text(found.schema.by_name[name], found, None) for name in names)

    return ToolResult(await _as_asker(tool, access, search) or "No table is near those words.")


async def describe_table(tool: ToolContext, table: str, source: str = "") -> ToolResult:
    """Get a table's or label's columns, comments, keys, joins, size and profiles."""
    access = tool.access(source)
    name = (await look_at(tool, access, table)).name

    async def describe(visibility: Visibility) -> str:
        grounding = await access.configured.grounder.ground("", visibility)
        schema = grounding.schema
        if (seen := schema.by_name.get(name)) is None:
            return ""
        profiles, size = None, None
        if tool.run.services.model_options.share_rows:
            profiles = grounding.profiles(name) or await _profiles(access, seen, visibility)
            size = await access.source.estimated_rows(visibility, name)
        lines = [f"About {size:,} rows."] if size else []
        lines.append(table_text(seen, grounding, profiles))
        links = (k for k in schema.links if name in (k.start, k.end, k.relationship))
        return "\n".join([*lines, *(link_text(link, schema) for link in links)])

    return ToolResult(await _as_asker(tool, access, describe))


async def look_at(tool: ToolContext, access: SourceAccess, written: str) -> TableSchema:
    """Find a table by the model's name for it, and tell the channel if it may know that table."""
    await access.check_hidden_names()
    schema = await access.configured.grounder.schema(access.asker)
    table = _table_called(schema, written)
    is_public = (
        access.channel and table.name in (await access.source.schema(access.channel)).by_name
    )
    await tool.run.progress(f"Looking at {shorten(table.name, 60) if is_public else 'a table'}")
    return table


def unquoted(name: str) -> str:
    return name.translate(str.maketrans("", "", '"`[]')).strip(": ")


def _table_called(schema: Schema, written: str) -> TableSchema:
    name = unquoted(written)
    if name in schema.by_name:
        return schema.by_name[name]
    folded = name.casefold()
    # The default namespace has a name too, which the schema does not know.
    for forms in ((folded,), (folded, folded.rpartition(".")[2])):
        alike = [t for t in schema.tables if t.name.casefold() in forms]
        alike = alike or [t for t in schema.tables if t.bare_name.casefold() == folded]
        if len(alike) == 1:
            return alike[0]
    raise BadInput(f"There is no table {shorten(name, 80)}.{suggestion(name, schema.by_name)}")


async def _as_asker(
    tool: ToolContext, access: SourceAccess, look: Callable[[Visibility], Awaitable[str]]
) -> str:
    """What the asker gets. If the channel would get anything else, the reply becomes private."""
    await access.check_hidden_names()
    text = await look(access.asker)
    is_same = access.channel is not None and (
        not access.exceeds_channel or text == await look(access.channel)
    )
    tool.run.audience.read("a tool's result", channel_may_see=is_same)
    return text


async def _profiles(
    access: SourceAccess, table: TableSchema, visibility: Visibility
) -> dict[str, str]:
    """For a view, or a table that the value index has not reached yet."""

    async def read(query: str) -> Result:
        return await access.source.query(query, visibility, probe=True)

    with suppress(ThreadqueryError, TimeoutError):
        async with asyncio.timeout(_PROFILE_SECONDS):
            return (await read_profiles(table, access.source.dialect, read))[0]
    return {}
