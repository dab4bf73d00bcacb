import asyncio
from dataclasses import dataclass
from uuid import uuid4

import pytest

from core.sources.bolt.address import BoltAddress
from core.sources.cypher.source import CypherSource
from core.sources.source import SourcePolicy
from core.types.options import Limits
from tests.support.graphs import run_cypher
from tests.support.servers import server_url


@pytest.fixture
async def open_source():
    """Opens sources named `graph`, and closes them after the test."""
    opened = []

    def open_one(address, policy=None, **limits):
        async def locate():
            return address

        opened.append(CypherSource("graph", locate, Limits(**limits), policy or SourcePolicy()))
        return opened[-1]

    yield open_one
    for source in opened:
        await source.close()


@pytest.fixture
def northwind(open_source, northwind_address):
    return open_source(northwind_address)


@dataclass
class Scratch:
    reader: BoltAddress
    writer: BoltAddress

    async def write(self, *statements, **parameters):
        for statement in statements:
            await run_cypher(self.writer, statement, **parameters)


@pytest.fixture(scope="module", params=["neo4j", "embedded"])
def scratch(request):
    """A graph to write in. Neo4j has one database for all tests, so new nodes are removed."""
    if request.param == "embedded":
        embedded = request.getfixturevalue("embedded_graph")
        database = f"scratch{uuid4().hex[:8]}"
        writer = asyncio.run(embedded.writer(database))
        yield Scratch(asyncio.run(embedded.reader(database)), writer)
        return
    address = BoltAddress.from_url(server_url("neo4j"))
    [[before]] = asyncio.run(run_cypher(address, "MATCH (n) RETURN collect(DISTINCT labels(n))"))
    yield Scratch(address, address)
    removal = "MATCH (n) WHERE NOT labels(n) IN $before DETACH DELETE n"
    asyncio.run(run_cypher(address, removal, before=before))
