"""Deadlines, caps and the pool."""

import asyncio
import tracemalloc

import pytest

from core.types.errors import QueryError, QueryTimeout
from core.types.visibility import Visibility
from tests.core.sources.cypher.corpus import queries
from tests.support.graphs import run_cypher

ALL = Visibility()
PRODUCT, PATHS, MANY_ROWS, GIANT_CELL = queries("bounded")


async def running(address, query):
    statement = "SHOW TRANSACTIONS WHERE currentQuery = $text"
    return bool(await run_cypher(address, statement, text=query))


async def until_running(address, query, expected):
    async with asyncio.timeout(20):
        while await running(address, query) != expected:
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("query", [PRODUCT, PATHS], ids=["product", "paths"])
async def test_a_runaway_query_ends_on_the_server(open_source, northwind_address, query):
    if northwind_address.engine == "neo4j":
        with pytest.raises(QueryTimeout, match="graph was stopped after 1 s"):
            await open_source(northwind_address, query_seconds=1).query(query, ALL)
        await until_running(northwind_address, query, False)
    else:
        # It cannot list its queries. With ours far away, only its own deadline can end this one.
        patient = open_source(northwind_address, query_seconds=600)
        with pytest.raises(QueryTimeout):
            await asyncio.wait_for(patient.query(query, ALL), 30)


async def test_cancelling_stops_the_query_and_frees_its_connection(open_source, northwind_address):
    if northwind_address.engine != "neo4j":
        source = open_source(northwind_address, connections=1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(source.query(PRODUCT, ALL), 0.3)
    else:
        source = open_source(northwind_address, connections=1, query_seconds=600)
        task = asyncio.create_task(source.query(PRODUCT, ALL))
        await until_running(northwind_address, PRODUCT, True)
        task.cancel()
        await until_running(northwind_address, PRODUCT, False)
    assert (await source.query("RETURN 1", ALL)).rows == ((1,),)


@pytest.mark.parametrize(("connections", "overtakes"), [(2, True), (1, False)])
async def test_a_runaway_query_holds_one_connection_of_a_bounded_pool(
    open_source, northwind_address, connections, overtakes
):
    source = open_source(northwind_address, connections=connections, query_seconds=1.5)
    slow = asyncio.create_task(source.query(PRODUCT, ALL))
    await asyncio.sleep(0)
    await source.query("RETURN 1", ALL)
    assert slow.done() != overtakes
    slow.cancel()
    await asyncio.gather(slow, return_exceptions=True)


@pytest.mark.parametrize("northwind_address", ["neo4j"], indirect=True)
async def test_nobody_queues_for_ever_behind_runaway_queries(open_source, northwind_address):
    source = open_source(northwind_address, connections=1, query_seconds=0.3)
    asked = [source.query(PRODUCT, ALL) for _ in range(8)]
    first, *_, last = await asyncio.gather(*asked, return_exceptions=True)
    assert isinstance(first, QueryTimeout)
    assert "graph is busy with other questions" in str(last)


async def test_rows_stop_at_the_cap_without_reading_the_rest(open_source, northwind_address):
    source = open_source(northwind_address, rows=5)
    endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN b"
    result = await source.query(endless, ALL)
    assert (result.rows, result.truncated) == (((1,), (2,), (3,), (4,), (5,)), True)
    assert not (await source.query("UNWIND range(1, 5) AS i RETURN i", ALL)).truncated


async def test_two_billion_rows_are_cut_or_rejected(open_source, northwind_address):
    source = open_source(northwind_address, rows=5)
    if northwind_address.engine == "neo4j":
        assert (await source.query(MANY_ROWS, ALL)).truncated
        await until_running(northwind_address, MANY_ROWS, False)
    else:
        with pytest.raises(QueryError, match="exceeding the maximum"):
            await source.query(MANY_ROWS, ALL)


async def test_bytes_and_cells_are_capped(open_source, northwind_address):
    source = open_source(northwind_address, result_bytes=100, cell_characters=20)
    query = "UNWIND range(1, 50) AS i RETURN reduce(s = 'x', j IN range(1, 10) | s + s)"
    result = await source.query(query, ALL)
    assert result.rows == (("x" * 20 + "…",),) * 4
    assert result.truncated
    assert result.shortened


async def test_a_giant_row_ends_the_result_and_is_never_buffered(open_source, northwind_address):
    source = open_source(northwind_address, result_bytes=1_000_000)
    query = "UNWIND [1, 25] AS n RETURN reduce(s = 'x', i IN range(1, n) | s + s)"
    tracemalloc.start()
    try:
        result = await source.query(query, ALL)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (result.rows, result.truncated) == ((("xx",),), True)
    assert peak < 8_000_000


@pytest.mark.slow
async def test_a_cell_of_268_megabytes_is_an_error_and_no_more(open_source, northwind_address):
    # Nothing interrupts Neo4j while it encodes one value, and later tests need it idle.
    source = open_source(northwind_address, query_seconds=120)
    with pytest.raises((QueryError, QueryTimeout)):
        await source.query(GIANT_CELL, ALL)
    assert (await source.query("RETURN 1", ALL)).rows == ((1,),)
