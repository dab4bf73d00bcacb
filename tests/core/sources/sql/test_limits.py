import asyncio

import pytest

from core.types.errors import QueryError, QueryTimeout, SourceUnavailable
from core.types.visibility import Visibility
from tests.support.sql_cases import RUNAWAY
from tests.support.sql_databases import FILES

ALL = Visibility()
ENDLESS_ROWS = "SELECT a.payment_id FROM payment a, payment b, payment c LIMIT 999999999"


async def start_runaway(source, shop):
    await source.schema(ALL)
    task = asyncio.create_task(source.query(RUNAWAY, ALL))
    await asyncio.sleep(0.1)
    while shop.engine not in FILES and not shop.active_queries() and not task.done():
        await asyncio.sleep(0.01)
    return task


async def test_the_row_cap_tells_a_full_result_from_a_cut_one(shop, connect):
    source = connect(shop.url, rows=50, connections=1)
    cut = await source.query(ENDLESS_ROWS, ALL)
    full = await source.query("SELECT customer_id FROM customer", ALL)

    assert (len(cut.rows), cut.truncated) == (50, True)
    assert (len(full.rows), full.truncated) == (50, False)
    assert shop.falls_idle()


async def test_caps_on_bytes_and_cells(shop, connect):
    source = connect(shop.url, result_bytes=100, cell_characters=7)
    query = "SELECT 'abcdefghij' FROM payment a, payment b, payment c"
    result = await source.query(query, ALL)

    assert result.rows == (("abcdefg…",),) * 10
    assert (result.truncated, result.shortened) == (True, True)
    assert shop.falls_idle()
    assert (await source.query("SELECT 1", ALL)).rows == ((1,),)


async def test_a_giant_row_is_not_taken_in(engine, source):
    cell = "zeroblob(12000000)" if engine == "sqlite" else "repeat('x', 12 * 1000000)"

    with pytest.raises(QueryError, match="larger than 32,000,000 bytes"):
        await source.query(f"SELECT {cell}, {cell}, {cell}", ALL)


@pytest.mark.parametrize("engine", ["mariadb"])
async def test_a_value_that_the_server_gave_up_on_is_no_result(source):
    with pytest.raises(QueryError, match="incomplete"):
        await source.query("SELECT LENGTH(REPEAT('x', 2 * 1000000000))", ALL)


@pytest.mark.parametrize(
    "query",
    [RUNAWAY, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n"],
)
async def test_the_deadline(shop, connect, query):
    with pytest.raises(QueryTimeout, match=r"on shop was stopped after 0\.2 s"):
        await connect(shop.url, query_seconds=0.2).query(query, ALL)


async def test_a_long_recursion_is_not_cut_short(source):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)"

    assert (await source.query(f"{numbers} SELECT COUNT(*) FROM n", ALL)).rows == ((3000,),)


async def test_a_runaway_delays_nobody_and_stops_when_cancelled(shop, connect):
    source = connect(shop.url, connections=2, query_seconds=60)
    runaway = await start_runaway(source, shop)
    answers = await asyncio.gather(*(source.query(f"SELECT {n}", ALL) for n in range(9)))

    assert [answer.rows for answer in answers] == [((n,),) for n in range(9)]
    assert not runaway.done()
    runaway.cancel()
    await asyncio.wait([runaway])
    assert shop.falls_idle()


async def test_a_cancelled_query_frees_its_connection(shop, connect):
    source = connect(shop.url, connections=1, query_seconds=60)
    (await start_runaway(source, shop)).cancel()

    async with asyncio.timeout(10):
        assert (await source.query("SELECT 1", ALL)).rows == ((1,),)


async def test_a_full_pool_says_that_it_is_busy(shop, connect):
    source = connect(shop.url, connections=1, query_seconds=0.3)
    await source.schema(ALL)
    queries = (source.query(RUNAWAY, ALL) for _ in range(5))
    errors = await asyncio.gather(*queries, return_exceptions=True)

    assert {type(error) for error in errors} == {QueryTimeout, SourceUnavailable}
    assert any("shop is busy" in str(error) for error in errors)


async def test_closing_stops_what_is_running(shop, connect):
    source = connect(shop.url, query_seconds=60)
    runaway = await start_runaway(source, shop)
    async with asyncio.timeout(10):
        await source.close()

    with pytest.raises(SourceUnavailable):
        await runaway
    assert shop.falls_idle()
