"""Makes the statement that runs a query in a configured time zone."""

import asyncio
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from cachetools import TTLCache
from sqlglot.errors import SqlglotError

from core.sources.sql.catalog import Catalog, Fetch, Origin
from core.sources.sql.engine import Engine
from core.sources.sql.lexer import Statement, bind, scan, without_comments
from core.sources.sql.parser import parse_with_spans
from core.sources.sql.timezones.clocks import Clocks
from core.sources.sql.timezones.translation import Translation
from core.types.cells import Cell, to_cell, to_text
from core.types.errors import ThreadqueryError

_TIME_OF_DAY = re.compile(r"\d{4}-\d\d-\d\d[ T](?!00:00(:00(\.0+)?)?($|[Z+ -]))\d\d:\d\d")
_SAMPLED_ROWS = 200
_ANSWERS_KEPT = 1_000


class Localizer:
    """For one SQL source. What it asks the server is kept for `seconds`."""

    def __init__(self, source: str, engine: Engine, fetch: Fetch, seconds: float) -> None:
        self._source, self._engine, self._fetch = source, engine, fetch
        self._answers: TTLCache[str, list[Any]] = TTLCache(_ANSWERS_KEPT, seconds)

    async def own_zone(self) -> str:
        query = self._engine.own_zone_query
        return (await self._values(query))[0] if query else "UTC"

    async def statement(
        self, text: str, parameters: Mapping[str, Cell], catalog: Catalog, zone: ZoneInfo
    ) -> Statement:
        """It has no `zone` if the query has to run in the database's own."""
        translation = await asyncio.to_thread(_translation, text, parameters, catalog)
        # A view's text cannot be translated. Only a session zone would disturb it.
        has_zoneless_view = await asyncio.to_thread(_has_zoneless_view, translation, catalog)
        if has_zoneless_view and self._engine.own_zone_query:
            return bind(text, parameters, self._engine)
        cut = await asyncio.to_thread(lambda: translation.cut)
        dates = {origin for origin in cut if not await self._holds_times(origin, catalog)}
        clocks: Clocks = self._engine.module("clocks").CLOCKS(
            engine=self._engine,
            stored=await self.own_zone(),
            session=zone.key,
            local=zone.key,
        )
        meets_present = bool(translation.compared)
        clocks = await clocks.fitted(self._source, self._values, meets_present=meets_present)
        text = await asyncio.to_thread(translation.text, clocks, dates)
        return replace(bind(text, parameters, self._engine), zone=clocks.statement_zone)

    async def _holds_times(self, origin: Origin, catalog: Catalog) -> bool:
        """Dates are often kept as timestamps at midnight, which a conversion would move a day."""
        if (table := catalog.schema.by_name.get(origin[0])) is None:
            return False
        column = self._engine.identifier(origin[1])
        values = await self._values(
            f"SELECT {column} FROM {self._engine.table_name(table)} "
            f"WHERE {column} IS NOT NULL LIMIT {_SAMPLED_ROWS}"
        )
        return any(_TIME_OF_DAY.match(to_text(to_cell(value))) for value in values)

    async def _values(self, query: str) -> list[Any]:
        # An empty answer is not kept, as the table may get its first row at any time.
        if not (values := self._answers.get(query)):
            values = self._answers[query] = [row[0] for row in await self._fetch(query)]
        return values


def _translation(text: str, parameters: Collection[str], catalog: Catalog) -> Translation:
    return Translation(text, parse_with_spans(text, catalog.engine, parameters), catalog)


def _has_zoneless_view(query: Translation, catalog: Catalog) -> bool:
    """Whether it reads a view that compares a column without a zone with the present."""
    pending, seen = set(query.views), set()
    while pending:
        seen.add(definition := pending.pop())
        with suppress(SqlglotError, ThreadqueryError):
            view = _translation(without_comments(scan(definition, catalog.engine)), (), catalog)
            if view.compared:
                return True
            pending |= set(view.views) - seen
    return False
