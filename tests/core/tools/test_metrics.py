"""Governed metrics, from manifests that dbt built, against figures worked out apart from them."""

from collections import defaultdict
from datetime import date, timedelta
from statistics import median

import pytest

from core.evaluation.grading import same_rows
from tests.support.harness import rows_of, text_of
from tests.support.jaffle_shop import (
    WAREHOUSE_TARGET,
    fill_jaffle_shop,
    jaffle_orders,
    jaffle_target,
)
from tests.support.model_fake import calls, sql
from tests.support.servers import shared_path
from tests.support.sql_databases import ENGINES, new_database


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def shop(tmp_path, engine):
    with new_database(engine, tmp_path) as database:
        fill_jaffle_shop(database)
        yield f'[sources.shop]\nurl = "{database.url}"\ndbt = "{jaffle_target(tmp_path)}"\n'


async def governed(ask, model, metrics, **arguments):
    call = calls(("query_metrics", {"metrics": metrics, "show": True, **arguments}))
    model.script.clear()
    model.says(call, "Here it is.")
    await ask("/forget")
    return await ask("Show me that")


def by(key):
    groups = defaultdict(list)
    for order in jaffle_orders():
        groups[key(order)].append(order)
    return groups


def revenue(orders):
    return sum(order[4] for order in orders if order[3] != "returned")


def month(order):
    return f"{order[2][:7]}-01"


def week(order):
    day = date.fromisoformat(order[2])
    return str(day - timedelta(days=day.weekday()))


def orders_between(first, last):
    return sum(first <= order[2] <= last for order in jaffle_orders())


def cases():
    """The tool's arguments, the right rows, and the engines that lack what the metric needs."""
    months, every = by(month), jaffle_orders()
    monthly = {"group_by": ["metric_time__month"]}
    yield "revenue", {}, [[revenue(every)]], ()
    yield "revenue", monthly, [[m, revenue(o)] for m, o in months.items()], ()
    yield (
        "orders",
        {"group_by": ["metric_time__week"]},
        [[w, len(o)] for w, o in by(week).items()],
        (),
    )
    quarters = [
        ["2018-01-01", orders_between("2018-01", "2018-03-31")],
        ["2018-04-01", orders_between("2018-04", "2019")],
    ]
    yield "orders", {"group_by": ["metric_time__quarter"]}, quarters, ()
    statuses = [[s, len({order[1] for order in o})] for s, o in by(lambda o: o[3]).items()]
    yield "buyers", {"group_by": "status"}, statuses, ()
    yield "revenue_per_order", {}, [[revenue(every) / len(every)]], ()
    ratios = [[m, revenue(o) / len(o)] for m, o in months.items()]
    yield "revenue_per_order", monthly, ratios, ("mariadb",)
    yield "net_revenue", {}, [[revenue(every) - sum(order[5] for order in every)]], ()
    march = {**monthly, "where": "metric_time__month = '2018-03-01'"}
    change = revenue(months["2018-03-01"]) - revenue(months["2018-02-01"])
    yield "revenue_change", march, [["2018-03-01", change]], ("mariadb",)
    day = {
        "group_by": ["metric_time__day"],
        "where": "{{ TimeDimension('metric_time', 'day') }} = '2018-03-07'",
    }
    yield "orders_to_date", day, [["2018-03-07", orders_between("2018", "2018-03-07")]], ()
    yield "orders_7_days", day, [["2018-03-07", orders_between("2018-03-01", "2018-03-07")]], ()
    yield "median_order", {}, [[median(order[4] for order in every)]], ("mariadb", "sqlite")
    best, orders = max(by(lambda o: o[1]).items(), key=lambda pair: revenue(pair[1]))
    yield "revenue", {"group_by": ["customer"], "top": 1}, [[best, revenue(orders)]], ()


