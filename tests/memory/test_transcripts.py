"""The chat page's conversations, on both stores."""

import random
from datetime import UTC, datetime, timedelta

from memory.transcripts import Entry, KeptReply, Transcripts
from tests.memory.test_store import name, open_store

__all__ = ["name", "open_store"]


def entry(entry_id, days_ago=0):
    return Entry(id=entry_id, kind="message", at=datetime.now(UTC) - timedelta(days=days_ago))


async def test_only_the_latest_entries_are_kept_and_another_process_reads_them(open_store, name):
    one, other = (Transcripts(open_store(), entries=3, lifetime=timedelta(1)) for _ in range(2))
    for each in (entry("a"), entry("expired", 2), entry("b"), entry("b"), entry("c"), entry("d")):
        await one.add(name, each, each.id)
        await one.keep_reply(name, each.id, KeptReply(parts=[each.id]))

    assert [each.id for each in await other.entries(name)] == ["b", "c", "d"]
    assert (await other.get(name)).title == "a"
    assert (await other.reply(name, "d")).parts == ["d"]
    assert await other.reply(name, "a") is None

    await other.delete(name)
    assert (await one.get(name), await one.entries(name)) == (None, [])
    assert await one.reply(name, "d") is None


async def test_the_oldest_downloads_make_room(open_store, name, monkeypatch):
    monkeypatch.setattr("memory.transcripts.DOWNLOAD_BYTES", 3_000)
    transcripts = Transcripts(open_store(), entries=9, lifetime=timedelta(minutes=1))
    data = random.Random(0).randbytes(1_000)
    for number in range(4):
        await transcripts.keep_download(name, "a", number, data)
    assert [await transcripts.download(name, "a", n) for n in range(4)] == [None, None, data, data]
