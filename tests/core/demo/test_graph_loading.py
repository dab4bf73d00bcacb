import asyncio
import socket
from dataclasses import replace

import pytest

from core.demo.builtin import EmbeddedShop, load_northwind, northwind_loaded
from core.demo.graph_writer import write_graph
from core.demo.northwind import read_northwind
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import SourceUnavailable
from tests.support.graphs import run_cypher
from tests.support.servers import shared_path


async def contents(address):
    nodes = await run_cypher(address, "MATCH (n) RETURN labels(n), properties(n)")
    links = await run_cypher(address, "MATCH ()-[r]->() RETURN type(r), properties(r)")
    return sorted(str((kind, sorted(values.items()))) for kind, values in nodes + links)


async def test_loading_twice_changes_nothing_and_spares_other_data(
    northwind_address, embedded_graph
):
    address = northwind_address
    if address.engine == "arcadedb":
        address = await embedded_graph.writer(address.database)
    await run_cypher(address, "MATCH (c:Customer {customerID: 'ALFKI'}) SET c.note = 'theirs'")
    try:
        before = await contents(northwind_address)
        await write_graph(read_northwind(shared_path("data/northwind")), address)
        assert await contents(northwind_address) == before
    finally:
        await run_cypher(address, "MATCH (c:Customer {customerID: 'ALFKI'}) REMOVE c.note")


async def test_other_nodes_survive_a_load(embedded_graph, tiny_folder):
    address = await embedded_graph.writer("beside")
    await run_cypher(address, "CREATE (:Customer {name: 'theirs'})-[:KNOWS]->(:Person)")

    await write_graph(read_northwind(tiny_folder), address)

    assert await run_cypher(address, "MATCH (c)-[:KNOWS]->() RETURN c.name") == [["theirs"]]
    assert await run_cypher(address, "MATCH (c:Customer) RETURN count(c)") == [[2]]


async def test_an_account_that_cannot_write_is_told_so(embedded_graph, tiny_folder):
    await embedded_graph.writer("locked")

    with pytest.raises(SourceUnavailable, match=r"did not accept the data.*not allowed"):
        await write_graph(read_northwind(tiny_folder), await embedded_graph.reader("locked"))


async def test_a_server_that_is_down_is_named_as_the_cause(tiny_folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = BoltAddress(uri=f"bolt://127.0.0.1:{deaf.getsockname()[1]}", password="hush")
        with pytest.raises(SourceUnavailable, match="cannot be reached"):
            await write_graph(read_northwind(tiny_folder), address)


async def test_an_interrupted_load_does_not_count_and_the_next_replaces_it(
    embedded_graph, tiny_folder
):
    graph = read_northwind(tiny_folder)
    shop = EmbeddedShop(embedded_graph, "interrupted")
    await shop.write(graph, "first", replace=True)
    load = asyncio.create_task(shop.write(graph, "second", replace=True))
    await asyncio.sleep(0)
    load.cancel()
    await asyncio.wait([load])
    assert shop.stamp() == ""

    await shop.write(replace(graph, order_lines=graph.order_lines[:1]), "third", replace=True)

    reader = await embedded_graph.reader("interrupted")
    assert await run_cypher(reader, "MATCH ()-[l:ORDERS]->() RETURN l.quantity") == [[12]]
    assert shop.stamp() == "third"


async def test_a_loaded_northwind_is_seen_without_joining_the_server(embedded_graph):
    graph = read_northwind(shared_path("data/northwind"))
    await load_northwind(graph, embedded_graph)
    users = set((embedded_graph.folder / "users").iterdir())
    other = EmbeddedGraph(embedded_graph.folder, 3)

    assert northwind_loaded(other)
    await load_northwind(graph, other)
    assert set((embedded_graph.folder / "users").iterdir()) == users


def test_a_fresh_folder_has_no_northwind_and_stays_untouched(tmp_path):
    assert not northwind_loaded(EmbeddedGraph(tmp_path / "graph", 3))
    assert not list(tmp_path.iterdir())
