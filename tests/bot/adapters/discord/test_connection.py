"""Logging in, uploading and losing the gateway, which simcord skips, against a local server."""

import asyncio
import json
import logging

import discord
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.adapters.discord.adapter import DiscordAdapter
from bot.adapters.discord.api import download
from bot.adapters.discord.checkup import check_discord
from bot.adapters.discord.routes import interaction_webhook
from bot.cli.serve import serve
from bot.queue.sender import PlatformDown
from core.types.access import AccessRules
from core.types.errors import SettingsError, ThreadqueryError
from core.types.reply import Overflow, Reply, Table
from core.types.request import Attachment, Request
from tests.support.discord_server import ScriptedQueue
from tests.support.proxy import trusted_tls, tunnelling_proxy

TOKEN = "good-token"
USER = {"id": "1", "username": "threadquery", "discriminator": "0", "avatar": None}
APPLICATION = {
    "id": "1",
    "name": "threadquery",
    "description": "",
    "icon": None,
    "bot_public": False,
    "bot_require_code_grant": False,
    "owner": USER,
    "verify_key": "",
}


class LocalDiscord:
    def __init__(self):
        self.socket = None
        self.accepts_identify = True
        self.application = {**APPLICATION, "flags": 0}
        self.intents = None
        self.uploads = []
        self.outages, self.calls = [], []
        app = web.Application(middlewares=[self._record_or_fail])
        app.router.add_get("/file", self._file)
        app.router.add_get("/", self._gateway)
        app.router.add_post("/api/channels/2/messages", self._message)
        app.router.add_route("*", "/api/{path:.*}", self._api)
        self.server = TestServer(app)

    @web.middleware
    async def _record_or_fail(self, request, handler):
        self.calls.append((request.url.host, request.path, request.get_extra_info("peername")))
        if self.outages[:1] == ["gateway" if request.path == "/" else "api"]:
            del self.outages[0]
            return web.Response(status=503)
        return await handler(request)

    async def _file(self, _):
        return web.Response(body=b"Hi")

    async def _api(self, request):
        answers = {"users/@me": USER, "oauth2/applications/@me": self.application}
        body = json.dumps(answers.get(request.match_info["path"], [])).encode()
        is_allowed = (
            "/webhooks/" in request.path or request.headers["Authorization"] == f"Bot {TOKEN}"
        )
        status = 200 if is_allowed else 401
        return web.Response(body=body, status=status, content_type="application/json")

    async def _message(self, request):
        """Is out of order the first time."""
        form = await request.post()
        with form["files[0]"].file as file:
            self.uploads.append((json.loads(form["payload_json"]), file.read()))
        body = json.dumps({"id": "3", "type": 0, "content": "", "author": USER}).encode()
        status = 503 if len(self.uploads) == 1 else 200
        return web.Response(body=body, status=status, content_type="application/json")

    async def _gateway(self, request):
        socket = self.socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45_000}})
        ready = {
            "user": USER,
            "guilds": [],
            "session_id": "s",
            "resume_gateway_url": str(request.url),
        }
        async for message in socket:
            if message.json()["op"] != 2:
                continue
            self.intents = discord.Intents._from_value(message.json()["d"]["intents"])
            if self.accepts_identify:
                await socket.send_json({"op": 0, "s": 1, "t": "READY", "d": ready})
            else:
                await socket.close(code=4004)
        return socket


@pytest.fixture
async def local_discord(request, monkeypatch, tmp_path):
    local, has_tls = LocalDiscord(), hasattr(request, "param")
    await local.server.start_server(ssl=trusted_tls(tmp_path, monkeypatch) if has_tls else None)
    monkeypatch.setattr(discord.http.Route, "BASE", str(local.server.make_url("/api")))
    gateway = local.server.make_url("/").with_scheme("wss" if has_tls else "ws")
    gateway = gateway.with_host("localhost")
    monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
    yield local
    await local.server.close()


async def started_adapter(token=TOKEN):
    adapter = DiscordAdapter(token, ScriptedQueue())
    # discord.py otherwise waits two seconds for more servers before it is ready.
    adapter.client._connection.guild_ready_timeout = 0.01
    try:
        await adapter.log_in()
        await adapter.start()
    except (ThreadqueryError, PlatformDown):
        await adapter.close()
        raise
    return adapter


async def test_a_rejected_token_is_named_but_not_shown(local_discord):
    with pytest.raises(SettingsError, match="DISCORD_TOKEN") as raised:
        await started_adapter("bad-token")
    assert "bad-token" not in str(raised.value)


async def test_a_token_that_the_gateway_rejects_is_named(local_discord):
    local_discord.accepts_identify = False
    with pytest.raises(SettingsError, match="DISCORD_TOKEN"):
        await started_adapter()


async def test_discord_out_of_reach_is_not_blamed_on_the_token(local_discord):
    await local_discord.server.close()
    with pytest.raises(PlatformDown, match="connection to Discord failed"):
        await started_adapter()


