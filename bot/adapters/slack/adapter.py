"""The Slack app: checks the tokens, listens, and hands each question to the queue."""

import asyncio
import logging
import os
import re
from collections.abc import Callable, Coroutine
from typing import Any

import aiohttp
from fastapi import APIRouter, Response
from fastapi import Request as HttpRequest
from slack_bolt import BoltResponse
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp

from bot.adapters.slack.allowances import Allowances
from bot.adapters.slack.api import (
    CallFailed,
    Workspace,
    calling_slack,
    granted_scopes,
    retry_handlers,
)
from bot.adapters.slack.audience import SlackAudiences
from bot.adapters.slack.incoming import (
    clicked,
    command_request,
    event_request,
    open_dialog,
    press_request,
    submitted,
)
from bot.adapters.slack.render.buttons import ACTION_IDS, DIALOG_ID
from bot.adapters.slack.sender import SlackSender, unprompted_request
from bot.adapters.slack.suggestions import Suggestions, opens_pane
from bot.app.settings import SlackSettings
from bot.queue.context import KeyedLocks
from bot.queue.sender import PlatformDown, ReplySender
from bot.queue.submit import RequestQueue
from bot.render.captions import DIALOGS
from core.types.errors import SettingsError
from core.types.options import Limits
from core.types.request import Request

logger = logging.getLogger(__name__)

COMMAND = "/threadquery"
ANSWERING_DIRECTLY = (
    "I cannot tell who reads this conversation, so I will answer in a direct message. "
    "To get answers in a channel, invite me to it."
)
_CONNECT_SECONDS = 30


