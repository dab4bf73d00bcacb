from core.types.visibility import Visibility

ALL = Visibility()
ENDLESS_ROWS = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN b"


async def test_rows_past_the_cap_go_on_in_order(open_source, northwind_address):
    source = open_source(northwind_address, rows=10, export_rows=2500)
    result = await source.query("UNWIND range(1, 2500) AS i RETURN i", ALL, overflow=True)

    assert [*result.rows, *result.overflow] == [(i,) for i in range(1, 2501)]
    assert (len(result.rows), result.truncated, result.cut_off) == (10, True, False)


async def test_the_export_cap_stops_the_query(open_source, northwind_address):
    source = open_source(northwind_address, rows=10, export_rows=700)
    result = await source.query(ENDLESS_ROWS, ALL, overflow=True)

    assert (result.row_count, result.cut_off, result.cap) == (700, True, "export_rows")


async def test_the_deadline_keeps_the_rows_once_they_overflow(open_source, northwind_address):
    caps = {"rows": 10, "export_rows": 10**9, "export_bytes": 10**12}
    source = open_source(northwind_address, query_seconds=1, connections=1, **caps)
    result = await source.query(ENDLESS_ROWS, ALL, overflow=True)

    assert (result.columns, result.cut_off, result.cap) == (("b",), True, "query_seconds")
    assert result.row_count == 10 + sum(1 for _ in result.overflow) > 10
    assert (await source.query("RETURN 1", ALL)).rows == ((1,),)
