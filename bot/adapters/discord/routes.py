"""The ways to put a message in front of the asker. None of them pings or unfurls."""

import asyncio
import hashlib
import io
import json
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Protocol, Self, cast

import discord
from discord.utils import MISSING

from bot.adapters.discord.api import CALL_FAILURES, describe, may_pass
from bot.adapters.discord.buttons import view_of
from bot.adapters.discord.render.pages import Page
from bot.queue.sender import DeliveryError

_UNKNOWN_MESSAGE = 10008

_NONCE_CHARACTERS = 25
_RETRY_SECONDS = (0.5, 2)


@dataclass(frozen=True)
class Receipt:
    """Where a message was posted, so that any process can delete it."""

    message_id: int
    channel_id: int | None
    """None for an ephemeral message, which only its interaction's token reaches."""
    application_id: int | None = None
    token: str | None = None

    def to_text(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(*json.loads(text))


def interaction_webhook(client: discord.Client, application_id: int, token: str) -> discord.Webhook:
    webhook = discord.Webhook.partial(application_id, token, client=client)
    # A partial webhook is taken for a channel's, which may not send ephemeral messages.
    webhook.type = discord.WebhookType.application
    return webhook


async def delete(client: discord.Client, receipt: Receipt) -> None:
    if await _deleted_by_token(client, receipt):
        return
    if receipt.channel_id is None:
        raise DeliveryError("only you can see it, and it is too old for me. Use Dismiss message.")
    channel = client.get_partial_messageable(receipt.channel_id)
    try:
        with suppress(discord.NotFound):
            await channel.get_partial_message(receipt.message_id).delete()
    except CALL_FAILURES as error:
        raise DeliveryError(
            f"Discord refused ({describe(error)}). Try again, or ask a moderator."
        ) from None


async def _deleted_by_token(client: discord.Client, receipt: Receipt) -> bool:
    """The token lasts 15 minutes, and works where the bot cannot see the channel."""
    if receipt.application_id is None or receipt.token is None:
        return False
    webhook = interaction_webhook(client, receipt.application_id, receipt.token)
    try:
        await webhook.delete_message(receipt.message_id)
    except CALL_FAILURES as error:
        return isinstance(error, discord.NotFound) and error.code == _UNKNOWN_MESSAGE
    return True


@dataclass(frozen=True)
class Posted:
    """A message that was sent, and how to edit it."""

    message: discord.PartialMessage | discord.WebhookMessage
    receipt: Receipt

    async def edit(self, page: Page) -> "Posted":
        await self.message.edit(content=page.content, attachments=_files(page), view=_view(page))
        return self


class Route(Protocol):
    """One way to get a message to the asker."""

    async def send(self, page: Page, key: str) -> Posted:
        """Where Discord allows it, a repeat of `key` returns the first message, not a copy."""


@dataclass(frozen=True)
class ToChannel:
    """Posts in a channel or thread."""

    client: discord.Client
    channel_id: int

    def posted(self, message_id: int) -> Posted:
        # Editing a full Message turns its link previews back on. A partial one keeps its flags.
        channel = self.client.get_partial_messageable(self.channel_id)
        return Posted(channel.get_partial_message(message_id), Receipt(message_id, channel.id))

    async def send(self, page: Page, key: str) -> Posted:
        nonce = hashlib.sha256(f"{self.channel_id}/{key}".encode()).hexdigest()[:_NONCE_CHARACTERS]
        channel = self.client.get_partial_messageable(self.channel_id)

        async def attempt() -> Posted:
            message = await channel.send(
                page.content,
                files=_files(page),
                view=_view(page),
                nonce=nonce,
                suppress_embeds=True,
            )
            return self.posted(message.id)

        # discord.py gives up at once on a 503 or a lost connection. The nonce makes a retry safe.
        for seconds in _RETRY_SECONDS:
            try:
                return await attempt()
            except CALL_FAILURES as error:
                if not may_pass(error):
                    raise
            await asyncio.sleep(seconds)
        return await attempt()


@dataclass(frozen=True)
class ToPerson:
    """Posts in a person's direct messages."""

    client: discord.Client
    user_id: int

    async def send(self, page: Page, key: str) -> Posted:
        channel = await self.client.create_dm(discord.Object(self.user_id))
        return await ToChannel(self.client, channel.id).send(page, key)


@dataclass(frozen=True)
class AsFollowUp:
    """Follow-ups take no nonce, so a failed one is never repeated as it was."""

    client: discord.Client
    application_id: int
    token: str
    ephemeral: bool

    async def send(self, page: Page, key: str) -> Posted:
        message = await interaction_webhook(self.client, self.application_id, self.token).send(
            page.content,
            files=_files(page),
            view=_view(page),
            ephemeral=self.ephemeral,
            suppress_embeds=True,
            wait=True,
        )
        channel_id = None if self.ephemeral else message.channel.id
        return Posted(message, Receipt(message.id, channel_id, self.application_id, self.token))


def _view(page: Page) -> discord.ui.View:
    return view_of(page.buttons) if page.buttons else MISSING


def _files(page: Page) -> list[discord.File]:
    """Made anew for each call, since sending uses a `discord.File` up. They are streamed."""
    for upload in page.files:
        upload.file.seek(0)
    return [
        discord.File(cast(io.BufferedIOBase, each.file), each.name, description=each.description)
        for each in page.files
    ]