async def test_serve_keeps_trying_until_the_login_and_the_gateway_work(
    local_discord, make_settings, shop_url, caplog, monkeypatch
):
    monkeypatch.setattr("bot.adapters.connections._FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("discord.client.ExponentialBackoff.delay", lambda _: 0)
    caplog.set_level("INFO", "bot")
    local_discord.outages = ["api", "api", "gateway", "gateway"]
    settings = make_settings(DATABASE_URL=shop_url, DISCORD_TOKEN=TOKEN)
    serving = asyncio.create_task(serve(settings, "127.0.0.1", 0))
    async with asyncio.timeout(60):
        while "Discord is connected now" not in caplog.text:
            assert not serving.done(), serving.result()
            await asyncio.sleep(0.02)
    serving.cancel()
    await asyncio.wait([serving])
    assert local_discord.outages == []
    assert "Answering on HTTP" in caplog.text
    assert "Unclosed" not in caplog.text


@pytest.mark.parametrize("local_discord", ["tls"], indirect=True)
@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [("", {"127.0.0.1", "localhost"}), ("a.example,localhost", {"127.0.0.1"}), ("*", set())],
)
async def test_every_connection_follows_https_proxy_and_no_proxy(
    local_discord, monkeypatch, no_proxy, proxied
):
    """The gateway is at localhost here, and everything else at 127.0.0.1."""
    port = local_discord.server.port
    file = Attachment("a.txt", 2, f"https://127.0.0.1:{port}/file")
    monkeypatch.setattr("bot.adapters.discord.api.CDN_PREFIXES", (file.location,))
    async with tunnelling_proxy(port) as proxy:
        monkeypatch.setenv("https_proxy", f"http://bot:p%40ss@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", no_proxy)
        adapter = await started_adapter()
        await interaction_webhook(adapter.client, 1, "token").delete_message(3)
        await adapter.close()
        assert await download(file, 10) == b"Hi"
        findings = [each async for each in check_discord(TOKEN, AccessRules())]
    assert findings[0].level == "ok"
    assert {"/", "/file", "/api/users/@me", "/api/webhooks/1/token/messages/3"} <= {
        path for _, path, _ in local_discord.calls
    }
    for host, path, peer in local_discord.calls:
        assert (peer in proxy.own_ends) == (host in proxied), path
    assert proxy.credentials == ({"bot:p@ss"} if proxied else set())


@pytest.mark.parametrize("local_discord", ["tls"], indirect=True)
async def test_a_proxy_that_cannot_be_used_is_named_but_not_shown(local_discord, monkeypatch):
    monkeypatch.setenv("https_proxy", "socks5://bot:hunter22@127.0.0.1")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(SettingsError, match="HTTPS_PROXY") as raised:
        await started_adapter()
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize(("flags", "asked"), [(0, False), (1 << 18, True), (1 << 19, True)])
async def test_message_content_is_asked_for_only_if_it_is_enabled(local_discord, flags, asked):
    local_discord.application["flags"] = flags
    await (await started_adapter()).close()
    intents = local_discord.intents
    assert (intents.message_content, intents.members, intents.presences) == (asked, False, False)


async def test_with_no_gateway_a_csv_and_its_buttons_are_sent_and_sent_again_whole(
    local_discord, monkeypatch
):
    monkeypatch.setattr("bot.adapters.discord.routes._RETRY_SECONDS", (0.05,))
    adapter = DiscordAdapter(TOKEN, ScriptedQueue(), listens=False)
    await adapter.log_in()
    address = {"channel_id": "2", "user_id": "4"}
    request = Request(text="", channel="discord:2", user="discord:4", reply_to=address)
    table = Table(("n",), ((0,),), Overflow((n,) for n in range(1, 20_000)))
    await adapter.sender(request).deliver(Reply((table,), run_id="a1", buttons=("steps",)))
    await adapter.close()
    failed, (message, data) = local_discord.uploads
    assert failed == (message, data)
    assert len(data.splitlines()) == 20_001
    assert message["components"][0]["components"][0]["custom_id"] == "press:steps:a1:"


async def test_an_orderly_close_raises_no_alarm(local_discord, caplog):
    adapter = await started_adapter()
    assert adapter.client.is_ready()
    await adapter.close()
    assert adapter.client.is_closed()
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []


async def test_a_gateway_that_dies_later_raises_the_alarm(local_discord, caplog):
    adapter = await started_adapter()
    await local_discord.socket.close(code=4004)
    await asyncio.wait_for(adapter.wait_until_lost(), 5)
    assert "No more Discord messages will arrive" in caplog.text
    assert "DISCORD_TOKEN" in caplog.text
    await adapter.close()


async def test_serve_answers_until_the_gateway_is_lost_for_good(
    local_discord, make_settings, shop_url, caplog
):
    caplog.set_level("INFO", "bot.cli.serve")
    settings = make_settings(DATABASE_URL=shop_url, DISCORD_TOKEN=TOKEN)
    serving = asyncio.create_task(serve(settings, "127.0.0.1", 0))
    while "Answering on Discord, HTTP" not in caplog.text and not serving.done():
        await asyncio.sleep(0.02)
    await local_discord.socket.close(code=4004)
    with pytest.raises(ThreadqueryError, match="No platform is connected"):
        await serving
