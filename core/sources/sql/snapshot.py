"""One reading of a database's catalog, with all that the guard works out from it."""

import asyncio
import logging
import time
from collections.abc import Collection

from cachetools import LRUCache

from core.sources.source import SourcePolicy
from core.sources.sql.catalog import mysql, postgres, sqlite
from core.sources.sql.catalog.assembly import Listing, assemble
from core.sources.sql.catalog.catalog import Fetch
from core.sources.sql.catalog.lineage import UNKNOWN, trace
from core.sources.sql.catalog.secrets import find_secrets
from core.sources.sql.catalog.shapes import Shapes, read_shapes
from core.sources.sql.catalog.sight import Sight, require_known, see
from core.sources.sql.dialects import Rules
from core.sources.sql.functions import FunctionList
from core.sources.sql.guard.passed import Passed
from core.sources.visibility import Visibility

log = logging.getLogger(__name__)

_READERS = {"mysql": mysql.read, "postgres": postgres.read, "sqlite": sqlite.read}
_AUDIENCES_KEPT = 256


class Snapshot:
    """The catalog, its lineage and its secrets, and the verdicts that were reached from them."""

    def __init__(
        self, source: str, listing: Listing, shapes: Shapes, rules: Rules, policy: SourcePolicy
    ) -> None:
        self._shapes = shapes
        self.catalog = assemble(listing, rules)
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
        self._sights: LRUCache[Visibility, Sight] = LRUCache(_AUDIENCES_KEPT)
        self._seeing = asyncio.Lock()
        self.passed = Passed()
        self.taken = time.monotonic()

    async def sight(self, visibility: Visibility) -> Sight:
        if known := self._sights.get(visibility):
            return known
        # Locked, so that callers who ask at the same moment get the same object.
        async with self._seeing:
            ruled = visibility & self._policy
            sight = self._sights.get(ruled) or await asyncio.to_thread(
                see, self.catalog, self._lineage, self.secrets, ruled
            )
            self._sights[visibility] = self._sights[ruled] = sight
            return sight

    async def still_holds(self, tables: Collection[str], fetch: Fetch) -> bool:
        """Whether these tables, and all that their columns are made from, are as they were read."""
        by_name, rules = self.catalog.schema.by_name, self.catalog.rules
        columns = {(name, column.name) for name in tables for column in by_name[name].columns}
        columns = columns.union(*(self._lineage.origins.get(column, ()) for column in columns))
        if UNKNOWN in columns:
            return await read_shapes(fetch, rules) == self._shapes
        names = {by_name[name].bare_name for name, _ in columns if name}
        known = {name: self._shapes[name] for name in names if name in self._shapes}
        return not names or await read_shapes(fetch, rules, names) == known


async def take_snapshot(source: str, fetch: Fetch, rules: Rules, policy: SourcePolicy) -> Snapshot:
    # First, so that a change in between shows as one.
    shapes = await read_shapes(fetch, rules)
    listing = await _READERS[rules.name](fetch)
    return await asyncio.to_thread(Snapshot, source, listing, shapes, rules, policy)
