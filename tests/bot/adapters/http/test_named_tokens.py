"""A named token is a person of its own, with its own rules, threads and runs."""

import pytest

from bot.scheduler import Scheduler
from core.types.errors import SettingsError
from tests.support.http_api import CONVERSATION, TOKEN
from tests.support.model_fake import sql

TOKENS = '[http.tokens]\nfinance = "${FINANCE}"\nsales = "token-of-sales"\n'
NAMES = "/query SELECT name FROM customer ORDER BY 1"


@pytest.fixture
async def served_with(serve):
    async def start(toml="", **variables):
        served = await serve(toml + TOKENS, FINANCE="token-of-finance", **variables)

        def using(name):
            token = TOKEN if name == "single" else f"token-of-{name}"
            served.client.headers["Authorization"] = f"Bearer {token}"
            return served

        return using

    return start


async def test_its_rules_hold_in_every_thread(served_with):
    using = await served_with(
        """
        admins = ["http:*"]
        [people."token:sales"]\nrows = {"shop.customer" = "country = 'France'"}
        [people."token:finance"]\ntables = ["shop.payment"]
        [roles."http:*"]\nhidden = ["shop.payment.amount"]
        [channels."slack:C1"]\nsources = ["shop"]
        [roles."token:*"]\ntables = ["shop.customer"]
        """
    )

    for thread in ("a", "token:finance", "../finance", None):
        assert (await using("sales").run(NAMES, thread))["results"][0]["rows"] == [["Cedar"]]
    assert (await using("sales").run("/query SELECT id FROM payment"))["error"]
    assert not (await using("finance").run("/query SELECT id FROM payment"))["error"]
    assert (await using("finance").run("/query SELECT amount FROM payment"))["error"]
    assert "Only an admin" in (await using("finance").run("/usage"))["error"]


async def test_threads_and_runs_are_its_own(served_with, model):
    using = await served_with(model=model, THREADQUERY_API_TOKEN=TOKEN)
    model.says(*[sql("SELECT 1 AS n FROM customer"), ""] * 4)
    ids = {
        name: (await using(name).run(f"what does {name} ask?"))["run_id"]
        for name in ("finance", "sales", "single")
    }
    await using("finance").run("and then?")

    assert ["finance" in p for p in model.prompts[::2]] == [True, False, False, True]
    for name in ids:
        client = using(name).client
        found = [(await client.get(f"/agents/run/{each}")).status_code for each in ids.values()]
        listed = {run["run_id"] for run in (await client.get("/agents/runs")).json()}
        assert found == [200 if other == name else 404 for other in ids]
        assert listed & set(ids.values()) == {ids[name]}
    assert (await using("sales").run(f"/runs {ids['finance']}"))["error"]


async def test_named_tokens_alone_close_the_api_and_open_only_their_part(served_with):
    using = await served_with()

    assert (await using("nobody").client.get("/agents/runs")).status_code == 401
    assert (await using("sales").client.get("/metrics")).status_code == 403
    assert (await using("sales").on_page("/help")).status_code == 403


async def test_the_pages_conversations_are_closed_to_it_even_as_an_admin(served_with):
    using = await served_with('admins = ["token:sales"]\n', THREADQUERY_API_TOKEN=TOKEN)
    entry, sheet = "1" * 32, [("salaries.csv", b"name,pay\nAlder,987\n")]
    await using("single").on_page("", sheet)
    await using("single").on_page("/schedule daily at 9:00 SELECT 'salaries' FROM customer")
    await using("single").on_page("what are the salaries?")
    asked = await using("single").on_page("/query SELECT pay FROM salaries", entry=entry)
    run_id = asked.json()["answer"]["run_id"]
    [listed, *_] = (await using("single").client.get("/agents/runs")).json()
    assert (listed["run_id"], listed["results"][0]["rows"]) == (run_id, [[987]])

    sales, here = using("sales"), f"/chat/conversations/{CONVERSATION}"
    kept = ("", "/holdings", f"/entries/{entry}", f"/entries/{entry}/downloads/0")
    for path in ("/chat/conversations", *(here + each for each in kept)):
        assert (await sales.client.get(path)).status_code == 403
    assert (await sales.client.delete(here)).status_code == 403
    assert (await sales.client.get(f"/agents/run/{run_id}")).status_code == 404
    assert (await sales.client.get("/agents/runs")).json() == []
    for text in ("/files", "/schema", "/usage", "/runs all", f"/runs {run_id}", "/schedule all"):
        assert "salaries" not in (await sales.run(text, CONVERSATION))["output"]
    assert (await sales.run("/query SELECT pay FROM salaries", CONVERSATION))["error"]


async def test_its_rate_limit_spans_its_threads(served_with):
    served = (await served_with("[limits]\nrequests_per_minute = 1\n"))("sales")
    await served.run(NAMES, "a")

    assert "rate limit" in (await served.run(NAMES, None))["error"]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[http.tokens]\na = "same"\nb = "same"', "same as another token"),
        ('[http.tokens]\na = ""', "at least 1"),
        ('[people."token:b"]\n[http.tokens]\na = "one"', "names no token"),
    ],
)
def test_bad_tokens_are_named(make_settings, toml, cause):
    with pytest.raises(SettingsError, match=cause):
        make_settings(toml)


async def test_its_schedules_run_under_its_rules(serve, clock):
    rules = '[roles."token:*"]\nrows = {"shop.payment" = "customer_id = 3"}\n'
    served = await serve(rules + TOKENS, FINANCE="token-of-finance", clock=clock)
    served.client.headers["Authorization"] = "Bearer token-of-sales"
    await served.run("/schedule SELECT SUM(amount) AS total FROM payment daily at 9:00")

    clock.set("2026-12-26 09:00")
    scheduler = Scheduler(served.app, {})
    await scheduler.tick()
    await scheduler.drain()

    run = await anext(served.app.services.runs.newest())
    assert run.question.startswith("/schedule run")
    assert "7.25" in (await served.run(f"/runs {run.id}"))["output"]
