"""The health report."""

import pytest

from tests.support.harness import change, rows_of, text_of
from tests.support.model_fake import Raw, sql
from tests.support.servers import server_url

MANY = """
WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 109)
INSERT INTO payment SELECT i, {customer}, i FROM n;
"""


def status(answer):
    return dict(rows_of(answer))


async def test_it_leads_with_a_verdict_and_what_changed(start, shop_url, clock):
    ask = await start(DATABASE_URL=shop_url, clock=clock)
    first = await ask("health")
    assert text_of(first).startswith("## 🟢 Healthy")
    assert status(first)["shop"].endswith("2 tables, 6 rows")
    assert "Nothing has changed" in text_of(await ask("health"))

    change(
        shop_url,
        MANY.format(customer=77) + "ALTER TABLE customer DROP city; CREATE TABLE refund (id);",
    )
    changed = await ask("health")
    assert changed.run.quality["verdict"] == "needs attention"
    for news in (
        "shop.payment jumped from 3 to 103 rows",
        "Gone from shop.customer: city",
        "New in shop: refund",
        "The quality of shop fell from 1.00",
    ):
        assert news in changed.reply.parts[1].text
    assert status(changed)["shop quality"].startswith("1.00 → 1.00 → 0.")
    change(shop_url, "DELETE FROM payment")
    assert "dropped from 103 to 0 rows" in text_of(await ask("health"))


async def test_a_source_that_is_down_is_the_news_until_it_is_back(
    start, shop_url, tmp_path, dead_port
):
    toml = f'[sources.shop]\nurl = "{shop_url}"\n[sources.crm]\nurl = "sqlite:///crm.sqlite"\n'
    toml += f'[sources.erp]\nurl = "mysql://reader:hunter2@127.0.0.1:{dead_port}/erp"'
    ask = await start(toml, OPENAI_BASE_URL=f"http://127.0.0.1:{dead_port}/v1")
    down = await ask("health")
    assert (down.run.error, down.run.model_calls) == (None, 0)
    assert text_of(down).startswith("## 🔴 Unhealthy: 3 problems")
    assert [status(down)[name] for name in ("crm", "erp", "model")] == ["down"] * 3
    assert "hunter2" not in repr(down)
    change(f"sqlite:///{tmp_path}/crm.sqlite", "CREATE TABLE lead (id)")
    back = (await ask("health")).reply.parts
    assert "Over: crm is down" in back[1].text
    assert "erp is down" in back[2].text.partition("As before")[2]


async def test_it_works_with_the_memory_down(start, shop_url, dead_port):
    ask = await start(DATABASE_URL=shop_url, REDIS_URL=f"redis://127.0.0.1:{dead_port}")
    report = status(await ask("health"))
    assert (report["memory"], report["shop"][:2]) == ("down", "up")


@pytest.mark.parametrize("counted_rows", [1000, 2])
async def test_a_table_that_was_fresh_or_is_meant_to_be_goes_stale(
    start, shop_url, clock, counted_rows
):
    options = f"[health]\ncounted_rows = {counted_rows}\n"
    ask = await start(options, DATABASE_URL=shop_url, clock=clock)
    never_fresh = await ask("health", channel="slack:C2")
    assert never_fresh.run.quality["verdict"] == "healthy"
    assert "Stale or static in shop, with no row for 7 days: customer" in text_of(never_fresh)
    clock.set("2026-04-04 12:00")
    await ask("health")
    strict = await start(
        options + 'fresh_hours = {"shop.customer" = 24}', DATABASE_URL=shop_url, clock=clock
    )
    stale = "shop.customer is stale: its newest row is from 2026-04-02."
    assert stale in text_of(await strict("health", channel="slack:C3"))
    clock.set("2026-04-20 12:00")
    assert stale in text_of(await ask("health"))


async def test_it_names_broken_verified_questions_and_counts_use(start, shop_url, model):
    ask = await start('admins = ["slack:U1"]', DATABASE_URL=shop_url, model=model)
    await ask("/verify as our cities\nSELECT city FROM customer")
    await ask("health")
    model.says(sql("SELECT name FROM customer"), "", Raw(401))
    await ask("who are our customers?")
    await ask("and who pays?")
    change(shop_url, "ALTER TABLE customer RENAME city TO town")
    report = await ask("health")
    assert "1 verified question on shop no longer works: “our cities”" in text_of(report)
    assert (
        status(report)["use since the last report"]
        == "2 questions, 1 failed, 0 👍, 0 👎, 220 tokens"
    )
    assert status(report)["model"].startswith("up")


async def test_it_shows_a_channel_nothing_that_is_hidden_there(start, shop_url, hr_url):
    sources = f'[sources.shop]\nurl = "{shop_url}"\n[sources.hr]\nurl = "{hr_url}"\n'
    await (await start(sources))("health")
    rules = (
        '[people."slack:U1"]\nsources = ["hr"]\n[channels."slack:C1"]\nhidden = ["shop.payment"]'
    )
    ask = await start(sources + rules)
    for _ in range(2):
        report = await ask("health")
        assert not report.reply.private
        assert "hr" not in status(report)
        assert "payment" not in text_of(report)
        change(shop_url, "DELETE FROM payment;" + MANY.format(customer=1))


@pytest.mark.parametrize("engine", ["mariadb", "postgres"])
async def test_a_large_table_is_estimated_and_not_counted(start, engine):
    options = "[health]\ncounted_rows = 5000\nquality_rows = 0\n"
    ask = await start(f'{options}[sources.films]\nurl = "{server_url(engine)}"')
    report = await ask("health")
    assert report.run.quality["verdict"] == "healthy"
    assert "tables, about " in status(report)["films"]


async def test_a_graph(start, northwind_address, embedded_graph, tmp_path):
    if northwind_address.engine == "neo4j":
        toml = f'[sources.northwind]\nurl = "{server_url("neo4j")}"'
    else:
        toml = ""
        (tmp_path / "home").mkdir()
        (tmp_path / "home/graph").symlink_to(embedded_graph.folder)
    report = await (await start(f"[health]\nquality_rows = 0\n{toml}"))("health")
    assert status(report)["northwind"].endswith("4,174 nodes and relationships")


async def test_a_narrower_view_does_not_erase_what_the_channel_saw(start, shop_url):
    ask = await start(
        '[people."slack:U2"]\nhidden = ["shop.customer.email"]', DATABASE_URL=shop_url
    )
    await ask("health")
    change(shop_url, "DROP TABLE payment")
    assert "No earlier report saw shop" in text_of(await ask("health", user="slack:U2"))
    assert "Gone from shop: payment" in text_of(await ask("health"))


async def test_a_low_score_says_where_to_look(start, shop_url):
    change(shop_url, MANY.format(customer=77))
    ask = await start("[health]\nleast_quality = 0.99", DATABASE_URL=shop_url)
    assert "of 1. /validate shop shows why." in text_of(await ask("health"))


async def test_with_history_growth_is_judged_by_what_is_usual(start, shop_url, clock):
    ask = await start("[limits]\nrequests_per_minute = 100", DATABASE_URL=shop_url, clock=clock)

    async def day_with(rows):
        numbers = (
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"
        )
        change(shop_url, f"{numbers} INSERT INTO payment SELECT NULL, 1, i FROM n")
        clock.advance(days=1)
        return text_of(await ask("health"))

    for n in range(23):
        usual = await day_with(100 + n % 3)

    assert "rows a day" not in usual
    assert "shop.payment changed by +1 rows a day, where I expected +" in await day_with(1)
