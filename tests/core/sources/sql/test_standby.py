"""A standby cancels a query that is in the way of replication."""

import asyncio
from contextlib import closing

import pytest

from core.types.errors import SourceUnavailable
from core.types.visibility import Visibility
from tests.support.servers import own_server, server_url
from tests.support.sql_databases import Database

pytestmark = pytest.mark.integration

ALL = Visibility()
# Sends thousands of rows, and then waits at the last one for as long as the table says.
QUERY = "SELECT * FROM slow"


@pytest.fixture(scope="module")
def servers():
    # Skips where the tests of servers are not wanted.
    server_url("postgres")
    with (
        own_server("postgres", "--bare") as first,
        own_server("standby", first) as second,
        closing(Database("postgres", first)) as primary,
        closing(Database("postgres", second)) as standby,
    ):
        primary.run(
            "CREATE TABLE pause (seconds INT)",
            "CREATE VIEW slow AS SELECT n FROM generate_series(1, 3000) n, pause "
            "WHERE pg_sleep(CASE n WHEN 3000 THEN seconds ELSE 0 END) IS NOT NULL",
        )
        yield primary, standby


async def until(standby, query):
    while not standby.run(query):
        await asyncio.sleep(0.01)


async def set_pause(primary, standby, seconds):
    """TRUNCATE takes a lock, and the standby cancels whoever is reading the table."""
    primary.run("BEGIN", "TRUNCATE pause", f"INSERT INTO pause VALUES ({seconds})", "COMMIT")
    [(position,)] = primary.run("SELECT pg_current_wal_lsn()")
    await until(standby, f"SELECT 1 WHERE pg_last_wal_replay_lsn() >= '{position}'")


async def waiting(servers, connect):
    await set_pause(*servers, 60)
    task = asyncio.create_task(connect(servers[1].url).query(QUERY, ALL))
    await until(servers[1], "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    return task


async def test_a_cancelled_query_is_run_again_from_its_first_row(servers, connect):
    task = await waiting(servers, connect)
    await set_pause(*servers, 0)

    assert (await task).rows == tuple((n,) for n in range(1, 3001))


async def test_when_the_tries_run_out_the_query_is_not_blamed(servers, connect, monkeypatch):
    monkeypatch.setattr("core.sources.sql.runners.pool._CONFLICT_PAUSES", ())
    task = await waiting(servers, connect)
    await set_pause(*servers, 0)

    with pytest.raises(SourceUnavailable, match="The query is not at fault"):
        await task
