"""A schema as the model reads it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from core.grounding.audience_index import Grounding, ValueMatch
from core.sources.quoting import literal, quoted, table_name
from core.sources.sql.engines import ENGINES
from core.types.schema import Column, Link, Schema, TableSchema
from core.types.text import shorten

DIALECT_NAMES = {name: engine.title for name, engine in ENGINES.items()} | {"cypher": "Cypher"}
DEFINITIONS = "Definitions:"
_WIDTHS = (60, 40, 25, 15, 8, 4)
_MOST_CHOICES = 20
# As in VARCHAR(45). It costs tokens and changes no query.
_TYPE_SIZE = re.compile(r"\([\d, ]+\)")


def link_text(link: Link, schema: Schema) -> str:
    dialect = schema.dialect
    start, end = (table_name(schema.by_name[name], dialect) for name in (link.start, link.end))
    if dialect == "cypher":
        return f"(:{start})-[:{quoted(link.relationship, dialect)}]->(:{end})"
    return " AND ".join(
        f"{start}.{quoted(left, dialect)} = {end}.{quoted(right, dialect)}"
        for left, right in zip(link.start_columns, link.end_columns, strict=True)
    )


def schema_text(grounding: Grounding, characters: int, *, values: bool) -> str:
    """The chosen tables, then the nearby ones that fit. Without `values` it holds no row data."""
    hints = _within(characters // 3, _hints(grounding, values))
    characters -= _size(hints)
    shown = list(grounding.tables or grounding.nearby[:1])

    @cache
    def whole(name: str) -> str:
        return _table_text(grounding.schema.by_name[name], grounding, values)

    # Wide tables lose the columns that matter least, and only then are tables left out.
    for width in _WIDTHS:
        lines = _lines(grounding, shown, width, values, whole)
        if _size(lines) <= characters:
            break
    for name in grounding.nearby:
        more = _lines(grounding, list(dict.fromkeys([*shown, name])), width, values, whole)
        if _size(more) > characters:
            break
        shown, lines = [*shown, name], more
    return "\n".join([*_within(characters, lines), *hints])


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _within(characters: int, lines: list[str]) -> list[str]:
    while _size(lines) > characters:
        lines = lines[:-1]
    return lines


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _hints(grounding: Grounding, values: bool) -> list[str]:
    matches = [_value_text(match, grounding.schema) for match in grounding.values if values]
    meanings = [f"{term}: {shorten(text, 500)}" for term, text in grounding.definitions.items()]
    return _section(DEFINITIONS, meanings) + _section("Values:", matches)


def _value_text(match: ValueMatch, schema: Schema) -> str:
    stored, dialect = match.stored, schema.dialect
    column = f"{table_name(schema.by_name[stored.table], dialect)}.{quoted(stored.column, dialect)}"
    return f'"{shorten(match.typed, 100)}" is {column} = {literal(stored.value, dialect)}'


def _lines(
    grounding: Grounding, names: list[str], width: int, values: bool, whole: Callable[[str], str]
) -> list[str]:
    schema, shown = grounding.schema, dict.fromkeys(names)
    links = [link for link in schema.links if link.start in shown and link.end in shown]
    shown |= dict.fromkeys(link.relationship for link in links if link.relationship)
    tables = []
    for name in shown:
        table = schema.by_name[name]
        if len(table.columns) > width:
            narrowed = _narrowed(table, grounding.columns, links, width)
            tables.append(_table_text(narrowed, grounding, values))
        else:
            tables.append(whole(name))
    heading = "Patterns:" if schema.dialect == "cypher" else "Joins:"
    return [*filter(None, tables), *_section(heading, [link_text(k, schema) for k in links])]


def _narrowed(
    table: TableSchema, touched: frozenset[tuple[str, str]], links: list[Link], width: int
) -> TableSchema:
    keys = {name for link in links if link.start == table.name for name in link.start_columns}
    keys |= {name for link in links if link.end == table.name for name in link.end_columns}
    keys |= set(table.primary_key)
    ranked = sorted(
        table.columns, key=lambda c: (c.name not in keys, (table.name, c.name) not in touched)
    )
    kept = {column.name for column in ranked[: max(width, len(keys) + 1)]}
    return replace(table, columns=tuple(c for c in table.columns if c.name in kept))


def _table_text(table: TableSchema, grounding: Grounding, values: bool) -> str:
    dialect = grounding.schema.dialect
    name = table_name(table, dialect)
    columns = ", ".join(_column_text(table, column, grounding, values) for column in table.columns)
    comment = f" -- {shorten(table.comment, 200)}" if table.comment else ""
    match table.kind:
        case "label":
            return f"(:{name} {{{columns}}}){comment}"
        case "relationship":
            return f"[:{name} {{{columns}}}]{comment}" if columns or comment else ""
        case _:
            return f"{table.kind.upper()} {name} ({columns}){comment}"


def _column_text(table: TableSchema, column: Column, grounding: Grounding, values: bool) -> str:
    dialect = grounding.schema.dialect
    kind = _TYPE_SIZE.sub("", column.type)
    text = f"{quoted(column.name, dialect)}{':' if dialect == 'cypher' else ''} {kind}".rstrip()
    if table.name not in grounding.tables and (table.name, column.name) not in grounding.columns:
        return text
    choices = column.choices or grounding.categories.get((table.name, column.name), ())
    if values and 0 < len(choices) <= _MOST_CHOICES:
        text += f" ({', '.join(literal(choice, dialect) for choice in choices)})"
    return f"{text} /* {shorten(column.comment, 120)} */" if column.comment else text
