"""Graph servers with data in them, shared by the whole test session."""

import asyncio

import pytest

from core.demo.builtin import NORTHWIND_DATABASE, load_northwind
from core.demo.graph_writer import write_graph
from core.demo.northwind import read_northwind
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.driver import open_driver
from core.sources.bolt.embedded import EmbeddedGraph
from tests.support.servers import server_url, shared_path

EMBEDDED_QUERY_SECONDS = 3


@pytest.fixture(scope="session")
def embedded_graph(tmp_path_factory):
    pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")
    graph = EmbeddedGraph(tmp_path_factory.mktemp("graph"), EMBEDDED_QUERY_SECONDS)
    yield graph
    asyncio.run(graph.close())


@pytest.fixture(scope="session", params=["neo4j", "embedded"])
def northwind_address(request):
    """Northwind on each engine: a full account on Neo4j, the reader on the embedded graph."""
    northwind = read_northwind(shared_path("data/northwind"))
    if request.param == "neo4j":
        address = BoltAddress.from_url(server_url("neo4j"))
        asyncio.run(write_graph(northwind, address))
        return address
    embedded = request.getfixturevalue("embedded_graph")
    asyncio.run(load_northwind(northwind, embedded))
    return asyncio.run(embedded.reader(NORTHWIND_DATABASE))


async def run_cypher(address, statement, **parameters):
    """The rows of a statement, straight from the driver and past every guard."""
    async with open_driver(address) as driver, driver.session(database=address.database) as session:
        return await (await session.run(statement, parameters)).values()
