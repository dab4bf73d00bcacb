"""Slack on loopback: the Web API and Socket Mode, with Slack's limits and the manifest's scopes."""

import asyncio
import itertools
import json
import time
from collections import defaultdict, deque
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from ruamel.yaml import YAML

from tests.support.slack_limits import (
    are_valid_prompts,
    broken_limit,
    is_valid_status,
    is_valid_view,
)
from tests.support.slack_records import Posted, Shared

BOT_TOKEN = "xoxb-fake-bot-token"
APP_TOKEN = "xapp-fake-app-token"
SIGNING_SECRET = "fake-signing-secret"
MANIFEST = YAML(typ="safe").load((Path(__file__).parents[2] / "slack-manifest.yaml").read_text())

_SCOPES = {
    "agents.sessions.setStatus": "assistant:write",
    "assistant.threads.setStatus": "chat:write",
    "assistant.threads.setSuggestedPrompts": "assistant:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.delete": "chat:write",
    "users.info": "users:read",
    "users.list": "users:read",
    "usergroups.list": "usergroups:read",
    "files.info": "files:read",
    "files.delete": "files:write",
    "conversations.open": "im:write",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
}
_EVENT_SCOPES = {
    "app_mention": "app_mentions:read",
    "message.im": "im:history",
    "message.channels": "channels:history",
    "message.groups": "groups:history",
}
_SUBSCRIPTIONS = {"im": "message.im", "channel": "message.channels", "group": "message.groups"}
_TRIGGER_SECONDS = 3
SIGN_IN_PAGE = "<!DOCTYPE html><title>Slack</title>Sign in"


class Rejection(Exception):
    """Becomes `{"ok": false, "error": ...}`."""


