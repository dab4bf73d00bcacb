"""The shape of a source, in one vocabulary for tables and for graphs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Dialect = str
"""The name of a SQL engine, or "cypher"."""
Status = Literal["current", "staging", "backup", "deprecated"]


@dataclass(frozen=True)
class Column:
    """A column, or a property in a graph."""

    name: str
    type: str
    comment: str = ""
    nullable: bool = True
    choices: tuple[str, ...] = ()
    """The members of an enumerated type."""


@dataclass(frozen=True)
class TableSchema:
    """A table or view, or a node label or relationship type in a graph."""

    name: str
    """Unquoted, and with its namespace in front (`sales.orders`) if it has one."""
    columns: tuple[Column, ...]
    kind: Literal["table", "view", "label", "relationship"] = "table"
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    namespace: str = ""
    """The SQL schema, where it is not the connection's default."""
    status: Status | None = None
    """What a context file or dbt says. Without it, the name and the comment decide."""

    @property
    def bare_name(self) -> str:
        return self.name.removeprefix(f"{self.namespace}.") if self.namespace else self.name


@dataclass(frozen=True)
class Link:
    """A foreign key from `start` to `end`, or the pattern `(start)-[:relationship]->(end)`."""

    start: str
    end: str
    start_columns: tuple[str, ...] = ()
    end_columns: tuple[str, ...] = ()
    relationship: str = ""
    inferred: bool = False
    """Worked out from names and types: neither the database nor the context file declares it."""


@dataclass(frozen=True)
class Schema:
    """The tables and links of a source."""

    dialect: Dialect
    tables: tuple[TableSchema, ...]
    links: tuple[Link, ...] = ()

    @cached_property
    def by_name(self) -> dict[str, TableSchema]:
        return {table.name: table for table in self.tables}


def names_in(schema: Schema) -> list[str]:
    """Each `table` and each `table.column`."""
    return [*schema.by_name, *(f"{t.name}.{c.name}" for t in schema.tables for c in t.columns)]


Language = Literal["sql", "cypher"]


def language_of(dialect: Dialect) -> Language:
    return "cypher" if dialect == "cypher" else "sql"
