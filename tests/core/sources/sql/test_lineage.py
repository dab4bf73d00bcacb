"""What is made from something hidden is hidden too."""

import pytest

from core.sources.source import SourcePolicy
from core.types.errors import AccessDenied, Unsupported
from core.types.visibility import Grant, Visibility
from tests.support.sql_databases import ENGINES, SERVERS

ALL = Visibility()
NO_PAY = Visibility.hiding("person.pay")
# Each view has the columns `name` and `x`. The value says which stay visible without `pay`.
VIEWS = {
    "SELECT name, id AS x FROM person": ["name", "x"],
    "SELECT name, pay * 12 AS x FROM person": ["name"],
    "SELECT name, x FROM view1": ["name"],
    "SELECT name, yearly AS x FROM person": ["name"],
    "SELECT name, rank() OVER (ORDER BY pay) AS x FROM person": ["name"],
    "SELECT name, (SELECT COUNT(*) FROM person q WHERE q.pay > p.pay) AS x FROM person p": ["name"],
    "SELECT t.name, t.id AS x FROM (SELECT * FROM person) t": ["name", "x"],
    "WITH t(a, b) AS (SELECT name, pay FROM person) SELECT a AS name, b AS x FROM t": ["name"],
    "SELECT name, id AS x FROM person UNION ALL SELECT name, pay FROM person": ["name"],
    "SELECT name, id AS x FROM person UNION SELECT name, pay FROM person": [],
    "SELECT name, id AS x FROM person WHERE pay > 5": [],
    "SELECT name, pay AS x FROM person ORDER BY 2 LIMIT 1": [],
    "SELECT name, pay AS x FROM person ORDER BY x LIMIT 1": [],
    "SELECT a.name, b.id AS x FROM person a JOIN person b USING (pay)": [],
    "SELECT name, id AS x FROM person WHERE id IN (SELECT pay FROM person)": [],
    "WITH RECURSIVE r(a, b) AS (SELECT 0, pay FROM person UNION ALL SELECT b, 0 FROM r WHERE b > 0)"
    " SELECT a AS name, b AS x FROM r": [],
}

_JOINED = "(SELECT id FROM person) i {} (SELECT id, pay, name FROM person) p"
_USING = _JOINED.format("JOIN") + " USING (id)"
_PACKED = "(SELECT {'id': id, 'name': name} AS s, {'name': pay} AS hid, * FROM person)"
# In each, `x` is the pay, though a plain count of columns or a match of names says otherwise.
MISCOUNTED = {
    f"WITH t(a, x, c) AS (SELECT * FROM {_USING}) SELECT x FROM t": ENGINES,
    f"WITH t(a, x, c) AS (SELECT * FROM {_JOINED.format('NATURAL JOIN')}) SELECT x FROM t": ENGINES,
    f"SELECT x FROM ({_USING}) t(a, x)": ["postgres", "duckdb"],
    "SELECT t.id AS x FROM person p, LATERAL (SELECT p.pay, p.id) t(id, y)": ["postgres", "duckdb"],
    "SELECT x FROM (SELECT 0 AS a, 0 AS x, '' AS c, 0 AS d, 0 AS e"
    f" UNION ALL SELECT *, 0, 0 FROM {_USING}) t": ENGINES,
    f"SELECT x FROM (SELECT unnest(s), pay, id FROM {_PACKED}) t(a, b, x)": ["duckdb"],
    f"SELECT x FROM (SELECT (unnest(s)) AS u, pay, id FROM {_PACKED}) t(a, b, x)": ["duckdb"],
    f"SELECT name AS x FROM (SELECT unnest(hid), name FROM {_PACKED})": ["duckdb"],
    f"SELECT name AS x FROM (SELECT hid.*, name FROM {_PACKED})": ["duckdb"],
    f"SELECT (SELECT max(name) FROM (SELECT unnest(hid) FROM {_PACKED})) AS x FROM person": [
        "duckdb"
    ],
    "SELECT x FROM (SELECT * FROM (SELECT id FROM person) a SEMI JOIN (SELECT 1 AS n) b ON true,"
    " (SELECT pay, name FROM person)) t(a, x)": ["duckdb"],
    "SELECT (SELECT pay FROM (SELECT 1) a ANTI JOIN (SELECT 0 AS pay) b ON false) AS x"
    " FROM person": ["duckdb"],
    "SELECT x FROM (SELECT id AS x, id AS y FROM person UNION ALL SELECT pay AS y, id AS x"
    " FROM person UNION ALL BY NAME SELECT 0 AS x)": ["duckdb"],
    "SELECT x FROM (SELECT * EXCLUDE (id), 0 FROM (SELECT id, pay AS id FROM person)) t(x)": [
        "duckdb"
    ],
    "SELECT id_1 AS x FROM (SELECT id, pay AS id, 0 AS id_1 FROM person)": ["duckdb"],
}


