"""Each table's size and its newest row, by reads that stay small however large it is."""

import re
import time
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from core.analysis.schema_text import quoted, table_name
from core.analysis.words import words
from core.cells import Cell
from core.errors import QueryError, QueryTimeout, Refused
from core.reports.health.options import HealthOptions
from core.sources.schema import Column, Schema, Table
from core.sources.source import Source
from core.sources.visibility import Visibility
from memory.records import TableState

_FEW_ROWS = 1_000
_LAST_ROWS = 1_000
_TIME_TYPE = re.compile("date|timestamp", re.IGNORECASE)
_OF_ACTIVITY = ("updated", "update", "modified", "changed", "created", "create", "inserted")
# Dates that lie ahead, or that describe the thing and not the row.
_NOT_ACTIVITY = frozenset(
    """birth born dob deadline deleted due end ends expected expiration expires expiry founded
    hire hired planned release released required scheduled until""".split()  # noqa: SIM905
)


class Census:
    def __init__(
        self,
        source: Source,
        schema: Schema,
        visibility: Visibility,
        options: HealthOptions,
        timezone: ZoneInfo,
    ) -> None:
        self._source, self._schema, self._visibility = source, schema, visibility
        self._options, self._timezone = options, timezone
        self._is_graph = schema.dialect == "cypher"

    async def take(self, deadline: float, first: list[str]) -> dict[str, TableState]:
        """A table that there was no time or right to count has no `rows`."""
        estimates: dict[str, int] = {}
        with suppress(QueryError, QueryTimeout):
            estimates = await self._source.estimated_rows(self._visibility)
        states = {}
        for table in sorted(self._schema.tables, key=lambda table: table.name not in first):
            state = TableState(columns={column.name: column.type for column in table.columns})
            if table.kind != "view" and time.monotonic() < deadline:
                with suppress(QueryError, QueryTimeout, Refused):
                    state = await self._measured(table, state, estimates.get(table.name))
            states[table.name] = state
        return {table.name: states[table.name] for table in self._schema.tables}

    async def _measured(self, table: Table, state: TableState, estimate: int | None) -> TableState:
        most = self._options.counted_rows
        # SQLite counts from its pages, and a graph keeps its counts.
        bound: int | None = None
        if self._schema.dialect not in ("sqlite", "cypher"):
            # Even a table that is known to be large may just have been emptied.
            bound = _FEW_ROWS if (estimate or 0) > most else most
        rows = await self._value(self._counting(table, bound))
        assert isinstance(rows, int), "a count is a whole number"
        is_exact = bound is None or rows <= bound
        size = rows if is_exact else max(estimate or 0, most)
        is_small, newest = is_exact and rows <= most, None
        column = _activity_column(table, is_small=is_small)
        if column and (query := self._newest(table, column, is_small=is_small)):
            newest = self._as_time(await self._value(query))
        return state.model_copy(
            update={"rows": size, "is_estimate": not is_exact, "newest": newest}
        )

    def _counting(self, table: Table, bound: int | None) -> str:
        name = table_name(table, self._schema.dialect)
        if bound is not None:
            return (
                f"SELECT COUNT(*) FROM (SELECT 1 AS one FROM {name} LIMIT {bound + 1}) AS counted"
            )
        if not self._is_graph:
            return f"SELECT COUNT(*) FROM {name}"
        pattern = f"(n:{name})" if table.kind == "label" else f"()-[n:{name}]->()"
        return f"MATCH {pattern} RETURN count(n)"

    def _newest(self, table: Table, column: Column, *, is_small: bool) -> str | None:
        dialect = self._schema.dialect
        name, field = table_name(table, dialect), quoted(column.name, dialect)
        if self._is_graph:
            is_read = is_small and table.kind == "label"
            return f"MATCH (n:{name}) RETURN max(n.{field})" if is_read else None
        if is_small:
            return f"SELECT MAX({field}) FROM {name}"
        # Only a counter as the key says which rows came last.
        keys = [
            c for c in table.columns if (c.name,) == table.primary_key and "int" in c.type.lower()
        ]
        if not keys:
            return None
        last = f"ORDER BY {quoted(keys[0].name, dialect)} DESC LIMIT {_LAST_ROWS}"
        return f"SELECT MAX({field}) FROM (SELECT {field} FROM {name} {last}) AS latest"

    async def _value(self, query: str) -> Cell:
        rows = (await self._source.query(query, self._visibility)).rows
        return rows[0][0] if rows else None

    def _as_time(self, cell: Cell) -> datetime | None:
        """A day counts until its end, and a time with no zone is the channel's."""
        if isinstance(cell, str):
            try:
                cell = date.fromisoformat(cell) if len(cell) == 10 else datetime.fromisoformat(cell)
            except ValueError:
                return None
        if isinstance(cell, datetime):
            return cell if cell.tzinfo else cell.replace(tzinfo=self._timezone)
        if isinstance(cell, date):
            return datetime.combine(cell, datetime.max.time(), self._timezone)
        return None


def _activity_column(table: Table, *, is_small: bool) -> Column | None:
    def is_time(column: Column) -> bool:
        is_text = not column.type or "text" in column.type.lower()
        named_so = words(column.name)[-1:] in (["at"], ["date"], ["timestamp"])
        return bool(_TIME_TYPE.search(column.type)) or (is_text and named_so)

    def rank(column: Column) -> int:
        # The last rows of a large table tell of its inserts, and not of its updates.
        order = _OF_ACTIVITY if is_small else _OF_ACTIVITY[::-1]
        places = [order.index(word) for word in words(column.name) if word in order]
        return min(places, default=len(_OF_ACTIVITY))

    times = [c for c in table.columns if is_time(c) and _NOT_ACTIVITY.isdisjoint(words(c.name))]
    return min(times, key=rank, default=None)
