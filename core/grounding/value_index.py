"""The value index: a source's short texts and column profiles, read in the background."""

import asyncio
import logging
import time

from pydantic import BaseModel

from core.grounding.cache import BackgroundTask, StoredCache
from core.grounding.table_status import table_statuses
from core.grounding.values import IndexedTable, TableValues, indexed_columns, read_values
from core.sources.result import Result
from core.sources.source import Source
from core.types.errors import QueryError, QueryTimeout, Refused, ThreadqueryError
from core.types.schema import Schema, TableSchema
from core.types.visibility import Visibility
from memory.store import Store, key

log = logging.getLogger(__name__)

VALUES_PER_SOURCE = 200_000
VALUES_PER_COLUMN = 5_000
SMALL_TABLE_SECONDS = 15 * 60
LARGE_TABLE_SECONDS = 6 * 3600
# As the index fills, a column gets less of what is left, but still enough for a list of countries.
_SHARES_OF_ROOM = 30
_LEAST_PER_COLUMN = 250
_RETRY_SECONDS = 30
# With more tables, the index would not be ready within a question's patience anyway.
_MOST_TABLES_AWAITED = 200


class _SavedValues(BaseModel):
    origin: str
    tables: dict[str, TableValues]


class ValueIndex:
    """Reads a source's short texts in the background, stores them, and keeps them fresh."""

    def __init__(self, source: Source, store: Store | None, origin: str, patience: float) -> None:
        self.tables: dict[str, IndexedTable] = {}
        self.work = BackgroundTask()
        self._source = source
        self._origin = origin
        self._patience = patience
        self._cache = StoredCache(store, key("values", source.name), _SavedValues)
        self._schema: Schema | None = None
        self._wanted: dict[str, tuple[str, ...]] = {}
        self._loaded = False
        self._changes = self._changes_saved = 0
        self._due = 0.0

    @property
    def is_building(self) -> bool:
        return self.work.is_running and not self._wanted.keys() <= self.tables.keys()

    def refresh(self, schema: Schema) -> None:
        """Start what is due. `schema` is what the source's own policy leaves visible."""
        if schema is not self._schema:
            self._schema = schema
            wanted = {t.name: columns for t in schema.tables if (columns := indexed_columns(t))}
            if wanted != self._wanted:
                self._wanted, self._due = wanted, 0
                self._drop_outdated()
        if not self.work.is_running and time.time() >= self._due:
            is_routine = self._loaded and self._due > 0
            self._due = time.time() + _RETRY_SECONDS
            is_awaited = not is_routine and len(self._wanted) <= _MOST_TABLES_AWAITED
            self.work.start(self._update(schema), self._patience if is_awaited else 0)

    async def close(self) -> None:
        await self.work.stop()
        # A short-lived process leaves what it has read to the next one.
        await self._save()

    async def _update(self, schema: Schema) -> None:
        wanted = self._wanted
        if not self._loaded:
            await self._load()
        await self._save()
        unwanted = table_statuses(schema)
        try:
            for name in sorted(wanted, key=lambda name: (self._expiry(name), name in unwanted)):
                if self._expiry(name) <= time.time():
                    await self._index(schema.by_name[name])
        except ThreadqueryError as error:
            log.info("%s: the value index will be continued later: %s", self._source.name, error)
        else:
            if wanted is self._wanted:
                self._due = min([time.time() + SMALL_TABLE_SECONDS, *map(self._expiry, wanted)])
        await self._save()

    def _expiry(self, name: str) -> float:
        if name not in self.tables:
            return 0
        values = self.tables[name].values
        return values.read_at + (LARGE_TABLE_SECONDS if values.is_large else SMALL_TABLE_SECONDS)

    async def _index(self, table: TableSchema) -> None:
        others = sum(t.values.size for name, t in self.tables.items() if name != table.name)
        share = (VALUES_PER_SOURCE - others) // _SHARES_OF_ROOM
        most = min(VALUES_PER_COLUMN, max(_LEAST_PER_COLUMN, share))
        values = await read_values(table, self._source.dialect, self._read, most)
        # Columns with few values are the ones that questions filter by, so they go last.
        values.groups.sort(key=lambda group: len(group.rows))
        while values.groups and others + values.size > VALUES_PER_SOURCE:
            values.groups.pop()
        self.tables[table.name] = await asyncio.to_thread(IndexedTable, table.name, values)
        self._changes += 1
        if self._wanted.get(table.name) != values.columns:
            self._drop_outdated()

    async def _read(self, query: str) -> Result | None:
        started = time.monotonic()
        try:
            result = await self._source.query(query, Visibility(), probe=True)
        except (QueryError, QueryTimeout, Refused) as error:
            log.info("%s: a read for the value index failed: %s", self._source.name, type(error))
            result = None
        if not self.work.is_awaited:
            # The database rests for as long as it has worked.
            await asyncio.sleep(time.monotonic() - started)
        return result

    def _drop_outdated(self) -> None:
        """Such as a table with a column that has been hidden since it was read."""
        for name, table in list(self.tables.items()):
            if table.values.columns != self._wanted.get(name):
                del self.tables[name]
                self._changes += 1

    async def _load(self) -> None:
        saved = await self._cache.load()
        if saved and saved.origin == self._origin:
            self.tables |= await asyncio.to_thread(
                lambda: {name: IndexedTable(name, values) for name, values in saved.tables.items()}
            )
        # A store that did not answer may still hold a column that is hidden by now.
        self._changes += saved is None or saved.origin != self._origin
        self._drop_outdated()
        self._loaded = True

    async def _save(self) -> None:
        changes = self._changes
        if self._loaded and changes > self._changes_saved:
            tables = {name: table.values for name, table in self.tables.items()}
            if await self._cache.save(_SavedValues(origin=self._origin, tables=tables)):
                self._changes_saved = changes
