"""Known defects are planted in each engine, beside a twin without them."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from uuid import uuid4

import pytest

from core.grounding.inferred_joins import inferred_links
from core.quality.source import assess_source
from core.sources.bolt.address import BoltAddress
from core.sources.cypher.source import CypherSource
from core.sources.quoting import literal, quoted
from core.sources.sql.source import SqlSource
from core.types.errors import BadInput, QueryTimeout, SourceUnavailable
from core.types.options import KnowledgeOptions, Limits
from core.types.visibility import Visibility
from tests.support.graphs import run_cypher
from tests.support.servers import server_url, shared_path
from tests.support.sql_databases import ENGINES, new_database

ALL = Visibility()
GRAPHS = ("neo4j", "embedded")
NAMES = [f"Plant {number}" for number in range(1, 18)] + ["O'Neill Foods", "Harbour Freight"]


@asynccontextmanager
async def closing(source):
    try:
        yield source
    finally:
        await source.close()


def centres(flawed):
    """Each is an id, a name, a city, a budget and a fax."""
    rows = [[at, name, "Oslo", at + 0.5, None if at % 3 else "1"] for at, name in enumerate(NAMES)]
    if flawed:
        rows += [[19, "oneill foods ltd", None, 1, None], [20, "Harbuor Freight", None, 1, None]]
    return rows


def fill_tables(database, suffix, flawed):
    centre, order = (quoted(name + suffix, database.dialect) for name in ("Cost Centre", "order"))
    rows = centres(flawed)
    orders = [[at, at, at - 1 if at else None] for at in range(19)]
    if flawed:
        orders += [[19, 404, 0], [20, 405, 0], [21, 405, 21], [5, 1, 0]]
        rows[3][3] = "n/a" if database.engine == "sqlite" else 1
    pointer = f"cost_centre{suffix}_id"
    database.run(
        f"CREATE TABLE {centre} "
        "(id INT PRIMARY KEY, name VARCHAR(40), city TEXT, budget REAL, fax TEXT)",
        f"CREATE TABLE {order} (id INT, {pointer} INT, parent_id INT)",
        *(
            f"INSERT INTO {table} VALUES "
            + ", ".join(f"({literal(row, database.dialect)})" for row in values)
            for table, values in ((centre, rows), (order, orders))
        ),
    )


async def fill_graph(address, suffix, flawed):
    centre, pays = f"`Cost Centre{suffix}`", f"`PAYS TO{suffix}`"
    rows = centres(flawed)
    # Two payments on different days are two facts.
    edges = [[at, at + 1, 1] for at in range(18)] + [[0, 1, 2]]
    if flawed:
        rows[3][3] = "n/a"
        edges += [[4, 4, 1], [5, 6, 1], [5, 6, 1]]
    await run_cypher(
        address,
        f"UNWIND $rows AS r CREATE (:{centre} "
        "{id: r[0], name: r[1], city: r[2], budget: r[3], fax: r[4]})",
        rows=rows,
    )
    await run_cypher(
        address,
        f"UNWIND $edges AS e MATCH (a:{centre} {{id: e[0]}}), (b:{centre} {{id: e[1]}}) "
        f"CREATE (a)-[:{pays} {{day: e[2]}}]->(b)",
        edges=edges,
    )
    if flawed:
        stray = f"MATCH (a:{centre} {{id: 0}}) CREATE (a)-[:{pays} {{day: 1}}]->(:QualityStray)"
        await run_cypher(address, stray)


@contextmanager
def planted_graph(engine, request):
    if engine == "neo4j":
        writer = reader = BoltAddress.from_url(server_url("neo4j"))
    else:
        embedded, name = request.getfixturevalue("embedded_graph"), f"quality{uuid4().hex[:8]}"
        writer, reader = asyncio.run(embedded.writer(name)), asyncio.run(embedded.reader(name))

    async def locate():
        return reader

    try:
        asyncio.run(fill_graph(writer, "", flawed=True))
        asyncio.run(fill_graph(writer, "_twin", flawed=False))
        yield lambda limits: CypherSource("books", locate, limits)
    finally:
        ours = "n:`Cost Centre` OR n:`Cost Centre_twin` OR n:QualityStray"
        asyncio.run(run_cypher(writer, f"MATCH (n) WHERE {ours} DETACH DELETE n"))


@pytest.fixture(scope="module", params=[*ENGINES, *GRAPHS])
def planted(request, tmp_path_factory):
    if request.param in GRAPHS:
        with planted_graph(request.param, request) as opener:
            yield opener
        return
    with new_database(request.param, tmp_path_factory.mktemp("quality")) as database:
        fill_tables(database, "", flawed=True)
        fill_tables(database, "_twin", flawed=False)
        yield lambda limits: SqlSource("books", database.url, limits)


@pytest.fixture
async def source(planted):
    # So few rows that the names take several pages.
    async with closing(planted(Limits(rows=8))) as opened:
        yield opened


async def assess(source, visibility=ALL, suffix="", tables=None, **options):
    schema = await source.schema(visibility)
    if source.dialect != "cypher":
        schema = replace(schema, links=schema.links + inferred_links(schema))
    if tables is None:
        tables = [
            name for name in (f"Cost Centre{suffix}", f"order{suffix}") if name in schema.by_name
        ]
    return await assess_source(source, schema, visibility, KnowledgeOptions(**options), tables)


def counts(assessment):
    return {(defect.kind, defect.where): defect.count for defect in assessment.defects}


def expected(dialect):
    """For each defect, its count and the rows that its query gives."""
    found = {("likely-duplicates", "Cost Centre.name"): (2, 4)}
    if dialect in ("sqlite", "cypher"):
        found["mixed-types", "Cost Centre.budget"] = (1, 1)
    if dialect == "cypher":
        return found | {
            ("missing-properties", "Cost Centre.city"): (2, 2),
            ("orphans", "Cost Centre"): (2, 2),
            ("self-loops", "PAYS TO"): (1, 1),
            ("parallel-edges", "PAYS TO"): (2, 1),
            ("mixed-types", "the end of PAYS TO, usually Cost Centre"): (1, 1),
        }
    return found | {
        ("null-rates", "Cost Centre.city"): (2, 2),
        ("broken-references", "order.cost_centre_id → Cost Centre.id (inferred)"): (3, 3),
        ("self-loops", "order.parent_id → order.id (inferred)"): (1, 1),
        ("duplicate-keys", "order.id"): (1, 1),
    }


async def test_planted_defects_are_counted_and_each_query_lists_them(source):
    assessment = await assess(source)
    assert (assessment.skipped, assessment.sampled) == ((), "")
    found = {
        (defect.kind, defect.where): (
            defect.count,
            len((await source.query(defect.query, ALL)).rows),
        )
        for defect in assessment.defects
    }
    assert found == expected(source.dialect)
    assert all(defect.examples for defect in assessment.defects)
    assert 0 < assessment.overall_health < 0.85


async def test_the_twin_is_clean(source):
    assessment = await assess(source, suffix="_twin")
    assert (assessment.defects, assessment.skipped, assessment.overall_health) == ((), (), 1)
    assert set(assessment.scores) == {kind for kind, _ in expected(source.dialect)}


async def test_hidden_columns_are_neither_read_nor_named(source):
    visibility = Visibility.hiding("Cost Centre.name", "Cost Centre.budget", "PAYS TO.day")
    assessment = await assess(source, visibility)
    assert not [word for word in ("name", "budget", "day", "Plant") if word in repr(assessment)]
    assert "Cost Centre.city" in [defect.where for defect in assessment.defects]
    assert "parallel-edges" not in assessment.scores
    assert len(assessment.skipped) == (source.dialect == "cypher")
    for defect in assessment.defects:
        assert (await source.query(defect.query, visibility)).rows


async def test_a_sample_is_announced_and_counts_the_defects_that_lie_in_it(source):
    assessment = await assess(source, sample_rows=20)
    assert "first 20 records of Cost Centre" in assessment.sampled
    assert assessment.examined in ("2 tables, 40 rows", "1 label, 20 nodes, 20 relationships")
    assert assessment.skipped == ()
    found = counts(assessment)
    whole = {place: count for place, (count, _) in expected(source.dialect).items()}
    assert max(defect.of for defect in assessment.defects) == 20
    assert all(count <= whole[place] for place, count in found.items())


@pytest.mark.parametrize("planted", ["embedded"], indirect=True)
async def test_checks_that_would_reach_a_hidden_label_are_skipped(source):
    assessment = await assess(source, Visibility.hiding("QualityStray"))
    assert "Stray" not in repr(assessment)
    assert not {"orphans", "self-loops", "parallel-edges"} & set(assessment.scores)
    assert "orphans of Cost Centre" in assessment.skipped[0]
    assert ("missing-properties", "Cost Centre.city") in counts(assessment)


@pytest.fixture
def sqlite(tmp_path):
    with new_database("sqlite", tmp_path) as database:
        fill_tables(database, "", flawed=True)
        yield database


class Failing(SqlSource):
    error = None

    async def query(self, text, visibility, parameters=None, **options):
        if "LEFT JOIN" in text:
            raise self.error
        return await super().query(text, visibility, parameters, **options)


async def test_a_check_that_times_out_is_not_clean_and_an_outage_is_raised(sqlite):
    async with closing(Failing("books", sqlite.url, Limits())) as source:
        source.error = QueryTimeout("stopped")
        assessment = await assess(source)
        assert "broken-references" not in assessment.scores
        assert "order.cost_centre_id" in assessment.skipped[0]
        assert ("duplicate-keys", "order.id") in counts(assessment)
        source.error = SourceUnavailable("down")
        with pytest.raises(SourceUnavailable):
            await assess(source)


async def test_nothing_is_scored_once_time_is_up_and_an_unknown_table_is_refused(sqlite):
    async with closing(SqlSource("books", sqlite.url, Limits())) as source:
        assessment = await assess(source, validate_seconds=1e-9)
        assert assessment.scores == {}
        assert "Cost Centre, order: the 1e-09 s of validate_seconds" in assessment.skipped[0]
        with pytest.raises(BadInput, match="nothing named nope"):
            await assess(source, tables=["nope"])


async def test_declared_references_doubtful_joins_and_keyless_tables(sqlite):
    sqlite.run(
        "CREATE TABLE shelf (x INT, y INT, PRIMARY KEY (x, y))",
        "CREATE TABLE box (x, y, order_id INT, FOREIGN KEY (x, y) REFERENCES shelf)",
        "INSERT INTO shelf VALUES (1, 2)",
        "INSERT INTO box VALUES (1, 2, 900), (1, 2, 900), (2, 1, 901)",
    )
    async with closing(SqlSource("books", sqlite.url, Limits())) as source:
        assessment = await assess(source, tables=["BOX"])
        partly = await assess(source, Visibility.hiding("box.order_id"), tables=["box"])
    broken = {("broken-references", "box.x, y → shelf.x, y"): 1}
    assert counts(assessment) == broken | {("duplicate-keys", "box (whole rows)"): 1}
    assert "may be no join" in assessment.skipped[0]
    assert counts(partly) == broken


async def test_a_long_list_of_duplicates_gives_a_query_that_runs_and_says_it_is_partial(sqlite):
    names = [f"('Depot {number % 900}')" for number in range(1100)]
    sqlite.run("CREATE TABLE depot (id INTEGER PRIMARY KEY, name TEXT)")
    sqlite.run(f"INSERT INTO depot (name) VALUES {', '.join(names)}")
    async with closing(SqlSource("books", sqlite.url, Limits())) as source:
        [defect] = (await assess(source, tables=["depot"])).defects
        rows = (await source.query(defect.query, ALL)).rows
    assert defect.count == 200
    assert defect.query.startswith(f"-- The first {len(rows) // 2} of 200 groups")


async def test_sakila_is_sound():
    url = f"sqlite:///{shared_path('data/sakila/sakila.sqlite')}"
    async with closing(SqlSource("sakila", url, Limits())) as source:
        assessment = await assess(source, tables=())
    assert counts(assessment) == {
        ("null-rates", "payment.rental_id"): 5,
        ("likely-duplicates", "actor.first_name, last_name"): 1,
    }
    assert assessment.overall_health > 0.9
