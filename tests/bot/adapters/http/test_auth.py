"""Who gets in, and what a bad request is told."""

import asyncio
import socket

import pytest
from fastapi import APIRouter, Request

from bot.adapters.http.api import build_api, listening_socket
from core.types.errors import SettingsError
from tests.support.http_api import TOKEN

HELP = {"request": "/sources"}
JSON = {"Content-Type": "application/json"}
BEARER = {"Authorization": f"Bearer {TOKEN}"}
OPEN = ("/", "/page/chat.js", "/healthz", "/readyz", "/agents/health")
CLOSED = ("/agents/runs", "/agents/run/0", "/metrics", "/chat/welcome", "/docs", "/openapi.json")


async def statuses(api, paths, **options):
    return {(await api.client.get(path, **options)).status_code for path in paths}


async def test_the_token_guards_everything_but_health_and_the_page(serve):
    api = await serve(THREADQUERY_API_TOKEN=TOKEN)
    assert await statuses(api, OPEN) == {200}
    for wrong in (b"", b"Bearer", b"Bearer \xff", TOKEN.encode(), f"Bearer {TOKEN}x", "Basic ="):
        assert await statuses(api, CLOSED, headers={"Authorization": wrong}) == {401}
    assert (await api.client.post("/agents/run", json=HELP)).status_code == 401
    assert (await api.on_page("/help")).status_code == 401
    assert "shop" not in (await api.client.get("/agents/health")).text

    behind_proxy = BEARER | {"Host": "bot.example", "X-Forwarded-For": "192.0.2.1"}
    assert await statuses(api, CLOSED, headers=behind_proxy) == {200, 404}
    assert (await api.client.post("/agents/run", json=HELP, headers=BEARER)).status_code == 200
    assert (await api.client.get("/agents/health", headers=BEARER)).json()["sources"] == ["shop"]
    assert "threadquery_runs_total" in (await api.client.get("/metrics", headers=BEARER)).text

    described = (await api.client.get("/openapi.json", auth=("", TOKEN))).json()
    assert described["paths"]["/agents/run"]["post"]["security"] == [{"HTTPBearer": []}]
    assert await statuses(api, ["/agents/runs"], auth=("", TOKEN)) == {401}


