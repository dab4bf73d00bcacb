"""The /agents routes: what a caller gets, and whose runs they can read."""

from dataclasses import replace

import pytest

from bot.adapters.http.models import RunSummary
from bot.adapters.http.routes import _text
from bot.scheduler import Messenger
from core.types.errors import BadInput
from core.types.request import Press
from tests.support.model_fake import sql

NAMES = "/query SELECT name FROM customer ORDER BY id"


async def test_a_question_is_answered_and_can_be_read_again(serve, model):
    model.says(sql("SELECT name, city FROM customer WHERE id = 2"), "It is Birch, of Québec.")
    api = await serve(model=model)
    answer = await api.run("Who is customer 2?")

    assert answer.keys() == RunSummary.model_fields.keys() - {"causes", "watch"}
    assert (answer["intent"], answer["error"], answer["model_calls"]) == ("query", None, 2)
    assert answer["output"].startswith("It is Birch, of Québec.")
    assert answer["results"][0]["rows"] == [["Birch", "Québec"]]
    kept = (await api.client.get(f"/agents/run/{answer['run_id']}")).json()
    assert kept | {"duration_ms": 0} == answer | {"duration_ms": 0}

    refused = await api.run("/query DELETE FROM customer")
    assert refused["error"]
    assert refused["results"] == []
    assert "no source named nope" in (await api.run(NAMES, source="nope"))["error"]


async def test_only_a_thread_has_memory_and_a_rate_limit(serve):
    api = await serve("[limits]\nrequests_per_minute = 2")
    amounts = "/query SELECT name, id * 10 AS points FROM customer"
    for thread_id in ("one", None, None):
        await api.run(amounts, thread_id)
    assert "no answer here to draw" in (await api.run("as a chart", None))["error"]
    assert len((await api.run("as a chart", "one"))["results"][0]["rows"]) == 3
    assert "rate limit" in (await api.run(NAMES, "one"))["error"]
    assert (await api.run(NAMES, "two"))["error"] is None


async def test_what_is_kept_without_a_thread_can_be_found_again(serve):
    api = await serve()
    [warning] = (await api.run("/schedule health daily at 9:00", None))["warnings"]
    thread_id = warning["message"].split()[-1].rstrip(".")
    assert "health" in (await api.run("/schedule", thread_id))["output"]
    assert "Nothing is scheduled" in (await api.run("/schedule", None))["output"]


async def test_other_platforms_are_out_of_reach_and_crowd_nothing_out(serve):
    api = await serve("[limits]\nruns_listed = 3")
    first, second = await api.run(NAMES, "a"), await api.run(NAMES, None)
    unknown = await api.client.get("/agents/run/0123456789ab")
    await api.elsewhere("/schedule health daily at 9:00")
    for channel in ("discord:1", "terminal:operator", "slack:C1"):
        run_id = (await api.elsewhere(NAMES, channel)).run.id
        found = await api.client.get(f"/agents/run/{run_id}")
        assert (found.status_code, found.text) == (404, unknown.text)

    listed = (await api.client.get("/agents/runs")).json()
    assert [run["run_id"] for run in listed] == [second["run_id"], first["run_id"]]
    assert (await api.client.get("/agents/runs?limit=1")).json() == listed[:1]

    assert "no runs to show" in (await api.run("/runs", "slack:C1"))["output"]
    assert "There is no run" in (await api.run(f"/runs {run_id}", "slack:C1"))["error"]
    assert "Nothing is scheduled" in (await api.run("/schedule", "slack:U1"))["output"]
    for command in ("/runs all", "/schedule all", "/verify queue"):
        assert "Only an admin" in (await api.run(command, "terminal:operator"))["error"]


async def test_even_an_admin_stays_within_http(serve):
    api = await serve('admins = ["http:*"]')
    services = api.app.services
    run_id = (await api.elsewhere(NAMES)).run.id
    await api.elsewhere("", press=Press("bad", run_id, "Wrong names."))
    await api.elsewhere("/schedule health daily at 9:00")
    [schedule_id], [correction] = (
        await services.schedules.entries(),
        await services.corrections.waiting(),
    )
    own = await api.run(NAMES, "other")

    listed = (await api.run("/runs all"))["output"]
    assert (own["run_id"] in listed, run_id in listed) == (True, False)
    for command, refusal in {
        f"/runs {run_id}": "There is no run",
        f"/verify {run_id}": "There is no run",
        "/schedule all": "Nothing is scheduled",
        f"/schedule delete {schedule_id}": "There is no schedule",
        "/verify queue": "No correction is waiting",
        f"/verify dismiss {correction.id}": "No correction has that id",
    }.items():
        assert refusal in (await api.run(command))["output"]


