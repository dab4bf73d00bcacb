"""What accounts for a change, by each way of asking."""

from decimal import Decimal

import pytest

from core.types.reply import Chart, Query
from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import calls, sql
from tests.support.sales import by_month, fill_sales
from tests.support.servers import server_url
from tests.support.sql_databases import ENGINES, new_database

REVENUE = by_month("sqlite")
FJORD = {"reseller.name": "Fjord"}


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def sales(engine, tmp_path):
    with new_database(engine, tmp_path) as database:
        yield fill_sales(database)


@pytest.fixture
def asking(start, sales, clock):
    def start_app(toml="", **variables):
        return start(f'[sources.shop]\nurl = "{sales.url}"\n{toml}', clock=clock, **variables)

    return start_app


def causes(answer):
    return [cause["slice"] for cause in answer.run.extras["causes"]]


def total(sales, month):
    text = "CHAR" if sales.dialect == "mysql" else "VARCHAR"
    days = f"CAST(sold_on AS {text}) LIKE '2026-{month}-%'"
    [[amount]] = sales.run(f"SELECT SUM(amount) FROM sale WHERE {days}")
    return round(Decimal(amount), 2)


@pytest.mark.parametrize("engine", ENGINES)
async def test_the_reseller_is_named_and_not_its_region(asking, sales):
    ask = await asking()
    await ask(f"/query {by_month(sales.dialect)}")

    answer = await ask("Why did revenue drop in November?")

    *parts, whole = rows_of(answer)
    assert causes(answer) == [FJORD]
    assert "Reseller name = Fjord accounts for" in text_of(answer)
    assert whole[1:3] == [total(sales, 10), total(sales, 11)]
    assert [sum(part[n] for part in parts) for n in (1, 2, 3)] == whole[1:4]
    assert [p.kind for p in answer.reply.parts if isinstance(p, Chart)] == ["waterfall"]
    assert sum(isinstance(part, Query) for part in answer.reply.parts) == 2


@pytest.mark.parametrize("engine", ENGINES)
async def test_a_ratio_is_split_into_rate_and_mix(asking, sales):
    ask = await asking()
    await ask(f"/query {by_month(sales.dialect, '1.0 * SUM(refunded) / COUNT(*) AS refunds')}")

    answer = await ask("why did it rise in October?")

    *parts, whole = rows_of(answer)
    assert causes(answer) == [{"tier": "gold"}]
    assert "mostly by rate" in text_of(answer)
    assert sum(part[5] for part in parts) == whole[5] == whole[2] - whole[1] == whole[3] + whole[4]


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("why did revenue rise in November?", "did not rise. It fell"),
        ("Why was November so bad compared to last month?", "Fjord accounts for"),
        ("why did revenue change in August?", "spread evenly"),
        ("why did revenue change in July?", "within the usual variation"),
        ("why did it drop in December?", "not over yet, so I compare the first 24 days of each"),
    ],
)
async def test_it_first_checks_that_the_change_is_real(asking, question, said):
    ask = await asking()
    await ask(f"/query {REVENUE}")

    assert said in text_of(await ask(question))


async def test_data_that_stops_arriving_is_no_drop(asking, sales):
    sales.run("DELETE FROM sale WHERE sold_on > '2026-09-12'")
    ask = await asking()
    await ask(f"/query {REVENUE}")

    answer = await ask("why did it drop in September?")

    assert "The data of September 2026 stops on 2026-09-12" in text_of(answer)
    assert causes(answer) == []


async def test_days_that_are_missing_are_named(asking, sales):
    sales.run("DELETE FROM sale WHERE sold_on BETWEEN '2026-05-10' AND '2026-05-19'")
    ask = await asking()
    await ask(f"/query {REVENUE}")

    assert "no rows from 2026-05-10 to 2026-05-19" in text_of(await ask("why did it rise in June?"))


async def test_one_of_very_many_values_is_found_without_a_key(asking, sales):
    sales.run(
        "CREATE TABLE receipt AS SELECT sold_on, amount, CASE WHEN account_id % 5 = 1 THEN "
        "'Berlin' "
        "ELSE 'shop ' || (id % 333) END AS store FROM sale"
    )

    answer = await (await asking())(f"/why {REVENUE.replace('FROM sale', 'FROM receipt')}")

    assert causes(answer) == [{"store": "Berlin"}]


async def test_rows_that_a_rule_hides_are_no_slice(asking):
    ask = await asking('[channels."slack:C1"]\nrows = {"shop.account" = "reseller_id <> 1"}')

    answer = await ask(f"/why {REVENUE}")

    assert not any(None in cause.values() for cause in causes(answer))
    assert "Region" not in text_of(answer)


