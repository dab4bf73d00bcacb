"""The three clocks of a query that runs in a configured zone, and SQL that goes between them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from sqlglot import exp

from core.sources.sql.engine import Engine
from core.sources.sql.timezones.times import Times

Clock = Literal["stored", "session", "local"]
Ask = Callable[[str], Awaitable[list[Any]]]
"""Gives the first column of a query."""
Rewrite = tuple[exp.Expr, Callable[[str], str]]
"""A part of a query, and what becomes of its text."""


@dataclass(frozen=True, kw_only=True)
class Clocks:
    """Each is a zone's name or an offset. An engine overrides what it does in its own way."""

    engine: Engine
    stored: str
    """The database's own zone, in which it writes columns that have none."""
    session: str
    """The one in which the server gives the present, and columns that have a zone."""
    local: str
    """The configured zone."""

    async def fitted(self, source: str, ask: Ask, *, meets_present: bool) -> Self:
        """With a session that the server can have. It starts out as the local zone.

        `meets_present` says that the query compares a column without a zone with the present.
        """
        return self

    @property
    def statement_zone(self) -> str:
        """What the runner is to set."""
        return self.session

    def differ(self, one: Clock, other: Clock) -> bool:
        return bool(getattr(self, one) != getattr(self, other))

    def convert(self, start: Clock, end: Clock, sql: str) -> str:
        zone = self.engine.literal(self.stored)
        return f"(({sql}){'::timestamptz' if end == 'stored' else ''} AT TIME ZONE {zone})"

    def rewrites(self, node: exp.Expr, times: Times) -> list[Rewrite]:
        """For a function that uses a zone without being given a moment."""
        return []
