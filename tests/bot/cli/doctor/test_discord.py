"""What the doctor says of Discord, through the real SDK."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

TOKEN = "fake.discord.token"
USER = {"id": "7", "username": "threadquery", "discriminator": "0", "avatar": None}
LISTED = '[servers."discord:11"]'


@pytest.fixture
async def portal(monkeypatch):
    """Discord's REST API, as far as it can be read. Any other call gets 404 or 405."""
    application = {"id": "42", "name": "threadquery", "description": "", "icon": None}
    application |= {"bot_public": False, "bot_require_code_grant": False, "verify_key": ""}
    fake = SimpleNamespace(
        application=application | {"owner": USER, "flags": 1 << 19},
        guilds=[{"id": "11", "name": "Home"}],
    )

    async def answer(request):
        if request.headers["Authorization"] != f"Bot {TOKEN}":
            raise web.HTTPUnauthorized
        body = {
            "users/@me": USER,
            "oauth2/applications/@me": fake.application,
            "users/@me/guilds": fake.guilds,
        }.get(request.match_info["path"])
        if body is None:
            raise web.HTTPNotFound
        return web.Response(body=json.dumps(body).encode(), content_type="application/json")

    app = web.Application()
    app.router.add_get("/api/{path:.*}", answer)
    async with TestServer(app) as server:
        monkeypatch.setattr("discord.http.Route.BASE", str(server.make_url("/api")))
        yield fake


async def test_a_sound_bot_and_the_invite_link_of_the_manual(doctor, portal):
    lines = (await doctor(LISTED, DISCORD_TOKEN=TOKEN)).under("Discord")
    link = lines.pop(3)
    assert lines == [
        "ok The token is that of threadquery.",
        "ok Message Content Intent is on.",
        "note This link invites the bot to a server:",
        "ok The access rules list Home.",
    ]
    manual = (Path(__file__).parents[4] / "docs/discord.md").read_text(encoding="utf-8")
    assert link.replace("client_id=42", "client_id=APPLICATION_ID") in manual.split()


async def test_a_wrong_token(doctor, portal):
    report = await doctor(DISCORD_TOKEN="wrong.token")
    assert report.status == 1
    assert report.under("Discord")[0].startswith("failed Discord rejected DISCORD_TOKEN. Reset")


async def test_discord_out_of_reach(doctor, monkeypatch, dead_port):
    monkeypatch.setattr("discord.http.Route.BASE", f"http://127.0.0.1:{dead_port}")
    [line] = (await doctor(DISCORD_TOKEN=TOKEN)).under("Discord")
    assert line.startswith("failed A call to Discord failed")


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ({"flags": 0}, "note     Message Content Intent is off"),
        ({"flags": 1 << 18}, "ok       Message Content Intent is on"),
        ({"interactions_endpoint_url": "https://bot.example"}, "failed   An Interactions Endpoint"),
        ({"bot_require_code_grant": True}, "warning  The invite link cannot work"),
    ],
)
async def test_settings_of_the_portal(doctor, portal, setting, said):
    portal.application |= setting
    assert said in (await doctor(LISTED, DISCORD_TOKEN=TOKEN)).text


async def test_the_line_that_is_offered_lists_the_server(doctor, portal):
    *_, warning, line = (await doctor(DISCORD_TOKEN=TOKEN)).under("Discord")
    assert warning.startswith("warning A server gets nothing until")
    after = await doctor(line, DISCORD_TOKEN=TOKEN)
    assert after.under("Discord")[-1] == "ok The access rules list Home."


@pytest.mark.parametrize(
    ("toml", "said"), [("", "is in no server"), (LISTED, "discord:11, where the bot is no member")]
)
async def test_a_bot_that_was_never_invited(doctor, portal, toml, said):
    portal.guilds = []
    assert said in (await doctor(toml, DISCORD_TOKEN=TOKEN)).under("Discord")[-1]