class SlackFake:
    def __init__(self):
        self.identity = {
            "user": "threadquery",
            "user_id": "UBOT",
            "bot_id": "BBOT",
            "team_id": "THOME",
            "team": "Home",
        }
        self.channels = {
            "CGENERAL": {"is_member": True, "is_ext_shared": False, "is_private": False},
            "CPRIVATE": {"is_member": True, "is_ext_shared": False, "is_private": True},
            "CCONNECT": {"is_member": True, "is_ext_shared": True, "is_private": False},
            "CUNJOINED": {"is_member": False, "is_ext_shared": False, "is_private": False},
            "CHUDDLE": {"is_member": True, "is_ext_shared": False, "is_mpim": True},
        }
        self.people = {
            "UANN": {"team_id": "THOME"},
            "UBO": {"team_id": "THOME"},
            "UADMIN": {"team_id": "THOME"},
            "UGUEST": {"team_id": "THOME", "is_restricted": True, "is_ultra_restricted": True},
            "UZED": {"team_id": "TZED"},
        }
        self.groups = {}
        self.members = defaultdict(lambda: ["UBOT", "UANN", "UBO"])
        self.attached, self.downloads, self.views = {}, [], []
        self._triggers = {}
        self.messages, self.files, self.calls = [], [], []
        self.used_scopes = set()
        self.install(MANIFEST)
        self.statuses, self.status_history, self.prompts = {}, [], {}
        self.sessions, self.rejections = {}, []
        self.rejected_blocks = set()
        self.delays = {}
        self.sockets = []
        self._failures = defaultdict(deque)
        self._uploads, self._acks = {}, {}
        self._numbers = itertools.count(1)
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/socket", self._socket)
        app.router.add_post("/upload/{file_id}", self._upload)
        app.router.add_get("/files/{file_id}", self._download)
        app.router.add_post("/respond/{channel}/{user}", self._respond)
        app.router.add_post("/respond/{channel}/{user}/{ts}", self._respond)
        self.server = TestServer(app)

    def environment(self, *, http=False):
        mode = {"SLACK_SIGNING_SECRET": SIGNING_SECRET} if http else {"SLACK_APP_TOKEN": APP_TOKEN}
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_API_URL": self._url("/api/"), **mode}

    def install(self, manifest):
        self.manifest = manifest
        self.granted_scopes = list(manifest["oauth_config"]["scopes"]["bot"])

    def fail(self, method, error, times=1):
        """`error` is one of Slack's codes, or an HTTP status. None lets a call pass."""
        self._failures[method].extend([error] * times)

    def mention(self, text, *, channel="CGENERAL", **fields):
        return self.event("app_mention", text=f"<@UBOT> {text}", channel=channel, **fields)

    def direct_message(self, text, *, user="UANN", **fields):
        fields = {"channel": f"D{user}", "channel_type": "im", **fields}
        return self.event("message", text=text, user=user, **fields)

    def message(self, text, *, channel="CGENERAL", **fields):
        kind = "group" if self.channels[channel].get("is_private") else "channel"
        return self.event("message", text=text, channel=channel, channel_type=kind, **fields)

    def pane_opened(self, *, user="UANN", tab="messages"):
        return self.event("app_home_opened", user=user, channel=f"D{user}", tab=tab)

    def attach(self, name, content, *, served=None, **fields):
        """An entry for an event's `files`. `served` makes another response than the content."""
        file_id = f"F{next(self._numbers)}"
        url = self._url(f"/files/{file_id}")
        file = {"id": file_id, "name": name, "size": len(content), "url_private_download": url}
        self.attached[file_id] = (
            {**file, **fields},
            served or (lambda: web.Response(body=content)),
        )
        return {**file, **fields}

    def press(self, posted, label, *, user="UANN", team="THOME"):
        button = posted.buttons[label]
        thread = {"thread_ts": posted.thread_ts} if posted.thread_ts else {}
        container = {"type": "message", "message_ts": posted.ts, "channel_id": posted.channel}
        message = {"message": {"ts": posted.ts, "blocks": posted.blocks, **thread}}
        return {
            **self._interaction("block_actions", user, team),
            **({} if posted.only_for else message),
            "container": {**container, **thread, "is_ephemeral": bool(posted.only_for)},
            "channel": {"id": posted.channel},
            "response_url": self._url(f"/respond/{posted.channel}/{user}/{posted.ts}"),
            "actions": [{key: button[key] for key in ("type", "action_id", "value")}],
        }

    async def fill_in(self, text, *, user="UANN", team="THOME"):
        """The submission of the next dialog that opens. It names no channel and no message."""
        await self.until(lambda: self.views)
        view = self.views.pop(0)
        [block] = view["blocks"]
        assert text or block["optional"]
        typed = {block["element"]["action_id"]: {"type": "plain_text_input", "value": text or None}}
        state = {"values": {block["block_id"]: typed}}
        return {
            **self._interaction("view_submission", user, team),
            "view": {**view, "state": state},
        }

    def _interaction(self, kind, user, team):
        trigger_id = f"trigger.{next(self._numbers)}"
        self._triggers[trigger_id] = time.monotonic()
        person = {"id": user, "team_id": team}
        return {"type": kind, "team": {"id": "THOME"}, "user": person, "trigger_id": trigger_id}

    def event(self, kind, **fields):
        event = {"type": kind, "user": "UANN", "team": "THOME", "ts": self._ts(), **fields}
        channel = self.channels.get(event.get("channel"), {})
        return {
            "type": "event_callback",
            "team_id": "THOME",
            "event_id": f"Ev{next(self._numbers)}",
            "is_ext_shared_channel": channel.get("is_ext_shared", False),
            "event": event,
        }

    def command(self, text, *, channel="CGENERAL", user="UANN"):
        return {
            "command": MANIFEST["features"]["slash_commands"][0]["command"],
            "text": text,
            "team_id": "THOME",
            "channel_id": channel,
            "user_id": user,
            "trigger_id": f"trigger.{next(self._numbers)}",
            "response_url": self._url(f"/respond/{channel}/{user}"),
        }

    async def push(self, payload):
        """Sends over the socket, and returns the acknowledgement, which is due in three seconds."""
        await self.until(lambda: self.sockets)
        if event := payload.get("event"):
            kind = "events_api"
            name = _SUBSCRIPTIONS.get(event.get("channel_type"), event["type"])
            if name in (*_EVENT_SCOPES, "app_home_opened", "assistant_thread_started"):
                assert name in self.manifest["settings"]["event_subscriptions"]["bot_events"]
            if name in _EVENT_SCOPES:
                self._use_scope(_EVENT_SCOPES[name])
        elif "command" in payload:
            kind = "slash_commands"
            self._use_scope("commands")
        else:
            kind = "interactive"
            assert self.manifest["settings"]["interactivity"]["is_enabled"]
        envelope_id = f"envelope-{next(self._numbers)}"
        self._acks[envelope_id] = asyncio.get_running_loop().create_future()
        envelope = {"envelope_id": envelope_id, "type": kind, "payload": payload}
        await self.sockets[-1].send_json(envelope)
        return await asyncio.wait_for(self._acks[envelope_id], 3)

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up, with {[m.shown for m in self.messages]}"
            await asyncio.sleep(0.01)
        return result

    def seen_in(self, channel):
        """All that the channel's members could ever see: every version, and every file."""
        public = [m for m in self.messages if m.channel == channel and m.only_for is None]
        files = [
            file.content.decode(errors="replace") for file in self.files if file.channel == channel
        ]
        return json.dumps([[m.versions for m in public], files], ensure_ascii=False)

    def _url(self, path):
        return str(self.server.make_url(path))

    def _ts(self):
        return f"1700000000.{next(self._numbers):06}"

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        async for message in socket:
            ack = message.json()
            self._acks.pop(ack["envelope_id"]).set_result(ack.get("payload", {}))
        self.sockets.remove(socket)
        return socket

    async def _upload(self, request):
        content, upload = await request.read(), self._uploads[request.match_info["file_id"]]
        if self._failures["upload"]:
            return web.Response(status=self._failures["upload"].popleft())
        if not request.content_length == len(content) == upload["length"]:
            return web.Response(status=400)
        upload["content"] = content
        return web.Response(text="OK")

    async def _download(self, request):
        self.downloads.append(request.match_info["file_id"])
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
        self._use_scope("files:read")
        return self.attached[request.match_info["file_id"]][1]()

    async def _respond(self, request):
        body = await request.json()
        if "ts" in request.match_info and body.get("replace_original", True):
            self._chat_update({**body, **request.match_info})
            return web.Response(text="ok")
        only_for = None if body["response_type"] == "in_channel" else request.match_info["user"]
        try:
            self._store({**body, "channel": request.match_info["channel"]}, only_for)
        except Rejection as rejection:
            return web.Response(status=400, text=str(rejection))
        return web.Response(text="ok")

    async def _api(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments = {**request.query, **(await request.json() if is_json else await request.post())}
        self.calls.append(method)
        await asyncio.sleep(self.delays.get(method, 0))
        failure = self._failures[method].popleft() if self._failures[method] else None
        if failure == 429:
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": "1"})
        if isinstance(failure, int):
            return web.Response(status=failure, text="<html>Down</html>", content_type="text/html")
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        try:
            _require(request.headers.get("Authorization") == f"Bearer {token}", "invalid_auth")
            _require(failure is None, failure)
            if method in _SCOPES:
                self._use_scope(_SCOPES[method])
            result = getattr(self, "_" + method.replace(".", "_").lower())(arguments)
        except Rejection as rejection:
            self.rejections.append((method, str(rejection)))
            return web.json_response({"ok": False, "error": str(rejection)})
        scopes = {"x-oauth-scopes": ",".join(self.granted_scopes)} if self.granted_scopes else {}
        return web.json_response({"ok": True, **result}, headers=scopes)

    def _use_scope(self, scope):
        _require(scope in self.manifest["oauth_config"]["scopes"]["bot"], "missing_scope")
        self.used_scopes.add(scope)

    def _check_member(self, channel):
        if not channel.startswith("DU"):
            _require(channel in self.channels, "channel_not_found")
            _require(self.channels[channel]["is_member"], "not_in_channel")
            _require(not self.channels[channel].get("is_archived"), "is_archived")

    def _check_content(self, arguments):
        blocks = arguments.get("blocks") or []
        error = broken_limit(arguments.get("text", ""), blocks)
        _require(error is None, error)
        _require(not self.rejected_blocks & {block["type"] for block in blocks}, "invalid_blocks")

    def _store(self, arguments, only_for=None):
        self._check_content(arguments)
        posted = Posted(arguments["channel"], self._ts(), arguments.get("thread_ts"), only_for)
        posted.versions.append(arguments)
        self.messages.append(posted)
        if only_for is None:
            self.statuses.pop((posted.channel, posted.thread_ts), None)
        return {"channel": posted.channel, "ts": posted.ts}

    def _auth_test(self, arguments):
        return self.identity

    def _apps_connections_open(self, arguments):
        return {"url": self._url("/socket").replace("http", "ws", 1)}

    def _conversations_info(self, arguments):
        _require(arguments["channel"] in self.channels, "channel_not_found")
        channel = self.channels[arguments["channel"]]
        private = "groups:read" if channel.get("is_private") else "channels:read"
        self._use_scope("mpim:read" if channel.get("is_mpim") else private)
        return {"channel": {"id": arguments["channel"], **channel}}

    def _conversations_members(self, arguments):
        self._conversations_info(arguments)
        return _page(self.members[arguments["channel"]], arguments)

    def _conversations_replies(self, arguments):
        channel = arguments["channel"]
        self._check_member(channel)
        info = self.channels.get(channel, {})
        kind = "mpim" if info.get("is_mpim") else "groups" if info.get("is_private") else "channels"
        self._use_scope("im:history" if channel.startswith("D") else f"{kind}:history")
        thread = [
            {"user": "UBOT", "ts": each.ts, "blocks": each.blocks}
            for each in self.messages
            if (each.channel, each.thread_ts, each.only_for) == (channel, arguments["ts"], None)
        ]
        return _page([{"user": "UANN", "ts": arguments["ts"]}, *thread], arguments, "messages")

    def _assistant_threads_setstatus(self, arguments):
        self._check_member(arguments["channel_id"])
        _require(arguments.get("thread_ts"), "invalid_thread_ts")
        status, lines = arguments["status"], arguments.get("loading_messages", [])
        _require(is_valid_status(status, lines), "invalid_arguments")
        thread = arguments["channel_id"], arguments["thread_ts"]
        self.statuses.pop(thread, None)
        if status:
            self.statuses[thread] = lines[0] if lines else status
            self.status_history.append(self.statuses[thread])
        return {}

    def _agents_sessions_setstatus(self, arguments):
        """Unlike a status, it outlasts a reply."""
        self._check_member(arguments["channel_id"])
        status = arguments["status"]
        _require(status in ("active", "processing", "suspended", "closed"), "invalid_arguments")
        self.sessions[arguments["channel_id"], arguments["thread_ts"]] = status
        return {}

    def _assistant_threads_setsuggestedprompts(self, arguments):
        _require(are_valid_prompts(arguments["prompts"]), "invalid_arguments")
        # For an app with `agent_view`, a call that names a thread fails silently.
        if not ("agent_view" in self.manifest["features"] and "thread_ts" in arguments):
            self.prompts[arguments["channel_id"], arguments.get("thread_ts")] = arguments["prompts"]
        return {}

    def _users_list(self, arguments):
        people = [{"id": name, **person} for name, person in self.people.items()]
        return _page([person for person in people if person["team_id"] == "THOME"], arguments)

    def _users_info(self, arguments):
        _require(arguments["user"] in self.people, "user_not_found")
        person = {"id": arguments["user"], **self.people[arguments["user"]]}
        profile = dict(person.get("profile", {}))
        if "email" in profile and "users:read.email" in self.granted_scopes:
            self._use_scope("users:read.email")
        else:
            profile.pop("email", None)
        return {"user": {**person, "profile": profile}}

    def _usergroups_list(self, arguments):
        _require("usergroups:read" in self.granted_scopes, "missing_scope")
        with_users = arguments.get("include_users") in ("1", "true", True)
        groups = [{"id": n, **({"users": u} if with_users else {})} for n, u in self.groups.items()]
        return {"usergroups": groups}

    def _views_open(self, arguments):
        issued = self._triggers.pop(arguments["trigger_id"], None)
        _require(issued is not None, "invalid_trigger_id")
        _require(time.monotonic() - issued < _TRIGGER_SECONDS, "expired_trigger_id")
        _require(is_valid_view(arguments["view"]), "invalid_arguments")
        self.views.append(arguments["view"])
        return {"view": arguments["view"]}

    def _conversations_open(self, arguments):
        return {"channel": {"id": f"D{arguments['users']}"}}

    def _chat_postmessage(self, arguments):
        self._check_member(arguments["channel"])
        return self._store(arguments)

    def _chat_postephemeral(self, arguments):
        self._check_member(arguments["channel"])
        return {"message_ts": self._store(arguments, arguments["user"])["ts"]}

    def _find(self, arguments):
        """An ephemeral message can be neither edited nor deleted."""
        wanted = (arguments["channel"], arguments["ts"], None)
        found = [each for each in self.messages if (each.channel, each.ts, each.only_for) == wanted]
        _require(found, "message_not_found")
        return found[0]

    def _chat_update(self, arguments):
        posted = self._find(arguments)
        self._check_content(arguments)
        posted.versions.append(arguments)
        return {"channel": posted.channel, "ts": posted.ts}

    def _chat_delete(self, arguments):
        self.messages.remove(self._find(arguments))
        return {}

    def _files_info(self, arguments):
        _require(arguments["file"] in self.attached, "file_not_found")
        return {"file": self.attached[arguments["file"]][0]}

    def _files_delete(self, arguments):
        found = [file for file in self.files if file.id == arguments["file"]]
        _require(found, "file_deleted")
        self.files.remove(found[0])
        return {}

    def _files_getuploadurlexternal(self, arguments):
        length, alt_text = int(arguments["length"]), arguments.get("alt_txt")
        _require(length > 0, "missing_argument")
        _require(len(alt_text or "") <= 1_000, "alt_txt_too_large")
        file_id = f"F{next(self._numbers)}"
        self._uploads[file_id] = {"name": arguments["filename"], "length": length, "alt": alt_text}
        return {"file_id": file_id, "upload_url": self._url(f"/upload/{file_id}")}

    def _files_completeuploadexternal(self, arguments):
        self._check_member(arguments["channel_id"])
        files, place = json.loads(arguments["files"]), arguments["channel_id"]
        for file in files:
            upload = self._uploads.pop(file["id"])
            _require("content" in upload, "file_not_found")
            facts = upload["name"], upload["content"], upload["alt"]
            self.files.append(Shared(file["id"], place, arguments.get("thread_ts"), *facts))
        return {"files": files}


def _page(members, arguments, name="members"):
    """Slack may give fewer than the limit asks for, so this one does."""
    start = int(arguments.get("cursor") or 0)
    end = start + min(int(arguments.get("limit", 100)), 100)
    cursor = str(end) if end < len(members) else ""
    return {name: members[start:end], "response_metadata": {"next_cursor": cursor}}


def _require(condition, error):
    if not condition:
        raise Rejection(error)


@pytest.fixture
async def slack():
    fake = SlackFake()
    async with fake.server:
        yield fake
        for socket in list(fake.sockets):
            await socket.close()
