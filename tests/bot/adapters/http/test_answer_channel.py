"""A caller gets an answer or a reason, whichever process runs the question."""

import asyncio
from dataclasses import replace

import pytest

from bot.adapters.http.models import request_from
from bot.queue.sender import PlatformDown
from core.types.errors import BadInput
from core.types.request import Attachment
from memory.store import StoreUnavailable, key
from tests.support.http_api import served
from tests.support.model_fake import Held, sql

COUNT = "/query SELECT COUNT(*) AS customers FROM customer"
UPLOAD = [("a.pdf", bytes(range(256)) * 9_000)]


def break_store(api, monkeypatch):
    async def fail(*_, **__):
        raise StoreUnavailable("The store is down.")

    monkeypatch.setattr(api.app.services.store, "_run", fail)


async def asked(model):
    while not model.requests:
        await asyncio.sleep(0.01)


async def test_callers_of_another_process_each_get_their_own_answer(serve):
    api = await serve(apart=True)
    answers = await asyncio.gather(*(api.run(f"/query SELECT {n}", None) for n in range(20)))
    assert [answer["results"][0]["rows"] for answer in answers] == [[[n]] for n in range(20)]


async def test_a_file_reaches_another_process_and_is_then_dropped(serve, ingested):
    api, entry = await serve(apart=True), "1" * 32
    await api.on_page("/ingest", UPLOAD, entry)
    await api.app.queue.drain()
    assert ingested == dict(UPLOAD)
    sender = api.adapter.sender(request_from("t"))
    with pytest.raises(BadInput, match="Send it again"):
        await sender.download(Attachment("a", 1, f"page-{entry}-0"), 256)


async def test_with_the_store_down_a_caller_here_is_still_answered(serve, ingested, monkeypatch):
    api = await serve()
    break_store(api, monkeypatch)
    assert (await api.run(COUNT))["results"][0]["rows"] == [[3]]
    assert "Read a.pdf" in (await api.on_page("/ingest", UPLOAD)).text
    assert list(ingested) == ["a.pdf"]

    for path, status in {"/readyz": 503, "/agents/runs": 503, "/agents/health": 200}.items():
        response = await api.client.get(path)
        assert (response.status_code, "The store is down." in response.text) == (status, True)
    assert (await api.client.get("/healthz")).json() == {"status": "ok"}

    elsewhere = request_from("t", COUNT)
    with pytest.raises(PlatformDown):
        await api.adapter.sender(elsewhere).deliver_answer(
            await api.app.assistant.answer(elsewhere)
        )


async def test_a_caller_who_hears_nothing_is_told_where_to_look(serve, model):
    model.says(held := Held(sql("SELECT COUNT(*) FROM customer")))
    api = await serve(model=model)
    api.adapter.silent_seconds = 0.05
    response = await api.client.post("/agents/run", json={"request": "How many customers?"})
    assert response.status_code == 503
    assert "GET /agents/runs" in response.json()["detail"]
    held.release.set()
    await api.app.queue.drain()
    [run] = (await api.client.get("/agents/runs")).json()
    assert run["results"][0]["rows"] == [[3]]


async def test_a_full_queue_and_a_stop_each_tell_the_caller(
    make_settings, shop_url, model, monkeypatch
):
    monkeypatch.setattr("bot.adapters.http.api.DRAIN_SECONDS", 0.05)
    model.says(held := Held("CANNOT"))
    toml = "[limits]\nwaiting_questions = 1"
    async with served(make_settings(toml, model=model, DATABASE_URL=shop_url)) as api:
        body = b'{"request": "How many customers?"}'
        reader, writer = await asyncio.open_connection("127.0.0.1", api.client.base_url.port)
        writer.write(
            b"POST /agents/run HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        await asked(model)
        assert "busy" in (await api.run(COUNT))["error"]
        reading = asyncio.create_task(reader.read())
        reading.add_done_callback(lambda _: held.release.set())
    assert b" 503 " in await reading
    assert b"The server stopped" in await reading
    writer.close()


async def test_a_fault_in_drawing_or_a_strange_record_ends_the_wait(serve, monkeypatch):
    api = await serve()
    monkeypatch.setattr("bot.adapters.http.sender.summary", lambda _: 1 / 0)
    response = await api.client.post("/agents/run", json={"request": COUNT})
    assert (response.status_code, "could not show" in response.text) == (503, True)

    request = replace(request_from("t"), id="strange")
    await api.app.services.store.put(key("http", "news", request.id), '{"version": 2}', 60)
    monkeypatch.setattr(api.app.queue, "submit", lambda _: asyncio.sleep(0))
    [news] = [news async for news in api.adapter.ask(request)]
    assert "another version" in news.body
