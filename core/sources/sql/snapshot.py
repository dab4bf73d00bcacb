"""One reading of a database's catalog, with all that the guard works out from it."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection, Mapping

from cachetools import LRUCache

from core.sources.source import SourcePolicy, Vetted
from core.sources.sql.catalog import Fetch, Listing, assemble
from core.sources.sql.engine import Engine
from core.sources.sql.functions import FunctionList
from core.sources.sql.lineage import UNKNOWN, trace
from core.sources.sql.quoting import string
from core.sources.sql.row_rules import row_filters
from core.sources.sql.runners.pool import Pool
from core.sources.sql.secrets import find_secrets
from core.sources.sql.sizes import TableSizes
from core.sources.sql.visible import VisibleCatalog, require_known, see, within_schemas
from core.types.cells import Cell
from core.types.visibility import Visibility

Shapes = dict[str, frozenset[str]]
"""By a table's bare name, since a new table in another schema can take over that name."""

MOST_CHARACTERS = 500_000
# What an entry takes besides its texts.
_ENTRY_CHARACTERS = 500

Key = tuple[str, Visibility, str]

log = logging.getLogger(__name__)

_AUDIENCES_KEPT = 256


async def read_shapes(fetch: Fetch, engine: Engine, names: Collection[str] | None = None) -> Shapes:
    """The columns and definitions of the tables with these bare names, or of all.

    If they are the same after a query as when the catalog was read, the query read what was vetted.
    """
    listed = ", ".join(string(name, engine.name) for name in names or ())
    among = "IS NOT NULL" if names is None else f"IN ({listed})"
    facts = defaultdict(set)
    for name, *fact in await fetch(engine.definitions_query.format(among=among)):
        # MySQL also gives the tables whose names differ only in letter case.
        if names is None or name in names:
            facts[name].add(repr(fact))
    return {name: frozenset(some) for name, some in facts.items()}


def key_of(text: str, visibility: Visibility, parameters: Mapping[str, Cell]) -> Key:
    """All else that the guard's verdict depends on."""
    return text, visibility, repr(dict(parameters))


class VerdictCache:
    """A run vets its query to learn who may see the rows, and again to run it."""

    def __init__(self) -> None:
        self._entries: LRUCache[Key, tuple[Vetted, int]] = LRUCache(
            MOST_CHARACTERS, getsizeof=lambda entry: entry[1]
        )

    def get(self, key: Key) -> Vetted | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def add(self, key: Key, vetted: Vetted) -> None:
        size = _ENTRY_CHARACTERS + len(key[0]) + len(key[2]) + len(vetted.statement)
        if size <= MOST_CHARACTERS:
            self._entries[key] = vetted, size


class CatalogSnapshot:
    """The catalog, its lineage and its secrets, and the verdicts that were reached from them."""

    def __init__(
        self,
        source: str,
        listing: Listing,
        shapes: Shapes,
        engine: Engine,
        policy: SourcePolicy,
        pool: Pool,
    ) -> None:
        self._shapes = shapes
        self.catalog = within_schemas(assemble(listing, engine), policy.schemas, source)
        require_known(policy.hidden, self.catalog, source)
        self.functions = FunctionList(self.catalog, policy.functions)
        lineage = trace(self.catalog, self.functions)
        if lineage.untraced:
            log.info(
                "%s: these views could not be traced, and are hidden wherever anything is: %r",
                source,
                lineage.untraced,
            )
        self._policy = policy.visibility
        self._lineage = lineage
        self.secrets = find_secrets(self.catalog, lineage, self._policy.revealed)
        self._visible: LRUCache[Visibility, VisibleCatalog] = LRUCache(_AUDIENCES_KEPT)
        self._seeing = asyncio.Lock()
        self.sizes = TableSizes(self.catalog, lineage, pool)
        self.passed = VerdictCache()
        self.taken = time.monotonic()

    async def visible(self, visibility: Visibility) -> VisibleCatalog:
        if known := self._visible.get(visibility):
            return known
        # Locked, so that callers who ask at the same moment get the same object.
        async with self._seeing:
            ruled = visibility & self._policy
            visible = self._visible.get(ruled) or await asyncio.to_thread(self._see, ruled)
            self._visible[visibility] = self._visible[ruled] = visible
            return visible

    def _see(self, visibility: Visibility) -> VisibleCatalog:
        rows = row_filters(visibility.rows, self.catalog, self._lineage, self.functions)
        return see(self.catalog, self._lineage, self.secrets, visibility, rows)

    async def still_holds(self, tables: Collection[str], fetch: Fetch) -> bool:
        """Whether these tables, and all that their columns are made from, are as they were read."""
        by_name, engine = self.catalog.schema.by_name, self.catalog.engine
        columns = {(name, column.name) for name in tables for column in by_name[name].columns}
        columns = columns.union(*(self._lineage.origins.get(column, ()) for column in columns))
        if UNKNOWN in columns:
            return await read_shapes(fetch, engine) == self._shapes
        names = {by_name[name].bare_name for name, _ in columns if name}
        known = {name: self._shapes[name] for name in names if name in self._shapes}
        return not names or await read_shapes(fetch, engine, names) == known


async def take_snapshot(
    source: str, pool: Pool, engine: Engine, policy: SourcePolicy
) -> CatalogSnapshot:
    # First, so that a change in between shows as one.
    shapes = await read_shapes(pool.fetch, engine)
    listing = await engine.module("catalog").read_catalog(pool.fetch)
    return await asyncio.to_thread(CatalogSnapshot, source, listing, shapes, engine, policy, pool)
