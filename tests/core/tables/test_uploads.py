"""Uploaded tables belong to a channel, last, and are asked like any source."""

import uuid

import pytest

from core.context.documents import space_of
from memory.store import key
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql
from tests.support.servers import server_url
from tests.support.spreadsheets import send, workbook

pytestmark = pytest.mark.slow

SALES = {"Q3 Sales.csv": "region,amount\nNorth,10\nSouth,32\nTotal,42\n"}
TOTAL = "SELECT SUM(amount) FROM q3_sales"


@pytest.fixture
async def ask(start, shop_url, model):
    return await start('admins = ["slack:U9"]', DATABASE_URL=shop_url, model=model)


async def test_the_reply_says_what_was_understood(ask):
    said = text_of(await send(ask, SALES))

    assert "q3_sales has 2 rows and 2 columns: region (text), amount (whole number)" in said
    assert "I left out 1 row of totals: line 4" in said
    assert rows_of(await ask(f"/query {TOTAL}")) == [[42]]
    assert rows_of(await ask("/files"))[0][:4] == ["q3_sales", "Q3 Sales.csv", 2, 2]


async def test_a_question_with_the_file_or_after_it_is_answered_from_it(ask, model):
    model.says(sql(TOTAL), "")
    with_it = await send(ask, SALES, "what is the total amount?")
    await send(ask, SALES, channel="slack:C2")
    model.says(sql(TOTAL), "")
    after_it = await ask("and what is the total?", channel="slack:C2")

    assert text_of(with_it).startswith("Added Q3 Sales.csv")
    assert rows_of(with_it) == rows_of(after_it) == [[42]]


async def test_the_file_is_kept_and_reported_if_its_question_fails(ask, model):
    model.says(sql("DELETE FROM q3_sales"))

    answer = await send(ask, SALES, "what is the total amount?")

    assert answer.run.error
    assert "Added Q3 Sales.csv" in text_of(answer)


async def test_another_channel_gets_nothing_of_it(ask, model):
    await send(ask, SALES)
    model.says(sql(TOTAL), "")
    run = (await ask("what is the secret total?")).run
    await ask(f"/verify {run.id} as what is the secret total?", user="slack:U9")
    elsewhere = {"channel": "slack:C2", "user": "slack:U9"}
    await send(ask, {"Q3 Sales.csv": "region,amount\nEast,1\n"}, **elsewhere)

    assert rows_of(await ask(f"/query {TOTAL}", **elsewhere)) == [[1]]
    assert "no run" in (await ask(f"/runs {run.id}", **elsewhere)).run.error
    assert "secret" not in text_of(await ask("/verify list", **elsewhere))
    assert (await ask("what is the secret total?")).run.verified
    assert (await ask(f"/query --source files {TOTAL}", channel="slack:C3")).run.error


async def test_a_shared_file_reaches_every_channel_and_only_an_admin_changes_it(ask):
    assert "admin" in (await send(ask, SALES, "/ingest --shared")).run.error
    await send(ask, SALES, "/ingest --shared", user="slack:U9")

    assert rows_of(await ask(f"/query {TOTAL}", channel="slack:C2")) == [[42]]
    assert (await ask("/files remove q3_sales")).run.error


async def test_a_file_of_the_same_name_replaces_it_unless_it_is_refused(ask):
    await send(ask, SALES)
    refused = await send(ask, {"q3 sales.csv": "region,amount\nNorth,1,5\n"})
    kept = await ask(f"/query {TOTAL}")
    replaced = await send(ask, {"q3 sales.csv": "region,amount\nNorth,5\n"})

    assert "line 2" in refused.run.error
    assert rows_of(kept) == [[42]]
    assert "Replaced" in text_of(replaced)
    assert rows_of(await ask(f"/query {TOTAL}")) == [[5]]


