"""Who asks and who reads, as a `Request` with no text yet."""

from dataclasses import replace

import discord

from bot.adapters.discord.addresses import ReplyAddress, platform_id
from bot.adapters.discord.failures import CALL_FAILURES, delivery_error
from bot.adapters.discord.memberships import Membership, Memberships
from bot.adapters.discord.places import Place, direct_place, server_place
from bot.outlet import ChannelGone
from core.request import Request


class Audiences:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._memberships = Memberships(client)

    async def of_message(self, message: discord.Message) -> Request:
        channel, author = message.channel, message.author
        if isinstance(channel, discord.DMChannel):
            request = await self._direct(channel.id, author.id)
        else:
            place = await server_place(self._client, channel.id, channel)
            request = _request(place, author.id, _in_server(author))
        return replace(request, id=platform_id(message.id))

    async def of_interaction(self, interaction: discord.Interaction) -> Request:
        channel_id, user = interaction.channel_id, interaction.user
        assert channel_id is not None, "commands and buttons are always used in a channel"
        if interaction.guild_id is None:
            request = await self._direct(channel_id, user.id)
        else:
            place = await server_place(self._client, channel_id, interaction.channel)
            request = _request(place, user.id, _in_server(user))
        return replace(request, id=platform_id(interaction.id))

    async def unprompted(self, channel_id: int, user_id: int) -> Request:
        """Nothing comes from a cache, and a look-up that fails is not taken for a lost role."""
        try:
            if channel_id == user_id:
                direct = await self._client.create_dm(discord.Object(user_id))
                place = direct_place(direct.id, user_id)
                membership = await self._memberships.everywhere_now(user_id)
            else:
                channel = await self._client.fetch_channel(channel_id)
                server_id = _server_to_post_in(channel)
                place = await server_place(self._client, channel_id, channel)
                membership = await self._memberships.in_server_now(server_id, user_id)
        except (*CALL_FAILURES, discord.InvalidData) as error:
            raise delivery_error(error) from None
        return replace(_request(place, user_id, membership), unprompted=True)

    async def _direct(self, channel_id: int, user_id: int) -> Request:
        membership = await self._memberships.of(user_id)
        return _request(direct_place(channel_id, user_id), user_id, membership)


def _server_to_post_in(channel: object) -> int:
    if isinstance(channel, discord.Thread) and channel.locked:
        raise ChannelGone("On Discord, the thread is locked.")
    if not isinstance(
        channel, discord.TextChannel | discord.Thread | discord.VoiceChannel | discord.StageChannel
    ):
        raise ChannelGone("On Discord, a forum or category takes no messages of its own.")
    return channel.guild.id


def _in_server(author: discord.User | discord.Member) -> Membership:
    return Membership.of([author] if isinstance(author, discord.Member) else [])


def _request(place: Place, user_id: int, membership: Membership) -> Request:
    return Request(
        text="",
        channel=place.channel,
        thread=place.thread,
        parent_channel=place.parent_channel,
        takes_posts=place.takes_posts,
        user=platform_id(user_id),
        roles=membership.roles,
        servers=membership.servers,
        reply_to=ReplyAddress(place.post_in, user_id).to_strings(),
    )