async def test_one_large_record_is_found(asking, sales):
    sales.run("INSERT INTO sale VALUES (99999, 2, '2026-06-10', 40000, 0)")
    ask = await asking()
    await ask(f"/query {REVENUE}")

    [cause] = causes(await ask("why did it jump in June?"))

    assert list(cause.values()) in ([99999], [2])


async def test_the_button_and_the_command_reach_the_same_analysis(asking):
    ask = await asking()
    series = await ask(f"/query {REVENUE}")

    assert "why" in series.reply.buttons
    assert "why" not in (await ask("/query SELECT * FROM reseller")).reply.buttons
    assert causes(await ask("", press=Press("why", series.reply.run_id))) == [FJORD]
    assert causes(await ask(f"/why {REVENUE}")) == [FJORD]


async def test_a_model_without_tools_only_writes_the_series(asking, model):
    ask = await asking("[model]\ntools = false", model=model)
    model.says(sql(REVENUE))

    answer = await ask("Why did revenue drop in November?")

    assert (causes(answer), answer.run.model_calls) == ([FJORD], 1)


async def test_a_model_may_look_further(asking, model):
    ask = await asking(model=model)
    regions = "SELECT region, COUNT(*) AS accounts FROM account WHERE reseller_id = 1 GROUP BY 1"
    model.says(calls(("explain_change", {"query": REVENUE, "after": "2026-11-01"})), sql(regions))

    answer = await ask("Why did revenue drop in November?")

    assert "Fjord" in model.prompts[1]
    assert causes(answer) == [FJORD]
    assert rows_of(answer)[-1] == ["north", 20]


async def test_a_model_that_may_see_no_rows_is_told_no_cause(asking, model):
    ask = await asking("[model]\nshare_rows = false", model=model)
    model.says(calls(("explain_change", {"query": REVENUE, "after": "2026-11-01"})), "Done.")

    assert causes(await ask("Why did revenue drop in November?")) == [FJORD]
    assert not any("Fjord" in prompt for prompt in model.prompts)


async def test_it_names_nothing_that_the_channel_may_not_see(asking):
    ask = await asking('[channels."slack:C1"]\nhidden = ["shop.reseller"]')

    answer = await ask(f"/why {REVENUE}")

    assert causes(answer) == [{"reseller_id": 1}]
    assert "Fjord" not in repr(answer)


async def test_it_reads_only_the_askers_rows(asking):
    rule = '"shop.sale" = "account_id % 5 <> 1"'
    ask = await asking(f'[people."slack:U1"]\nrows = {{{rule}}}')
    await ask(f"/query {REVENUE}")

    answer = await ask("why did it change in November?")

    assert "Fjord" not in repr(answer)
    assert "Revenue rose by" in text_of(answer)
    assert "limit this answer to sale" in text_of(answer)


async def test_a_query_of_slices_needs_no_series(asking):
    ask = await asking()
    rows = [("a", 100, 101), ("b", 200, 198), ("c", 150, 20), ("d", 80, 81)]
    slices = " UNION ALL ".join(
        f"SELECT '{n}' AS shop, {b} AS before, {a} AS after" for n, b, a in rows
    )

    answer = await ask(f"/why {slices}")

    assert answer.run.extras["causes"] == [
        {"slice": {"shop": "c"}, "before": 150, "after": 20, "share": 1.0}
    ]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT region, 1 AS before FROM account", "needs the columns before and after"),
        ("SELECT region AS before, 1 AS after FROM account", "must hold numbers"),
        ("SELECT 1 AS before, 0 AS after, 9 AS before_total, 0 AS after_total", "denominator"),
        ("SELECT strftime('%Y-%W', sold_on) AS week, COUNT(*) FROM sale GROUP BY 1", "first day"),
        (by_month("sqlite", "MAX(amount) AS most"), "none of those"),
    ],
)
async def test_what_cannot_be_split_is_refused_with_its_cause(asking, query, cause):
    assert cause in (await (await asking())(f"/why {query}")).run.error


async def test_a_query_of_slices_works_in_cypher(start):
    ask = await start(f'[sources.graph]\nurl = "{server_url("neo4j")}"')
    rows = "[['a', 100, 101], ['b', 200, 198], ['c', 150, 20], ['d', 80, 81]]"
    query = f"UNWIND {rows} AS row RETURN row[0] AS shop, row[1] AS before, row[2] AS after"

    assert causes(await ask(f"/why {query}")) == [{"shop": "c"}]
