"""The ways to put a message in front of the asker. None of them pings or unfurls."""

import asyncio
import hashlib
import io
from dataclasses import dataclass
from typing import Protocol

import discord

from bot.adapters.discord.failures import CALL_FAILURES, may_pass
from bot.render.discord import Attachment

Posted = discord.PartialMessage | discord.WebhookMessage

_NONCE_CHARACTERS = 25
_RETRY_SECONDS = (0.5, 2)


class Route(Protocol):
    async def send(self, content: str, file: Attachment | None, key: str) -> Posted:
        """Where Discord allows it, a repeat of `key` returns the first message, not a copy."""


@dataclass(frozen=True)
class ToChannel:
    client: discord.Client
    channel_id: int

    async def send(self, content: str, file: Attachment | None, key: str) -> Posted:
        nonce = hashlib.sha256(f"{self.channel_id}/{key}".encode()).hexdigest()[:_NONCE_CHARACTERS]
        channel = self.client.get_partial_messageable(self.channel_id)

        async def attempt() -> Posted:
            message = await channel.send(
                content, files=uploads(file), nonce=nonce, suppress_embeds=True
            )
            # Editing a full Message turns its link previews back on. A partial one keeps its flags.
            return channel.get_partial_message(message.id)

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

    async def send(self, content: str, file: Attachment | None, key: str) -> Posted:
        channel = await self.client.create_dm(discord.Object(self.user_id))
        return await ToChannel(self.client, channel.id).send(content, file, key)


@dataclass(frozen=True)
class AsFollowUp:
    """Follow-ups take no nonce, so a failed one is never repeated as it was."""

    client: discord.Client
    application_id: int
    token: str
    ephemeral: bool

    async def send(self, content: str, file: Attachment | None, key: str) -> Posted:
        webhook = discord.Webhook.partial(self.application_id, self.token, client=self.client)
        # A partial webhook is taken for a channel's, which may not send ephemeral messages.
        webhook.type = discord.WebhookType.application
        return await webhook.send(
            content, files=uploads(file), ephemeral=self.ephemeral, suppress_embeds=True, wait=True
        )


def uploads(file: Attachment | None) -> list[discord.File]:
    """Made anew for each call, since sending uses a `discord.File` up."""
    return [discord.File(io.BytesIO(file.data), file.name)] if file else []
