"""SQLite has no session zone, only the modifier 'localtime'."""

from dataclasses import replace
from typing import Self

from sqlglot import exp

from core.sources.sql.timezones.clocks import Ask, Clock, Clocks, Rewrite
from core.sources.sql.timezones.times import Times, name_of

# A number is a Julian day. Text keeps its `T`, as it may be compared with other text.
_LOCAL = (
    "coalesce(CASE typeof({0}) WHEN 'text' THEN replace(datetime({0}, 'localtime'), ' ', "
    "iif({0} GLOB '??????????T*', 'T', ' ')) ELSE julianday({0}, 'localtime') END, {0})"
)
_TODAY = {"currentdate": "date", "date": "date", "currenttime": "time", "time": "time"}


class SqliteClocks(Clocks):
    """The present is always in UTC, and the runner says what 'localtime' means."""

    async def fitted(self, source: str, ask: Ask, *, meets_present: bool) -> Self:
        return replace(self, session=self.stored)

    @property
    def statement_zone(self) -> str:
        return self.local

    def convert(self, start: Clock, end: Clock, sql: str) -> str:
        return _LOCAL.format(f"({sql})")

    def rewrites(self, node: exp.Expr, times: Times) -> list[Rewrite]:
        if name_of(node) not in _TODAY or node.expressions:
            return []
        return [(node, lambda _: f"{_TODAY[name_of(node)]}('now', 'localtime')")]


CLOCKS = SqliteClocks