async def test_without_a_token_only_this_machine_gets_in(serve):
    api = await serve()
    for host in ("localhost:1", "LOCALHOST", "[::1]:1", "127.0.0.1"):
        assert await statuses(api, ["/agents/runs"], headers={"Host": host}) == {200}
    names = ("rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example", "[")
    proxied = ({"X-Forwarded-For": "192.0.2.1"}, {"Forwarded": "for=192.0.2.1"}, {"Via": "1.1 a"})
    for headers in (*({"Host": name} for name in names), *proxied):
        response = await api.client.post("/agents/run", json=HELP, headers=headers)
        assert response.status_code == 403
        assert "Set THREADQUERY_API_TOKEN" in response.text
        health = await api.client.get("/agents/health", headers=headers)
        assert (health.status_code, health.json()["sources"]) == (200, None)

    reader, writer = await asyncio.open_connection("127.0.0.1", api.client.base_url.port)
    writer.write(b"GET /agents/runs HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
    assert b" 403 " in await reader.readline()
    writer.close()


async def test_other_sites_cannot_call_through_a_browser(serve):
    api = await serve()
    origins = ("https://other.example", "null", "http://127.0.0.1:1")
    sites = ({"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"})
    for headers in (*({"Origin": origin} for origin in origins), *sites):
        assert (await api.client.post("/agents/run", json=HELP, headers=headers)).status_code == 403
        assert await statuses(api, ["/agents/runs"], headers=headers) == {403}
        assert await statuses(api, ["/"], headers=headers) == {200}
    for kind in ({}, {"Content-Type": "text/plain"}):
        sent = await api.client.post("/agents/run", content='{"request": "help"}', headers=kind)
        assert sent.status_code == 415
    assert (await api.client.get("/agents/runs", headers={"Origin": api.url})).json() == []


async def test_a_bad_body_is_told_what_is_wrong(serve):
    api = await serve()
    faults = {
        b"": "body: Field required",
        b"{": "not JSON",
        b"[]": "body:",
        b"\xff\xfe{": "parsing the body",
        b"[" * 100_000: "parsing the body",
        b'{"request": NaN}': "request: Input should be a valid string",
        b'{"request": 1' + b"0" * 5000 + b"}": "parsing the body",
        b'{"request": "\\ud800"}': "request: Input should be a valid string",
        b'{"request": "a", "\\ud800": Infinity}': "valid string",
        b'{"request": "a", "thread_id": "\\udc00"}': "thread_id:",
        b'{"request": "a", "thread_id": "a\\nb"}': "control characters",
        b'{"request": "a", "context": {"topic": "\\ud800"}}': "context.topic:",
        b'{"request": "a", "context": {"channel": "slack:C1"}}': "context.channel: Extra",
    }
    for body, said in faults.items():
        response = await api.client.post("/agents/run", content=body, headers=JSON)
        assert response.status_code in (400, 422)
        assert said in response.json()["detail"]
    assert "file_names.0" in (await api.on_page("", [("a\nb.md", b"")])).text
    assert await statuses(api, ["/agents/runs?limit=0", "/agents/runs?limit=x"]) == {422}
    assert await statuses(api, ["/agents/run/%00%ff", "/page/../api.py"]) == {404}

    with_mark = await api.client.post(
        "/agents/run", content='\ufeff{"request": "/sources", "context": null}', headers=JSON
    )
    assert with_mark.json()["error"] is None


async def test_bodies_are_capped_and_a_signed_route_is_otherwise_left_alone(serve):
    signed = APIRouter()

    @signed.post("/slack/events")
    async def receive(request: Request) -> int:
        return len(await request.body())

    toml = "[knowledge]\nfile_bytes = 300_000\ntable_bytes = 400_000"
    api = await serve(toml, routers=[signed], THREADQUERY_API_TOKEN=TOKEN)

    async def in_chunks(size):
        for _ in range(size // 50_000):
            yield b" " * 50_000

    async def status(path, content):
        return (await api.client.post(path, content=content, headers=JSON | BEARER)).status_code

    for path in ("/agents/run", "/slack/events"):
        assert await status(path, b" " * 1_000_001) == 413
        assert await status(path, in_chunks(1_050_000)) == 413
    api.client.headers.update(BEARER)
    assert "knowledge.table_bytes" in (await api.on_page("", [("a.csv", b" " * 1_350_000)])).text
    assert (await api.on_page("", [("a.csv", b" " * 1_450_000)])).status_code == 413
    foreign = {"Host": "bot.example", "Origin": "https://other.example"}
    assert (await api.client.post("/slack/events", content="a=1", headers=foreign)).json() == 3


async def test_a_worker_serves_only_health_and_metrics(start, make_settings, shop_url):
    ask = await start(DATABASE_URL=shop_url)
    api = build_api(ask.app, make_settings(), None)
    assert api.openapi_url is None
    assert set(api.openapi()["paths"]) == {"/healthz", "/readyz", "/agents/health", "/metrics"}


def test_only_loopback_can_be_had_without_a_token(make_settings, monkeypatch):
    settings = make_settings()
    with listening_socket("localhost", 0, settings) as taken:
        for port in (taken.getsockname()[1], 70_000):
            with pytest.raises(SettingsError, match="Choose another --host or --port"):
                listening_socket("localhost", port, settings)

    monkeypatch.setattr(socket, "create_server", lambda address, family: address)
    for host in ("0.0.0.0", "", "::"):
        with pytest.raises(SettingsError, match="needs THREADQUERY_API_TOKEN"):
            listening_socket(host, 0, settings)
    with_token = make_settings(THREADQUERY_API_TOKEN=TOKEN)
    assert listening_socket("0.0.0.0", 0, with_token) == ("0.0.0.0", 0)
