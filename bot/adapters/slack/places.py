"""The places where a message can be put. Their methods fail only with `CallFailed`."""

from dataclasses import dataclass
from typing import Any, Protocol

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.adapters.slack.receipts import file_receipt, message_receipt
from bot.adapters.slack.uploads import share
from bot.render.slack.files import Upload
from bot.render.slack.messages import Message

_NO_FILES = "a message that only you can see cannot hold a file"


class Place(Protocol):
    async def post(self, message: Message) -> None: ...

    async def upload(self, file: Upload) -> str:
        """Returns what the reader has yet to be told of the file, if anything."""


@dataclass
class Conversation:
    """A thread, or the top level of a direct message."""

    client: AsyncWebClient
    user: str
    receipts: list[str]
    """Grows with every message and file of the reply."""
    channel: str | None = None
    """None stands for the bot's direct message with `user`, which is opened when needed."""
    thread_ts: str | None = None
    threads_itself: bool = False
    """The first post starts a thread for the rest."""
    status_ts: str | None = None
    """A message that the next post takes the place of."""

    async def post(self, message: Message) -> None:
        try:
            if self.status_ts is not None:
                await self.show_status(message)
                self.status_ts = None
                return
        except CallFailed as failure:
            if failure.may_pass_later or (failure.plainer_may_pass and message.plainer):
                raise
            self.status_ts = None
        ts = await self._post_noted(message)
        if self.threads_itself and self.thread_ts is None:
            self.thread_ts = ts

    async def start_thread(self, root: Message) -> None:
        self.thread_ts = await self._post_new(root)

    async def show_status(self, message: Message) -> None:
        if self.status_ts is None:
            self.status_ts = await self._post_noted(message)
            return
        with calling_slack():
            await self.client.chat_update(
                channel=await self._channel_id(), ts=self.status_ts, **_content(message)
            )

    async def upload(self, file: Upload) -> str:
        uploaded = await share(self.client, file, await self._channel_id(), self.thread_ts)
        self.receipts.append(file_receipt(uploaded.file_id))
        return uploaded.caveat

    async def _post_noted(self, message: Message) -> str:
        ts = await self._post_new(message)
        self.receipts.append(message_receipt(await self._channel_id(), ts))
        return ts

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
    files_to: Conversation | None = None

    async def post(self, message: Message) -> None:
        with calling_slack():
            await self.client.chat_postEphemeral(
                channel=self.channel, user=self.user, thread_ts=self.thread_ts, **_content(message)
            )

    async def upload(self, file: Upload) -> str:
        return await _upload_elsewhere(file, self.files_to)


@dataclass(frozen=True)
class CommandResponse:
    """Visible to whoever ran a command or pressed a button, even where the bot is no member."""

    client: AsyncWebClient
    url: str
    thread_ts: str | None
    files_to: Conversation | None = None

    async def post(self, message: Message) -> None:
        webhook = AsyncWebhookClient(
            self.url, session=self.client.session, retry_handlers=self.client.retry_handlers
        )
        # By default, the response to a button would overwrite the message that everyone sees.
        body = {"response_type": "ephemeral", "replace_original": False, **_content(message)}
        if self.thread_ts:
            body["thread_ts"] = self.thread_ts
        with calling_slack():
            response = await webhook.send_dict(body)
        if response.status_code != 200:
            raise CallFailed(f"status {response.status_code}")

    async def upload(self, file: Upload) -> str:
        return await _upload_elsewhere(file, self.files_to)


async def direct_channel(client: AsyncWebClient, user: str) -> str:
    with calling_slack():
        opened = await client.conversations_open(users=user)
    return str(opened["channel"]["id"])


async def _upload_elsewhere(file: Upload, direct_message: Conversation | None) -> str:
    if direct_message is None:
        raise CallFailed(_NO_FILES)
    caveat = await direct_message.upload(file)
    return f"I sent you {file.name} in a direct message. {caveat}".strip()


def _content(message: Message) -> dict[str, Any]:
    return {
        "text": message.text,
        "blocks": list(message.blocks),
        # Without this, chat.update looks for links in the text.
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }
