"""What `serve` and `worker` refuse at the start, and what they wait for."""

import asyncio
import json
import re

import aiohttp
import pytest

from bot.cli.serve import SharedDocuments, serve, work
from core.types.errors import SettingsError, ThreadqueryError
from memory.redis_store import RedisStore
from tests.support.harness import closed_after


@pytest.fixture
async def serving(slack, make_settings, shop_url, caplog, monkeypatch):
    """Starts `serve`, and gives a way to call it over HTTP."""
    monkeypatch.setattr("bot.adapters.connections._FIRST_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr("bot.adapters.connections._LONGEST_PAUSE_SECONDS", 0.02)
    caplog.set_level("INFO", "bot")
    tasks = []

    async def start_serving(*toml, **variables):
        settings = make_settings(*toml, DATABASE_URL=shop_url, **variables)
        tasks.append(asyncio.create_task(serve(settings, "127.0.0.1", 0)))
        await slack.until(lambda: "Answering on" in caplog.text)
        address = re.search(r"HTTP on (\S+:\d+)", caplog.text)[1]

        async def call(path, body=None):
            url, method = f"http://{address}{path}", "POST" if body else "GET"
            async with aiohttp.request(method, url, json=body) as response:
                return response.status, await response.text()

        call.task = tasks[-1]
        return call

    yield start_serving
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def end_outage(slack):
    slack._failures.clear()


@pytest.mark.parametrize("method", ["auth.test", "apps.connections.open"])
async def test_while_slack_is_down_http_is_served_and_readiness_says_why(
    slack, serving, caplog, method
):
    slack.fail(method, 404, times=10_000)
    call = await serving(**slack.environment())

    status, body = await call("/readyz")
    assert status == 503
    assert "Slack is not connected yet. Slack cannot be reached" in json.loads(body)["problem"]
    assert 'threadquery_connected{platform="slack"} 0.0' in (await call("/metrics"))[1]
    status, body = await call("/agents/run", {"request": "/query SELECT 6 * 7 AS n"})
    assert (status, "42" in body) == (200, True)

    end_outage(slack)
    await slack.until(lambda: "Slack is connected now" in caplog.text)
    assert await call("/readyz") == (200, '{"status":"ok"}')
    await slack.push(slack.mention("/query SELECT 7 AS n"))
    await slack.until(lambda: slack.messages and "is 7." in slack.messages[0].shown)


async def test_before_the_login_slack_is_told_to_send_its_event_again(slack, serving):
    slack.fail("auth.test", 404, times=10_000)
    call = await serving(**slack.environment(http=True))
    assert (await call("/slack/events", slack.mention("/sources")))[0] == 503


async def test_a_token_that_is_rejected_after_an_outage_is_named_and_not_tried_again(
    slack, serving, caplog
):
    slack.fail("auth.test", 404, times=10_000)
    call = await serving(**{**slack.environment(), "SLACK_BOT_TOKEN": "xoxb-revoked"})
    end_outage(slack)
    with pytest.raises(ThreadqueryError, match="No platform is connected"):
        await asyncio.wait_for(call.task, 30)
    assert "Slack needs a restart. Slack rejected SLACK_BOT_TOKEN (invalid_auth)" in caplog.text


async def test_a_process_with_a_home_of_its_own_is_refused(
    serving, make_settings, own_redis, tmp_path, shop_url
):
    call = await serving(REDIS_URL=own_redis.url)
    apart = make_settings(
        REDIS_URL=own_redis.url, DATABASE_URL=shop_url, THREADQUERY_HOME=str(tmp_path / "apart")
    )
    advice = r"documents in \S+apart, .* Set KNOWLEDGE_URL .* same THREADQUERY_HOME"
    for command in (work, serve):
        with pytest.raises(SettingsError, match=advice):
            await command(apart, "127.0.0.1", 0)

    call.task.cancel()
    await asyncio.wait([call.task])
    with pytest.raises(SettingsError, match=advice):
        await work(apart, "127.0.0.1", None)


async def test_a_lone_serve_may_move_and_a_worker_must_follow_it(
    make_settings, own_redis, tmp_path
):
    async with closed_after(RedisStore(own_redis.url)) as store:

        def process(home, *, is_worker=False, **variables):
            (tmp_path / home).mkdir(exist_ok=True)
            variables |= {"REDIS_URL": own_redis.url, "THREADQUERY_HOME": str(tmp_path / home)}
            settings = make_settings("[limits]\ntakeover_seconds = 0.1", **variables)
            return SharedDocuments(store, settings, is_worker=is_worker)

        early_worker, first = process("a", is_worker=True), process("a")
        for each in (early_worker, first, early_worker):
            await each.check()
        await first.release()

        neo4j = {"KNOWLEDGE_URL": "bolt://neo4j:password@127.0.0.1"}
        await process("b", **neo4j).check()
        await process("c", is_worker=True, **neo4j).check()
        with pytest.raises(SettingsError, match="keeps them elsewhere"):
            await asyncio.wait_for(early_worker.keep_checking(), 30)
