"""What a released version stored opens whole.

Each folder here is named for a release, and holds what that release wrote in one conversation: its
`memory.sqlite` as SQL, the same conversation's Redis keys, and its embedded knowledge graph.
"""

import asyncio
import json
import tarfile
from pathlib import Path

import pytest
from redis import Redis

from tests.support.harness import make_database, rows_of, text_of
from tests.support.model_fake import sql

RELEASE = Path(__file__).with_name("532b50c")
ADMINS = 'admins = ["slack:U1"]'
NEVER_EXPIRE = "UPDATE entry SET expires = 1e11; UPDATE item SET expires = 1e11;"


@pytest.fixture(params=["home", "redis"])
def stored(request, tmp_path):
    """The variables that name the restored store."""
    (tmp_path / "home").mkdir()
    if request.param == "home":
        dump = (RELEASE / "memory.sql").read_text(encoding="utf-8")
        make_database(tmp_path / "home/memory.sqlite", dump + NEVER_EXPIRE)
        return {}
    url = request.getfixturevalue("own_redis").url
    with Redis.from_url(url) as redis:
        for line in (RELEASE / "redis.jsonl").read_text(encoding="utf-8").splitlines():
            match json.loads(line):
                case {"key": key, "value": dict(fields)}:
                    redis.hset(key, mapping=fields)
                case {"key": key, "value": list(items)}:
                    redis.rpush(key, *items)
                case {"key": key, "value": text}:
                    redis.set(key, text)
    return {"REDIS_URL": url}


async def test_every_record_is_found(stored, start, model, shop_url):
    ask = await start(ADMINS, model=model, DATABASE_URL=shop_url, **stored)
    services = ask.app.services

    runs = [run async for run in services.runs.newest("slack:C1")]
    assert runs[-1].question == "How many customers are there?"
    assert [run.intent for run in runs if run.intent != "ingest"] == [
        *("query", "health", "watch", "schedule", "verify", "query")
    ]
    assert "SELECT count(*) AS customers" in text_of(await ask(f"/runs {runs[-1].id}"))
    assert "count(DISTINCT name)" in text_of(await ask("/verify queue"))

    verified = await ask("How many customers are there?", channel="slack:C9")
    assert (rows_of(verified), verified.run.verified, model.requests) == ([[3]], True, [])

    schedule, watch = rows_of(await ask("/schedule"))
    assert rows_of(await ask(f"/schedule run {schedule[0]}")) == [[37.75]]
    assert "above 5" in watch[1]
    assert "paused" not in schedule[3] + watch[3]

    model.says(sql("SELECT 1"), "")
    await ask("And in Canada?", thread="T1")
    assert "country = 'France'" in model.prompts[0]
    assert "the last report (Tue 2026-12-29" in text_of(await ask("/health"))


async def test_queued_questions_are_answered_in_order(stored, start, shop_url):
    app = (await start("[limits]\ntakeover_seconds = 1", DATABASE_URL=shop_url, **stored)).app
    delivered = asyncio.Queue()

    class Outlet:
        def __init__(self, request):
            self.reply_to = request.reply_to

        async def open(self):
            pass

        async def progress(self, step):
            pass

        async def with_audience(self, request):
            return request

        async def deliver(self, reply):
            delivered.put_nowait(reply.parts[-1].text)

        download = None

    app.queue.register("slack", Outlet)
    try:
        async with asyncio.timeout(30):
            assert [await delivered.get() for _ in "12"] == ["SELECT 1 AS n", "SELECT 2 AS n"]
    finally:
        await app.queue.stop()


async def test_documents_and_their_facts_are_found(start, shop_url, tmp_path):
    pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")
    with tarfile.open(RELEASE / "graph.tar.xz") as archive:
        archive.extractall(tmp_path / "home", filter="data")
    ask = await start(DATABASE_URL=shop_url)
    assert [row[1] for row in rows_of(await ask("/docs"))] == ["ferries.md"]
    found = await ask("/search who owns Nordlys")
    assert "The deposit is due in May." in text_of(found)
    assert [row[:3] for row in rows_of(found)] == [["Fjord Lines", "owns", "Nordlys"]]
