"""Uploads and databases joined in DuckDB, under the asker's rules."""

from datetime import date
from decimal import Decimal

import pytest

from tests.support.harness import change, make_database, rows_of, text_of
from tests.support.model_fake import calls, sql
from tests.support.sales import fill_sales
from tests.support.scheduling import only_id
from tests.support.spreadsheets import send
from tests.support.sql_databases import ENGINES, new_database

pytestmark = pytest.mark.slow

TARGETS = {"targets.csv": "name,target\nAlder,20\nCedar,10\n"}
PAID = (
    "SELECT c.name, SUM(p.amount) AS paid FROM customer c JOIN payment p ON p.customer_id = c.id "
    "GROUP BY c.id"
)
BELOW = (
    f"SELECT t.name, paid FROM targets t JOIN from_source('shop', $${PAID}$$) p ON p.name = "
    f"t.name WHERE paid < target"
)
MANY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000) "


@pytest.fixture
def with_targets(start, shop_url, model):
    async def start_app(toml=""):
        ask = await start(toml, DATABASE_URL=shop_url, model=model)
        await send(ask, TARGETS)
        return ask

    return start_app


async def test_a_model_that_sees_both_writes_one_query(start, shop_url, model):
    model.says(sql(BELOW), "Cedar is below its target.")

    answer = await send(
        await start(DATABASE_URL=shop_url, model=model), TARGETS, "Who paid below target?"
    )

    assert "The source shop (SQLite), for from_source" in model.prompts[0]
    assert "from_source('name', $$a query" in model.prompts[0]
    assert (rows_of(answer), answer.run.warnings) == ([["Cedar", 7.25]], ())


async def test_a_plan_of_steps_ends_in_one_query_that_can_be_scheduled(
    with_targets, model, shop_url
):
    ask = await with_targets("[model]\ntools = false")
    join = "SELECT name FROM targets JOIN step1 USING (name) WHERE paid < target"
    model.says("1. files: the targets\n2. shop: what each paid", sql(PAID), sql(join), "")

    answer = await ask("Which customers' payments are below their targets?")
    await ask("/schedule daily at 9")
    change(shop_url, "DELETE FROM payment WHERE id = 2")

    assert (rows_of(answer), answer.run.warnings) == ([["Cedar"]], ())
    assert sorted(rows_of(await ask(f"/schedule run {await only_id(ask)}"))) == [
        ["Alder"],
        ["Cedar"],
    ]


@pytest.fixture
def two(tmp_path):
    crm = make_database(
        tmp_path / "crm.sqlite", f"CREATE TABLE lead AS {MANY} SELECT i AS id FROM n"
    )
    erp = make_database(
        tmp_path / "erp.sqlite",
        f"CREATE TABLE bill AS {MANY} SELECT 2 * i AS lead, 1 AS fee FROM n",
    )
    return f'[sources.crm]\nurl = "{crm}"\n[sources.erp]\nurl = "{erp}"\n'


FEES = (
    "SELECT SUM(fee) FROM from_source('crm', 'SELECT id FROM lead') l "
    "JOIN from_source('erp', 'SELECT lead, fee FROM bill') b ON b.lead = l.id"
)


async def test_two_databases_are_joined_whole(start, two, model):
    ask = await start(two, model=model)
    steps = [sql("SELECT id FROM lead"), sql("SELECT lead, fee FROM bill")]
    model.says(
        "1. crm: leads\n2. erp: fees",
        *steps,
        sql("SELECT SUM(fee) FROM step1 JOIN step2 ON lead = id"),
    )

    assert rows_of(await ask("What are the bill fees of every lead in crm and erp?")) == [[6000]]
    assert rows_of(await ask(f"/query {FEES}")) == [[6000]]
    assert ask.app.services.files.joins == {}


async def test_a_result_that_is_cut_off_is_not_joined(start, two):
    answer = await (await start(f"{two}[limits]\nexport_rows = 11000"))(f"/query {FEES}")

    assert "I do not join a part of it" in answer.run.error


async def test_row_rules_hold_inside_a_join(with_targets):
    ask = await with_targets(
        """[people."slack:U1"]\nrows = {"shop.customer" = "country = 'Canada'"}"""
    )

    answer = await ask(f"/query {BELOW.replace('<', '<>')}")

    assert rows_of(answer) == [["Alder", 30.5]]
    assert "limit this answer to customer" in text_of(answer)


