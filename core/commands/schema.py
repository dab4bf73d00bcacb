"""`schema`: all tables, one table's columns, or the tables that a question needs."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from core.context.routing import reachable
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.schema_text import link_text
from core.types.reply import Notice, Part, Table, Text
from core.types.schema import Link, Schema, TableSchema
from core.types.text import listed
from core.types.visibility import Visibility
from core.types.words import words

Describer = Callable[[SourceAccess, Visibility, str], Awaitable[list[Part]]]

_MOST_LISTED = 20
_NEARBY_LISTED = 5
_READ_AT_A_GLANCE = 50
_PREFIX_ENDS = ("_", "*")


async def schema(ctx: RunContext, topic: str) -> tuple[Part, ...]:
    if ctx.request.source is None and ctx.source_called(topic):
        ctx.request, topic = replace(ctx.request, source=topic), ""
    schemas = await reachable(ctx, ctx.candidates())
    describe: Describer = _overview
    if topic:
        if any(_tables_called(topic, schema) for schema in schemas.values()):
            describe = _columns
        elif not topic.endswith(_PREFIX_ENDS):
            describe = _relevant

    parts: list[Part] = []
    for access in schemas:
        found = await describe(access, access.asker, topic)
        if found and await _differs_for_channel(access, found, describe, topic):
            ctx.audience.read(access.name, channel_may_see=False)
        if found:
            ctx.trace.scopes[access.name] = access.asker.fingerprint
        parts += [part for part in found if not (isinstance(part, Notice) and part in parts)]
    if not topic and sum(len(p.rows) for p in parts if isinstance(p, Table)) > _READ_AT_A_GLANCE:
        narrower = "a table, the start of a name with * after it, or a question"
        parts.append(Notice(f"To narrow this, give {ctx.command('schema')} {narrower}."))
    nothing = (
        f"No table matches that. {ctx.command('schema')} lists them all."
        if topic
        else "I see no tables."
    )
    return tuple(parts) or (Text(nothing),)


async def _differs_for_channel(
    access: SourceAccess, found: list[Part], describe: Describer, topic: str
) -> bool:
    if access.channel is None or not access.exceeds_channel:
        return access.channel is None
    return found != await describe(access, access.channel, topic)


async def _overview(access: SourceAccess, visibility: Visibility, start: str) -> list[Part]:
    grounder = access.configured.grounder
    schema = await grounder.schema(visibility)
    start = start.rstrip("*").casefold()
    rows = tuple(
        (table.name, table.kind, ", ".join(column.name for column in table.columns))
        for table in schema.tables
        if any(name.casefold().startswith(start) for name in (table.name, table.bare_name))
    )
    if not rows:
        return []
    is_graph = schema.dialect == "cypher"
    headers = ("name", "kind", "properties" if is_graph else "columns")
    parts: list[Part] = [Text(f"{access.name} holds:"), Table(headers, rows)]
    if start:
        return parts
    if is_graph and schema.links:
        parts.append(Text("\n".join(link_text(link, schema) for link in schema.links)))
    if stale := await grounder.stale_names(visibility):
        names = listed(stale, _MOST_LISTED)
        warning = f"The context file of {access.name} names what does not exist: {names}."
        parts.append(Notice(warning, "warning"))
    return parts


async def _columns(access: SourceAccess, visibility: Visibility, name: str) -> list[Part]:
    schema = await access.configured.grounder.schema(visibility)
    parts: list[Part] = []
    for table in _tables_called(name, schema):
        about = f" {table.comment}" if table.comment else ""
        parts.append(Text(f"{table.name} is a {table.kind} in {access.name}.{about}"))
        rows = []
        for column in table.columns:
            key = "key" if column.name in table.primary_key else ""
            notes = filter(None, (key, ", ".join(column.choices), column.comment))
            rows.append((column.name, column.type, "; ".join(notes)))
        parts.append(Table(("name", "type", "notes"), tuple(rows)))
        links = [k for k in schema.links if table.name in (k.start, k.end, k.relationship)]
        if links:
            parts.append(Text("\n".join(_join_text(link, schema) for link in links)))
        if schema.dialect != "cypher" and (loose := _unjoined(table, links)):
            advice = "An admin can add one under joins in the source's context file."
            parts.append(Notice(f"I know no join for {listed(loose, _MOST_LISTED)}. {advice}"))
    return parts


def _unjoined(table: TableSchema, links: list[Link]) -> list[str]:
    """Columns that are named like a reference to another table, and lead nowhere."""
    joined = {name for link in links if link.start == table.name for name in link.start_columns}
    joined |= {name for link in links if link.end == table.name for name in link.end_columns}
    return [
        column.name
        for column in table.columns
        if table.kind == "table"
        and words(column.name)[1:][-1:] == ["id"]
        and column.name not in joined
        and table.primary_key != (column.name,)
    ]


async def _relevant(access: SourceAccess, visibility: Visibility, question: str) -> list[Part]:
    found = await access.configured.grounder.ground(question, visibility)
    if not found.tables:
        return []
    lines = [_join_text(link, found.schema) for link in found.joins]
    if lines:
        lines.insert(0, "They are joined by:")
    for match in found.values:
        place = f"{match.stored.table}.{match.stored.column}"
        lines.append(f'"{match.typed}" is stored as "{match.stored.value}" in {place}.')
    lines += [f'"{term}" means: {meaning}' for term, meaning in found.definitions.items()]
    if found.nearby:
        lines.append(f"These may matter too: {', '.join(found.nearby[:_NEARBY_LISTED])}.")
    return [
        Text(f"In {access.name}, these matter:"),
        Table(("name", "why"), tuple(found.tables.items())),
        *([Text("\n".join(lines))] if lines else []),
        *map(Notice, found.notices),
    ]


def _join_text(link: Link, schema: Schema) -> str:
    return link_text(link, schema) + (" (inferred from the names)" if link.inferred else "")


def _tables_called(name: str, schema: Schema) -> list[TableSchema]:
    wanted = name.strip("`\"'").casefold()
    return [t for t in schema.tables if wanted in (t.name.casefold(), t.bare_name.casefold())]
