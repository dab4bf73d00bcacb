"""Verdicts, parsed queries and connections are reused, which never changes what anyone gets."""

import sqlite3
from contextlib import closing

import pytest

from core.checks.sql.parsing.blocks import read
from core.sources.source import Vetted
from core.sources.sql.engines import ENGINES
from core.sources.sql.lexer import significant
from core.sources.sql.parser import parse
from core.sources.sql.snapshot import MOST_CHARACTERS, VerdictCache, key_of
from core.types.errors import AccessDenied, QueryError, SourceUnavailable
from core.types.visibility import Visibility
from tests.support.harness import SHOP, change, make_database

ALL = Visibility()
SQLITE = ENGINES["sqlite"]


async def test_a_verdict_is_reused_only_for_its_own_audience(connect, shop_url):
    source, no_email = connect(shop_url), Visibility.hiding("customer.email")
    star, named = "SELECT * FROM customer", "SELECT email FROM customer"
    assert await source.vet(named, ALL) is await source.vet(named, ALL)

    with pytest.raises(AccessDenied):
        await source.query(named, no_email)
    for visibility in (ALL, no_email, ALL):
        assert ("email" in (await source.query(star, visibility)).columns) == (visibility == ALL)


async def test_parameters_are_vetted_each_time(connect, shop_url):
    source, query = connect(shop_url), "SELECT id FROM customer WHERE name = :name"
    assert (await source.query(query, ALL, {"name": "Birch"})).rows == ((2,),)
    assert (await source.query(query, ALL, {"name": "Cedar"})).rows == ((3,),)
    for parameters, words in [({}, "has no value"), ({"name": "a\0"}, "cannot be sent")]:
        with pytest.raises(QueryError, match=words):
            await source.vet(query, ALL, parameters)


@pytest.mark.parametrize("seconds", [300, 1e-9])
async def test_a_verdict_ends_with_its_reading_of_the_schema(connect, shop_url, seconds):
    source, query = connect(shop_url, schema_seconds=seconds), "SELECT * FROM payment"
    assert not (await source.vet(query, ALL)).withheld
    change(shop_url, "ALTER TABLE payment ADD COLUMN api_key TEXT")
    if seconds > 1:
        source.forget_schema()
    assert (await source.vet(query, ALL)).withheld == {"payment.api_key"}


async def test_rows_are_never_reused(connect, shop_url):
    source, query = connect(shop_url), "SELECT count(*) FROM payment"
    assert (await source.query(query, ALL)).rows == ((3,),)
    change(shop_url, "DELETE FROM payment")
    assert (await source.query(query, ALL)).rows == ((0,),)


async def test_a_replaced_or_removed_file_is_noticed(connect, shop_url, tmp_path):
    source, query = connect(shop_url), "SELECT max(amount) FROM payment"
    assert (await source.query(query, ALL)).rows == ((20,),)
    make_database(tmp_path / "new.sqlite", SHOP.replace("(2, 1, 20)", "(2, 1, 30)"))
    path = (tmp_path / "new.sqlite").replace(tmp_path / "shop.sqlite")
    assert (await source.query(query, ALL)).rows == ((30,),)
    path.unlink()
    with pytest.raises(SourceUnavailable, match="cannot open"):
        await source.query(query, ALL)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
async def test_no_lock_is_held_between_queries(connect, shop_url, tmp_path, journal):
    change(shop_url, f"PRAGMA journal_mode = {journal}")
    tables = ", ".join(f"payment p{number}" for number in range(10))
    result = await connect(shop_url, rows=2).query(f"SELECT p0.id FROM {tables}", ALL)
    assert result.truncated
    with closing(sqlite3.connect(tmp_path / "shop.sqlite", timeout=0)) as writer:
        assert writer.execute("PRAGMA journal_mode = TRUNCATE").fetchone() == ("truncate",)
        writer.execute("BEGIN EXCLUSIVE")


def test_only_so_many_verdicts_are_kept():
    passed = VerdictCache()
    texts = [letter * (MOST_CHARACTERS // 5) for letter in "abc"] + ["d" * MOST_CHARACTERS]
    for text in texts:
        passed.add(key_of(text, ALL, {}), Vetted(text))
    assert [bool(passed.get(key_of(text, ALL, {}))) for text in texts] == [False, True, True, False]


def tree_of(text):
    return parse(text, significant(text, SQLITE), SQLITE)


def test_only_so_many_trees_are_kept():
    first = tree_of("SELECT 'first'")
    assert tree_of("SELECT 'first'") is first
    for letter in "abc":
        tree_of(f"SELECT '{letter * 8_000}'")
    assert tree_of("SELECT 'first'") is not first


def test_the_checks_cannot_edit_the_guards_tree():
    query = "SELECT email FROM customer"
    read(query, SQLITE)[1].set("expressions", [])
    assert tree_of(query).sql() == query
