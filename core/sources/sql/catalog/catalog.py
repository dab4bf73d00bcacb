"""Everything known of one database, before anything is hidden."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from core.sources.schema import Schema, Table
from core.sources.sql.dialects import RULES, Rules

Origin = tuple[str, str]
"""A table's name and one of its columns."""
SECRET_KEY: Origin = ("", "secret key")
"""Stands for what a view or a generated column picks out of JSON by a secret's key."""
Fetch = Callable[[str], Awaitable[list[Any]]]
"""Runs one of the fixed catalog queries and gives all its rows."""


@dataclass(frozen=True, kw_only=True)
class Routines:
    """What the server has under which function names, in lower case."""

    pure: frozenset[str] = frozenset()
    """Declared to depend on their arguments alone."""
    custom: frozenset[str] = frozenset()
    """Written by the database's users, and free to read tables."""
    unary: frozenset[str] = frozenset()
    """Not pure, and callable in PostgreSQL's field notation: `x.f` for `f(x)`."""


@dataclass(frozen=True, kw_only=True)
class Catalog:
    schema: Schema
    default_namespace: str
    qualified_only: frozenset[str] = frozenset()
    """Tables that the server does not find by their bare name."""
    unreadable: frozenset[Origin] = frozenset()
    definitions: Mapping[str, str] = field(default_factory=dict)
    """Each view's query, or "" where the account may not read it."""
    derived: Mapping[Origin, frozenset[Origin]] = field(default_factory=dict)
    """What the columns of tables, such as generated ones, are made from."""
    collations: Mapping[Origin, str] = field(default_factory=dict)
    """Those that an expression over the column would lose."""
    routines: Routines = Routines()

    @property
    def rules(self) -> Rules:
        return RULES[self.schema.dialect]

    def find(self, namespace: str, name: str) -> Table | None:
        """The table that the server would use. Unquoted names must already be in its case."""
        for key in (str, self.rules.key):
            if table := self._tables[key].get((key(namespace), key(name))):
                return table
        return None

    def has_namespace(self, namespace: str) -> bool:
        known = {"", self.default_namespace, *(table.namespace for table in self.schema.tables)}
        return self.rules.key(namespace) in map(self.rules.key, known)

    @cached_property
    def _tables(self) -> dict[Callable[[str], str], dict[tuple[str, str], Table]]:
        # Exact spellings come first: MySQL can hold tables that differ only in letter case.
        exact = {}
        for table in self.schema.tables:
            exact[table.namespace or self.default_namespace, table.bare_name] = table
            if table.name not in self.qualified_only:
                exact["", table.bare_name] = table
        key = self.rules.key
        return {str: exact, key: {(key(a), key(b)): table for (a, b), table in exact.items()}}
