"""Where a message went, so that any process can delete it."""

import json
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Self

import discord

from bot.adapters.discord.failures import CALL_FAILURES, describe
from bot.outlet import DeliveryError

_UNKNOWN_MESSAGE = 10008


@dataclass(frozen=True)
class Receipt:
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
