"""Real processes, a real Redis and the real Slack SDK, with things killed along the way."""

import asyncio
import signal
from contextlib import suppress

import pytest

from tests.support.model_fake import Held, Raw, sql

pytestmark = pytest.mark.slow

# With no sentence to write, each question takes one reply of the script.
SETTINGS = "[model]\nshare_rows = false\n[limits]\ntakeover_seconds = 4\nrequests_per_minute = 99\n"
ONE_AT_A_TIME = f"{SETTINGS}answers_at_once = 1\n"
QUESTION = "How many customers are there?"


def counting(name):
    return sql(f"SELECT count(*) AS {name} FROM customer")


def replies(slack, event):
    return [m.shown for m in slack.messages if m.thread_ts == event["event"]["ts"]]


async def ask(slack, text=QUESTION, **fields):
    await slack.push(event := slack.mention(text, **fields))
    return event


async def only_reply(slack, event):
    """Once it is final: only then does it have buttons."""
    ts = event["event"]["ts"]
    await slack.until(
        lambda: any(m.thread_ts == ts and m.blocks[-1]["type"] == "actions" for m in slack.messages)
    )
    [reply] = replies(slack, event)
    return reply


async def stop(*processes):
    """After this, no copy of a reply can still be on its way."""
    for running in processes:
        running.process.send_signal(signal.SIGTERM)
    assert [await running.ended() for running in processes] == [0] * len(processes)


@pytest.fixture
def variables(slack, model, shop_url):
    return {"model": model, "DATABASE_URL": shop_url, **slack.environment()}


async def test_a_killed_workers_question_is_finished_in_its_place(
    slack, model, launch, variables, own_redis
):
    serve, worker = [
        await launch(command, ONE_AT_A_TIME, REDIS_URL=own_redis.url, **variables)
        for command in ("serve", "worker")
    ]
    await serve.says("Answering on")
    await worker.says("Working for")
    model.says(held := Held(counting("total")), held, counting("total"))
    asked = [await ask(slack, channel=channel) for channel in ("CGENERAL", "CPRIVATE")]
    for first in (event["event"] for event in asked):
        await ask(slack, "/query SELECT 7", channel=first["channel"], thread_ts=first["ts"])
    await slack.until(lambda: len(model.requests) == len(slack.statuses) == 2)
    await asyncio.sleep(0.2)

    await worker.kill()
    held.release.set()

    await slack.until(lambda: sum("answer is 7." in m.shown for m in slack.messages) == 2)
    await stop(serve)
    for event in asked:
        answer, follow_up = replies(slack, event)
        assert "is 3.\nSELECT count(*) AS total" in answer
        assert "answer is 7." in follow_up
    assert len(model.requests) == 3
    run_ids = [entry["run_id"] for entry in serve.entries if entry["message"] == "Run answered"]
    assert len(set(run_ids) - {None}) == 4


async def test_two_replicas_ride_out_every_outage(
    slack, model, launch, variables, own_redis, own_postgres
):
    variables |= {"REDIS_URL": own_redis.url, "DATABASE_URL": own_postgres.url}
    replicas = [await launch("serve", SETTINGS, **variables) for _ in range(2)]
    for replica in replicas:
        await replica.says("Answering on")
    asked = []

    async def is_answered(event, words):
        asked.append(event)
        assert words in await only_reply(slack, event)

    # Slack sends one event to both.
    twice = await ask(slack, "/query SELECT 1 AS twice")
    slack.sockets.reverse()
    await slack.push(twice)
    await is_answered(twice, "answer is 1.")

    # Redis is away for longer than a takeover takes, with one answer under way and one waiting.
    model.says(held := Held(counting("during")), counting("during"))
    during = await ask(slack)
    await slack.until(lambda: model.requests and slack.statuses)
    queued = slack.mention("/query SELECT 2 AS queued", thread_ts=during["event"]["ts"])
    await slack.push(queued)
    await own_redis.crash()
    unstored = slack.mention("/query SELECT 3 AS unstored")
    with suppress(TimeoutError):
        await slack.push(unstored)
    await slack.until(lambda: "My memory is down" in "".join(replies(slack, unstored)))
    await asyncio.sleep(4)
    await own_redis.resume()
    held.release.set()
    await slack.until(lambda: "answer is 2." in "".join(replies(slack, during)))
    slack.sockets.reverse()
    await slack.push(unstored)
    model.script.clear()

    await own_postgres.crash()
    await ask(slack, "/query SELECT 4 AS down", ts="1.4")
    await slack.until(lambda: "cannot be reached" in slack.messages[-1].shown)
    await own_postgres.resume()
    await is_answered(await ask(slack, "/query SELECT 5 AS back"), "answer is 5.")

    dropped = list(slack.sockets)
    await dropped[0].send_json({"type": "disconnect", "reason": "refresh_requested"})
    await dropped[1].close()
    await slack.until(lambda: len(set(slack.sockets) - set(dropped)) == len(slack.sockets) == 2)
    model.says(Raw(429), Raw(500), counting("patient"))
    slack.fail("chat.postMessage", 429)
    slack.fail("chat.postMessage", 500, times=4)
    await is_answered(await ask(slack), "SELECT count(*) AS patient")
    # On a busy machine, a notice that values are still being read stands before the query.
    assert "is 599.\n" in replies(slack, asked[-1])[0]

    await stop(*replicas)
    assert [len(replies(slack, event)) for event in (*asked, unstored)] == [1] * 4
    answer, follow_up = replies(slack, during)
    assert "is 599.\n" in answer
    assert "SELECT count(*) AS during" in answer
    assert "answer is 2." in follow_up
    assert len(slack.messages) == 7
    assert not any("Traceback" in replica.output for replica in replicas)


async def test_embedded_state_outlives_a_kill_and_serves_a_shell_meanwhile(
    slack, model, launch, variables, shell, shop_url
):
    first = await launch("serve", SETTINGS, **variables)
    await first.says("Answering on")
    model.says(counting("before"), Held(""), counting("after"))
    assert "is 3.\nSELECT count(*) AS before" in await only_reply(slack, await ask(slack))
    interrupted = await ask(slack, "And how many now?")
    await slack.until(lambda: len(model.requests) == 2 and slack.statuses)
    listing = await asyncio.to_thread(
        shell, "runs", "--channel", "slack:CGENERAL", toml=SETTINGS, DATABASE_URL=shop_url
    )
    assert QUESTION in listing.stdout

    await first.kill()
    second = await launch("serve", SETTINGS, **variables)
    await second.says("Answering on")

    assert "is 3.\nSELECT count(*) AS after" in await only_reply(slack, interrupted)
    assert QUESTION in model.prompts[-1]
    await stop(second)
    assert len(slack.messages) == 2
