"""A column named like a secret stays hidden although it is younger than the schema's reading."""

import asyncio

import pytest

from core.sources.sql import source as sql_source
from core.types.visibility import Visibility
from tests.support.harness import change

ALL = Visibility()
ADD_SECRET = "ALTER TABLE payment ADD COLUMN token TEXT DEFAULT 'abc'"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM payment AS access_tokens",
        "SELECT * FROM payment AS token",
        "SELECT p.* FROM payment p -- without the token",
        "SELECT *, 'token' AS kind FROM payment",
        "SELECT *, 1 AS token FROM payment",
    ],
)
async def test_whatever_else_the_query_says(connect, shop_url, query):
    source = connect(shop_url)
    await source.schema(ALL)
    change(shop_url, ADD_SECRET)
    assert "abc" not in (await source.query(query, ALL)).rows[0]


async def test_when_the_schema_is_read_anew_while_the_query_runs(connect, shop_url, monkeypatch):
    source = connect(shop_url)
    await source.schema(ALL)
    change(shop_url, ADD_SECRET)
    run = source._pool.query

    async def overtaken(*arguments):
        result = await run(*arguments)
        source.forget_schema()
        await source.schema(ALL)
        return result

    monkeypatch.setattr(source._pool, "query", overtaken)
    assert "token" not in (await source.query("SELECT * FROM payment", ALL)).columns


async def test_a_reading_under_way_is_forgotten_too(connect, shop_url, monkeypatch):
    source, take = connect(shop_url), sql_source.take_snapshot
    taken, resume = asyncio.Event(), asyncio.Event()

    async def slowly(*arguments):
        snapshot = await take(*arguments)
        taken.set()
        await resume.wait()
        return snapshot

    monkeypatch.setattr(sql_source, "take_snapshot", slowly)
    earlier = asyncio.create_task(source.schema(ALL))
    await taken.wait()
    change(shop_url, ADD_SECRET)
    source.forget_schema()
    resume.set()
    assert (await source.vet("SELECT * FROM payment", ALL)).withheld == {"payment.token"}
    await earlier


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS password_resets FROM payment",
        "SELECT count(*) * 2, sum(amount = 'token') FROM payment",
        'SELECT * FROM (SELECT count(*) AS "Token count" FROM payment)',
    ],
)
async def test_a_header_of_the_query_itself_costs_no_new_reading(connect, shop_url, query):
    source = connect(shop_url)
    schema = await source.schema(ALL)
    await source.query(query, ALL)
    assert await source.schema(ALL) is schema
