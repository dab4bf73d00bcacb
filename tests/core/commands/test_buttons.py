"""What the buttons under a reply do, and for whom. Each platform tests how they are pressed."""

import pytest

from bot.render.report_files import report_files
from core.types.reply import Chart, Choices, File, Table
from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql

TOTALS = (
    "SELECT c.name, SUM(p.amount) AS paid FROM payment p "
    "JOIN customer c ON c.id = p.customer_id GROUP BY c.id, c.name"
)


@pytest.fixture
async def ask(start, shop_url, model):
    ask = await start('admins = ["slack:U9"]', DATABASE_URL=shop_url, model=model)

    async def press(action, answer, text="", **fields):
        return await ask("", press=Press(action, answer.reply.run_id, text), **fields)

    ask.press = press
    return ask


def parts_of(kind, answer):
    return [part for part in answer.reply.parts if isinstance(part, kind)]


async def test_a_reply_gets_only_the_buttons_that_can_work(ask):
    assert (await ask("/query SELECT 1")).reply.buttons == (
        "steps",
        "good",
        "bad",
        "schedule",
        "delete",
    )
    assert "csv" in (await ask(f"/query {TOTALS}")).reply.buttons
    assert (await ask("/query DELETE FROM customer")).reply.buttons == ("steps", "bad", "delete")
    assert (await ask("hello")).reply.buttons == ()


async def test_steps_chart_and_csv_cost_no_model_call(ask, model):
    model.says(sql(TOTALS), "")
    answer = await ask("who paid what?")
    steps = await ask.press("steps", answer, user="slack:U2")
    assert steps.reply.aside
    assert TOTALS in text_of(steps)
    for drawn in (await ask.press("chart", answer), await ask("as a chart"), await ask("plot it!")):
        [chart] = parts_of(Chart, drawn)
        assert (chart.title, chart.series[0].values) == ("who paid what?", (30.5, 7.25))
        assert (drawn.reply.aside, parts_of(Table, drawn)) == (False, [])
    [file] = parts_of(File, await ask.press("csv", answer))
    assert report_files(file) == {
        "who-paid-what.csv": b"\xef\xbb\xbfname,paid\r\nAlder,30.5\r\nCedar,7.25\r\n"
    }
    assert len(model.requests) == 2


async def test_a_chart_can_be_asked_for_with_the_question(ask, model):
    assert "no answer here to draw" in (await ask("as a chart")).run.error
    model.says(sql(TOTALS), "", sql("SELECT name FROM customer"), "")
    assert parts_of(Chart, await ask("who paid what, as a bar chart"))
    assert "chart" not in model.requests[0]["messages"][-1]["content"]
    assert "make no chart" in text_of(await ask("a chart of our customers"))


async def test_a_press_has_the_pressers_rights_and_todays_rules(ask, start, shop_url):
    answer = await ask("/query SELECT name, email FROM customer")
    hidden = await start(
        '[channels."slack:C1"]\nhidden = ["shop.customer.email"]', DATABASE_URL=shop_url
    )
    for action in ("steps", "chart", "csv", "schedule"):
        press = Press(action, answer.run.id, "daily")
        for refused in (
            await hidden("", press=press),
            await ask("", press=press, channel="slack:C2", user="slack:U2"),
            await ask("", press=press, user="slack:U3", outside_user=True),
        ):
            assert refused.reply.aside
            assert refused.run.error
            assert "mail.example" not in repr(refused.reply)
    assert (await hidden("", press=Press("delete", answer.run.id))).reply.retracts == answer.run.id


async def test_only_the_asker_or_an_admin_deletes(ask):
    answer = await ask("/query SELECT 1")
    deleted = [
        (await ask.press("delete", answer, user=f"slack:U{n}")).reply.retracts for n in (1, 2, 9)
    ]
    assert deleted == [answer.run.id, "", answer.run.id]


async def test_a_correction_waits_for_an_admin_and_then_is_verified(ask, model):
    model.says(sql("SELECT COUNT(*) FROM customer"), "")
    answer = await ask("how many customers have paid?")
    right = "SELECT COUNT(DISTINCT customer_id) FROM payment"
    assert "cannot run" in text_of(await ask.press("bad", answer, "DELETE FROM payment"))
    await ask.press("bad", answer, f"It should be:\n{sql(right)}")
    assert "1 👎" in text_of(await ask("health"))
    assert "Only an admin" in (await ask("/verify queue")).run.error
    queue = await ask("/verify queue", user="slack:U9")
    [[correction, _, question, query, *_]] = rows_of(queue)
    assert (question, query, queue.reply.private) == ("how many customers have paid?", right, True)
    assert not (await ask(question)).run.verified
    await ask(f"/verify accept {correction}", user="slack:U9")
    again = await ask(question)
    assert (rows_of(again), again.run.verified) == ([[2]], True)
    assert "No correction" in text_of(await ask("/verify queue", user="slack:U9"))


