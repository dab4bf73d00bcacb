"""What Discord shows before an answer: the acknowledgement, the question and a new thread.

The client only plans these steps and stores the plan with the request. The process that answers
carries them out, so nothing is shown for a request that a crash could still lose. Each step is
safe to repeat.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Self

import aiohttp
import discord
from discord.webhook.async_ import async_context, interaction_response_params
from pydantic import BaseModel

from bot.adapters.discord.api import CALL_FAILURES, ReplyAddress, describe
from bot.adapters.discord.render.pages import escape, plain_page
from bot.adapters.discord.routes import ToChannel, interaction_webhook
from core.types.request import Request
from core.types.text import printable, shorten

logger = logging.getLogger(__name__)

_KEY = "opening"
# Escaping can double a text, and the echo must fit in one message.
_ECHO_CHARACTERS = 900
_THREAD_NAME_CHARACTERS = 100
_THREAD_EXISTS = 160004
_DEAD_TOKEN = (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)


class PendingInteraction(BaseModel):
    """A command or button press, which Discord wants acknowledged within three seconds.

    discord.py's public `Interaction` exists only in the process that received it, so this uses
    the two internal calls behind it.
    """

    id: int
    application_id: int
    token: str
    command: str = ""
    """Empty for a button."""

    @classmethod
    def of(cls, interaction: discord.Interaction, command: str = "") -> Self:
        return cls(
            id=interaction.id,
            application_id=interaction.application_id,
            token=interaction.token,
            command=command,
        )

    async def acknowledge(self, client: discord.Client) -> None:
        """A command then shows "thinking", and a button nothing.

        The process that received it and the one that answers both call this. Discord accepts the
        first call and refuses the other.
        """
        kinds = discord.InteractionResponseType
        kind = kinds.deferred_channel_message if self.command else kinds.deferred_message_update
        with suppress(*CALL_FAILURES):
            await async_context.get().create_interaction_response(
                self.id,
                self.token,
                session=self._session(client),
                params=interaction_response_params(kind.value),
            )

    async def edit_response(self, client: discord.Client, content: str) -> int:
        """Replaces "thinking" with this text, and returns the message's id."""
        message = await async_context.get().edit_original_interaction_response(
            self.application_id,
            self.token,
            session=self._session(client),
            payload={"content": content, "allowed_mentions": {"parse": []}},
        )
        return int(message["id"])

    def _session(self, client: discord.Client) -> aiohttp.ClientSession:
        return interaction_webhook(client, self.application_id, self.token).session


class Opening(BaseModel):
    """The steps that are still to be taken for one request. It is kept in `Request.reply_to`."""

    question: str = ""
    interaction: PendingInteraction | None = None
    message_id: int | None = None
    """The message that asked, if it was not an interaction."""
    opens_thread: bool = False

    @classmethod
    def pending_in(cls, reply_to: Mapping[str, str]) -> Self | None:
        return cls.model_validate_json(reply_to[_KEY]) if _KEY in reply_to else None

    def added_to(self, request: Request) -> Request:
        question = shorten(printable(self.question), _ECHO_CHARACTERS)
        plan = self.model_copy(update={"question": question}).model_dump_json()
        return replace(request, reply_to={**request.reply_to, _KEY: plan})

    async def carry_out(self, client: discord.Client, address: ReplyAddress) -> ReplyAddress:
        """Returns where the answer goes. If a step fails, that is where it was asked."""
        starter_id = self.message_id
        if interaction := self.interaction:
            await interaction.acknowledge(client)
            has_token = True
            if interaction.command:
                channel = ToChannel(client, address.channel_id)
                starter_id, has_token = await self._echo(interaction, channel)
            if has_token:
                address = replace(
                    address,
                    application_id=interaction.application_id,
                    interaction_token=interaction.token,
                )
        if (
            self.opens_thread
            and starter_id
            and await self._open_thread(client, address, starter_id)
        ):
            # A thread has the id of the message that it starts from.
            return replace(address, channel_id=starter_id)
        return address

    async def _echo(
        self, interaction: PendingInteraction, channel: ToChannel
    ) -> tuple[int | None, bool]:
        """Shows a command's question, which Discord hides behind a click.

        Returns the message's id, and whether the token may carry the answer. It may not while the
        response says "thinking": a follow-up would replace that, in public even if ephemeral.
        """
        # AutoMod may object to the question, but the response must not be left "thinking".
        for shown in (self.question, f"/{interaction.command}"):
            content = f"> {escape(shown)}"
            try:
                return await interaction.edit_response(channel.client, content), True
            except CALL_FAILURES as error:
                logger.warning("A command could not be echoed (%s)", describe(error))
                if isinstance(error, discord.HTTPException) and error.status in _DEAD_TOKEN:
                    # It was never acknowledged, or has waited for over 15 minutes.
                    with suppress(*CALL_FAILURES):
                        posted = await channel.send(plain_page(content), f"{interaction.id}/echo")
                        return posted.receipt.message_id, False
        return None, False

    async def _open_thread(
        self, client: discord.Client, address: ReplyAddress, starter_id: int
    ) -> bool:
        name = shorten(self.question, _THREAD_NAME_CHARACTERS) or "threadquery"
        channel_id = address.channel_id
        try:
            # A worker has no gateway, and so no cache.
            channel = client.get_channel(channel_id) or await client.fetch_channel(channel_id)
            if not isinstance(channel, discord.TextChannel):
                return False
            await channel.create_thread(name=name, message=discord.Object(starter_id))
        except CALL_FAILURES as error:
            if isinstance(error, discord.HTTPException) and error.code == _THREAD_EXISTS:
                return True
            logger.warning("No thread could be opened in %s (%s)", channel_id, describe(error))
            return False
        return True
