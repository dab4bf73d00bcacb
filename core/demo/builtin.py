"""The sources that need no server of the user's: the demo shop and a loaded Northwind."""

import hashlib

from core.demo.embedded_shop import EmbeddedShop
from core.demo.shop_graph import ShopGraph
from core.graphs.embedded import EmbeddedGraph

NORTHWIND_DATABASE = "northwind"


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
