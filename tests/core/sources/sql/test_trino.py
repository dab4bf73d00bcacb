"""Trino, on a real server: the heart of the shared tests, TPC-H, and its own dangers."""

import asyncio
import secrets
import sys
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from sqlalchemy import make_url

from core.checks.check import Inspection
from core.grounding.values import read_values
from core.quality.source import assess_source
from core.reports.health.sources import TableStats
from core.sources.source import SourcePolicy
from core.sources.sql.source import SqlSource
from core.types.errors import (
    AccessDenied,
    QueryError,
    QueryTimeout,
    Refused,
    ScanRefused,
    SourceUnavailable,
)
from core.types.options import HealthOptions, KnowledgeOptions, Limits
from core.types.visibility import Visibility
from tests.core.sources.sql import (
    test_cases,
    test_hiding,
    test_limits,
    test_lower_layers,
    test_row_rules,
    test_timezones,
)
from tests.support.servers import server_url
from tests.support.sql_cases import RUNAWAY, cases
from tests.support.sql_databases import TrinoDatabase

pytestmark = [pytest.mark.integration, pytest.mark.slow]

ALL = Visibility()
TRINO = {"trino": "trino"}
TPCH = (Path(__file__).parents[1] / "cases/tpch.sql").read_text().splitlines()[1:]

unguarded, sales = test_lower_layers.unguarded, test_row_rules.sales
test_the_session = test_lower_layers.test_which_harmful_statements_get_through
test_a_star = test_hiding.test_a_star_works_without_the_hidden_column
test_the_callers_rules = test_hiding.test_the_callers_rules_add_to_the_policy
test_the_row_cap = test_limits.test_the_row_cap_tells_a_full_result_from_a_cut_one
test_closing = test_limits.test_closing_stops_what_is_running


@pytest.fixture
def engine():
    return "trino"


@pytest.fixture(scope="module")
def tpch():
    """With the specification's column names and decimals."""
    server, name = TrinoDatabase("trino", server_url("trino")), f"test_{secrets.token_hex(6)}"
    server.run(
        f"CREATE CATALOG {name} USING tpch WITH "
        """("tpch.column-naming" = 'STANDARD', "tpch.double-type-mapping" = 'DECIMAL')"""
    )
    database = TrinoDatabase("trino", server.url_with(username=name, database=f"{name}/tiny"))
    database.source = SqlSource("lake", database.url, Limits())
    yield database
    asyncio.run(database.source.close())
    server.run(f"DROP CATALOG {name}")


@cases("refuse", TRINO)
async def test_is_refused(source, query):
    await test_cases.test_is_refused_before_it_reaches_the_server(source, query)


@cases("allow", TRINO)
async def test_is_allowed(shop, source, query):
    await test_cases.test_gives_what_the_bare_driver_gives(shop, source, query)


@cases("hide", TRINO)
async def test_is_hidden(engine, shops, shop_sources, query):
    await test_cases.test_nothing_depends_on_a_hidden_value(engine, shops, shop_sources, query)


@pytest.mark.parametrize("number", range(1, 23))
async def test_a_tpch_query_gives_the_rows_that_it_gives_alone(tpch, number):
    result = await tpch.source.query(TPCH[number - 1], ALL)

    assert list(result.rows) == tpch.run(TPCH[number - 1]) != []


async def test_nothing_of_our_own_scans_a_large_table(tpch):
    """The table has six billion rows and no statistics."""
    source, name = tpch.source, "sf1000.lineitem"
    schema = await source.schema(ALL)
    table = schema.by_name[name]
    table = replace(table, columns=table.columns[8:11])
    schema = replace(schema, tables=(table,))

    async def read(query):
        return await source.query(query, ALL, probe=True)

    values = await read_values(table, "trino", read, 100)
    states = await TableStats(source, schema, ALL, HealthOptions(), UTC).take(float("inf"), [])
    quality = await assess_source(source, schema, ALL, KnowledgeOptions(sample_rows=2000))
    inspection = Inspection(source=source, visibility=ALL, schema=schema, values=None, seconds=60)

    assert values.profiles["l_returnflag"] == "('A', 'N', 'R', …)"
    assert (states[name].rows, states[name].is_estimate) == (HealthOptions().counted_rows, True)
    assert quality.scores
    assert await inspection.probe(f"SELECT 1 FROM {name} WHERE l_shipmode = 'x' LIMIT 1") is None
    assert inspection.unfinished
    assert (await inspection.probe("SELECT count(*) FROM sf1000.nation")).rows == ((25,),)
    assert await source.estimated_rows(ALL, "sf1.orders") == 1_500_000
    for query in (
        "SELECT max(o_orderdate) FROM sf1.orders LIMIT 1",
        "SELECT DISTINCT o_clerk FROM sf1.orders LIMIT 5",
        "SELECT o_clerk FROM sf1.orders ORDER BY 1 LIMIT 5",
    ):
        with pytest.raises(ScanRefused):
            await read(query)
    assert tpch.falls_idle()
    [(most_rows,)] = tpch.run(
        "SELECT max(raw_input_rows) FROM system.runtime.tasks JOIN system.runtime.queries "
        f"USING (query_id) WHERE user = '{make_url(tpch.url).username}' AND query LIKE '%{name}%'"
    )
    assert 0 < most_rows < 2_000_000