@pytest.mark.parametrize("engine", ENGINES)
async def test_each_kind_of_metric_has_the_right_value(start, model, shop, engine):
    ask = await start(shop + "[limits]\nrequests_per_minute = 99", model=model)

    for name, arguments, expected, lacking in cases():
        answer = await governed(ask, model, [name], **arguments)

        if engine in lacking:
            assert "cannot run this governed metric" in " ".join(model.prompts[-2:])
            assert "cannot run this governed metric" in text_of(answer)
        else:
            assert same_rows(rows_of(answer), expected), (
                name,
                arguments,
                text_of(answer),
            )
            assert answer.run.warnings == ()


async def test_the_reply_names_the_definition(start, model, shop):
    answer = await governed(await start(shop, model=model), model, "revenue")

    assert (
        "Governed metric revenue: The value of orders that were not returned. Defined as "
        "SUM(amount) of orders where order__status <> 'returned'."
    ) in text_of(answer)
    assert "By: metric_time__day|week|month|quarter|year, order__order_date" in model.prompts[0]


async def test_rows_that_the_model_did_not_ask_to_show_are_shown(start, model, shop):
    ask = await start(shop, model=model)
    model.says(calls(("query_metrics", {"metrics": ["orders"]})), "Those are the orders.")

    assert rows_of(await ask("How many orders?")) == [[99]]


async def test_a_division_of_whole_numbers_is_warned_of(start, model, shop):
    ask = await start(shop, model=model)
    call = calls(("query_metrics", {"metrics": ["orders_per_buyer"], "show": True}))
    model.says(call, call, "Here it is.")

    answer = await ask("Orders per buyer?")

    assert [warning.kind for warning in answer.run.warnings] == ["integer-division"]


async def test_access_rules_hold(start, model, shop):
    rules = """[people."slack:U1"]
    hidden = ["shop.orders.coupon_amount", "shop.customers.first_name"]
    rows = {"shop.orders" = "customer_id = 1"}"""
    ask = await start(shop + rules, model=model)

    assert rows_of(await governed(ask, model, ["orders"])) == [[2]]
    assert not (await governed(ask, model, ["coupons"])).results
    assert not (await governed(ask, model, ["orders"], group_by=["x"])).results
    told = " ".join([*model.prompts, text_of(await ask("/metrics"))])
    assert "first_name" not in told
    assert "net_revenue" not in told


@pytest.mark.parametrize(
    "where", ["{{ 9 ** 9 ** 9 }}", "1 = 1) UNION SELECT (7", "status IN (SELECT 1)", "x__y = 1"]
)
async def test_a_filter_is_only_a_condition(start, model, shop, where):
    ask = await start(shop, model=model)

    assert not (await governed(ask, model, ["orders"], where=where)).results
    assert "Error:" in model.prompts[1]


async def test_a_value_in_a_filter_stays_text(start, model, shop):
    ask = await start(shop, model=model)

    answer = await governed(ask, model, ["orders"], where="status <> '{{ 1 }} {% x {# y'")

    assert "'{{ 1 }} {% x {# y'" in answer.run.queries[0].text


@pytest.mark.parametrize(
    ("query", "is_found"),
    [
        ("SELECT SUM(amount) FROM orders", True),
        ("SELECT status, COUNT(DISTINCT customer_id) FROM orders GROUP BY 1", True),
        ('SELECT SUM(amount - coupon_amount) AS "Net revenue (AUD)" FROM orders', True),
        ("SELECT AVG(coupon_amount) AS coupon_use FROM orders", True),
        ("SELECT MAX(amount), COUNT(customer_id) FROM orders", False),
        ("SELECT amount AS revenue FROM orders", False),
    ],
)
async def test_a_governed_metric_computed_by_hand_is_a_finding(start, model, shop, query, is_found):
    ask = await start(shop, model=model)
    model.says(sql(query), sql(query))

    answer = await ask("Tell me")

    assert ("ungoverned-metric" in [warning.kind for warning in answer.run.warnings]) == is_found
    assert (await ask(f"/query {query}")).run.warnings == ()


async def test_a_metric_that_filters_by_a_hidden_column_is_not_offered(start, shop):
    ask = await start(shop + 'hidden = ["orders.status"]')

    assert [row[0] for row in rows_of(await ask("/metrics")) if "revenue" in row[0]] == []


