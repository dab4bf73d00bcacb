"""An embedded database that holds one shop, and a stamp that says which.

The stamp is removed before the first write and set after the last, so an interrupted load never
passes for a complete one.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from filelock import AsyncFileLock, Timeout

from core.demo.shop_graph import ShopGraph
from core.errors import SourceUnavailable
from core.graphs.embedded import EmbeddedGraph

_LOAD_SECONDS = 600


class EmbeddedShop:
    def __init__(self, embedded: EmbeddedGraph, database: str) -> None:
        self._embedded = embedded
        self._database = database
        self._stamp = embedded.folder / f"{database}.loaded"

    def stamp(self) -> str:
        """Empty unless a load is complete. Starts no server."""
        try:
            loaded = self._embedded.has_database(self._database)
            return self._stamp.read_text(encoding="utf-8") if loaded else ""
        except OSError:
            return ""

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keeps other loaders out. Read the stamp again inside: one may just have finished."""
        lock = self._stamp.with_suffix(".lock")
        try:
            self._embedded.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            async with AsyncFileLock(lock, timeout=_LOAD_SECONDS, run_in_executor=False):
                yield
        except Timeout as error:
            raise SourceUnavailable(
                f"Another threadquery process is still loading the graph {self._database}. "
                "Wait for it or stop it, then try again."
            ) from error
        except OSError as error:
            raise SourceUnavailable(
                f"Cannot write to {self._embedded.folder}: {error.strerror}. "
                "Make it writable, or set THREADQUERY_HOME to another folder."
            ) from error

    async def write(self, graph: ShopGraph, stamp: str, *, replace: bool) -> None:
        # The driver is slow to import, and most starts load nothing.
        from core.demo.graph_writer import clear_graph, write_graph

        self._stamp.unlink(missing_ok=True)
        address = await self._embedded.writer(self._database)
        if replace:
            await clear_graph(address)
        await write_graph(graph, address)
        draft = self._stamp.with_suffix(".draft")
        draft.write_text(stamp, encoding="utf-8")
        draft.replace(self._stamp)
