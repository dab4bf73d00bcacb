"""What the server keeps for the chat page, and who its user is."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from bot.adapters.http.page_conversation import transcripts_in
from bot.scheduler import Scheduler
from tests.support.http_api import CONVERSATION, TOKEN
from tests.support.model_fake import sql

HERE = f"/chat/conversations/{CONVERSATION}"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


async def test_only_the_page_without_a_token_is_an_admin_and_the_rules_hold_for_it(serve, tmp_path):
    api = await serve('[roles."http:*"]\nhidden = ["shop.customer.email"]')
    assert "Only an admin" not in (await api.on_page("/verify list")).text
    assert "mail.example" not in (await api.on_page("/query SELECT * FROM customer")).text
    assert "only in the shell" in (await api.on_page(f"/ingest {tmp_path}/shop.sqlite")).text
    in_slack = await api.elsewhere("/query SELECT 1")
    assert "There is no run" in (await api.on_page(f"/runs {in_slack.run.id}")).text

    for thread in (CONVERSATION, "page", "page:user"):
        assert "Only an admin" in (await api.run("/verify list", thread))["error"]
    assert (await api.client.get("/chat/conversations/finance")).status_code == 422


@pytest.mark.parametrize(
    ("toml", "is_admin"),
    [("", False), ('admins = ["page:user"]', True), ('admins = ["http:*"]', True)],
)
async def test_with_a_token_the_advice_names_one_lasting_id(serve, toml, is_admin):
    api = await serve(toml, THREADQUERY_API_TOKEN=TOKEN)
    api.client.headers.update(BEARER)
    [said, *_] = (await api.on_page("/verify list")).json()["answer"]["parts"]
    assert ('add "page:user" to admins' not in said["text"]) == is_admin


async def test_a_callers_schedule_in_a_conversation_does_not_get_the_pages_rights(serve, clock):
    api = await serve('[people."page:user"]\nsources = ["shop"]', clock=clock)
    await api.run("/schedule health daily at 9:00", CONVERSATION)
    clock.set("2026-12-26 09:00")
    scheduler = Scheduler(api.app, {})
    await scheduler.tick()
    await scheduler.drain()
    run = await anext(api.app.services.runs.newest())
    assert (run.question.split()[:2], run.user) == (["/schedule", "run"], f"http:{CONVERSATION}")


async def test_an_answer_is_withheld_once_the_rules_hide_what_it_holds(serve):
    before, names, emails = await serve(), uuid4().hex, uuid4().hex
    await before.on_page("/query SELECT name FROM customer", entry=names)
    await before.on_page("/query SELECT email FROM customer", entry=emails)

    after = await serve('[roles."http:*"]\nhidden = ["shop.customer.email"]')
    for entry, status in {names: 200, emails: 404}.items():
        kept = await after.client.get(f"{HERE}/entries/{entry}")
        csv = await after.client.get(f"{HERE}/entries/{entry}/downloads/0")
        assert ("no longer show" in kept.text, csv.status_code) == (status == 404, status)


async def test_a_message_that_is_sent_again_is_asked_once(serve, model):
    model.says(sql("SELECT COUNT(*) FROM customer"), "There are 3.")
    api, entry = await serve(model=model), uuid4().hex
    first, second = [await api.on_page("How many customers?", entry=entry) for _ in range(2)]
    assert first.json() == second.json()
    assert len((await api.client.get(HERE)).json()["entries"]) == 1


async def test_long_cells_are_not_all_kept(serve):
    api = await serve()
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)"
    response = await api.on_page(f"/query {rows} SELECT '{'x' * 5000}' AS note FROM n")
    assert "Showing 40 of 200 rows." in response.text


async def test_an_expired_conversation_stays_listed_while_it_holds_something(serve):
    api = await serve()
    transcripts = transcripts_in(api.app.services)

    async def listed_after_expiry():
        [kept] = await transcripts.all()
        expired = kept.model_copy(update={"review_at": datetime.now(UTC) - timedelta(days=1)})
        await api.app.services.store.put_field("transcripts/", kept.id, expired.model_dump_json())
        return len((await api.client.get("/chat/conversations")).json())

    await api.on_page("/schedule health daily at 9:00")
    assert await listed_after_expiry() == 1
    [schedule] = (await api.client.get(f"{HERE}/holdings")).json()
    await api.client.delete(f"{HERE}/holdings/{schedule['id']}")
    assert await listed_after_expiry() == 0


async def test_a_question_that_no_worker_takes_ends_with_a_reason(serve, monkeypatch):
    api, entry = await serve(), uuid4().hex
    api.adapter.silent_seconds = 0.01
    monkeypatch.setattr(api.app.queue, "submit", lambda _: asyncio.sleep(0))
    assert (await api.on_page("/help", entry=entry)).status_code == 503
    assert "Check that a worker runs" in (await api.client.get(f"{HERE}/entries/{entry}")).text
