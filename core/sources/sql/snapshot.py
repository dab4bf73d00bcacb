"""One reading of a database's catalog, with all that the guard works out from it."""

import asyncio
import logging
import time

from cachetools import LRUCache

from core.sources.source import SourcePolicy
from core.sources.sql.catalog import mysql, postgres, sqlite
from core.sources.sql.catalog.assembly import Listing, assemble
from core.sources.sql.catalog.catalog import Fetch
from core.sources.sql.catalog.lineage import trace
from core.sources.sql.catalog.sight import Sight, require_known, see
from core.sources.sql.dialects import Rules
from core.sources.sql.functions import FunctionList
from core.sources.sql.guard.passed import Passed
from core.sources.visibility import Visibility

log = logging.getLogger(__name__)

_READERS = {"mysql": mysql.read, "postgres": postgres.read, "sqlite": sqlite.read}
_AUDIENCES_KEPT = 256


class Snapshot:
    def __init__(self, source: str, listing: Listing, rules: Rules, policy: SourcePolicy) -> None:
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
                see, self.catalog, self._lineage, ruled
            )
            self._sights[visibility] = self._sights[ruled] = sight
            return sight


async def take_snapshot(source: str, fetch: Fetch, rules: Rules, policy: SourcePolicy) -> Snapshot:
    listing = await _READERS[rules.name](fetch)
    return await asyncio.to_thread(Snapshot, source, listing, rules, policy)