class SlackAdapter:
    """With an app token it opens a socket. Without one, `app` must be served over HTTP."""

    platform = "slack"
    _workspace: Workspace
    _audiences: SlackAudiences
    _allowances: Allowances
    _suggestions: Suggestions
    _team: str

    def __init__(
        self, settings: SlackSettings, queue: RequestQueue, limits: Limits | None = None
    ) -> None:
        self._takeover_seconds = (limits or Limits()).takeover_seconds
        self._settings = settings
        self._queue = queue
        self._socket: AsyncSocketModeHandler | None = None
        self._has_started = False
        self._arrivals = KeyedLocks()
        self._tasks: set[asyncio.Task[None]] = set()
        secret = settings.signing_secret
        # With both of these set, Bolt turns on OAuth, ignores the bot token and drops every event.
        for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
            os.environ.pop(name, None)
        self.app = AsyncApp(
            name="threadquery",
            token=settings.bot_token.get_secret_value(),
            signing_secret=secret.get_secret_value() if secret else None,
            request_verification_enabled=settings.app_token is None,
            # Acknowledge only what the queue has taken: Slack sends the rest again.
            process_before_response=True,
        )
        self.app.client.base_url = settings.api_url
        self.app.client.retry_handlers = retry_handlers()
        # Every type, because an event that matches no listener is never acknowledged.
        self.app.event(re.compile(".*"))(self._on_event)
        self.app.command(COMMAND)(self._on_command)
        self.app.action(ACTION_IDS)(self._on_press)
        self.app.view(DIALOG_ID)(self._on_dialog)

    async def log_in(self) -> None:
        client = self.app.client
        timeout = aiohttp.ClientTimeout(total=client.timeout)
        client.session = client.session or aiohttp.ClientSession(timeout=timeout)
        try:
            with calling_slack():
                identity = await client.auth_test()
        except CallFailed as failure:
            raise _cannot_start(failure, "SLACK_BOT_TOKEN", "the bot token (xoxb-…)") from None
        self._workspace = Workspace(
            client,
            identity["user_id"],
            identity["team_id"],
            identity.get("enterprise_id"),
            identity["user"],
            granted_scopes(identity),
        )
        self._audiences = SlackAudiences(self._workspace, self._settings.groups)
        self._allowances = Allowances(self._workspace)
        self._suggestions = Suggestions(
            self._workspace, self._audiences, self._allowances.rejections, self._queue
        )
        self._team = identity["team"]

    async def start(self) -> None:
        if self._settings.app_token is not None:
            await self._open_socket(self._settings.app_token.get_secret_value())
        self._has_started = True
        mode = "Socket Mode" if self._socket else "HTTP mode"
        logger.info("Connected to the Slack workspace %s in %s", self._team, mode)

    def routers(self) -> list[APIRouter]:
        return [] if self._settings.app_token else [slack_router(self.app, self.is_connected)]

    def is_connected(self) -> bool:
        if self._socket is None:
            return self._has_started and self._settings.app_token is None
        session = self._socket.client.current_session
        return session is not None and not session.closed

    def sender(self, request: Request) -> ReplySender:
        return SlackSender(
            request, self._workspace, self._audiences, self._allowances, self._takeover_seconds
        )

    async def request_in(self, channel: str, user: str) -> Request:
        return await unprompted_request(channel, user, self._workspace, self._audiences)

    async def wait_until_lost(self) -> None:
        """The SDK never gives up reconnecting."""
        await asyncio.Event().wait()

    async def stop_receiving(self) -> None:
        if self._socket is not None:
            socket, self._socket = self._socket, None
            await socket.client.close()  # type: ignore[no-untyped-call]

    async def close(self) -> None:
        await self.stop_receiving()
        for task in self._tasks:
            task.cancel()
        if hasattr(self, "_audiences"):
            self._audiences.close()
        if self.app.client.session is not None:
            await self.app.client.session.close()

    async def _open_socket(self, app_token: str) -> None:
        try:
            with calling_slack():
                # Left to itself, the SDK would try a rejected token for ever.
                opened = await self.app.client.apps_connections_open(app_token=app_token)
                self._socket = AsyncSocketModeHandler(self.app, app_token)
                self._socket.client.wss_uri = opened["url"]
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await self._socket.client.connect()  # type: ignore[no-untyped-call]
        except CallFailed as failure:
            await self.stop_receiving()
            wanted = "an app-level token (xapp-…) with the scope connections:write"
            raise _cannot_start(failure, "SLACK_APP_TOKEN", wanted) from None

    async def _on_event(self, body: dict[str, Any]) -> BoltResponse | None:
        event = body["event"]
        if opens_pane(event):
            self._in_background(self._suggestions.offer(event))
            return None
        # A slow look-up must not let a later message of the thread into the queue first.
        async with self._arrivals[event.get("thread_ts") or event.get("ts")]:
            request = await event_request(body, self._workspace, self._queue.follow_ups)
            if request and not await self._queue.submit(request):
                # Unacknowledged, so that Slack sends it again in case this process dies.
                return BoltResponse(status=503)
        return None

    async def _on_command(self, ack: AsyncAck, command: dict[str, Any]) -> None:
        request = await command_request(command, self._workspace)
        await self._queue.submit(request)
        await ack("" if "channel" in request.reply_to else ANSWERING_DIRECTLY)

    async def _on_press(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        click = clicked(body)
        if click.press.action in DIALOGS:
            self._in_background(open_dialog(body, self._workspace))
        else:
            await self._queue.submit(await press_request(click, body, self._workspace))
        await ack()

    async def _on_dialog(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await self._queue.submit(
            await press_request(submitted(body["view"]), body, self._workspace)
        )
        await ack()

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        # The acknowledgement must not wait. Bolt's lazy listeners cannot copy a shared session.
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _cannot_start(failure: CallFailed, variable: str, wanted: str) -> PlatformDown | SettingsError:
    if failure.is_outage:
        return PlatformDown(
            f"Slack cannot be reached ({failure.code}). Check the network and SLACK_API_URL."
        )
    return SettingsError(f"Slack rejected {variable} ({failure.code}). Set it to {wanted}.")


def slack_router(app: AsyncApp, is_connected: Callable[[], bool]) -> APIRouter:
    router = APIRouter()
    handler = AsyncSlackRequestHandler(app)

    @router.post("/slack/events", include_in_schema=False)
    async def receive(request: HttpRequest) -> Response:
        if not is_connected():
            # Slack sends the event again.
            return Response(status_code=503)
        try:
            return await handler.handle(request)
        except (ValueError, AttributeError, TypeError):
            # Bolt parses a body before it checks the signature, so anyone can cause these.
            return Response(status_code=400)

    return router