async def test_the_deadline_and_a_cancel_end_the_query_on_the_server(shop, connect):
    with pytest.raises(QueryTimeout):
        await connect(shop.url, query_seconds=1).query(RUNAWAY, ALL)
    assert shop.falls_idle()

    runaway = asyncio.create_task(connect(shop.url, query_seconds=60).query(RUNAWAY, ALL))
    while (RUNAWAY,) not in shop.active_queries() and not runaway.done():
        await asyncio.sleep(0.1)
    runaway.cancel()
    await asyncio.wait([runaway])
    assert shop.falls_idle()


async def test_a_row_rule_holds_in_joins_errors_and_views(sales):
    own, rows = test_row_rules.EMEA, test_row_rules.rows
    joined = "SELECT name, sum(amount) FROM account a JOIN deal ON a.id = account_id GROUP BY 1"
    by_asker = test_row_rules.limited(rep="email = :asker_email")

    assert await rows(sales, joined, own) == [["Alder", 12]]
    assert await rows(sales, "SELECT id FROM account WHERE CAST(code AS int) = 30", own) == [[3]]
    assert await rows(sales, "SELECT id FROM rep", by_asker) == [[1]]
    with pytest.raises(AccessDenied):
        await sales.query("SELECT * FROM names", own)


async def test_a_rule_that_fails_on_a_large_table_quotes_no_row(tpch):
    faulty = test_row_rules.limited(**{"sf1.orders": "CAST(o_clerk AS int) = 1"})

    with pytest.raises(QueryError, match="failed on a value") as caught:
        await tpch.source.query("SELECT o_orderkey FROM sf1.orders", faulty)
    assert "Clerk#" not in str(caught.value)
    with pytest.raises(QueryError, match="nope"):
        await tpch.source.query("SELECT nope FROM sf1.orders", faulty)


async def test_secrets_among_values_are_masked_by_the_server(database, connect):
    database.run(
        "CREATE TABLE settings AS SELECT * FROM (VALUES ('smtp_password', 'hunter2'), "
        "('theme', 'dark')) t (name, value)",
        """CREATE TABLE hook AS SELECT JSON '{"api_key": "hunter2", "a": 1}' AS config, """
        "CAST(ROW('hunter2') AS ROW(password varchar)) AS login",
    )
    source = connect(database.url)
    for query in (
        "SELECT upper(value) FROM settings",
        "SELECT reverse(json_format(config)), reverse(reverse(json_format(config))) FROM hook",
        "SELECT * FROM hook",
    ):
        shown = str((await source.query(query, ALL)).rows).lower()
        assert "hunter2" not in shown
        assert "2retnuh" not in shown


@pytest.mark.parametrize("types", [test_timezones.WITH_ZONE, test_timezones.WITHOUT_ZONE])
async def test_days_are_cut_in_the_configured_zone(database, connect, types):
    await test_timezones.test_yesterday_starts_and_ends_at_local_midnight(
        database, connect, test_timezones.AUCKLAND, types
    )


async def test_a_column_without_a_zone_meets_the_present(database, connect):
    await test_timezones.test_a_column_without_a_zone_still_compares_with_the_present(
        database, connect, test_timezones.AUCKLAND
    )


async def test_parameters_stay_values(source):
    values = [None, True, -2, 1.5, Decimal("0.10"), "x' OR '\\", date(2024, 2, 29)]
    values += [datetime(2024, 1, 1, 2, 3), datetime(2024, 1, 1, 2, 3, tzinfo=UTC)]
    parameters = {f"p{number}": value for number, value in enumerate(values)}
    query = f"SELECT {', '.join(f':{name}' for name in parameters)}, 1 -:p2, ':p1'"

    assert (await source.query(query, ALL, parameters)).rows == ((*values, 3, ":p1"),)


async def test_a_url_without_a_schema_names_each_table_with_its_own(shop, connect):
    url = shop.url.removesuffix("/default")
    source = connect(url, SourcePolicy(hidden=("default.customer.email",)))

    assert "email" not in (await source.query("SELECT * FROM default.customer", ALL)).columns
    with pytest.raises(Refused):
        await source.query("SELECT email FROM default.customer", ALL)


async def test_tls_and_a_password(connect):
    url = make_url(server_url("trino_tls"))

    def through(other):
        return connect(other.render_as_string(hide_password=False)).query("SELECT 1", ALL)

    assert (await through(url)).rows == ((1,),)
    for wrong, words in [
        (url.set(password="not-this-one"), "rejected the login"),
        (url.set(query={}), "no trusted authority"),
        (url.set(query={"SSL": "true"}), "no trusted authority"),
        (url.set(host="127.0.0.1"), "another host name"),
        (url.set(query={"sslmode": "disable"}), "password unprotected"),
        (url.set(port=make_url(server_url("trino")).port), "TLS"),
        (url.set(database="nowhere"), "no such database"),
    ]:
        with pytest.raises(SourceUnavailable, match=words) as caught:
            await through(wrong)
        assert wrong.password not in str(caught.value)


async def test_a_missing_client_is_named(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "trino", None)

    with pytest.raises(SourceUnavailable, match=r"threadquery\[trino\]"):
        await connect(server_url("trino")).schema(ALL)
