import asyncio
import secrets
import subprocess
import sys

import pytest
from sqlalchemy import make_url

from core.sources.sql.source import SqlSource
from core.types.errors import QueryTimeout, SettingsError, SourceUnavailable
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.sql_cases import RUNAWAY
from tests.support.sql_databases import SERVERS
from tests.support.sql_relay import Relay

ALL = Visibility()
on_servers = pytest.mark.parametrize("engine", SERVERS)


@pytest.fixture
async def relay(shop):
    relay = Relay(shop)
    await relay.start()
    yield relay
    await relay.stop()


@pytest.mark.parametrize(
    ("scheme", "dialect"),
    [
        *((name, "mysql") for name in ("mysql", "mysql+pymysql", "mariadb", "mariadb+pymysql")),
        *((name, "postgres") for name in ("postgres", "postgresql", "postgresql+psycopg2")),
    ],
)
def test_schemes(scheme, dialect):
    assert SqlSource("shop", f"{scheme}://me@127.0.0.1/shop", Limits()).dialect == dialect


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "oracle://me:hunter2@127.0.0.1/shop",
        "mysql://me:hunter2@127.0.0.1",
        "mysql://me:hunter2@127.0.0.1:port/shop",
        "mysql://me:hunter2@127.0.0.1:99999/shop",
        "postgresql://me:x@hunter2@127.0.0.1/shop",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_a_useless_url_is_named_but_not_repeated(url):
    with pytest.raises(SettingsError, match="URL of the source shop") as caught:
        SqlSource("shop", url, Limits())

    assert "hunter2" not in str(caught.value)


def test_no_driver_is_imported_before_it_is_used():
    check = "import sys, core.sources.sql.source; print({'pymysql', 'psycopg'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


@on_servers
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"password": "hunter2"}, "rejected the login"),
        ({"database": "absent"}, "no such database"),
        ({"query": {"nonsense": "1"}}, "option nonsense in its URL"),
    ],
)
async def test_a_wrong_address_says_what_is_wrong(shop, connect, change, words):
    url = shop.url_with(**change)

    with pytest.raises(SourceUnavailable, match=f"source shop .*{words}") as caught:
        await connect(url).schema(ALL)
    assert make_url(url).password not in str(caught.value)


@on_servers
async def test_a_restart_is_survived(relay, connect):
    source = connect(relay.url)
    await asyncio.gather(*(source.query("SELECT 1", ALL) for _ in range(4)))
    await relay.stop()
    await relay.start()
    assert (await source.query("SELECT 2", ALL)).rows == ((2,),)

    await relay.stop()
    with pytest.raises(SourceUnavailable, match="cannot be reached"):
        await source.query("SELECT 3", ALL)
    await relay.start()
    assert (await source.query("SELECT 4", ALL)).rows == ((4,),)


async def running(source, shop):
    await source.schema(ALL)
    task = asyncio.create_task(source.query(RUNAWAY, ALL))
    while not any("SUM" in text for (text,) in shop.active_queries()) and not task.done():
        await asyncio.sleep(0.01)
    return task


@on_servers
async def test_a_connection_lost_in_mid_query(shop, relay, connect):
    task = await running(connect(relay.url, query_seconds=1), shop)
    await relay.stop()

    with pytest.raises(SourceUnavailable, match="broke off"):
        await task
    assert shop.falls_idle()


@on_servers
async def test_a_server_that_falls_silent_cannot_hold_a_query(shop, relay, connect, monkeypatch):
    for module in ("mysql", "postgres"):
        monkeypatch.setattr(f"core.sources.sql.engines.{module}.runner.CONNECT_SECONDS", 1)
    task = await running(connect(relay.url, query_seconds=0.5), shop)
    relay.frozen = True

    with pytest.raises(QueryTimeout):
        async with asyncio.timeout(20):
            await task


@on_servers
async def test_an_account_with_few_grants_sees_what_it_may_read(database, connect):
    user, password = f"reader_{secrets.token_hex(4)}", secrets.token_hex(8)
    identified = "IDENTIFIED BY" if database.engine == "mariadb" else "PASSWORD"
    database.run(
        "CREATE TABLE person (name TEXT, pay INT)",
        "CREATE TABLE private (n INT)",
        "CREATE VIEW payroll AS SELECT SUM(pay) AS total FROM person",
        f"CREATE USER {user} {identified} '{password}'",
        f"GRANT SELECT (name) ON person TO {user}",
        f"GRANT SELECT ON payroll TO {user}",
    )
    source = connect(database.url_with(username=user, password=password))
    try:
        assert list((await source.schema(ALL)).by_name) == ["payroll", "person"]
        assert (await source.query("SELECT name, total FROM person, payroll", ALL)).rows == ()
    finally:
        await source.close()
        database.run("DROP VIEW payroll", "DROP TABLE person", f"DROP USER {user}")


async def test_a_missing_file_is_not_created(connect, tmp_path):
    with pytest.raises(SourceUnavailable, match=r"cannot open the file gone\.db"):
        await connect(f"sqlite:///{tmp_path}/gone.db").schema(ALL)

    assert not list(tmp_path.iterdir())


async def test_a_file_that_is_no_database(connect, tmp_path):
    (tmp_path / "a #1.db").write_text("id,name\n" * 100)

    with pytest.raises(SourceUnavailable, match="damaged or not a SQLite file"):
        await connect(f"sqlite:///{tmp_path}/a #1.db").schema(ALL)


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_a_file_that_a_writer_has_locked(database, connect):
    database.run("CREATE TABLE t (n INT)")
    source = connect(database.url, query_seconds=1)
    await source.schema(ALL)
    database.run("BEGIN EXCLUSIVE")

    with pytest.raises(SourceUnavailable, match="locked by a writer"):
        await source.query("SELECT n FROM t", ALL)
