"""A schema as the model reads it."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

from core.grounding.audience_index import Grounding, ValueMatch
from core.sources.quoting import literal, quoted, table_name
from core.sources.sql.engines import ENGINES
from core.types.schema import Column, Dialect, Link, Schema, TableSchema
from core.types.text import one_line, shorten

DIALECT_NAMES = {name: engine.title for name, engine in ENGINES.items()} | {"cypher": "Cypher"}
DEFINITIONS = "Definitions:"
_WIDTHS = (60, 40, 25, 15, 8, 4)
_MOST_CHOICES = 100
_COMMENT_CHARACTERS = 1_000
_OTHER_TABLES = "Other tables: "
_RANKS = {"staging": 1, "backup": 2, "deprecated": 2}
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


@dataclass(frozen=True)
class SchemaText:
    """What the model is told of a source."""

    fixed: str
    """The same for every question of one audience, so that a provider can cache it."""
    for_question: str
    tables: tuple[str, ...]
    """Those whose columns are given."""

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.fixed, self.for_question)))


def schema_text(grounding: Grounding, characters: int, *, values: bool) -> SchemaText:
    """The whole schema if it fits. Otherwise the nearest tables in detail, and the others' names.

    The description and the rules are given whatever their length. Without `values`, the text
    holds no row data.
    """
    schema = grounding.schema
    about = [grounding.description, *_section("Rules:", [f"- {r}" for r in grounding.rules])]
    about = list(filter(None, about))
    room = max(characters - _size(about), characters // 2)
    matches = _section("Values:", [_value_text(m, schema) for m in grounding.values if values])
    ordered = sorted(schema.by_name, key=lambda name: (_rank(grounding, name), name))
    glossary = _definitions(grounding.glossary)

    # The matches vary by question, and must not decide whether the schema counts as fitting.
    lines, shown = _details(grounding, ordered, room - _size(glossary), values, ())
    if len(shown) == len(ordered):
        return SchemaText("\n".join([*about, *lines, *glossary]), "\n".join(matches), shown)

    hints = _within(room // 3, _definitions(grounding.definitions) + matches)
    room -= _size(hints)
    near = [*grounding.tables, *grounding.nearby]
    ordered = [*sorted(near, key=lambda name: _rank(grounding, name) > 1), *ordered]
    ordered = list(dict.fromkeys(ordered))
    names = {name: _name_text(grounding, name) for name in ordered}
    for_names = min(room // 2, len(_OTHER_TABLES) + sum(len(text) + 2 for text in names.values()))
    lines, shown = _details(
        grounding, ordered, room - for_names, values, grounding.tables or near[:1]
    )
    others = [text for name, text in names.items() if name not in shown]
    lines += _listing(others, room - _size(lines))
    return SchemaText("\n".join(about), "\n".join([*lines, *hints]), shown)


def nearest_tables(grounding: Grounding, characters: int) -> str:
    """The tables that the question seems to need, with their joins and no stored values."""
    names = list(grounding.tables)
    lines, _ = _details(grounding, names, characters, False, names)
    return "\n".join(_section("The tables most likely needed:", lines))


def _rank(grounding: Grounding, name: str) -> int:
    return _RANKS.get(grounding.statuses.get(name, ""), 0)


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _within(characters: int, lines: list[str]) -> list[str]:
    ends = accumulate(len(line) + 1 for line in lines)
    return [line for line, end in zip(lines, ends, strict=True) if end <= characters]


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _definitions(meanings: Mapping[str, str]) -> list[str]:
    return _section(DEFINITIONS, [f"{term}: {one_line(text)}" for term, text in meanings.items()])


def _value_text(match: ValueMatch, schema: Schema) -> str:
    stored, dialect = match.stored, schema.dialect
    column = f"{table_name(schema.by_name[stored.table], dialect)}.{quoted(stored.column, dialect)}"
    return f'"{shorten(match.typed, 100)}" is {column} = {literal(stored.value, dialect)}'


def _name_text(grounding: Grounding, name: str) -> str:
    text = table_name(grounding.schema.by_name[name], grounding.schema.dialect)
    return f"{text} ({grounding.statuses[name]})" if name in grounding.statuses else text


def _listing(names: list[str], characters: int) -> list[str]:
    kept = _within(
        characters - len(_OTHER_TABLES) - len(" and 99,999 more"), [f"{n}," for n in names]
    )
    more = f" and {len(names) - len(kept):,} more" if len(kept) < len(names) else ""
    return [_OTHER_TABLES + " ".join(kept).rstrip(",") + more] if kept else []


def _details(
    grounding: Grounding, names: list[str], characters: int, values: bool, needed: Collection[str]
) -> tuple[list[str], tuple[str, ...]]:
    """The lines of as many tables as fit, in order, with the links among them; and their names.

    To make room for all that are `needed`, wide tables lose the columns that matter least.
    """
    schema = grounding.schema
    links: dict[str, list[Link]] = defaultdict(list)
    for link in schema.links:
        for end in {link.start, link.end}:
            links[end].append(link)
    heading = "Patterns:" if schema.dialect == "cypher" else "Joins:"
    for width in (None, *_WIDTHS):
        tables: dict[str, str] = {}
        joins: list[str] = []
        room = characters - len(heading) - 1
        for name in names:
            table = schema.by_name[name]
            if width and len(table.columns) > width:
                table = _narrowed(table, grounding.columns, links[name], width)
            text = table_text(table, grounding, grounding.profiles(name) if values else None)
            text += (
                f" -- and {more} more columns"
                if (more := len(schema.by_name[name].columns) - len(table.columns))
                else ""
            )
            new = [
                link_text(k, schema)
                for k in links[name]
                if {k.start, k.end} - {name} <= tables.keys()
            ]
            room -= _size([text, *new])
            if room < 0:
                break
            tables[name] = text
            joins += new
        if tables.keys() >= set(needed):
            break
    return [*filter(None, tables.values()), *_section(heading, joins)], tuple(tables)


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


def table_text(table: TableSchema, grounding: Grounding, profiles: Mapping[str, str] | None) -> str:
    """One line. Without `profiles`, it holds no stored value."""
    dialect = grounding.schema.dialect
    name = table_name(table, dialect)
    items = [_column_text(table, column, dialect, profiles) for column in table.columns]
    for kind, keys in (("PRIMARY KEY", [table.primary_key]), ("UNIQUE", table.unique_keys)):
        listed = (", ".join(quoted(part, dialect) for part in key) for key in keys if len(key) > 1)
        items += [f"{kind} ({columns})" for columns in listed]
    status = grounding.statuses.get(table.name)
    remarks = [f"[{status}]" if status else "", shorten(table.comment, _COMMENT_CHARACTERS)]
    comment = f" -- {' '.join(filter(None, remarks))}" if any(remarks) else ""
    match table.kind:
        case "label":
            return f"(:{name} {{{', '.join(items)}}}){comment}"
        case "relationship":
            return f"[:{name} {{{', '.join(items)}}}]{comment}" if items or comment else ""
        case _:
            return f"{table.kind.upper()} {name} ({', '.join(items)}){comment}"


def _column_text(
    table: TableSchema, column: Column, dialect: Dialect, profiles: Mapping[str, str] | None
) -> str:
    parts = [
        quoted(column.name, dialect) + ":" * (dialect == "cypher"),
        _TYPE_SIZE.sub("", column.type),
    ]
    if table.primary_key == (column.name,):
        parts.append("PRIMARY KEY")
    elif (column.name,) in table.unique_keys:
        parts.append("UNIQUE")
    if profiles is not None:
        if 0 < len(column.choices) <= _MOST_CHOICES:
            parts.append(f"({', '.join(literal(choice, dialect) for choice in column.choices)})")
        parts.append(profiles.get(column.name, ""))
    if column.comment:
        parts.append(f"/* {shorten(column.comment, _COMMENT_CHARACTERS)} */")
    return " ".join(filter(None, parts))
