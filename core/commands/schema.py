"""`schema`: all tables, one table's columns, or the tables that a question needs."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from core.analysis.routing import reachable
from core.analysis.schema_text import link_text
from core.analysis.words import words
from core.call import Call
from core.catalog import Clearance
from core.reply import Notice, Part, Table, Text
from core.sources.schema import Link, Schema
from core.sources.schema import Table as SchemaTable
from core.sources.visibility import Visibility
from core.text import listed

Describer = Callable[[Clearance, Visibility, str], Awaitable[list[Part]]]

_MOST_LISTED = 20
_NEARBY_LISTED = 5
_READ_AT_A_GLANCE = 50
_PREFIX_ENDS = ("_", "*")


async def schema(call: Call, topic: str) -> tuple[Part, ...]:
    if call.request.source is None and call.source_called(topic):
        call.request, topic = replace(call.request, source=topic), ""
    schemas = await reachable(call, call.candidates())
    describe: Describer = _overview
    if topic:
        if any(_tables_called(topic, schema) for schema in schemas.values()):
            describe = _columns
        elif not topic.endswith(_PREFIX_ENDS):
            describe = _relevant

    parts: list[Part] = []
    for clearance in schemas:
        found = await describe(clearance, clearance.asker, topic)
        if found and await _differs_for_room(clearance, found, describe, topic):
            call.trace.private = True
        if found:
            call.trace.scopes[clearance.name] = clearance.asker.fingerprint
        parts += [part for part in found if not (isinstance(part, Notice) and part in parts)]
    if not topic and sum(len(p.rows) for p in parts if isinstance(p, Table)) > _READ_AT_A_GLANCE:
        narrower = "a table, the start of a name with * after it, or a question"
        parts.append(Notice(f"To narrow this, give {call.command('schema')} {narrower}."))
    nothing = (
        f"No table matches that. {call.command('schema')} lists them all."
        if topic
        else "I see no tables."
    )
    return tuple(parts) or (Text(nothing),)


async def _differs_for_room(
    clearance: Clearance, found: list[Part], describe: Describer, topic: str
) -> bool:
    if clearance.room is None or not clearance.exceeds_room:
        return clearance.room is None
    return found != await describe(clearance, clearance.room, topic)


async def _overview(clearance: Clearance, visibility: Visibility, start: str) -> list[Part]:
    grounder = clearance.configured.grounder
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
    parts: list[Part] = [Text(f"{clearance.name} holds:"), Table(headers, rows)]
    if start:
        return parts
    if is_graph and schema.links:
        parts.append(Text("\n".join(link_text(link, schema) for link in schema.links)))
    if stale := await grounder.stale_names(visibility):
        names = listed(stale, _MOST_LISTED)
        warning = f"The context file of {clearance.name} names what does not exist: {names}."
        parts.append(Notice(warning, "warning"))
    return parts


async def _columns(clearance: Clearance, visibility: Visibility, name: str) -> list[Part]:
    schema = await clearance.configured.grounder.schema(visibility)
    parts: list[Part] = []
    for table in _tables_called(name, schema):
        about = f" {table.comment}" if table.comment else ""
        parts.append(Text(f"{table.name} is a {table.kind} in {clearance.name}.{about}"))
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


def _unjoined(table: SchemaTable, links: list[Link]) -> list[str]:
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


async def _relevant(clearance: Clearance, visibility: Visibility, question: str) -> list[Part]:
    found = await clearance.configured.grounder.ground(question, visibility)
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
        Text(f"In {clearance.name}, these matter:"),
        Table(("name", "why"), tuple(found.tables.items())),
        *([Text("\n".join(lines))] if lines else []),
        *map(Notice, found.notices),
    ]


def _join_text(link: Link, schema: Schema) -> str:
    return link_text(link, schema) + (" (inferred from the names)" if link.inferred else "")


def _tables_called(name: str, schema: Schema) -> list[SchemaTable]:
    wanted = name.strip("`\"'").casefold()
    return [t for t in schema.tables if wanted in (t.name.casefold(), t.bare_name.casefold())]
