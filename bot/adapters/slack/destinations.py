"""Where a message can be posted, and how it gets there when Slack rejects it."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import uuid4

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.adapters.slack.allowances import Rejections
from bot.adapters.slack.api import CallFailed, calling_slack, direct_channel, waiting_out_trouble
from bot.adapters.slack.files import share
from bot.adapters.slack.render.messages import Message, render
from bot.adapters.slack.render.text import SlackUpload
from bot.queue.sender import DeliveryError
from core.types.reply import Notice, Reply

_GONE_ALREADY = {"message_not_found", "file_not_found", "file_deleted"}

_NO_FILES = "a message that only you can see cannot hold a file"

logger = logging.getLogger(__name__)


def message_receipt(channel: str, ts: str) -> str:
    return f"message:{channel}:{ts}"


def file_receipt(file_id: str) -> str:
    return f"file:{file_id}"


async def retract(client: AsyncWebClient, receipts: Sequence[str]) -> None:
    """What Slack refuses to delete does not keep the rest from going."""
    refusals = []
    # The first message holds the thread, and would leave a stub if it went before its replies.
    for receipt in reversed(receipts):
        try:
            await _delete(client, receipt)
        except CallFailed as failure:
            if failure.code not in _GONE_ALREADY:
                refusals.append(failure.code)
    if refusals:
        causes = ", ".join(sorted(set(refusals)))
        raise DeliveryError(
            f"Slack kept {len(refusals)} of its {len(receipts)} messages and files ({causes})"
        )


async def _delete(client: AsyncWebClient, receipt: str) -> None:
    with calling_slack():
        match receipt.split(":"):
            case ["message", channel, ts]:
                await client.chat_delete(channel=channel, ts=ts)
            case ["file", file_id]:
                await client.files_delete(file=file_id)


class Destination(Protocol):
    """A place where a message can be posted. Its methods fail only with `CallFailed`."""

    async def post(self, message: Message) -> None: ...

    async def upload(self, file: SlackUpload) -> str:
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
    mark: str = ""
    """Starts the first block's id in the next post, so that another process can find it."""

    async def post(self, message: Message) -> None:
        try:
            if self.status_ts is not None:
                await self.show_status(message)
                self.status_ts, self.mark = None, ""
                return
        except CallFailed as failure:
            if failure.may_pass_later or (failure.plainer_may_pass and message.plainer):
                raise
            self.status_ts = None
        ts, self.mark = await self._post_noted(message), ""
        if self.threads_itself and self.thread_ts is None:
            self.thread_ts = ts

    async def start_thread(self, root: Message) -> None:
        self.thread_ts = await self._post_new(root, mark="")

    async def show_status(self, message: Message) -> None:
        if self.status_ts is None:
            self.status_ts = await self._post_noted(message)
            return
        with calling_slack():
            await self.client.chat_update(
                channel=await self.channel_id(), ts=self.status_ts, **_content(message, self.mark)
            )

    async def upload(self, file: SlackUpload) -> str:
        uploaded = await share(self.client, file, await self.channel_id(), self.thread_ts)
        self.receipts.append(file_receipt(uploaded.file_id))
        return uploaded.caveat

    async def _post_noted(self, message: Message) -> str:
        ts = await self._post_new(message, self.mark)
        self.receipts.append(message_receipt(await self.channel_id(), ts))
        return ts

    async def _post_new(self, message: Message, mark: str) -> str:
        with calling_slack():
            posted = await self.client.chat_postMessage(
                channel=await self.channel_id(), thread_ts=self.thread_ts, **_content(message, mark)
            )
        return str(posted["ts"])

    async def channel_id(self) -> str:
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

    async def upload(self, file: SlackUpload) -> str:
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

    async def upload(self, file: SlackUpload) -> str:
        return await _upload_elsewhere(file, self.files_to)


async def _upload_elsewhere(file: SlackUpload, direct_message: Conversation | None) -> str:
    if direct_message is None:
        raise CallFailed(_NO_FILES)
    caveat = await direct_message.upload(file)
    return f"I sent you {file.name} in a direct message. {caveat}".strip()


def _content(message: Message, mark: str = "") -> dict[str, Any]:
    blocks = list(message.blocks)
    if mark and blocks:
        # Slack wants a new id for each version of a message.
        blocks[0] = {**blocks[0], "block_id": mark + uuid4().hex}
    return {
        "text": message.text,
        "blocks": blocks,
        # Without this, chat.update looks for links in the text.
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }


async def send(
    messages: Sequence[Message], places: Sequence[Destination], rejections: Rejections
) -> None:
    """Whatever one place does not take goes to the next."""
    waiting = deque(messages)
    codes, has_begun = [], False
    for place in places:
        try:
            while waiting:
                with nullcontext() if has_begun else waiting_out_trouble():
                    await send_first(waiting, place, rejections)
                has_begun = True
        except CallFailed as failure:
            logger.warning("Slack did not take a message: %s", failure.code)
            codes.append(failure.code)
        else:
            return
    raise DeliveryError(f"Slack did not take the reply: {', '.join(codes)}")


async def show(
    message: Message,
    action: Callable[[Message], Awaitable[None]],
    rejections: Rejections,
    kind: type[Destination] = Conversation,
) -> tuple[Message, ...]:
    """Sends the best form that Slack takes, without its files.

    Returns that form, and then the rest of it, as plain text can take several messages.
    """
    rest: list[Message] = []
    suspects: dict[str, CallFailed] = {}
    while True:
        if not any(rejections.has(block, kind.__name__) for block in message.newer_blocks):
            try:
                await action(message)
                break
            except CallFailed as failure:
                if not (failure.plainer_may_pass and message.plainer):
                    raise
                logger.info("Slack rejected a message (%s); sending it plainer", failure.code)
                if not failure.code.endswith("too_long"):
                    suspects |= dict.fromkeys(message.newer_blocks, failure)
        message, *rest = *message.plainer, *rest
    # Slack's error does not name the block, but the form that passed lacks it.
    for block in suspects.keys() - message.newer_blocks:
        rejections.note(block, kind.__name__, suspects[block])
    return (message, *rest)


async def send_first(waiting: deque[Message], place: Destination, rejections: Rejections) -> None:
    """Takes the first message off, unless the place fails it. What it leads to is put back on."""
    message, *rest = await show(waiting[0], place.post, rejections, type(place))
    waiting.popleft()
    waiting.extendleft(reversed(rest))
    for file in message.files:
        try:
            if remark := await place.upload(file):
                waiting.extend(render(Reply((Notice(remark),))))
        except CallFailed as failure:
            logger.warning("Slack did not take %s: %s", file.name, failure.code)
            text = f"I could not attach {file.name} ({failure.code}). Ask again, or ask for less."
            waiting.extend(warning(text))


def warning(text: str) -> tuple[Message, ...]:
    return render(Reply((Notice(text, "warning"),)))
