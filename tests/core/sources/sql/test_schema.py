import asyncio

import pytest

from core.sources.sql.quoting import quote
from core.types.schema import Link
from core.types.visibility import Visibility
from tests.support.sql_databases import SERVERS

ALL = Visibility()


async def test_tables_views_keys_and_links(database, connect):
    database.run(
        "CREATE TABLE shelf (aisle INT, bay INT, code INT NOT NULL UNIQUE, note TEXT, "
        "PRIMARY KEY (bay, aisle))",
        "CREATE TABLE box (b INT, a INT, FOREIGN KEY (b, a) REFERENCES shelf (bay, aisle))",
        "CREATE VIEW codes AS SELECT code FROM shelf",
    )
    source = connect(database.url)
    schema = await source.schema(ALL)
    cache = schema.by_name["shelf"]

    assert schema.dialect == source.dialect == database.dialect
    assert {t.name: t.kind for t in schema.tables} == {
        "box": "table",
        "codes": "view",
        "shelf": "table",
    }
    assert [c.name for c in cache.columns if c.nullable] == ["note"]
    assert cache.columns[3].type.lower() == ("varchar" if database.engine == "duckdb" else "text")
    assert (cache.primary_key, cache.unique_keys) == (("bay", "aisle"), (("code",),))
    assert schema.links == (Link("box", "shelf", ("b", "a"), ("bay", "aisle")),)

    narrow = await source.schema(Visibility.hiding("shelf.bay"))
    assert (narrow.by_name["shelf"].primary_key, narrow.links) == ((), ())


@pytest.mark.parametrize("engine", SERVERS)
async def test_comments_and_enum_members(database, connect):
    statements = {
        "mariadb": [
            "CREATE TABLE film (r ENUM('PG-13', 'it''s, ok') COMMENT 'Age') COMMENT '100%'"
        ],
        "postgres": [
            "CREATE TYPE rating AS ENUM ('PG-13', 'it''s, ok')",
            "CREATE TABLE film (r rating)",
            "COMMENT ON TABLE film IS '100%'",
            "COMMENT ON COLUMN film.r IS 'Age'",
        ],
    }
    database.run(*statements[database.engine])
    [film] = (await connect(database.url).schema(ALL)).tables

    assert (film.comment, film.columns[0].comment) == ("100%", "Age")
    assert film.columns[0].choices == ("PG-13", "it's, ok")


@pytest.mark.parametrize("engine", ["postgres"])
async def test_other_schemas(database, connect):
    database.run(
        "CREATE SCHEMA sales",
        "CREATE TABLE orders (id int PRIMARY KEY)",
        "CREATE TABLE sales.orders (id int REFERENCES orders, margin int)",
    )
    source = connect(database.url)
    schema = await source.schema(ALL)
    hiding = Visibility.hiding("sales.orders.margin")

    assert [(t.name, t.namespace) for t in schema.tables] == [
        ("orders", ""),
        ("sales.orders", "sales"),
    ]
    assert schema.links == (Link("sales.orders", "orders", ("id",), ("id",)),)
    assert (await source.query("SELECT * FROM sales.orders", hiding)).columns == ("id",)

    on_path = connect(f"{database.url}?options=-csearch_path%3Dsales")
    assert list((await on_path.schema(ALL)).by_name) == ["orders", "public.orders"]


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_loosely_written_references_and_broken_views(database, connect):
    database.run(
        "CREATE TABLE Shelf (Id INTEGER PRIMARY KEY)",
        "CREATE TABLE box (a REFERENCES shelf, b REFERENCES SHELF (ID), c REFERENCES gone (id))",
        "CREATE VIEW stale AS SELECT * FROM gone",
    )
    schema = await connect(database.url).schema(ALL)

    assert list(schema.by_name) == ["Shelf", "box"]
    assert set(schema.links) == {Link("box", "Shelf", (name,), ("Id",)) for name in "ab"}


async def test_one_read_serves_everyone_until_it_expires(database, connect):
    database.run("CREATE TABLE early (n INT)")
    lasting, fleeting = connect(database.url), connect(database.url, schema_seconds=0.001)
    first, *others = await asyncio.gather(*(lasting.schema(ALL) for _ in range(8)))
    await fleeting.schema(ALL)
    database.run("CREATE TABLE late (n INT)")
    await asyncio.sleep(0.002)

    assert all(schema is first for schema in [*others, await lasting.schema(ALL)])
    assert "late" in (await fleeting.schema(ALL)).by_name


async def test_awkward_names_are_quoted_wherever_they_are_written(database, connect):
    names = ["from", "Cost Centre", "Total", 'a"b`c', "50%", "größe"]
    table, *columns = (quote(name, database.dialect) for name in ["order", *names])
    database.run(f"CREATE TABLE {table} ({' INT, '.join(columns)} INT, password INT)")
    source = connect(database.url)

    for selected in ("*", ", ".join(columns)):
        result = await source.query(f"SELECT {selected} FROM {table} WHERE 1 = :n", ALL, {"n": 1})
        assert list(result.columns) == names


@pytest.mark.parametrize(
    ("name", "dialect", "written"),
    [
        ("film_id", "mysql", "film_id"),
        ("name", "postgres", "name"),
        ("Film", "sqlite", "Film"),
        ("Film", "postgres", '"Film"'),
        ("ORDER", "mysql", "`ORDER`"),
        ("user", "postgres", '"user"'),
        ("2020", "sqlite", '"2020"'),
    ],
)
def test_a_name_is_quoted_only_when_it_must_be(name, dialect, written):
    assert quote(name, dialect) == written
