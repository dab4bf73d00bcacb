"""A schema as the model reads it."""

from collections.abc import Iterable

from core.sources.cypher.quoting import quote as quote_cypher
from core.sources.schema import Column, Dialect, Link, Schema, Table
from core.sources.sql.quoting import quote as quote_sql
from core.text import shorten

DIALECT_NAMES: dict[Dialect, str] = {
    "mysql": "MySQL",
    "postgres": "PostgreSQL",
    "sqlite": "SQLite",
    "cypher": "Cypher",
}


def quoted(name: str, dialect: Dialect) -> str:
    return quote_cypher(name) if dialect == "cypher" else quote_sql(name, dialect)


def table_name(table: Table, dialect: Dialect) -> str:
    return ".".join(quoted(part, dialect) for part in (table.namespace, table.bare_name) if part)


def link_text(link: Link, schema: Schema) -> str:
    dialect = schema.dialect
    start, end = (table_name(schema.by_name[name], dialect) for name in (link.start, link.end))
    if dialect == "cypher":
        return f"(:{start})-[:{quoted(link.relationship, dialect)}]->(:{end})"
    return " AND ".join(
        f"{start}.{quoted(left, dialect)} = {end}.{quoted(right, dialect)}"
        for left, right in zip(link.start_columns, link.end_columns, strict=True)
    )


def schema_text(schema: Schema, first: Iterable[str], characters: int, *, values: bool) -> str:
    """The tables named in `first`, then as many of the others as fit, and the links among them."""
    lines: dict[str, str] = {}
    links: list[str] = []
    for name in dict.fromkeys([*first, *schema.by_name]):
        line = _table_text(schema.by_name[name], schema.dialect, values)
        joins = [
            link_text(link, schema)
            for link in schema.links
            if name in (link.start, link.end) and {link.start, link.end} <= {name, *lines}
        ]
        size = sum(len(text) + 1 for text in (line, *joins))
        if size > characters and lines:
            break
        characters -= size
        lines[name] = line
        links += joins
    heading = "Patterns:" if schema.dialect == "cypher" else "Joins:"
    return "\n".join([*filter(None, lines.values()), *([heading, *links] if links else [])])


def _table_text(table: Table, dialect: Dialect, values: bool) -> str:
    name = table_name(table, dialect)
    columns = ", ".join(_column_text(column, dialect, values) for column in table.columns)
    comment = f" -- {shorten(table.comment, 200)}" if table.comment else ""
    match table.kind:
        case "label":
            return f"(:{name} {{{columns}}}){comment}"
        case "relationship":
            return f"[:{name} {{{columns}}}]{comment}" if columns else ""
        case _:
            return f"{table.kind.upper()} {name} ({columns}){comment}"


def _column_text(column: Column, dialect: Dialect, values: bool) -> str:
    choices = f" ({', '.join(map(repr, column.choices))})" if values and column.choices else ""
    comment = f" /* {shorten(column.comment, 120)} */" if column.comment else ""
    colon = ":" if dialect == "cypher" else ""
    return f"{quoted(column.name, dialect)}{colon} {column.type}{choices}{comment}"