async def test_removing_it_removes_its_rows(ask):
    await send(ask, SALES)
    [table] = await ask.app.services.files.library.tables([space_of("slack:C1")])

    assert "Removed Q3 Sales.csv" in text_of(await ask("/files remove q3_sales"))
    assert await ask.app.services.store.fields(key("file-rows", table.data)) == {}
    assert "files" not in text_of(await ask("/sources"))


async def test_rows_that_disagree_with_their_total_warn_on_each_answer(ask):
    await send(ask, {"q3 sales.csv": "region,amount\nEurope,30\nFrance,10\nAsia,5\nTotal,35\n"})

    answer = await ask(f"/query {TOTAL}")

    assert [warning.kind for warning in answer.run.warnings] == ["doubtful-totals"]


async def test_an_answer_warns_of_values_that_are_no_numbers(ask):
    await send(ask, {"q3 sales.csv": "region,amount\nEurope,30\nAsia,5\nMars,1.2M\n"})

    assert "such as “1.2M”" in text_of(await ask(f"/query {TOTAL}"))
    assert not (await ask("/query SELECT COUNT(*) FROM q3_sales")).run.warnings


async def test_sheets_are_tables_of_their_own(ask):
    await send(ask, {"plan.xlsx": workbook({"Costs": [["n"], [1]], "2026 Pay": [["n"], [2]]})})

    assert rows_of(await ask("/query SELECT a.n + b.n FROM plan_costs a, plan_2026_pay b")) == [[3]]


async def test_a_worker_with_another_disk_has_it(start, shop_url, tmp_path):
    shared = {"DATABASE_URL": shop_url, "REDIS_URL": server_url("redis")}
    here = {"channel": f"slack:C{uuid.uuid4().hex.upper()}"}
    await send(await start(**shared), SALES, **here)
    other = await start(THREADQUERY_HOME=str(tmp_path / "other"), **shared)

    assert rows_of(await other(f"/query {TOTAL}", **here)) == [[42]]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("table_bytes = 10", "is too large"), ("channel_table_bytes = 10", "Remove a file first")],
)
async def test_limits(start, shop_url, setting, cause):
    ask = await start(f"[knowledge]\n{setting}", DATABASE_URL=shop_url)

    assert cause in (await send(ask, SALES)).run.error


async def test_ambiguous_dates_are_settled_by_an_option(ask):
    file = {"days.csv": "day,n\n01/02/2026,1\n"}

    assert "--dates day-first" in (await send(ask, file)).run.error
    await send(ask, file, "/ingest --dates day-first")
    assert rows_of(await ask("/query SELECT month(day) FROM days")) == [[2]]


async def test_names_in_a_file_stay_names(ask):
    await send(ask, {"x'; DROP.csv": 'It\'s 100%\n\n"a""; DROP TABLE x; --",b\'c\n1,2\n'})

    answer = await ask("/query SELECT * FROM x_drop")

    assert answer.results[0][1].columns == ('a"; DROP TABLE x; --', "b'c")


async def test_why_works_on_an_upload(start, shop_url, clock):
    ask = await start(DATABASE_URL=shop_url, clock=clock)
    rows = (
        f"2026-{month:02}-{day:02},{shop},{0 if (month, shop) == (6, 'b') else 10}\n"
        for month in range(1, 7)
        for day in range(1, 29)
        for shop in "abcd"
    )
    await send(ask, {"till.csv": "day,shop,amount\n" + "".join(rows)})

    answer = await ask(
        "/why SELECT date_trunc('month', day) AS month, SUM(amount) FROM till GROUP BY 1"
    )

    assert [cause["slice"] for cause in answer.run.extras["causes"]] == [{"shop": "b"}]


def test_a_path_in_a_shell(shell, shop_url, tmp_path):
    (tmp_path / "sales.tsv").write_text("a\tb\n1\t2\n")

    assert "The table sales has 1 row" in shell("ingest", "sales.tsv", DATABASE_URL=shop_url).stdout
    assert "3" in shell("query", "SELECT a + b FROM sales", DATABASE_URL=shop_url).stdout
