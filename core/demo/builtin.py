"""The sources that need no server of the user's: the demo shop and a loaded Northwind."""

import hashlib
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

from filelock import AsyncFileLock, FileLock, Timeout

from core.demo.generator import edition, generate_shop, has_stamp, write_sqlite
from core.demo.shop_graph import ShopGraph
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import SourceUnavailable

_LOAD_SECONDS = 600

DEMO_DATABASE = "demo"
NORTHWIND_DATABASE = "northwind"
SHOP_CONTEXT = Path(__file__).with_name("shop.yaml")
SHOP_GRAPH_CONTEXT = Path(__file__).with_name("shop_graph.yaml")
NORTHWIND_CONTEXT = Path(__file__).with_name("northwind.yaml")


class EmbeddedShop:
    """A database of the embedded graph that holds one shop, and a stamp that says which.

    The stamp is removed before the first write and set after the last, so an interrupted load never
    passes for a complete one.
    """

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


def demo_database(folder: Path, today: date) -> Path:
    """The shop as a SQLite file. A connection left open keeps the day on which it was opened."""
    path, stamp = folder / "demo.sqlite", f"{edition()} {today}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not has_stamp(path, stamp):
                write_sqlite(generate_shop(today), path, stamp)
    except (OSError, sqlite3.OperationalError) as error:
        raise SourceUnavailable(
            f"Cannot write the demo shop to {folder} ({error}). "
            "Make it writable, or set THREADQUERY_HOME to another folder."
        ) from error
    return path


async def demo_graph(embedded: EmbeddedGraph, today: date) -> BoltAddress:
    """The reader's address of the same shop as a graph, which is first brought up to date."""
    shop, stamp = EmbeddedShop(embedded, DEMO_DATABASE), f"{edition()} {today}"
    if shop.stamp() != stamp:
        async with shop.locked():
            loaded_edition, _, loaded_day = shop.stamp().partition(" ")
            if loaded_edition != edition() or date.fromisoformat(loaded_day) > today:
                await shop.write(generate_shop(today), stamp, replace=True)
            elif (since := date.fromisoformat(loaded_day)) < today:
                await shop.write(_news(since, today), stamp, replace=False)
    return await embedded.reader(DEMO_DATABASE)


def _news(since: date, today: date) -> ShopGraph:
    """The shop without the orders that have not changed, which are most of it."""
    before, now = generate_shop(since), generate_shop(today)
    known = {order["orderID"]: order for order in before.orders}
    return replace(
        now,
        orders=[order for order in now.orders if order != known.get(order["orderID"])],
        order_lines=[line for line in now.order_lines if line["orderID"] not in known],
    )


async def load_northwind(graph: ShopGraph, embedded: EmbeddedGraph) -> None:
    """The same data again changes nothing. Other data replaces what was loaded before."""
    shop = EmbeddedShop(embedded, NORTHWIND_DATABASE)
    stamp = hashlib.sha256(repr(graph).encode()).hexdigest()
    async with shop.locked():
        if shop.stamp() != stamp:
            await shop.write(graph, stamp, replace=True)


def northwind_loaded(embedded: EmbeddedGraph) -> bool:
    """True only after a complete load. Starts no server."""
    return bool(EmbeddedShop(embedded, NORTHWIND_DATABASE).stamp())
