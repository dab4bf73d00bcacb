"""The guard must not get in the way of ordinary analytics."""

import pytest

from core.types.errors import ThreadqueryError
from core.types.visibility import Visibility
from tests.support.servers import server_url
from tests.support.sql_references import postgres_references, sakila_references, sqlite_references

pytestmark = pytest.mark.slow


async def assert_nearly_all_pass(connect, references):
    failures, count = [], 0
    for url, queries in references.items():
        source = connect(url)
        for query in set(queries):
            count += 1
            try:
                await source.vet(query, Visibility())
            except ThreadqueryError as error:
                failures.append((query, error))

    assert count > 50
    assert len(failures) <= 0.005 * count, failures


async def test_on_sqlite(connect):
    await assert_nearly_all_pass(connect, sqlite_references())


async def test_on_postgres(connect):
    with postgres_references() as references:
        await assert_nearly_all_pass(connect, references)


async def test_on_mariadb(connect):
    await assert_nearly_all_pass(connect, {server_url("mariadb"): sakila_references()})
