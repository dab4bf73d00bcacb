import asyncio
import signal
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.queue.context import request_of, ticket_of
from bot.queue.sender import ChannelGone, DeliveryError, PlatformDown
from bot.queue.submit import BUSY
from bot.queue.work import GIVEN_UP
from core.types.request import Attachment, Press, Request
from memory.backlog import Backlog
from memory.records import RequestProgress
from memory.store import key
from tests.support.model_fake import Held, sql


class Platform:
    """Refuses all progress, since the answer must arrive even so."""

    def __init__(self):
        self.delivered, self.replies, self.failures = [], {}, []
        self.seconds = 0

    def sender(self, request):
        platform = self

        class Outlet:
            reply_to, download = request.reply_to, None

            async def open(self):
                return request.reply_to.get("opens")

            async def with_audience(self, request):
                return request

            async def progress(self, step):
                raise DeliveryError("refused")

            preview = progress

            async def deliver(self, reply):
                await asyncio.sleep(platform.seconds)
                if platform.failures:
                    raise platform.failures.pop(0)
                platform.delivered.append(request.id)
                platform.replies[request.id] = getattr(reply.parts[0], "text", None)
                return ()

        return Outlet()

    async def until(self, count):
        await until(lambda: len(self.delivered) >= count)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def platform(monkeypatch):
    monkeypatch.setattr("bot.queue.deliver._FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("bot.queue.work._POLL_SECONDS", 0.05)
    monkeypatch.setattr("bot.queue.deliver.STORE_PAUSE_SECONDS", 0.02)
    return Platform()


@pytest.fixture(params=["file", "redis"])
def store(request):
    is_redis = request.param == "redis"
    return {"REDIS_URL": request.getfixturevalue("own_redis").url} if is_redis else {}


@pytest.fixture
def open_queue(start, model, shop_url, platform):
    async def open_one(limits="", **variables):
        toml = f"[model]\nshare_rows = false\n[limits]\n{limits}"
        app = (await start(toml, model=model, DATABASE_URL=shop_url, **variables)).app
        app.queue.register("slack", platform.sender)
        app.queue.store = app.services.store
        app.queue.backlog = Backlog(app.services.store, "slack")
        return app.queue

    yield open_one
    for held in model.held:
        held.release.set()


def message(name, text="help", channel="C1", **fields):
    return Request(id=name, text=text, channel=f"slack:{channel}", **{"user": name, **fields})


def hold(model, count=1):
    model.says(*[held := Held(sql("SELECT 1"))] * count)
    return held.release


async def test_two_processes_answer_one_message_once(store, open_queue, platform):
    queues = [await open_queue(**store) for _ in range(2)]
    for _ in range(2):
        assert await asyncio.gather(*(queue.submit(message("a")) for queue in queues)) == [True] * 2
        for queue in queues:
            await queue.drain()
    assert platform.delivered == ["a"]
    assert await queues[0].backlog.tickets() == []


async def test_threads_keep_their_order_across_processes(store, open_queue, platform):
    queues = [await open_queue(**store) for _ in range(2)]
    names = [f"{thread}{turn}" for turn in range(6) for thread in "abc"]
    for number, name in enumerate(names):
        await queues[number % 2].submit(message(name, thread=name[0]))
    await platform.until(len(names))
    for thread in "abc":
        assert [name for name in platform.delivered if name[0] == thread] == [
            name for name in names if name[0] == thread
        ]


@pytest.mark.parametrize("threads", [("1", "1", "2"), (None, None, None)])
async def test_a_slow_conversation_holds_up_no_other(open_queue, platform, model, threads):
    queue, release = await open_queue(), hold(model)
    turns = zip(("slow", "help", "sources"), "AAB", threads, strict=True)
    await asyncio.gather(*(queue.submit(message(t, t, user=u, thread=th)) for t, u, th in turns))
    await platform.until(1)
    release.set()
    await queue.drain()
    assert platform.delivered == ["sources", "slow", "help"]


async def test_a_busy_channel_starves_no_other(open_queue, platform, model):
    queue, release = await open_queue("answers_at_once = 8"), hold(model, 12)
    for number in range(12):
        await queue.submit(message(f"busy{number}", "slow"))
    await until(lambda: len(model.requests) == 2)
    await queue.submit(message("quiet", channel="C2"))
    await platform.until(1)
    assert (platform.delivered, len(model.requests)) == (["quiet"], 2)
    release.set()
    await platform.until(13)


async def test_a_full_queue_says_busy_at_once_and_once(store, open_queue, platform, model):
    queue, release = await open_queue("waiting_questions = 4", **store), hold(model, 4)
    names = ["A1", "A2", "A3", "B1", "B2", "C1"]
    for name in names * 2:
        assert await queue.submit(message(name, "slow", channel=name[0]))
    await platform.until(2)
    assert platform.replies == {"A3": BUSY, "C1": BUSY}
    release.set()
    await queue.drain()
    await (other := await open_queue(**store)).submit(message("C1", channel="C"))
    await other.drain()
    assert sorted(platform.delivered) == names


async def test_a_request_is_stored_whole_before_submit_returns(open_queue, model):
    queue, release = await open_queue(), hold(model)
    await queue.submit(message("first", "slow", thread="1"))
    sent = message(
        "a/b c",
        "naïve \0 \ud800",
        thread="1",
        options={"format": "csv"},
        attachments=(Attachment("a.txt", 3, "somewhere"),),
        press=Press("choice", "run", "2"),
        roles=("r",),
        servers=(),
        outside_user=True,
        reply_to={"channel": "C1"},
    )
    await queue.submit(sent)
    assert request_of(await queue.backlog.get(ticket_of(sent))) == replace(sent, text="naïve \0 ?")
    release.set()


async def test_stopping_finishes_what_is_under_way_and_leaves_the_rest(open_queue, platform, model):
    queue, release = await open_queue(), hold(model)
    for name, text in [("under way", "slow"), ("waiting", "help")]:
        await queue.submit(message(name, text, thread="1"))
    await until(lambda: model.requests)
    asyncio.get_running_loop().call_later(0.05, release.set)
    await queue.stop()
    assert (platform.delivered, await queue.problem()) == (
        ["under way"],
        "The process is stopping.",
    )
    await open_queue()
    await platform.until(2)


async def test_a_reply_waits_for_a_platform_that_is_down_without_a_second_run(
    open_queue, platform, model
):
    queue = await open_queue()
    hold(model).set()
    platform.failures = [PlatformDown("500")] * 3
    await queue.submit(message("a", "slow"))
    await queue.drain()
    assert (platform.delivered, len(model.requests)) == (["a"], 1)


async def test_restarts_during_an_outage_do_not_use_up_a_questions_tries(open_queue, platform):
    for restart in range(5):
        platform.failures = [PlatformDown("500")] * 100
        queue = await open_queue("takeover_seconds = 0.1")
        if not restart:
            await queue.submit(message("a"))
        await until(lambda: len(platform.failures) < 100)
        await queue.stop()
    platform.failures = []
    await open_queue()
    await platform.until(1)
    assert platform.replies["a"] != GIVEN_UP


async def test_a_channel_that_is_gone_does_not_block_the_queue(open_queue, platform):
    queue = await open_queue()
    platform.failures = [ChannelGone("archived")]
    for name in "ab":
        await queue.submit(message(name, thread="1"))
    await queue.drain()
    assert platform.delivered == ["b"]


async def test_a_request_that_keeps_crashing_is_given_up_with_a_reply(open_queue, platform):
    queue = await open_queue("takeover_seconds = 0.1")
    platform.failures = [MemoryError()] * 4
    await queue.submit(message("a"))
    await queue.drain()
    assert platform.replies == {"a": GIVEN_UP}


async def test_a_process_that_was_overtaken_adds_no_second_reply(open_queue, platform, model):
    queue, release = await open_queue("takeover_seconds = 0.2"), hold(model)
    await queue.submit(slow := message("a", "slow"))
    await until(lambda: model.requests)
    await queue.backlog.note(ticket_of(slow), RequestProgress(is_done=True))
    await asyncio.sleep(0.2)
    release.set()
    await queue.drain()
    assert platform.delivered == []


async def test_with_redis_down_it_answers_and_acknowledges_only_afterwards(
    open_queue, platform, model, dead_port, monkeypatch
):
    monkeypatch.setattr("bot.queue.submit._PATIENCE_SECONDS", 0.01)
    queue, release = await open_queue(REDIS_URL=f"redis://127.0.0.1:{dead_port}"), hold(model)
    assert "Redis cannot be reached" in await queue.problem()
    asked = message("a", "slow", thread="1")
    assert [await queue.submit(asked) for _ in range(2)] == [False, False]
    assert await queue.follow_ups.is_for_bot("1", "a", "by country", to_others=False)
    release.set()
    await queue.drain()
    assert await queue.submit(asked)
    assert platform.delivered == ["a"]


async def test_busy_is_said_even_if_the_platform_is_down_for_long(
    open_queue, platform, model, monkeypatch
):
    monkeypatch.setattr("bot.queue.submit._PATIENCE_SECONDS", 0.01)
    queue, _ = await open_queue("waiting_questions = 1\ntakeover_seconds = 0.1"), hold(model)
    await queue.submit(message("a", "slow"))
    platform.failures = [PlatformDown("500")] * 5
    assert not await queue.submit(message("b"))
    await platform.until(1)
    assert platform.replies == {"b": BUSY}


async def test_a_follow_up_is_heard_while_its_question_waits(open_queue, model):
    queue, _ = await open_queue("answers_at_once = 1"), hold(model)
    await queue.submit(message("a", "slow"))
    await queue.submit(message("b", thread="1"))
    assert await queue.follow_ups.is_for_bot("1", "b", "by country", to_others=False)


async def test_a_follow_up_waits_for_the_command_that_opened_its_thread(
    open_queue, platform, model
):
    queue, release = await open_queue(), hold(model)
    await queue.submit(message("command", "slow", reply_to={"opens": "1"}))
    await until(lambda: model.requests)
    await queue.submit(message("follow-up", thread="1"))
    await queue.submit(message("elsewhere", thread="2"))
    await platform.until(1)
    release.set()
    await queue.drain()
    assert platform.delivered == ["elsewhere", "command", "follow-up"]


async def test_of_two_processes_that_ran_one_request_one_delivers(open_queue, platform, model):
    queues = [await open_queue("takeover_seconds = 0.4") for _ in range(2)]
    release, platform.seconds = hold(model, 2), 0.6

    async def after_a_lost_lease(*_):
        return True

    queues[1]._queues["slack"].backlog.lease = after_a_lost_lease
    await queues[0].submit(message("a", "slow"))
    await until(lambda: model.requests)
    await until(lambda: len(model.requests) == 2)
    release.set()
    for queue in queues:
        await queue.drain()
    assert platform.delivered == ["a"]


async def test_a_backlog_does_not_count_against_its_askers_pace(open_queue, platform, monkeypatch):
    monkeypatch.setattr("bot.queue.work._DELAYED", timedelta(0))
    queue = await open_queue("requests_per_minute = 1")
    for name in "ab":
        await queue.submit(message(name, user="U1"))
    await queue.drain()
    assert platform.replies["a"] == platform.replies["b"]


async def test_a_later_versions_request_blocks_its_thread_only_for_a_while(
    open_queue, platform, monkeypatch, caplog
):
    monkeypatch.setattr("bot.queue.work._UNREADABLE_SECONDS", 0.1)
    queue = await open_queue("takeover_seconds = 0.1")
    strange = str(ticket_of(message("strange", thread="1")))
    await queue.store.enqueue(key("backlog", "slack"), {strange: '{"version": 2}'})
    await queue.submit(message("next", thread="1"))
    await queue.drain()
    assert platform.delivered == ["next"]
    assert "Request strange in slack:C1 gets no reply" in caplog.text


async def test_after_an_outage_a_long_turn_is_neither_repeated_nor_in_the_way(
    open_queue, platform, model, own_redis
):
    def open_one():
        return open_queue("takeover_seconds = 1.5", REDIS_URL=own_redis.url)

    queue, release = await open_one(), hold(model, 2)
    await queue.submit(message("long", "slow"))
    await until(lambda: model.requests)
    other = await open_one()
    await asyncio.sleep(0.2)
    await own_redis.crash()
    await asyncio.sleep(1.6)
    await own_redis.resume()
    await asyncio.sleep(1.5)
    await other.stop()
    await queue.submit(message("quick", channel="C2"))
    await platform.until(1)
    release.set()
    await queue.drain()
    assert (platform.delivered, len(model.requests)) == (["quick", "long"], 1)


async def test_a_redis_that_is_full_is_reported_and_one_that_hangs_holds_up_no_stop(
    open_queue, own_redis
):
    queue = await open_queue(REDIS_URL=own_redis.url)
    await queue.submit(message("a"))
    await queue.drain()
    await queue.store._redis.config_set("maxmemory", 1)
    assert "Redis refused" in await queue.problem()
    own_redis.send(signal.SIGSTOP)
    await asyncio.sleep(0.3)
    await asyncio.wait_for(queue.stop(), 30)
