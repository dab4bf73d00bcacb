import asyncio
import json
import re
import signal
import time
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
import pytest
from slack_sdk.signature import SignatureVerifier

from bot.cli.serve import serve, work
from core.types.errors import SettingsError
from memory.store import StoreUnavailable
from tests.support.model_fake import Held, sql
from tests.support.slack_fake import SIGNING_SECRET


@pytest.fixture
async def post(slack, model, make_settings, shop_url, caplog):
    """Serves Slack's HTTP mode, and gives a way to call it as Slack does."""
    caplog.set_level("INFO", "bot")
    settings = make_settings(model=model, DATABASE_URL=shop_url, **slack.environment(http=True))
    serving = asyncio.create_task(serve(settings, "127.0.0.1", 0))
    listening = await slack.until(lambda: re.search(r"HTTP on (\S+)", caplog.text))

    async def post(body, *, secret=SIGNING_SECRET, age=0, kind="json"):
        timestamp = str(int(time.time()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
        headers = {
            "Content-Type": f"application/{kind}",
            "X-Slack-Request-Timestamp": timestamp,
            "X-Slack-Signature": signature,
        }
        url = f"http://{listening[1]}/slack/events"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status, await response.text()

    post.address = f"http://{listening[1]}"
    yield post
    serving.cancel()
    with suppress(asyncio.CancelledError):
        await serving


async def test_signed_requests_are_answered_over_http(slack, post):
    status, body = await post(json.dumps({"type": "url_verification", "challenge": "c-123"}))
    assert (status, json.loads(body)) == (200, {"challenge": "c-123"})

    assert await post(json.dumps(slack.mention("/query SELECT 6 * 7 AS n"))) == (200, "")
    form = urlencode(slack.command("query SELECT 6 + 7 AS n"))
    assert await post(form, kind="x-www-form-urlencoded") == (200, "")

    await slack.until(
        lambda: all(any(f"is {n}." in m.shown for m in slack.messages) for n in (42, 13))
    )
    assert slack.sockets == []


async def test_what_slack_did_not_just_sign_is_turned_away(slack, post, caplog):
    mention = json.dumps(slack.mention("/sources"))

    assert (await post(mention, secret="another-secret"))[0] == 401
    assert (await post(mention, age=400))[0] == 401
    for garbage in ("{", "[]", '{"type": "event_callback", "event": 1}'):
        assert (await post(garbage, secret="another-secret"))[0] in (400, 401)
    assert (await post(" " * 1_000_001))[0] == 413

    assert slack.calls == ["auth.test"]
    assert "Traceback" not in caplog.text


async def test_a_worker_without_redis_says_what_it_needs(make_settings):
    with pytest.raises(SettingsError, match="Set REDIS_URL"):
        await work(make_settings(), "127.0.0.1", None)


async def test_a_port_in_use_is_named(slack, model, make_settings, shop_url):
    settings = make_settings(model=model, DATABASE_URL=shop_url, **slack.environment(http=True))

    with pytest.raises(SettingsError, match=rf"127.0.0.1:{slack.server.port}.*--port"):
        await serve(settings, "127.0.0.1", slack.server.port)


async def test_sigterm_lets_every_question_that_was_taken_finish(slack, model, launch, shop_url):
    query = Held(sql("SELECT count(*) AS customers FROM customer"))
    model.says(query, "There are 3 customers.")
    running = await launch("serve", model=model, DATABASE_URL=shop_url, **slack.environment())
    await running.says("Answering on Slack, HTTP")
    await slack.push(slack.mention("How many customers are there?", ts="1.0"))
    await slack.push(slack.mention("/query SELECT 7 AS waiting", thread_ts="1.0"))
    await slack.until(lambda: model.requests)

    running.process.send_signal(signal.SIGTERM)
    await slack.until(lambda: not slack.sockets)
    query.release.set()

    assert await running.ended() == 0
    first, second = slack.messages
    assert "There are 3 customers." in first.shown
    assert "answer is 7." in second.shown
    output = running.output
    assert "Socket Mode" in output
    assert not re.search("Traceback|WARNING|ERROR|Unclosed|xoxb-|xapp-", output), output


async def test_a_rejected_token_stops_the_start_in_one_line(slack, launch, shop_url):
    variables = {**slack.environment(), "SLACK_BOT_TOKEN": "xoxb-revoked"}
    running = await launch("serve", DATABASE_URL=shop_url, **variables)

    assert await running.ended() != 0
    [line] = running.output.splitlines()
    assert "SLACK_BOT_TOKEN (invalid_auth)" in line
    assert "xoxb-revoked" not in line


async def test_an_event_that_is_neither_stored_nor_answered_is_not_acknowledged(
    slack, model, post, monkeypatch
):
    async def down(*_):
        raise StoreUnavailable("down")

    monkeypatch.setattr("memory.file_store.FileStore.enqueue", down)
    monkeypatch.setattr("bot.queue.submit._PATIENCE_SECONDS", 0.01)
    model.says(query := Held(sql("SELECT 6 * 7 AS n")))
    mention = json.dumps(slack.mention("What is the answer?"))

    assert (await post(mention))[0] == 503
    query.release.set()
    await slack.until(lambda: slack.messages and "is 42." in slack.messages[0].shown)
    while (await post(mention))[0] != 200:
        await asyncio.sleep(0.01)
    assert len(slack.messages) == 1


async def test_metrics_count_runs_and_show_what_is_up(slack, post):
    await post(json.dumps(slack.mention("/query SELECT 6 * 7 AS n")))
    await slack.until(lambda: slack.messages and "is 42." in slack.messages[0].shown)

    async with aiohttp.request("GET", f"{post.address}/metrics") as response:
        lines = (await response.text()).splitlines()

    assert set(lines) >= {
        'threadquery_runs_total{outcome="answered",platform="slack"} 1.0',
        'threadquery_wait_seconds_count{platform="slack"} 1.0',
        'threadquery_queued_requests{platform="http"} 0.0',
        'threadquery_connected{platform="slack"} 1.0',
        "threadquery_store_up 1.0",
    }
