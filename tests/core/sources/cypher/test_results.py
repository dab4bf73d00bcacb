"""Values, headers and schema of a small graph with awkward names and types."""

import asyncio
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest

from core.types.cells import to_json
from core.types.errors import QueryError, Unsupported
from core.types.visibility import Visibility

ALL = Visibility()


@pytest.fixture(scope="module")
def office_address(scratch):
    asyncio.run(
        scratch.write(
            "CREATE (:Task {title: 'Delete old logs', code: 'kit;7', tags: ['a'], cost: 0.1, "
            "embedding: $vector})-[:`BOOKED TO`]->(:`Cost Centre` {name: 'IT', `from`: 1}), "
            "(:Task {title: 'Pay', code: 'done :tada', cost: 0.2})",
            vector=[0.25] * 768,
        )
    )
    return scratch.reader


@pytest.fixture
def office(open_source, office_address):
    return open_source(office_address)


@pytest.mark.parametrize("text", ["Delete old logs", "kit;7", "done :tada"])
async def test_text_that_looks_like_code_is_only_text(office, text):
    query = f"MATCH (t:Task) WHERE '{text}' IN [t.title, t.code] RETURN count(t)"
    assert (await office.query(query, ALL)).rows == ((1,),)


async def test_a_vector_reaches_no_result(office):
    query = "MATCH p = (t:Task)-->() RETURN t, t.embedding, t{.*}, collect(t), p"
    [row] = (await office.query(query, ALL)).rows
    assert row[0] == {"code": "kit;7", "cost": 0.1, "tags": ["a"], "title": "Delete old logs"}
    assert row[1] == "[768 numbers]"
    assert "0.25" not in str(row)


@pytest.mark.parametrize(
    ("items", "columns"),
    [
        ("t.title AS name, c.name AS name", ("name", "name (2)")),
        ("t.title, t.title", ("t.title", "t.title (2)")),
        ("t.set, count( * ) /* all */, t{.cost}", ("t.set", "count( * )", "t")),
    ],
)
@pytest.mark.parametrize("rows", [0, 1])
async def test_headers_are_as_written_and_differ(office, items, columns, rows):
    result = await office.query(f"MATCH (t:Task)-->(c) RETURN {items} LIMIT {rows}", ALL)
    assert result.columns == columns
    assert [len(row) for row in result.rows] == [len(columns)] * rows


async def test_a_property_of_an_aggregate_is_right_or_sent_back(office, office_address):
    query = "MATCH (c:`Cost Centre`) RETURN c.from, collect(c)[0].name"
    if office_address.engine == "neo4j":
        assert (await office.query(query, ALL)).rows == ((1, "IT"),)
    else:
        with pytest.raises(Unsupported, match="WITH"):
            await office.query(query, ALL)


async def test_a_star_gives_the_variables(office):
    assert (await office.query("WITH 1 AS a, 2 AS b RETURN *", ALL)).columns == ("a", "b")


async def test_temporal_and_spatial_values_can_be_read_and_stored(office):
    query = """RETURN date('2020-01-02'), datetime('2020-01-02T03:04:05+01:00'), localtime('10:00'),
        duration('P1M2DT3H'), point({latitude: 1, longitude: 2}), point({x: 1, y: 2})"""
    [row] = (await office.query(query, ALL)).rows
    assert row == (
        date(2020, 1, 2),
        datetime(2020, 1, 2, 3, 4, 5, tzinfo=timezone(timedelta(hours=1))),
        time(10),
        "P1M2DT3H",
        {"longitude": 2, "latitude": 1},
        {"x": 1, "y": 2},
    )
    assert to_json(row[1]) == "2020-01-02T03:04:05+01:00"


async def test_a_path_shows_which_way_it_goes(office):
    query = "MATCH p = (:`Cost Centre`)--(:Task) RETURN p"
    [[path]] = (await office.query(query, ALL)).rows
    assert path[:2] == [{"from": 1, "name": "IT"}, "<-[:BOOKED TO]-"]


async def test_parameters_are_values_and_never_cypher(office):
    given = {"a": "' DELETE n //", "b": [Decimal("0.5")], "c": date(2020, 1, 2), "d": 10**30}
    result = await office.query("RETURN $a, $b, $c, $d", ALL, given)
    assert result.rows == ((given["a"], [0.5], given["c"], 1e30),)


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("RETURN 1 / 0", "graph rejected the query: / by zero"),
        ("RETURN $missing", "missing"),
        ("MATCH (t:Task) RETURN u", "not defined|does not define"),
        ("RETURN date('+99999-01-01')", "toString"),
    ],
)
async def test_a_rejection_is_one_line_and_leaves_the_source_usable(office, query, says):
    with pytest.raises(QueryError, match=says) as raised:
        await office.query(query, ALL)
    assert "\n" not in str(raised.value)
    assert (await office.query("RETURN 1", ALL)).rows == ((1,),)


async def test_schema_takes_any_name_and_leaves_vectors_out(office):
    schema = await office.schema(ALL)
    assert [(column.name, column.type) for column in schema.by_name["Task"].columns] == [
        ("code", "STRING"),
        ("cost", "FLOAT"),
        ("tags", "LIST<STRING>"),
        ("title", "STRING"),
    ]
    links = [(link.start, link.relationship, link.end) for link in schema.links]
    assert ("Task", "BOOKED TO", "Cost Centre") in links


async def test_a_uniqueness_constraint_is_a_key(office, scratch):
    await scratch.write("CREATE CONSTRAINT task_code FOR (t:Task) REQUIRE t.code IS UNIQUE")
    try:
        assert (await office.schema(ALL)).by_name["Task"].unique_keys == (("code",),)
    finally:
        await scratch.write("DROP CONSTRAINT task_code")


async def test_schema_is_read_once_until_it_expires(office, open_source, office_address, scratch):
    first, second = await asyncio.gather(office.schema(ALL), office.schema(ALL))
    brief = open_source(office_address, schema_seconds=0.001)
    await brief.schema(ALL)
    await scratch.write("CREATE (:Desk)")
    assert first is second is await office.schema(ALL)
    assert "Desk" not in first.by_name
    assert "Desk" in (await brief.schema(ALL)).by_name