async def test_a_threads_schedule_runs_under_the_rules_for_every_caller(serve):
    api = await serve('[roles."http:*"]\nhidden = ["shop.customer.email"]')
    await api.run("/schedule health daily at 9:00", "nightly")
    [entry] = (await api.app.services.schedules.entries()).values()
    request = await Messenger(api.app, {}, entry.schedule).request()
    answer = await api.app.assistant.answer(
        replace(request, text="/query SELECT email FROM customer")
    )
    assert answer.run.outcome == "refused"


async def test_rules_name_one_thread_or_every_caller(serve, shop_url, hr_url):
    api = await serve(f"""
        admins = ["http:ops"]
        [sources.shop]
        url = "{shop_url}"
        [sources.hr]
        url = "{hr_url}"
        [channels."http:people"]
        sources = ["hr"]
        [roles."http:*"]
        hidden = ["shop.customer.email"]
    """)
    staff = "/query SELECT name FROM employee"
    assert (await api.run(staff, "people", source="hr"))["error"] is None
    assert "not granted" in (await api.run(staff, "other", source="hr"))["error"]
    for thread_id in ("people", None):
        assert (await api.run("/query shop: SELECT email FROM customer", thread_id))["error"]
    assert (await api.run("/verify list", "ops"))["error"] is None
    assert (await api.client.get("/agents/health")).json()["sources"] == ["shop"]


async def test_a_kept_run_follows_rules_tightened_since(serve, shop_url):
    before = await serve()
    emails = await before.run("/query SELECT email FROM customer")
    names = await before.run(NAMES)
    mistake = await before.run("/query SELECT emial FROM customer")
    after = await serve(f'[sources.shop]\nurl = "{shop_url}"\nhidden = ["customer.email"]')

    assert (await after.client.get(f"/agents/run/{emails['run_id']}")).status_code == 404
    listing = await after.client.get("/agents/runs")
    assert "no such column" in mistake["error"]
    assert "no such column" not in listing.text
    failed, kept = listing.json()
    assert failed["error"] == "Its outcome: failed."
    assert (kept["results"], kept["plan"]) == (names["results"], [])
    assert [warning["kind"] for warning in kept["warnings"]] == ["other-rules"]


async def test_a_kept_run_says_that_it_has_only_the_first_rows(serve):
    api = await serve()
    tables = ", ".join(f"customer {name}" for name in "abcde")
    answer = await api.run(f"/query SELECT a.id FROM {tables}")
    kept = (await api.client.get(f"/agents/run/{answer['run_id']}")).json()
    sizes = [(len(r["rows"]), r["truncated"]) for run in (answer, kept) for r in run["results"]]
    assert sizes == [(243, False), (100, True)]


def test_a_topic_asks_for_a_report():
    assert _text("Write it up", "late orders") == "/report late orders"
    assert _text("/report --keep", "late orders") == "/report --keep late orders"
    with pytest.raises(BadInput, match="for a report"):
        _text("/search refunds", "late orders")


async def test_a_file_is_read_only_inside_the_folder(serve, tmp_path, ingested):
    folder = tmp_path / "inbox"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub/é.md").write_text("inside")
    (folder / "large.md").write_text("x" * 101)
    (tmp_path / "inbox-private.md").write_text("outside")
    (folder / "link.md").symlink_to(tmp_path / "inbox-private.md")
    (folder / "loop.md").symlink_to(folder / "loop.md")
    api = await serve('[http]\nfolder = "inbox"\n[knowledge]\nfile_bytes = 100')

    async def refusal(path, api=api):
        body = {"request": "/ingest", "context": {"file_path": str(path)}}
        response = await api.client.post("/agents/run", json=body)
        assert response.status_code == 422
        return response.json()["detail"]

    outside = ("../inbox-private.md", tmp_path / "inbox-private.md", "link.md")
    for path in (*outside, "loop.md", "sub", "missing.md"):
        assert "There is no file" in await refusal(path)
    assert "knowledge.file_bytes" in await refusal("large.md")
    assert "control characters" in await refusal("a\0.md")
    assert await refusal("x" * 1000)
    assert "under [http]" in await refusal("sub/é.md", await serve())
    assert ingested == {}

    for path in ("sub/../sub/é.md", str(folder / "sub/é.md")):
        assert (await api.run("/ingest", file_path=path))["output"] == "Read é.md"
    assert ingested == {"é.md": b"inside"}
