"""One suite over both stores."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from memory.file_store import FileStore
from memory.records import QueryRecord, Turn
from memory.redis_store import RedisStore
from memory.repositories import Conversations
from memory.store import StoreUnavailable, key
from tests.support.servers import server_url


@pytest.fixture(params=["file", "redis"])
async def open_store(request, tmp_path):
    url = server_url("redis") if request.param == "redis" else None
    opened = []

    def open_one():
        opened.append(RedisStore(url) if url else FileStore(tmp_path / "memory.sqlite"))
        return opened[-1]

    yield open_one
    for store in opened:
        await store.close()


@pytest.fixture
def name():
    return f"test:{uuid4().hex}"


def turn(question, age=timedelta()):
    query = QueryRecord(source="shop", text="SELECT 1")
    return Turn(at=datetime.now(UTC) - age, question=question, source="shop", query=query)


async def questions(conversations, channel, thread=None):
    return [turn.question for turn in await conversations.history(channel, thread)]


async def test_a_lease_has_one_holder_until_it_is_released_or_runs_out(open_store, name):
    claims = await asyncio.gather(*(open_store().claim(name, who, 60) for who in "abcd"))
    assert claims.count(True) == 1
    store, holder = open_store(), "abcd"[claims.index(True)]
    await store.release(name, "other")
    assert not await store.claim(name, "other", 60)
    assert await store.claim(name, holder, 60)
    await store.release(name, holder)
    assert await store.claim(name, "other", 0.001)
    async with asyncio.timeout(30):
        while not await store.claim(name, holder, 60):
            await asyncio.sleep(0.001)


async def test_what_one_process_stores_another_reads(open_store, name):
    await open_store().put(key(name), "naïve \0 text", 60)
    assert await open_store().get(key(name)) == "naïve \0 text"
    assert await open_store().get(key(name, "other")) is None


async def test_everything_expires(open_store, name):
    store = open_store()
    await store.put(key(name, "text"), "x", 0.05)
    await store.append(key(name, "list"), "x", 5, 0.05)
    await store.count(key(name, "count"), 0.05)
    await asyncio.sleep(0.1)
    assert await store.get(key(name, "text")) is None
    assert await store.items(key(name, "list")) == []
    assert await store.count(key(name, "count"), 60) == 1


async def test_counting_is_atomic_across_connections(open_store, name):
    stores = [open_store() for _ in range(4)]
    counts = await asyncio.gather(*(store.count(key(name), 60) for store in stores * 10))
    assert sorted(counts) == list(range(1, 41))


async def test_memory_is_bounded_and_old_turns_lapse(open_store, name):
    conversations = Conversations(open_store(), turns=3, lifetime=timedelta(days=1))
    for question, days in [("a", 0), ("b", 2), ("c", 0), ("d", 0)]:
        await conversations.remember(name, None, turn(question, timedelta(days=days)))
    assert await questions(conversations, name) == ["c", "d"]


async def test_a_thread_has_its_own_turns_and_a_new_one_the_channels(open_store, name):
    conversations = Conversations(open_store(), turns=2, lifetime=timedelta(days=1))
    for thread, question in [("1", "a"), ("2", "b"), ("2", "c")]:
        await conversations.remember(name, thread, turn(question))
    assert await questions(conversations, name, "1") == ["a"]
    assert await questions(conversations, name, "new") == ["b", "c"]


@pytest.mark.parametrize("suffix", ["2", "/1", "*", "?", "[a-z]"])
async def test_nothing_crosses_channels_with_like_names(open_store, name, suffix):
    conversations = Conversations(open_store(), turns=5, lifetime=timedelta(days=1))
    await conversations.remember(name, "1", turn("ours"))
    assert await questions(conversations, name + suffix, "1") == []
    await conversations.remember(name + suffix, None, turn("theirs"))
    await conversations.forget(name)
    assert await questions(conversations, name, "1") == []
    assert await questions(conversations, name + suffix) == ["theirs"]


async def test_redis_down_is_named_without_its_password(dead_port):
    store = RedisStore(f"redis://:hunter22@127.0.0.1:{dead_port}")
    with pytest.raises(StoreUnavailable, match="Redis cannot be reached") as raised:
        await store.get("x")
    assert "hunter22" not in str(raised.value)
    await store.close()


async def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    path = tmp_path / "memory.sqlite"
    path.write_text("not a database" * 100)
    store = FileStore(path)
    with pytest.raises(StoreUnavailable, match=r"memory\.sqlite"):
        await store.put("x", "y", 60)
    assert path.read_text() == "not a database" * 100
    await store.close()


async def test_fields_stay_until_they_are_deleted(open_store, name):
    for field, value in [("a", "1"), ("b", "2"), ("a", "3")]:
        await open_store().put_field(key(name), field, value)
    await open_store().delete_field(key(name), "b")
    assert await open_store().fields(key(name)) == {"a": "3"}


async def test_a_redis_that_hangs_is_not_waited_for_again(monkeypatch):
    monkeypatch.setattr("memory.redis_store._PATIENCE_SECONDS", 0.1)
    callers = []
    async with await asyncio.start_server(lambda _, w: callers.append(w), "127.0.0.1", 0) as silent:
        store = RedisStore(f"redis://127.0.0.1:{silent.sockets[0].getsockname()[1]}")
        tried = []
        for _ in range(3):
            with pytest.raises(StoreUnavailable):
                await store.get("x")
            tried.append(len(callers))
        await store.close()
        for caller in callers:
            caller.close()
    assert tried[0] == tried[2] > 0


async def test_a_queue_keeps_the_order_and_the_value_of_first_arrival(open_store, name):
    store = open_store()
    await store.enqueue(key(name), {"z": "1", "a": "2", "m": "3"})
    await open_store().enqueue(key(name), {"b": "4", "z": "again"})
    await store.dequeue(key(name), "a")
    assert await store.queued(key(name)) == ["z", "m", "b"]
    assert [await store.field(key(name), each) for each in "za"] == ["1", None]
    await store.dequeue(key(name), "z")
    assert await store.queued(key(name)) == ["m", "b"]


async def test_in_the_file_a_request_is_queued_ahead_of_other_work(tmp_path):
    store, finished = FileStore(tmp_path / "memory.sqlite"), []

    async def noted(name, work):
        await work
        finished.append(name)

    await store.put("first", "1", 60)
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        puts = [noted("put", store.put(f"key {n}", "1", 60)) for n in range(5)]
        everything = asyncio.gather(*puts, noted("enqueue", store.enqueue("queue", {"a": "1"})))
        await asyncio.sleep(0)
    await everything
    await store.close()

    # One put may be under way already.
    assert "enqueue" in finished[:2]
