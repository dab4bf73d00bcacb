"""`schema`: all tables, one table's columns, or the tables that a question needs."""

from collections.abc import Callable
from dataclasses import replace

from core.analysis.relevance import relevant_tables
from core.analysis.routing import reachable
from core.analysis.schema_text import link_text
from core.call import Call
from core.catalog import Clearance
from core.reply import Part, Table, Text
from core.sources.schema import Schema
from core.sources.schema import Table as SchemaTable

Describer = Callable[[str, Schema, str], list[Part]]


async def schema(call: Call, topic: str) -> tuple[Part, ...]:
    if call.request.source is None and call.source_called(topic):
        call.request, topic = replace(call.request, source=topic), ""
    schemas = await reachable(call, call.candidates())
    describe: Describer = _overview
    if topic:
        is_table = any(_tables_called(topic, schema) for schema in schemas.values())
        describe = _columns if is_table else _relevant

    parts: list[Part] = []
    for clearance, visible in schemas.items():
        found = describe(clearance.name, visible, topic)
        if found and await _differs_for_room(clearance, found, describe, topic):
            call.trace.private = True
        if found:
            call.trace.scopes[clearance.name] = clearance.asker.fingerprint
        parts += found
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
    return found != describe(clearance.name, await clearance.source.schema(clearance.room), topic)


def _overview(source: str, schema: Schema, _: str) -> list[Part]:
    if not schema.tables:
        return []
    rows = tuple(
        (table.name, table.kind, ", ".join(column.name for column in table.columns))
        for table in schema.tables
    )
    if schema.dialect != "cypher":
        return [Text(f"{source} holds:"), Table(("name", "kind", "columns"), rows)]
    patterns = [Text("\n".join(link_text(link, schema) for link in schema.links))]
    table = Table(("name", "kind", "properties"), rows)
    return [Text(f"{source} holds:"), table, *(patterns if schema.links else [])]


def _columns(source: str, schema: Schema, name: str) -> list[Part]:
    parts: list[Part] = []
    for table in _tables_called(name, schema):
        about = f" {table.comment}" if table.comment else ""
        parts.append(Text(f"{table.name} is a {table.kind} in {source}.{about}"))
        rows = []
        for column in table.columns:
            key = "key" if column.name in table.primary_key else ""
            notes = filter(None, (key, ", ".join(column.choices), column.comment))
            rows.append((column.name, column.type, "; ".join(notes)))
        parts.append(Table(("name", "type", "notes"), tuple(rows)))
        links = [k for k in schema.links if table.name in (k.start, k.end, k.relationship)]
        if links:
            parts.append(Text("\n".join(link_text(link, schema) for link in links)))
    return parts


def _relevant(source: str, schema: Schema, question: str) -> list[Part]:
    rows = tuple(relevant_tables(schema, question).items())
    return [Text(f"In {source}, these matter:"), Table(("name", "why"), rows)] if rows else []


def _tables_called(name: str, schema: Schema) -> list[SchemaTable]:
    wanted = name.strip("`\"'").casefold()
    return [t for t in schema.tables if wanted in (t.name.casefold(), t.bare_name.casefold())]
