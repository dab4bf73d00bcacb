"""Discord's events, turned into requests."""

import asyncio
import logging
import re
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace

import discord
from discord import app_commands

from bot.adapters.discord.api import ProxyConnector, attachments_of, platform_id
from bot.adapters.discord.audience import DiscordAudiences, can_open_thread
from bot.adapters.discord.buttons import ReplyButton, submitted_press
from bot.adapters.discord.opening import Opening, PendingInteraction
from bot.adapters.discord.sender import DiscordSender
from bot.adapters.discord.slash_commands import Invocation, slash_command
from bot.queue.context import KeyedLocks
from bot.queue.sender import DeliveryError
from bot.queue.submit import RequestQueue
from core.commands.catalog import COMMANDS
from core.types.reply import Notice, Reply
from core.types.request import Press, Request

logger = logging.getLogger(__name__)

_STORING_SECONDS = 1.5
# Discord waits three seconds for suggestions, and they cannot be deferred.
_SUGGESTION_SECONDS = 2.5
UNREADABLE = (
    "Discord hides this message's text from me. Mention me, rather than my role, or use /ask."
)


class DiscordClient(discord.Client):
    """Submits each mention, command and button press to the queue. A worker's only posts."""

    def __init__(self, queue: RequestQueue, *, listens: bool = True) -> None:
        self._asked_for = discord.Intents(guilds=True, guild_messages=True, dm_messages=True)
        super().__init__(
            intents=self._asked_for,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            connector=ProxyConnector(),
        )
        self._listens = listens
        self.audiences = DiscordAudiences(self)
        self._queue = queue
        self._arrivals = KeyedLocks()
        self.tree = app_commands.CommandTree(
            self,
            # Group chats and other people's direct messages have readers whom no rule can name.
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        for command in COMMANDS:
            self.tree.add_command(slash_command(command, self._on_command, self._on_typing))

    async def setup_hook(self) -> None:
        if not self._listens:
            return
        # discord.py holds on to this object, and reads it when it connects. Asking for an intent
        # that is not enabled would close the gateway.
        flags = self.application_flags
        enabled = flags.gateway_message_content or flags.gateway_message_content_limited
        self._asked_for.message_content = enabled
        if not enabled:
            logger.info("Message Content Intent is off, so a follow-up on Discord needs a mention")
        self.add_dynamic_items(ReplyButton)
        await self.tree.sync()

    async def on_message(self, message: discord.Message) -> None:
        if message.author.bot or message.is_system():
            return
        # A slow look-up must not let a later message of the conversation into the queue first.
        starts_its_own = isinstance(message.channel, discord.abc.GuildChannel)
        async with self._arrivals[message.id if starts_its_own else message.channel.id]:
            await self._receive(message)

    async def _receive(self, message: discord.Message) -> None:
        own_ids = self._own_ids(message.guild)
        own_mention = f"<@[!&]?(?:{'|'.join(map(str, own_ids))})>"
        text = re.sub(own_mention, "", message.content).strip()
        if not isinstance(message.channel, discord.DMChannel) and not own_ids & _mentioned(message):
            await self._overhear(message, text)
        elif message.content or message.attachments:
            attachments = attachments_of(message.attachments)
            question = text or " ".join(each.name for each in attachments)
            request = await self.audiences.of_message(message)
            request = replace(request, text=text, attachments=attachments)
            opening = Opening(question=question, message_id=message.id)
            await self._queue.submit(_with_opening(request, opening, message.channel, message.id))
        elif any(role.id in own_ids for role in message.role_mentions):
            # Without the privileged intent, a mention of the bot's role arrives with no text.
            await self._reject(await self.audiences.of_message(message), UNREADABLE)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if press := submitted_press(interaction):
            await self.on_press(interaction, press)

    async def on_press(self, interaction: discord.Interaction, press: Press) -> None:
        pending = PendingInteraction.of(interaction)

        async def submit() -> None:
            request = replace(await self.audiences.of_interaction(interaction), press=press)
            await self._queue.submit(Opening(interaction=pending).added_to(request))

        await self._acknowledge_after(submit(), pending)

    async def _overhear(self, message: discord.Message, text: str) -> None:
        # A thread that is missing from the cache is no GuildChannel either.
        if not text or isinstance(message.channel, discord.abc.GuildChannel):
            return
        addressed = _mentioned(message)
        if message.reference and isinstance(message.reference.resolved, discord.Message):
            addressed.add(message.reference.resolved.author.id)
        others = addressed - self._own_ids(message.guild) - {message.author.id}
        if await self._queue.follow_ups.is_for_bot(
            str(message.channel.id),
            platform_id(message.author.id),
            text,
            to_others=bool(others) or message.mention_everyone,
        ):
            request = await self.audiences.of_message(message)
            files = attachments_of(message.attachments)
            await self._queue.submit(
                replace(request, text=text, attachments=files, unmentioned=True)
            )

    async def _on_command(self, interaction: discord.Interaction, invocation: Invocation) -> None:
        names = (each.name for each in invocation.attachments)
        question = " ".join((invocation.text.removeprefix("/ask "), *names))
        pending = PendingInteraction.of(interaction, invocation.command)

        async def submit() -> None:
            request = _filled_in(await self.audiences.of_interaction(interaction), invocation)
            opening = Opening(question=question, interaction=pending)
            channel = interaction.channel
            await self._queue.submit(_with_opening(request, opening, channel, interaction.id))

        await self._acknowledge_after(submit(), pending)

    async def _acknowledge_after(
        self, submit: Coroutine[None, None, None], interaction: PendingInteraction
    ) -> None:
        """A slow store must not use up the three seconds, after which Discord shows an error."""
        submitting = asyncio.create_task(submit)
        await asyncio.wait([submitting], timeout=_STORING_SECONDS)
        await interaction.acknowledge(self)
        await submitting

    async def _on_typing(
        self, interaction: discord.Interaction, invocation: Invocation, field: str, typed: str
    ) -> list[tuple[str, str]]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SUGGESTION_SECONDS):
                request = _filled_in(await self.audiences.of_interaction(interaction), invocation)
                if field == "source":
                    request = replace(request, source=None)
                return await self._queue.completions(request, invocation.command, field, typed)
        return []

    def _own_ids(self, guild: discord.Guild | None) -> set[int]:
        """The bot, and the role of the same name that Discord offers beside it after an @."""
        assert self.user is not None, "events arrive only after the login"
        roles = guild.me.roles if guild and guild.me else []
        return {self.user.id, *(role.id for role in roles if role.managed)}

    async def _reject(self, request: Request, reason: str) -> None:
        reply = Reply((Notice(reason),))
        try:
            await DiscordSender(self, request).deliver(reply)
        except DeliveryError as error:
            logger.error("A notice was not delivered: %s", error)


def _with_opening(request: Request, opening: Opening, channel: object, event_id: int) -> Request:
    """Plans a new thread where one can be opened."""
    if can_open_thread(channel):
        # Until the thread exists, the event's id gives the request a conversation of its own.
        request = replace(request, thread=str(event_id))
        opening = opening.model_copy(update={"opens_thread": True})
    return opening.added_to(request)


def _mentioned(message: discord.Message) -> set[int]:
    return {each.id for each in message.mentions} | {role.id for role in message.role_mentions}


def _filled_in(request: Request, invocation: Invocation) -> Request:
    return replace(
        request,
        text=invocation.text,
        source=invocation.source,
        options=invocation.options,
        attachments=invocation.attachments,
    )
