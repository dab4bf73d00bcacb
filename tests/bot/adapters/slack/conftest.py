"""The adapter on the real SDK, with a queue that only records, or with the real application."""

from contextlib import AsyncExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.adapter import SlackAdapter
from bot.adapters.slack.allowances import Allowances
from bot.adapters.slack.api import Workspace, retry_handlers
from bot.adapters.slack.audience import SlackAudiences
from bot.adapters.slack.sender import SlackSender
from bot.app.settings import load_settings
from bot.app.wiring import open_app
from bot.queue.follow_ups import ThreadFollowUps
from core.types.request import Request
from tests.support.slack_fake import BOT_TOKEN

THREAD = {"user": "UANN", "channel": "CGENERAL", "thread_ts": "1.0"}


class Notes(dict):
    async def put(self, key, value, seconds):
        self[key] = value

    async def get(self, key):
        return super().get(key)


class Inbox(list):
    def __init__(self):
        self.follow_ups = ThreadFollowUps(Notes())

    async def suggestions(self, request):
        return ()

    async def submit(self, request):
        self.append(request)
        return True


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
async def connect(slack, inbox, tmp_path):
    async with AsyncExitStack() as stack:

        async def connect(**variables):
            settings = load_settings({**slack.environment(), **variables}, tmp_path)
            adapter = SlackAdapter(settings.slack, inbox)
            stack.push_async_callback(adapter.close)
            await adapter.log_in()
            await adapter.start()
            return adapter

        yield connect


@pytest.fixture
async def adapter(connect):
    return await connect()


@pytest.fixture
def translate(slack, inbox, adapter):
    async def translate(payload):
        inbox.clear()
        await slack.push(payload)
        return inbox[0] if inbox else None

    return translate


@pytest.fixture
def begin(slack):
    """Gives a sender that has shown its first step. Those of one test share a process."""
    url = slack.environment()["SLACK_API_URL"]
    client = AsyncWebClient(BOT_TOKEN, url, retry_handlers=retry_handlers())
    workspace = Workspace(
        client, "UBOT", "THOME", None, "threadquery", frozenset(slack.granted_scopes)
    )
    audiences, allowances = SlackAudiences(workspace), Allowances(workspace)

    async def begin(reply_to=THREAD, *, step="Working on it", takeover_seconds=60, **fields):
        request = Request(
            text="pay?", channel="slack:CGENERAL", user="slack:UANN", reply_to=reply_to, **fields
        )
        sender = SlackSender(request, workspace, audiences, allowances, takeover_seconds)
        if step:
            await sender.progress(step)
        return sender

    return begin


@pytest.fixture
def no_pauses(monkeypatch):
    for name in ("STEP_SECONDS", "STATUS_SECONDS", "PREVIEW_SECONDS"):
        monkeypatch.setattr(f"bot.adapters.slack.progress.{name}", 0)


@pytest.fixture
async def bot(slack, model, make_settings):
    """Gives `await ask(payload)`, which returns the last message once the reply is delivered.

    Starting the bot again stops the one before it.
    """
    async with AsyncExitStack() as stack:

        async def start_bot(toml="", *, with_model=True, **variables):
            await stack.aclose()
            await slack.until(lambda: not slack.sockets)
            clock = SimpleNamespace(now=datetime.now(UTC))
            settings = make_settings(
                toml, model=model if with_model else None, **slack.environment(), **variables
            )
            app = await stack.enter_async_context(open_app(settings, lambda: clock.now))
            adapter = SlackAdapter(settings.slack, app.queue, settings.limits)
            stack.push_async_callback(adapter.close)
            await adapter.log_in()
            app.queue.register(adapter.platform, adapter.sender)
            stack.push_async_callback(app.queue.stop)
            await adapter.start()

            async def ask(payload):
                await slack.push(payload)
                await app.queue.drain()
                return slack.messages[-1]

            ask.drain, ask.app, ask.adapter, ask.clock = app.queue.drain, app, adapter, clock
            return ask

        yield start_bot
        for held in model.held:
            held.release.set()
