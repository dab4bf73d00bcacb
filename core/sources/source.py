"""The one interface to a database. It has no method that writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol
from zoneinfo import ZoneInfo

from core.sources.result import Result
from core.types.cells import Cell
from core.types.schema import Dialect, Schema
from core.types.text import listed
from core.types.visibility import RowRule, Visibility

READER = "threadquery_reader"
_MOST_NAMED = 4


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a source's account may do, as the server lists it. No write is ever tried."""

    powers: tuple[str, ...] = ()
    """Each way in which it can write, as a clause such as "it is a superuser"."""
    doubt: str = ""
    """Why it may be able to write in other ways, as a clause."""
    reader: tuple[str, ...] = ()
    """Statements that make an account that only reads. Empty where the server has none."""
    filtered_tables: tuple[str, ...] = ()
    """Those of which row-level security may hide rows from it, directly or behind a view."""
    policies: tuple[str, ...] = ()
    """Statements that would let it see all their rows."""


def some_of(names: Iterable[str], separator: str = ", ") -> str:
    return listed(list(dict.fromkeys(names)), _MOST_NAMED, separator)


@dataclass(frozen=True, kw_only=True)
class SourcePolicy:
    """What an operator set for one source. It holds for every audience."""

    schemas: tuple[str, ...] = ()
    """The only SQL schemas that are offered. With none, all are."""
    hidden: tuple[str, ...] = ()
    revealed: tuple[str, ...] = ()
    """Columns that are shown as they are, although they seem to be or to hold secrets."""
    functions: tuple[str, ...] = ()
    procedures: tuple[str, ...] = ()

    @property
    def visibility(self) -> Visibility:
        revealed = Visibility(revealed=frozenset(name.casefold() for name in self.revealed))
        return Visibility.hiding(*self.hidden) & revealed


NO_POLICY = SourcePolicy()


@dataclass(frozen=True)
class RowLimit:
    """The row rules that a query applied to one table."""

    table: str
    digest: str
    """Equal where the same rows are visible."""
    condition: str = field(compare=False)
    """As it may be shown. Empty if it names something that is hidden."""


@dataclass(frozen=True)
class Vetted:
    """A query that passed the guard. Two audiences with equal values get the same rows."""

    statement: str
    withheld: frozenset[str] = frozenset()
    """The hidden columns that a `*` or a whole node would otherwise have shown."""
    limits: tuple[RowLimit, ...] = ()
    tables: frozenset[str] = field(default=frozenset(), compare=False)
    """The tables and views, or the labels and relationship types, that the query names."""
    revealed: frozenset[int] = field(default=frozenset(), compare=False)
    """The places of the result's columns in which nothing is to be masked."""


@dataclass(frozen=True)
class SecretColumns:
    """Where a source keeps secrets, to judge by its names. Each is `table.column`."""

    hidden: tuple[str, ...]
    keyed: tuple[str, ...]
    """Their values are masked in the rows whose key names a secret."""


class Source(Protocol):
    """Each method applies the source's own policy on top of the visibility it is given.

    They fail only with the errors of `core.types.errors`, whose text holds no credential.
    """

    @property
    def name(self) -> str: ...

    @property
    def dialect(self) -> Dialect: ...

    async def schema(self, visibility: Visibility) -> Schema:
        """The visible schema. It is cached: the same object comes back until it is read anew."""

    async def vet(
        self, text: str, visibility: Visibility, parameters: Mapping[str, Cell] | None = None
    ) -> Vetted:
        """Apply the guard and the access rules without running the query."""

    async def query(
        self,
        text: str,
        visibility: Visibility,
        parameters: Mapping[str, Cell] | None = None,
        *,
        overflow: bool = False,
        timezone: ZoneInfo | None = None,
        probe: bool = False,
    ) -> Result:
        """Vet and run a query. Parameters are written `:name` in SQL and `$name` in Cypher.

        With `overflow`, the rows that do not fit in memory go to disk, up to the export's caps.
        Once they do, the deadline cuts the result off and is no longer an error.

        With `timezone`, days are cut in that zone. Without, the database's own zone holds.

        A `probe` is a query that nobody asked for, such as a profile's or a check's. Where scans
        are costly, one that would scan a large table is refused.
        """

    async def secret_columns(self) -> SecretColumns:
        """For an operator, so it names what no audience may see."""

    async def unknown_names(self, names: Iterable[str]) -> list[str]:
        """Those of these entries of `hidden` that stand for nothing, seen or unseen."""

    async def row_rule_fault(self, rule: RowRule) -> str:
        """For an operator: why the rule closes its table, as a clause. Empty if it does not."""

    async def own_timezone(self) -> str:
        """The zone in which times that have none are taken to be, as a name or an offset."""

    def forget_schema(self) -> None:
        """Have the next use read it anew."""

    async def estimated_rows(self, visibility: Visibility, table: str) -> int | None:
        """A visible table's size, if the server can tell it without counting."""

    async def account(self) -> Account:
        """Whether the server would let this account write. No write is tried."""

    async def close(self) -> None: ...
