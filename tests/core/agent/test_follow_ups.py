from uuid import uuid4

import pytest

from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql
from tests.support.servers import server_url

BY_COUNTRY = "SELECT country, count(*) FROM customer GROUP BY country"


@pytest.fixture(params=["file", "redis"])
def restart(request, start, model, shop_url):
    store = {"REDIS_URL": server_url("redis")} if request.param == "redis" else {}
    return lambda: start(model=model, DATABASE_URL=shop_url, **store)


@pytest.fixture
def place():
    return {"channel": f"slack:C{uuid4().hex}", "user": f"slack:U{uuid4().hex}"}


async def test_a_follow_up_sees_the_last_turn_after_a_restart(restart, model, place):
    model.says(sql(BY_COUNTRY), "", sql("SELECT count(*) FROM customer WHERE country = 'Canada'"))
    await (await restart())("Customers by country", **place)
    answer = await (await restart())("Only for Canada", **place)
    _, question, query, follow_up = model.requests[2]["messages"]
    assert (question["content"], query["content"]) == ("Customers by country", sql(BY_COUNTRY))
    assert follow_up["content"].endswith("Only for Canada")
    assert rows_of(answer) == [[2]]


async def test_nothing_crosses_channels_and_forget_forgets(restart, model, place):
    ask = await restart()
    await ask(f"/query {BY_COUNTRY}", **place)
    await ask("and by month?", user=place["user"], channel=place["channel"] + "X")
    await ask("and by month?", **place)
    await ask("/forget", **place)
    await ask("and by month?", **place)
    assert [BY_COUNTRY in prompt for prompt in model.prompts] == [False, True, False]


async def test_the_same_question_for_another_month_is_asked_anew(restart, model, place):
    ask = await restart()
    month = "SELECT name FROM customer WHERE signed_up LIKE '2026-{}-%'"
    model.says(sql(month.format("03")), "", sql(month.format("04")), "")
    await ask("Who signed up in March?", **place)
    assert rows_of(await ask("Who signed up in April?", **place)) == [["Cedar"]]
    assert "Alder" not in model.prompts[3]


async def test_with_redis_down_it_answers_and_says_so_once(start, shop_url, dead_port):
    ask = await start(DATABASE_URL=shop_url, REDIS_URL=f"redis://:hunter22@127.0.0.1:{dead_port}")
    answer = await ask("/query SELECT count(*) FROM customer")
    assert rows_of(answer) == [[3]]
    for reply in (answer, await ask("/forget"), await ask("/runs"), await ask("help")):
        assert text_of(reply).count("Redis cannot be reached") == 1
        assert "hunter22" not in text_of(reply)