async def test_a_verified_metric_keeps_its_label_until_its_definition_changes(
    start, model, shop, tmp_path
):
    ask = await start(f'admins = ["slack:U1"]\n{shop}', model=model)
    await governed(ask, model, ["revenue"])
    await ask("/verify as our revenue")

    assert "Governed metric revenue" in text_of(await ask("our revenue"))
    manifest = tmp_path / "target/semantic_manifest.json"
    manifest.write_text(manifest.read_text().replace("'returned'", "'lost'"))
    assert "no longer the same" in text_of(await ask("our revenue"))


async def test_the_command_lists_them_and_shows_one(start, shop):
    ask = await start(shop)

    assert len(rows_of(await ask("/metrics"))) == 11
    assert "earlier is revenue 1 month earlier" in text_of(await ask("/metrics Revenue change"))
    assert "revenue" in (await ask("/metrics revnue")).run.error


async def test_without_the_extra_the_model_gets_the_definitions(start, model, shop, monkeypatch):
    from core.grounding import metrics

    monkeypatch.setattr(metrics, "find_spec", lambda name: None)
    metrics.has_compiler.cache_clear()
    try:
        ask = await start(shop, model=model)
        model.says(sql("SELECT SUM(amount) FROM orders"))
        answer, listing = await ask("Revenue?"), await ask("/metrics")
    finally:
        metrics.has_compiler.cache_clear()

    assert "The value of orders that were not returned" in model.prompts[0]
    assert "query_metrics" not in str(model.requests[0])
    assert answer.run.warnings == ()
    assert "install threadquery[metrics]" in text_of(listing)


REAL = """marts.fct_mrr_monthly m JOIN marts.dim_accounts a USING (account_id)
WHERE NOT is_test AND deleted_at IS NULL AND month_start >= '2026-01-01'"""
BY_HAND = {
    "mrr": "SUM(mrr_usd_cents) / 100.0",
    "arr": "SUM(mrr_usd_cents) * 0.12",
    "logo_churn": (
        "1.0 * COUNT(*) FILTER (WHERE movement = 'churn') / COUNT(*) FILTER (WHERE movement <> "
        "'new')"
    ),
    "net_new_mrr_ytd": "SUM(SUM(mrr_change_usd_cents)) OVER (ORDER BY month_start) / 100.0",
}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres"])
async def test_the_warehouses_metrics(start, model, engine):
    with new_database(engine, None) as database:
        database.run(shared_path("data/warehouse/warehouse.sql").read_text(encoding="utf-8"))
        source = (
            f'[sources.w]\nurl = "{database.url}"\nschemas = ["marts"]\ndbt = "{WAREHOUSE_TARGET}"'
        )
        ask = await start(source, model=model)
        await ask.app.services.sources["w"].grounder.prepare()
        in_2026 = "metric_time__month >= '2026-01-01' AND metric_time__month < '2027-01-01'"

        for name, formula in BY_HAND.items():
            expected = database.run(f"SELECT month_start, {formula} FROM {REAL} GROUP BY 1")
            answer = await governed(
                ask, model, [name], group_by=["metric_time__month"], where=in_2026
            )
            assert len(expected) == 12
            assert same_rows(rows_of(answer), expected), name
        worst = await governed(ask, model, ["logo_churn"], group_by=["metric_time__month"], top=1)
        assert str(rows_of(worst)[0][0]).startswith("2026-11-01")


async def test_a_change_in_a_governed_metric_is_split_by_its_own_dimensions(start, model, shop):
    model.says(calls(("explain_change", {"metric": "revenue", "after": "2018-03-01"})), "Done.")

    answer = await (await start(shop, model=model))("Why did revenue change in March 2018?")

    months = by(month)
    assert rows_of(answer)[-1][1:3] == [revenue(months[m]) for m in ("2018-02-01", "2018-03-01")]
    assert "governed" in text_of(answer)
