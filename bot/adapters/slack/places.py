"""The places where a message can be put. Their methods fail only with `CallFailed`."""

import asyncio
from dataclasses import dataclass
from typing import Any, Protocol

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.render.slack.messages import File, Message

_NO_FILES = "a message that only you can see cannot hold a file"


class Place(Protocol):
    async def post(self, message: Message) -> None: ...

    async def upload(self, file: File) -> None: ...


@dataclass
class Conversation:
    """A thread, or the top level of a direct message."""

    client: AsyncWebClient
    user: str
    channel: str | None = None
    """None stands for the bot's direct message with `user`, which is opened when needed."""
    thread_ts: str | None = None
    status_ts: str | None = None
    """A message that the next post takes the place of."""

    async def post(self, message: Message) -> None:
        try:
            if self.status_ts is not None:
                await self.show_status(message)
                self.status_ts = None
                return
        except CallFailed as failure:
            if failure.plainer_may_pass and message.plainer:
                raise
            self.status_ts = None
        await self._post_new(message)

    async def start_thread(self, root: Message) -> None:
        self.thread_ts = await self._post_new(root)

    async def show_status(self, message: Message) -> None:
        if self.status_ts is None:
            self.status_ts = await self._post_new(message)
            return
        with calling_slack():
            await self.client.chat_update(
                channel=await self._channel_id(), ts=self.status_ts, **_content(message)
            )

    async def upload(self, file: File) -> None:
        content = await asyncio.to_thread(file.encode)
        with calling_slack():
            await self.client.files_upload_v2(
                channel=await self._channel_id(),
                thread_ts=self.thread_ts,
                filename=file.name,
                content=content,
            )

    async def _post_new(self, message: Message) -> str:
        with calling_slack():
            posted = await self.client.chat_postMessage(
                channel=await self._channel_id(), thread_ts=self.thread_ts, **_content(message)
            )
        return str(posted["ts"])

    async def _channel_id(self) -> str:
        if self.channel is None:
            self.channel = await direct_channel(self.client, self.user)
        return self.channel


@dataclass(frozen=True)
class Ephemeral:
    """In a channel, but visible to one person."""

    client: AsyncWebClient
    user: str
    channel: str
    thread_ts: str | None

    async def post(self, message: Message) -> None:
        with calling_slack():
            await self.client.chat_postEphemeral(
                channel=self.channel, user=self.user, thread_ts=self.thread_ts, **_content(message)
            )

    async def upload(self, file: File) -> None:
        raise CallFailed(_NO_FILES)


@dataclass(frozen=True)
class CommandResponse:
    """Visible to whoever ran a slash command, even where the bot is not a member."""

    client: AsyncWebClient
    url: str

    async def post(self, message: Message) -> None:
        webhook = AsyncWebhookClient(
            self.url, session=self.client.session, retry_handlers=self.client.retry_handlers
        )
        with calling_slack():
            response = await webhook.send_dict({"response_type": "ephemeral", **_content(message)})
        if response.status_code != 200:
            raise CallFailed(f"status {response.status_code}")

    async def upload(self, file: File) -> None:
        raise CallFailed(_NO_FILES)


async def direct_channel(client: AsyncWebClient, user: str) -> str:
    with calling_slack():
        opened = await client.conversations_open(users=user)
    return str(opened["channel"]["id"])


def _content(message: Message) -> dict[str, Any]:
    return {
        "text": message.text,
        "blocks": list(message.blocks),
        # Without this, chat.update looks for links in the text.
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }
