import pytest

from core.types.reply import Notice, Query

NUMBERS = "/query WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{}) SELECT i FROM n"


def query_and_warnings(answer):
    [query] = [part for part in answer.reply.parts if isinstance(part, Query)]
    return query, [part.text for part in answer.reply.parts if isinstance(part, Notice)]


async def test_a_result_that_fits_the_export_is_counted_whole(start, shop_url):
    ask = await start("[limits]\nrows = 2", DATABASE_URL=shop_url)
    query, warnings = query_and_warnings(await ask(NUMBERS.format(" WHERE i < 1200")))
    assert (query.row_count, warnings) == (1200, [])


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("result_bytes = 5\nexport_bytes = 20", " (limits.export_bytes)"),
        ("query_seconds = 0.5", ", when its 0.5 s were up (limits.query_seconds)"),
    ],
)
async def test_the_count_and_the_cap_are_stated(start, shop_url, limit, cause):
    toml = f"[limits]\nrows = 2\nexport_rows = 1000000000\n{limit}"
    ask = await start(toml, DATABASE_URL=shop_url)
    query, warnings = query_and_warnings(await ask(NUMBERS.format("")))
    cut = f"The result is cut off after {query.row_count:,} rows"
    assert warnings == [f"{cut}{cause}. Narrow the question to see the rest."]
