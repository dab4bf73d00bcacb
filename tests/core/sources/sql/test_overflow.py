import pytest

from core.types.errors import QueryTimeout
from core.types.visibility import Visibility
from tests.support.sql_cases import RUNAWAY

ALL = Visibility()
ENDLESS_ROWS = "SELECT a.payment_id AS id FROM payment a, payment b, payment c, payment d"
NUMBERS = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
SELECT i, 'é' AS mark FROM n ORDER BY i"""


async def test_rows_past_the_cap_go_on_in_order(shop, connect):
    source = connect(shop.url, rows=10, export_rows=6000)
    result = await source.query(NUMBERS, ALL, overflow=True)

    assert (result.columns, len(result.rows)) == (("i", "mark"), 10)
    assert [*result.rows, *result.overflow] == [(i, "é") for i in range(1, 6001)]
    assert (result.row_count, result.truncated, result.cut_off) == (6000, True, False)


async def test_the_export_cap_stops_the_query(shop, connect):
    source = connect(shop.url, rows=10, export_rows=700, connections=1)
    result = await source.query(f"{ENDLESS_ROWS} LIMIT 999999999", ALL, overflow=True)

    assert (result.row_count, result.cut_off, result.cap) == (700, True, "export_rows")
    assert shop.falls_idle()


async def test_the_deadline_keeps_the_rows_once_they_overflow(shop, connect):
    caps = {"rows": 10, "export_rows": 10**9, "export_bytes": 10**12}
    source = connect(shop.url, query_seconds=0.4, connections=1, **caps)
    result = await source.query(ENDLESS_ROWS, ALL, overflow=True)

    assert (result.columns, result.cut_off, result.cap) == (("id",), True, "query_seconds")
    assert result.row_count == 10 + sum(1 for _ in result.overflow) > 10
    with pytest.raises(QueryTimeout):
        await source.query(RUNAWAY, ALL, overflow=True)
    assert (await source.query("SELECT 1", ALL)).rows == ((1,),)