@pytest.mark.parametrize(
    ("typed", "note"),
    [
        ("Refunds do not count:\nSELECT 2", "Refunds do not count:"),
        ("Refunds do not count. ```SELECT 2```", "Refunds do not count."),
        ("Use\n```sql\nSELECT 2\n```\nas finance does.", "Use as finance does."),
        ("```sql\nSELECT 2\n```", ""),
        ("SELECT 2", ""),
    ],
)
async def test_a_correction_keeps_its_reason_beside_its_query(ask, typed, note):
    await ask.press("bad", await ask("/query SELECT 1"), typed)
    [row] = rows_of(await ask("/verify queue", user="slack:U9"))
    assert row[3:5] == ["SELECT 2", note]


async def test_advice_on_a_correction_leads_back_to_that_correction(ask, model):
    model.says(sql("SELECT 1"), "")
    answer = await ask("signups last month")
    await ask.press("bad", answer, "SELECT COUNT(*) FROM customer WHERE signed_up > '2026-03-01'")
    [[correction, *_]] = rows_of(await ask("/verify queue", user="slack:U9"))
    stale = await ask(f"/verify accept {correction}", user="slack:U9")
    assert f"/verify accept {correction} ```query```" in stale.run.error
    for action in ("accept", "dismiss"):
        assert "/verify queue" in (await ask(f"/verify {action}", user="slack:U9")).run.error


async def test_what_is_scheduled_after_a_correction_is_the_corrected_query(ask, model):
    right = "SELECT COUNT(DISTINCT customer_id) FROM payment"
    model.says(sql("SELECT COUNT(*) FROM customer"), "")
    run = (await ask("how many customers have paid?")).run.id
    await ask("/schedule mondays at 9")
    [[old, *_]] = rows_of(await ask("/schedule"))
    verified = await ask(f"/verify as paying customers\n{right}", user="slack:U9")
    assert old not in text_of(verified)
    verified = await ask(f"/verify {run} {right}", user="slack:U9")
    assert f"still scheduled with another query, as {old}." in text_of(verified)

    await ask(f"/schedule delete {old}")
    assert "schedule" in verified.reply.buttons
    for made in (await ask("/schedule fridays"), await ask.press("schedule", verified, "daily")):
        assert "I will post “how many customers have paid?”" in text_of(made)
        assert right in text_of(made)
    assert "still scheduled" not in text_of(await ask(f"/verify {run} {right}", user="slack:U9"))


async def test_a_choice_answers_its_own_question_even_after_another(ask, model):
    model.says("ASK: Best by what? | by amount | by count", sql(TOTALS), "")
    asked = await ask("who is best?")
    await ask("/query SELECT 1")
    chosen = await ask.press("choice", asked, "1")
    assert chosen.run.question == "who is best? (by amount)"
    assert "no longer" in (await ask.press("choice", asked, "7")).run.error


async def test_schedule_this_twice_makes_one(ask):
    answer = await ask(f"/query {TOTALS}")
    assert (await ask.press("schedule", answer, "soon")).reply.aside
    for _ in range(2):
        assert not (await ask.press("schedule", answer, "weekdays at 9:00")).reply.aside
    assert len(rows_of(await ask("/schedule"))) == 1


@pytest.mark.parametrize("command", ["help", "sources"])
async def test_what_is_suggested_can_be_asked_here(start, shop_url, command):
    ask = await start('[channels."slack:C1"]\nhidden = ["shop.payment"]', DATABASE_URL=shop_url)
    offer = await ask(command, command_prefix="@bot /")
    assert parts_of(Choices, offer)[0].options == ("@bot /query SELECT COUNT(*) FROM customer",)
    press = Press("choice", offer.reply.run_id, "1")
    assert rows_of(await ask("", press=press, command_prefix="@bot /")) == [[3]]


async def test_a_private_answer_cannot_be_scheduled_into_the_channel(start, shop_url):
    rules = '[channels."slack:C1"]\nsources = ["shop"]\nhidden = ["shop.customer.email"]\n'
    ask = await start(rules + '[people."slack:U1"]\nsources = ["shop"]', DATABASE_URL=shop_url)
    answer = await ask("/query SELECT email FROM customer")
    refused = await ask("", press=Press("schedule", answer.run.id, "daily"))
    assert (refused.reply.aside, "direct message" in refused.run.error) == (True, True)