@pytest.fixture
def people(database):
    kept = "VIRTUAL" if database.engine == "duckdb" else "STORED"
    database.run(
        "CREATE TABLE person (id INT, name VARCHAR(9), pay INT, "
        f"yearly INT GENERATED ALWAYS AS (pay * 12) {kept}, "
        f"next_id INT GENERATED ALWAYS AS (id + 1) {kept})",
        "INSERT INTO person (id, name, pay) VALUES (1, 'Ann', 7), (2, 'Bo', 3)",
    )
    return database


async def visible(source, visibility):
    tables = (await source.schema(visibility)).tables
    return {table.name: [column.name for column in table.columns] for table in tables}


async def test_views_and_generated_columns(people, connect):
    people.run(*(f"CREATE VIEW view{n} AS {query}" for n, query in enumerate(VIEWS)))
    source = connect(people.url)
    seen = await visible(source, NO_PAY)

    assert {query: seen.get(f"view{n}", []) for n, query in enumerate(VIEWS)} == VIEWS
    assert seen["person"] == ["id", "name", "next_id"]
    assert len(await visible(source, ALL)) == len(VIEWS) + 1
    assert await visible(source, Visibility.hiding("person")) == {}
    assert (await source.query("SELECT * FROM view2", NO_PAY)).columns == ("name",)
    with pytest.raises(AccessDenied):
        await source.query("SELECT COUNT(*) FROM view10", NO_PAY)


async def test_a_column_whose_place_is_uncertain_is_made_from_all(people, connect):
    queries = [query for query, engines in MISCOUNTED.items() if people.engine in engines]
    people.run(
        *(f"CREATE VIEW view{n} AS {query}" for n, query in enumerate(queries)),
        "CREATE VIEW named AS SELECT name, pay FROM person JOIN (SELECT 1 AS id) i USING (id)",
    )
    source = connect(people.url)
    seen = await visible(source, NO_PAY)

    assert len(queries) >= 3
    for n, query in enumerate(queries):
        assert (7,) in (await source.query(f"SELECT x FROM view{n}", ALL)).rows, query
    assert [query for n, query in enumerate(queries) if f"view{n}" in seen] == []
    assert seen["named"] == ["name"]


async def test_a_view_can_be_granted_without_its_table(people, connect):
    people.run("CREATE VIEW well_paid AS SELECT name FROM person WHERE pay > 5")
    source = connect(people.url)
    granted = Visibility.of(Grant(only=frozenset({"well_paid"})))

    assert (await source.query("SELECT * FROM well_paid", granted)).rows == (("Ann",),)
    assert await visible(source, granted) == {"well_paid": ["name"]}
    assert await visible(source, granted & NO_PAY) == {}


@pytest.mark.parametrize("engine", SERVERS)
async def test_a_view_that_cannot_be_traced_fails_closed(people, connect):
    bodies = {
        "mariadb": "READS SQL DATA RETURN (SELECT MAX(pay) FROM person)",
        "postgres": "LANGUAGE sql AS 'SELECT MAX(pay) FROM person'",
    }
    people.run(
        f"CREATE FUNCTION peek() RETURNS INT {bodies[people.engine]}",
        "CREATE VIEW top AS SELECT peek() AS n",
    )
    source = connect(people.url)
    vouching = connect(people.url, SourcePolicy(revealed=("top",)))

    assert "top" in await visible(source, ALL)
    assert "top" not in await visible(source, NO_PAY)
    assert "top" in await visible(vouching, NO_PAY)

    people.run("CREATE TABLE login (password TEXT)")
    source = connect(people.url)
    assert "top" not in await visible(source, ALL)
    assert "top" in await visible(source, Visibility.of(Grant(only=frozenset({"top"}))))


@pytest.mark.parametrize("engine", ["postgres"])
async def test_whole_rows_children_and_partitions(people, connect):
    people.run(
        "CREATE VIEW packed AS SELECT id, to_jsonb(p) AS body FROM person p",
        "CREATE MATERIALIZED VIEW kept AS SELECT id, pay AS x FROM person",
        "CREATE TABLE intern () INHERITS (person)",
        "CREATE TABLE event (day int) PARTITION BY RANGE (day)",
        "CREATE TABLE event_1 PARTITION OF event DEFAULT",
    )

    assert await visible(connect(people.url), NO_PAY) == {
        "person": ["id", "name", "next_id"],
        "intern": ["id", "name", "next_id"],
        "packed": ["id"],
        "kept": ["id"],
        "event": ["day"],
    }


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_full_text_tables(people, connect):
    people.run(
        "CREATE VIRTUAL TABLE note USING fts5(title, body)", "INSERT INTO note VALUES ('a', 'b')"
    )
    source = connect(people.url)

    assert (await source.query("SELECT title FROM note WHERE note MATCH 'b'", ALL)).rows
    assert list(await visible(source, ALL)) == ["note", "person"]
    assert list(await visible(source, Visibility.hiding("note.body"))) == ["person"]

    people.run("CREATE VIRTUAL TABLE log USING fts5(line)")
    with pytest.raises(Unsupported):
        await connect(people.url).query("SELECT * FROM log('a')", Visibility.hiding("log"))
