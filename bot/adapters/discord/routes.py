"""The ways to put a message in front of the asker. None of them pings or unfurls."""

import asyncio
import hashlib
import io
from dataclasses import dataclass
from typing import Protocol, cast

import discord
from discord.utils import MISSING

from bot.adapters.discord.buttons import view_of
from bot.adapters.discord.failures import CALL_FAILURES, may_pass
from bot.adapters.discord.receipts import Receipt, interaction_webhook
from bot.render.discord.pages import Page

_NONCE_CHARACTERS = 25
_RETRY_SECONDS = (0.5, 2)


@dataclass(frozen=True)
class Posted:
    message: discord.PartialMessage | discord.WebhookMessage
    receipt: Receipt

    async def edit(self, page: Page) -> "Posted":
        await self.message.edit(content=page.content, attachments=_files(page), view=_view(page))
        return self


class Route(Protocol):
    async def send(self, page: Page, key: str) -> Posted:
        """Where Discord allows it, a repeat of `key` returns the first message, not a copy."""


@dataclass(frozen=True)
class ToChannel:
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
