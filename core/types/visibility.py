"""Which tables, columns and rows of one source an audience may see."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property, lru_cache

from core.types.schema import Link, Schema, TableSchema
from core.types.secret_names import is_secret_column


@lru_cache(maxsize=1_000)
def _pattern(entry: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, entry.casefold().split("*"))), re.DOTALL)


def matches(entry: str, name: str) -> bool:
    """Whether an entry of `hidden` stands for this name. A `*` is any text, dots included."""
    return bool(_pattern(entry).fullmatch(name.casefold()))


def unmatched(entries: Iterable[str], names: Iterable[str]) -> list[str]:
    known = {name.casefold() for name in names}
    return [
        entry
        for entry in entries
        if entry.casefold() not in known
        and not ("*" in entry and any(matches(entry, name) for name in known))
    ]


@dataclass(frozen=True)
class Grant:
    """One rule. Names are `table` or `table.column`, and their letter case is ignored."""

    only: frozenset[str] | None = None
    """The names granted; None grants all."""
    hidden: frozenset[str] = frozenset()
    """Names, and patterns with `*`."""

    def __post_init__(self) -> None:
        if self.only is not None:
            object.__setattr__(self, "only", frozenset(name.casefold() for name in self.only))
        object.__setattr__(self, "hidden", frozenset(name.casefold() for name in self.hidden))

    @cached_property
    def _patterns(self) -> list[str]:
        return [entry for entry in self.hidden if "*" in entry]

    def hides(self, name: str) -> bool:
        return name.casefold() in self.hidden or any(matches(p, name) for p in self._patterns)

    def sees_table(self, table: str) -> bool:
        name = table.casefold()
        if self.hides(name):
            return False
        return self.only is None or any(
            name in (granted, granted.rpartition(".")[0]) for granted in self.only
        )

    def sees_column(self, table: str, column: str) -> bool:
        names = {table.casefold(), f"{table}.{column}".casefold()}
        return not any(map(self.hides, names)) and (self.only is None or bool(names & self.only))

    def sees_all_of(self, table: str) -> bool:
        name = table.casefold()
        if self.hides(name) or any(hidden.startswith(f"{name}.") for hidden in self.hidden):
            return False
        if any(f"{name}.".startswith(pattern.partition("*")[0]) for pattern in self._patterns):
            return False
        return self.only is None or name in self.only


@dataclass(frozen=True, order=True)
class RowRule:
    """What one holder's rules say of one table: a row is visible if it meets any condition."""

    table: str
    holder: str
    """Such as the asker's roles. A row must pass the rule of every holder."""
    conditions: tuple[str, ...]
    """SQL. With none, the table is closed."""
    values: tuple[tuple[str, str], ...] = ()
    """Those of the asker's parameters that the conditions name, and that have a value."""


@dataclass(frozen=True)
class Visibility:
    """Something is visible if every party, such as the asker and the channel, has a grant for it.

    Columns named like secrets are hidden on top of that, unless `revealed` lists them.
    """

    parties: frozenset[frozenset[Grant]] = frozenset()
    revealed: frozenset[str] = frozenset()
    rows: frozenset[RowRule] = frozenset()

    @classmethod
    def of(cls, *grants: Grant) -> "Visibility":
        """What one party sees who holds these grants."""
        return cls(frozenset({frozenset(grants)}))

    @classmethod
    def hiding(cls, *names: str) -> "Visibility":
        return cls.of(Grant(hidden=frozenset(names)))

    def __and__(self, other: "Visibility") -> "Visibility":
        # Only a source's own settings reveal a column, so both sides agree or one is silent.
        return Visibility(
            self.parties | other.parties, self.revealed | other.revealed, self.rows | other.rows
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal rules, in any process."""
        parties = sorted(
            sorted((g.only is None, sorted(g.only or ()), sorted(g.hidden)) for g in party)
            for party in self.parties
        )
        rules = (parties, sorted(self.revealed), *map(astuple, sorted(self.rows)))
        return hashlib.sha256(repr(rules).encode()).hexdigest()[:16]

    def limits_rows_of(self, table: str) -> bool:
        return any(rule.table.casefold() == table.casefold() for rule in self.rows)

    def sees_table(self, table: str) -> bool:
        return all(any(grant.sees_table(table) for grant in party) for party in self.parties)

    def sees_column(self, table: str, column: str) -> bool:
        return not self.hides_as_secret(table, column) and self.grants_column(table, column)

    def hides_as_secret(self, table: str, column: str) -> bool:
        return is_secret_column(table, column) and not self.reveals(table, column)

    def reveals(self, table: str, column: str) -> bool:
        return f"{table}.{column}".casefold() in self.revealed

    def grants_column(self, table: str, column: str) -> bool:
        """By the rules alone, be it a secret or not."""
        return all(
            any(grant.sees_column(table, column) for grant in party) for party in self.parties
        )

    def rules_spare(self, table: str) -> bool:
        """Whether no rule hides any of a table, for a graph, whose properties are only sampled."""
        return all(any(grant.sees_all_of(table) for grant in party) for party in self.parties)

    def narrow(self, schema: Schema) -> Schema:
        """The schema without what is hidden, and without the keys and links that name it."""
        tables = tuple(self._narrow_table(t) for t in schema.tables if self.sees_table(t.name))
        return replace(schema, tables=tables, links=tuple(filter(self._sees_link, schema.links)))

    def _sees_columns(self, table: str, columns: tuple[str, ...]) -> bool:
        return self.sees_table(table) and all(self.sees_column(table, name) for name in columns)

    def _sees_link(self, link: Link) -> bool:
        return (
            self._sees_columns(link.start, link.start_columns)
            and self._sees_columns(link.end, link.end_columns)
            and (not link.relationship or self.sees_table(link.relationship))
        )

    def _narrow_table(self, table: TableSchema) -> TableSchema:
        name = table.name
        return replace(
            table,
            columns=tuple(c for c in table.columns if self.sees_column(name, c.name)),
            primary_key=table.primary_key if self._sees_columns(name, table.primary_key) else (),
            unique_keys=tuple(key for key in table.unique_keys if self._sees_columns(name, key)),
        )
