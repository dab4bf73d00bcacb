"""End to end, through the real SDK and the real application: files, buttons and follow-ups."""

from datetime import timedelta

import pytest

from bot.scheduler import Scheduler
from tests.support.model_fake import sql
from tests.support.sales import by_month, fill_sales
from tests.support.spreadsheets import workbook
from tests.support.sql_databases import new_database

CUSTOMERS = "/query SELECT name, city FROM customer ORDER BY id"
ADMIN = 'admins = ["slack:UADMIN"]'
HANDBOOK = b"# Handbook\n\n## Refunds\n\nA refund is paid within 14 days of the parcel's return.\n"


async def test_an_attached_file_is_ingested_and_cited(slack, bot, shop_url):
    pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")
    ask = await bot(DATABASE_URL=shop_url, with_model=False)
    added = await ask(slack.mention("/ingest", files=[slack.attach("handbook.md", HANDBOOK)]))
    found = await ask(slack.mention("/search when is a refund paid"))

    assert "handbook.md" in added.shown
    for cited in ("within 14 days", "handbook.md", "Refunds"):
        assert cited in found.shown


async def test_buttons_work_after_a_restart(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    answer = await ask(slack.mention(CUSTOMERS, ts="1.0"))

    ask = await bot(DATABASE_URL=shop_url)
    steps = await ask(slack.press(answer, "Steps", user="UBO"))
    await ask(slack.press(answer, "CSV"))

    assert (steps.only_for, steps.thread_ts) == ("UBO", "1.0")
    assert "SELECT name, city FROM customer" in steps.shown
    [file] = slack.files
    assert (file.name[-4:], file.thread_ts) == (".csv", "1.0")
    assert file.content.decode("utf-8-sig").splitlines()[:2] == ["name,city", "Alder,Halifax"]


async def test_a_correction_reaches_an_admin_and_nobody_else(slack, model, bot, shop_url):
    ask = await bot(ADMIN, DATABASE_URL=shop_url)
    model.says(sql("SELECT name FROM customer"), "Here they are.")
    answer = await ask(slack.mention("Who are our customers?"))

    await ask(slack.press(answer, "Bad answer"))
    thanks = await ask(await slack.fill_in("SELECT name FROM customer WHERE country <> ‘France’"))
    queue = await ask(slack.direct_message("/verify queue", user="UADMIN"))

    assert thanks.only_for == "UANN"
    assert "WHERE country <> 'France'" in queue.shown
    assert "France" not in slack.seen_in("CGENERAL")


async def test_a_reply_is_deleted_for_the_asker_and_not_for_a_stranger(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = "WITH RECURSIVE s(n) AS (SELECT 1 UNION SELECT n + 1 FROM s LIMIT 300) SELECT n FROM s"
    answer = await ask(slack.mention(f"/query {query}"))

    refusal = await ask(slack.press(answer, "Delete", user="UBO"))
    assert (refusal.only_for, answer in slack.messages, len(slack.files)) == ("UBO", True, 1)
    assert "admin" in refusal.shown

    await ask(slack.press(answer, "Delete"))
    assert slack.seen_in("CGENERAL") == "[[], []]"


async def test_a_follow_up_is_answered_and_peoples_own_talk_is_not(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    await slack.push(slack.message(f"<@UBOT> {CUSTOMERS}", ts="1.0"))
    await ask(slack.mention(CUSTOMERS, ts="1.0"))
    model.says(sql("SELECT name, city FROM customer WHERE country = 'France'"), "Cedar, in Lyon.")

    follow_up = await ask(slack.message("only for France", thread_ts="1.0"))
    calls = len(model.requests)
    await ask(slack.message("I met them last week", thread_ts="1.0", user="UBO"))
    await ask(slack.message("oh, how did it go?", thread_ts="1.0"))

    assert (follow_up.thread_ts, follow_up.table[1]) == ("1.0", ["Cedar", "Lyon"])
    assert (len(slack.messages), len(model.requests)) == (2, calls)


async def test_a_scheduled_answer_is_posted_until_its_channel_is_archived(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    scheduler = Scheduler(ask.app, {"slack": ask.adapter})
    answer = await ask(slack.mention(CUSTOMERS))
    await ask(slack.press(answer, "Schedule"))
    await ask(await slack.fill_in("every day at 9:00"))

    async def a_day_later():
        before = len(slack.messages)
        ask.clock.now += timedelta(days=1)
        await scheduler.tick()
        await scheduler.drain()
        return slack.messages[before:]

    [post] = await a_day_later()
    slack.channels["CGENERAL"]["is_archived"] = True
    [note] = await a_day_later()

    assert (post.channel, post.thread_ts, post.table) == ("CGENERAL", None, answer.table)
    assert note.channel == "DUANN"
    assert "archived" in note.shown
    assert await a_day_later() == []


async def test_a_long_query_is_one_press_away(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = "SELECT name FROM customer WHERE id = 1" + "".join(f"\nOR id = {n}" for n in range(15))
    short = await ask(slack.mention(CUSTOMERS))
    answer = await ask(slack.mention(f"/query {query}"))
    shown = await ask(slack.press(answer, "Query", user="UBO"))
    slack.rejected_blocks = {"rich_text"}
    without_buttons = await ask(slack.mention(f"/query {query}"))

    assert "Query" not in short.buttons
    assert "SELECT" not in answer.shown
    assert (shown.only_for, shown.shown.startswith(f"{query}\nshop · 3 rows")) == ("UBO", True)
    assert query in without_buttons.shown


async def test_the_long_query_of_a_private_answer_is_shown_privately(slack, bot, hr_url):
    ask = await bot('[people."slack:UANN"]\nsources = ["hr"]', DATABASE_URL=hr_url)
    query = "SELECT name, salary FROM employee WHERE id = 1" + "\nOR id = 2" * 15
    await ask(slack.mention(f"/query {query}"))
    [answer] = [message for message in slack.messages if message.table]
    shown = await ask(slack.press(answer, "Query"))

    assert (shown.channel, query in shown.shown) == ("DUANN", True)
    assert "salary" not in slack.seen_in("CGENERAL")


async def test_the_long_query_of_a_scheduled_post_is_one_press_away(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = "SELECT name FROM customer WHERE id = 1" + "\nOR id = 2" * 15
    await ask(slack.press(await ask(slack.mention(f"/query {query}")), "Schedule"))
    await ask(await slack.fill_in("every day at 9:00"))
    ask.clock.now += timedelta(days=1)
    scheduler = Scheduler(ask.app, {"slack": ask.adapter})
    await scheduler.tick()
    await scheduler.drain()
    post = slack.messages[-1]

    assert post.thread_ts is None
    assert query in (await ask(slack.press(post, "Query", user="UBO"))).shown


async def test_a_long_query_that_failed_stays_in_the_reply(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = "SELECT abs(-9223372036854775807 - id)" + "\n+ 1" * 15 + " FROM customer"
    failure = await ask(slack.mention(f"/query {query}"))

    assert (query in failure.shown, "Query" in failure.buttons) == (True, False)


async def test_runs_names_people_and_channels(slack, bot, shop_url):
    slack.people["UANN"]["profile"] = {"real_name": "Ann Alder"}
    slack.channels["CGENERAL"]["name"] = "general"
    ask = await bot(ADMIN, DATABASE_URL=shop_url)
    answer = await ask(slack.mention(CUSTOMERS))
    run_id = answer.buttons["Steps"]["value"]

    listing = await ask(slack.mention("/runs", user="UBO"))
    audit = await ask(slack.direct_message("/runs all", user="UADMIN"))
    before = len(slack.messages)
    await ask(slack.direct_message(f"/runs {run_id}", user="UADMIN"))

    assert listing.table[1][2] == "Ann Alder"
    assert {"Ann Alder", "#general"} <= {cell for row in audit.table for cell in row}
    assert "Asked by Ann Alder in #general" in slack.messages[before].shown


async def test_an_attached_spreadsheet_becomes_a_table_and_is_asked(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    rows = [("region", "amount"), ("North", 10), ("South", 5), ("North", 20)]
    model.says(
        sql("SELECT region, SUM(amount) FROM q3_sales GROUP BY 1 ORDER BY 1"), "North leads."
    )

    file = slack.attach("Q3 Sales.xlsx", workbook({"Sales": rows}))
    answer = await ask(slack.mention("What is the total by region?", files=[file]))

    assert answer.table[1:] == [["North", "30"], ["South", "5"]]
    assert "North leads." in answer.notification
    assert "q3_sales" in (await ask(slack.mention("/files"))).shown


async def test_why_under_a_series_names_the_cause_and_draws_a_waterfall(slack, bot, tmp_path):
    with new_database("sqlite", tmp_path) as database:
        ask = await bot(DATABASE_URL=fill_sales(database).url)
        series = await ask(slack.mention(f"/query {by_month('sqlite')}", ts="1.0"))
        before = len(slack.messages)
        await ask(slack.press(series, "Why?"))

    answer, picture = slack.messages[before], slack.files[-1]
    assert (answer.only_for, answer.thread_ts, picture.thread_ts) == (None, "1.0", "1.0")
    assert "Fjord accounts for" in answer.shown
    assert (picture.content[1:4], picture.alt_text[:17]) == (b"PNG", "A waterfall chart")
