"""A graph that is down, has moved, or does not know us."""

import asyncio
import socket
from dataclasses import replace

import pytest

from core.sources.bolt.address import BoltAddress
from core.sources.cypher.source import CypherSource
from core.types.errors import Refused, SourceUnavailable
from core.types.options import Limits
from core.types.visibility import Visibility

ALL = Visibility()


@pytest.fixture
def dead_address():
    # Bound and not listening, so nothing else can take the port.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield BoltAddress(uri=f"bolt://127.0.0.1:{reserved.getsockname()[1]}", password="hunter2")


async def failure(source):
    with pytest.raises(SourceUnavailable) as raised:
        await source.query("RETURN 1", ALL)
    return str(raised.value)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
async def test_a_graph_that_is_down(open_source, dead_address, scheme):
    source = open_source(replace(dead_address, uri=dead_address.uri.replace("bolt", scheme)))
    assert await failure(source) == (
        "The source graph cannot be reached. "
        "Check that the database is running and its address is right."
    )
    with pytest.raises(SourceUnavailable):
        await source.schema(ALL)
    with pytest.raises(Refused):
        await source.query("CREATE (n)", ALL)


@pytest.mark.parametrize(
    "greeting", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\0\0\0\0", b"+OK!", b""]
)
async def test_a_port_that_speaks_no_bolt(open_source, greeting):
    async def answer(reader, writer):
        await reader.read(20)
        writer.write(greeting)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        address = BoltAddress(uri=f"bolt://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        assert "address" in await failure(open_source(address))


@pytest.mark.parametrize("mistake", [("bolt", "http"), ("0.1:", "0.1:port")])
async def test_an_address_that_is_no_bolt_url(open_source, dead_address, mistake):
    uri = dead_address.uri.replace(*mistake)
    assert "Bolt URL" in await failure(open_source(BoltAddress(uri=uri)))


async def test_a_wrong_password(open_source, northwind_address):
    message = await failure(open_source(replace(northwind_address, password="hunter2")))
    assert "rejected the user name or password" in message
    assert "hunter2" not in message


async def test_an_unknown_database(open_source, northwind_address):
    message = await failure(open_source(replace(northwind_address, database="nowhere")))
    assert "database" in message
    assert "name in its settings" in message


async def test_a_graph_that_moved_is_found_again(dead_address, northwind_address):
    addresses = [dead_address, northwind_address]
    source = CypherSource("graph", lambda: asyncio.sleep(0, addresses.pop(0)), Limits())
    assert len(addresses) == 2
    for _ in range(2):
        assert (await source.query("RETURN 1", ALL)).rows == ((1,),)
    await source.close()
