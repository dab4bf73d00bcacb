"""Discord's events, turned into requests."""

import logging
import re
from dataclasses import replace

import discord
from discord import app_commands

from bot.adapters.discord.addresses import ReplyAddress, platform_id
from bot.adapters.discord.failures import CALL_FAILURES, describe
from bot.adapters.discord.memberships import Membership, Memberships
from bot.adapters.discord.outlet import DiscordOutlet
from bot.adapters.discord.places import Place, direct_place, server_place
from bot.adapters.discord.slash_commands import slash_command
from bot.jobs import Jobs
from bot.outlet import DeliveryError
from bot.render.discord_text import escape
from core.commands.catalog import COMMANDS
from core.reply import Notice, Reply
from core.request import Request
from core.text import printable, shorten

logger = logging.getLogger(__name__)

# Escaping can double a text, and the echo must fit in one message.
_ECHO_CHARACTERS = 900
UNREADABLE = (
    "Discord hides this message's text from me. Mention me, rather than my role, or use /ask."
)
STOPPING = "I am shutting down or restarting. Ask again in a minute."


class DiscordClient(discord.Client):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, guild_messages=True, dm_messages=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        self.receiving = True
        self._jobs = jobs
        self._memberships = Memberships(self)
        self.tree = app_commands.CommandTree(
            self,
            # Group chats and other people's direct messages have readers whom no rule can name.
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        for command in COMMANDS:
            self.tree.add_command(slash_command(command, self._on_command))

    async def setup_hook(self) -> None:
        await self.tree.sync()

    async def on_message(self, message: discord.Message) -> None:
        if message.author.bot or message.is_system():
            return
        direct = isinstance(message.channel, discord.DMChannel)
        own_ids = self._own_ids(message.guild)
        mentioned = {each.id for each in message.mentions} | {
            role.id for role in message.role_mentions
        }
        if not direct and own_ids.isdisjoint(mentioned):
            return
        own_mention = f"<@[!&]?(?:{'|'.join(map(str, own_ids))})>"
        text = re.sub(own_mention, "", message.content).strip()
        if direct:
            place = direct_place(message.channel.id, message.author.id)
            membership = await self._memberships.of(message.author.id)
        else:
            starter_id = message.id if message.content else None
            place = await server_place(
                self, message.channel.id, message.channel, starter_id=starter_id, question=text
            )
            membership = _in_server(message.author)
        address = ReplyAddress(place.post_in, message.author.id)
        request = _request(message.id, text, place, membership, address)
        if direct or message.content:
            await self._submit(request)
        else:
            # Without the privileged intent, a mention of the bot's role arrives with no text.
            await self._turn_away(request, UNREADABLE)

    async def _on_command(
        self, interaction: discord.Interaction, text: str, source: str | None
    ) -> None:
        # Discord allows three seconds for this, so nothing may come before it.
        await interaction.response.defer(thinking=True)
        echo_id = await _echo(interaction, text)
        channel_id, user = interaction.channel_id, interaction.user
        assert channel_id is not None, "a slash command is always typed in a channel"
        if interaction.guild_id is None:
            place = direct_place(channel_id, user.id)
            membership = await self._memberships.of(user.id)
        else:
            question = text.removeprefix("/ask ")
            place = await server_place(
                self, channel_id, interaction.channel, starter_id=echo_id, question=question
            )
            membership = _in_server(user)
        address = ReplyAddress(place.post_in, user.id)
        # While the response still says "thinking", a follow-up replaces it, and in public even
        # if it was sent as ephemeral. So the token is passed on only once the echo stands.
        if echo_id is not None:
            address = replace(
                address,
                application_id=interaction.application_id,
                interaction_token=interaction.token,
            )
        request = _request(interaction.id, text, place, membership, address)
        await self._submit(replace(request, source=source))

    def _own_ids(self, guild: discord.Guild | None) -> set[int]:
        """The bot, and the role of the same name that Discord offers beside it after an @."""
        assert self.user is not None, "events arrive only after the login"
        roles = guild.me.roles if guild and guild.me else []
        return {self.user.id, *(role.id for role in roles if role.managed)}

    async def _submit(self, request: Request) -> None:
        if self.receiving:
            await self._jobs.submit(request)
        else:
            await self._turn_away(request, STOPPING)

    async def _turn_away(self, request: Request, reason: str) -> None:
        try:
            await DiscordOutlet(self, request).deliver(Reply((Notice(reason),)))
        except DeliveryError as error:
            logger.error("A notice was not delivered: %s", error)


async def _echo(interaction: discord.Interaction, text: str) -> int | None:
    """Show the question, which Discord hides behind a click. Returns the message's id."""
    # AutoMod may object to the question, but the response must not be left "thinking".
    for shown in (text.removeprefix("/ask "), text.partition(" ")[0]):
        content = f"> {escape(shorten(printable(shown), _ECHO_CHARACTERS))}"
        try:
            return (await interaction.edit_original_response(content=content)).id
        except CALL_FAILURES as error:
            logger.warning("A command could not be echoed (%s)", describe(error))
    return None


def _in_server(author: discord.User | discord.Member) -> Membership:
    return Membership.of([author] if isinstance(author, discord.Member) else [])


def _request(
    event_id: int, text: str, place: Place, membership: Membership, address: ReplyAddress
) -> Request:
    return Request(
        id=platform_id(event_id),
        text=text,
        channel=place.channel,
        thread=place.thread,
        parent_channel=place.parent_channel,
        user=platform_id(address.user_id),
        roles=membership.roles,
        servers=membership.servers,
        reply_to=address.to_strings(),
    )