@pytest.mark.parametrize(
    "rule",
    ['hidden = ["shop.payment"]', 'hidden = ["shop.payment.amount"]', 'tables = ["shop.customer"]'],
)
async def test_what_only_the_asker_may_see_makes_it_private(with_targets, model, rule):
    ask = await with_targets(
        f'[channels."slack:C1"]\n{rule}\n[people."slack:U2"]\nsources = ["shop"]'
    )
    model.says(calls(("run_query", {"query": BELOW})), "SAY: I cannot.")

    denied, own = await ask(f"/query {BELOW}"), await ask(f"/query {BELOW}", user="slack:U2")
    await ask("files: who is below target?")

    assert denied.run.error
    assert "7.25" not in repr(denied) + "".join(model.prompts)
    assert (rows_of(own), own.reply.private) == ([["Cedar", 7.25]], True)
    assert not (await ask("/query SELECT * FROM targets", user="slack:U2")).reply.private


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM from_source('shop', 'DELETE FROM payment')",
        "CREATE TABLE t AS SELECT * FROM from_source('shop', 'SELECT 1 AS n')",
        "SELECT * FROM from_source('shop', 'SELECT 1 AS n'), read_text('tables.duckdb')",
        "SELECT * FROM from_source('files', 'SELECT * FROM targets')",
        "SELECT * FROM from_source('sh' || 'op', 'SELECT 1')",
    ],
)
async def test_both_guards_hold(with_targets, query):
    ask = await with_targets()

    assert (await ask(f"/query {query}")).run.outcome in ("refused", "failed")
    assert rows_of(await ask("/query SELECT COUNT(*) FROM payment")) == [[3]]


async def test_the_checks_see_each_part_and_the_whole(with_targets):
    ask = await with_targets()
    repeated = (
        "SELECT SUM(target) FROM targets t JOIN from_source('shop', $$SELECT c.name FROM customer "
        "c JOIN payment p ON p.customer_id = c.id$$) p ON p.name = t.name"
    )
    misspelt = BELOW.replace("GROUP BY", "WHERE country = 'Kanada' GROUP BY")

    kinds = [
        [w.kind for w in (await ask(f"/query {q}")).run.warnings] for q in (repeated, misspelt)
    ]

    assert kinds == [["fan-out"], ["unknown-value"]]


@pytest.mark.parametrize("engine", ENGINES)
async def test_values_keep_their_types(start, engine, tmp_path):
    with new_database(engine, tmp_path) as database:
        ask = await start(f'[sources.shop]\nurl = "{fill_sales(database).url}"')
        inner = """SELECT id, sold_on, amount, '' AS blank, NULL AS gone, 'a"b' AS odd"""
        inner += " FROM sale WHERE id = 0"

        [own] = rows_of(await ask(f"/query {inner}"))
        [joined] = rows_of(
            await ask(
                f"/query SELECT * FROM from_source('shop', $${inner}$$) WHERE gone > 1 IS NULL"
            )
        )

    assert joined == own
    assert engine == "sqlite" or list(map(type, joined[1:3])) == [date, Decimal]


async def test_a_join_computes_what_its_source_would(start, tmp_path):
    with new_database("postgres", tmp_path) as database:
        database.run(
            "CREATE TABLE t (moment timestamptz, took interval, tags text[], exact numeric(38,12))",
            "INSERT INTO t VALUES ('2026-11-01 05:30Z', '120:00', '{a,\"b, c\"}', 1e14 + 0.01), "
            "('2026-11-01 06:30Z', '1 day 06:00', '{}', 0.02), "
            "('2026-11-01 04:30Z', '48:00', '{\"[d\"}', 0.03)",
        )
        ask = await start(f'timezone = "America/New_York"\n[sources.shop]\nurl = "{database.url}"')
        await send(ask, {"launch.csv": "name,starts\nA,2026-11-01T06:00:00+01:00\n"})
        answer = await ask(
            "/query SELECT count(DISTINCT moment), count(*) FILTER (moment >= starts), "
            "min(took) = INTERVAL 30 HOUR, sum(len(tags)), max(tags[2]), sum(exact) "
            "FROM from_source('shop', $$SELECT * FROM t$$), launch"
        )

    assert rows_of(answer) == [[3, 2, True, 3, "b, c", Decimal("100000000000000.06")]]


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ("SELECT 9 AS amount UNION ALL SELECT ''", "amount mixes kinds of values"),
        ("SELECT hex(zeroblob(50)) AS amount", "too long"),
    ],
)
async def test_values_that_would_be_misread_are_not_joined(with_targets, inner, cause):
    ask = await with_targets("[limits]\ncell_characters = 50")

    answer = await ask(f"/query SELECT max(amount) FROM from_source('shop', $${inner}$$)")

    assert cause in answer.run.error


async def test_codes_that_a_join_with_numbers_merges_get_a_warning(with_targets):
    ask = await with_targets()
    kinds = []
    for other in ("020", "021"):
        codes = f"SELECT '20' AS code, 5 AS amount UNION ALL SELECT '{other}', 50"
        answer = await ask(
            f"/query SELECT SUM(amount) FROM targets JOIN from_source('shop', $${codes}$$) "
            "ON code = target"
        )
        kinds.append([warning.kind for warning in answer.run.warnings])

    assert kinds == [["stored-form"], []]
