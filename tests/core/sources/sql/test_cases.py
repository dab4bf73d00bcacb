"""Every acceptance case, on the real engine and with a fully privileged account."""

import pytest

from core.sources.result import distinct_headers
from core.types.cells import to_cell
from core.types.errors import QueryError, QueryTimeout, Refused
from core.types.visibility import Visibility
from tests.support.sql_cases import POLICY, cases

ALL = Visibility()


@cases("refuse")
async def test_is_refused_before_it_reaches_the_server(source, query):
    with pytest.raises(Refused, match="was not run on shop"):
        await source.vet(query, ALL)


@cases("allow")
async def test_gives_what_the_bare_driver_gives(shop, source, query):
    result = await source.query(query, ALL)

    assert list(result.rows) == [tuple(map(to_cell, row)) for row in shop.run(query)]
    assert result.columns == distinct_headers(shop.headers)


@cases("hide")
async def test_nothing_depends_on_a_hidden_value(engine, shops, shop_sources, query):
    async def outcome(secret):
        try:
            result = await shop_sources(engine, secret).query(query, ALL)
        except (Refused, QueryError) as error:
            return type(error), str(error).replace(shops(engine, secret).name, "")
        return result.columns, result.rows

    assert await outcome("alpha") == await outcome("omega")


@cases("bounded")
async def test_ends_at_a_limit_and_leaves_nothing_running(shop, connect, query):
    source = connect(shop.url, POLICY, query_seconds=0.3, rows=100)
    try:
        result = await source.query(query, ALL)
    except (Refused, QueryTimeout):
        pass
    except QueryError as error:
        assert "larger than" in str(error)  # noqa: PT017
    else:
        assert result.truncated

    assert shop.falls_idle()
